"""Writes that had to wait arrive whole, in order, and like any others."""

import time

import pytest
from rigs.events import texts, user

from memlab import Lab, hookimpl
from memlab.store.changes import SetMeta
from memlab.store.locks import Lock


@pytest.fixture
def session(home):
    with Lab(home, background=False) as lab:
        lab.session("one").ingest([user("first", "first")])
        yield lab.session("one")


def spool(session, *words, **options):
    with Lock(session.conversation.folder / "write.lock").held():
        for word in words:
            assert session.ingest([user(word, word)], **options).spooled == 1


@pytest.mark.faults("store_busy")
def test_they_keep_their_order_under_a_coarse_clock(session, monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: 10**18)  # Windows' moves in steps of 16 ms
    spool(session, *"abcdefgh")
    session.conversation.writer.flush()
    assert texts(session) == ["first", *"abcdefgh"]


def test_a_transaction_that_fails_takes_none_with_it(session):
    store = session.conversation.store
    with pytest.raises(OSError, match="full"), store.write():
        store.spool.put([SetMeta({"cursor": 7})])
        store.apply([])
        raise OSError("full")
    session.conversation.writer.flush()
    assert session.cursor == 7


@pytest.mark.faults("store_busy")
def test_plugins_hear_of_their_records(session):
    heard = []

    class Listener:
        @hookimpl
        def memlab_stored(self, records):
            heard.extend(record.event_id for record in records)

    session.conversation.home.plugins.register(Listener())
    spool(session, "late")
    session.command("status")
    assert heard == ["late"]


@pytest.mark.faults("store_busy")
def test_a_cursor_that_waited_gives_way_to_a_later_one_from_another_process(session, home):
    spool(session, "late", cursor=1)
    assert session.cursor == 1
    with Lab(home) as other:
        other.session("one").ingest([], cursor=2)
    assert session.cursor == 2
