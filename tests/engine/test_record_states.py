"""A record changes its state only along the table of transitions, and only where writing is allowed."""

import json
from typing import get_args

import pytest
from rigs.events import assistant, log, tool, user

from memlab import Lab
from memlab.store import changes
from memlab.store.changes import Archive, Leave, Move, Restore
from memlab.store.lifecycle import TRANSITIONS, State, Transition


@pytest.fixture
def session(home, tmp_path):
    """Has the results r0 to r5, at the odd seqs from 3 on."""
    with Lab(home, background=False) as lab:
        session = lab.session("one", tmp_path)
        results = [event for number in range(6) for event in tool(f"r{number}", log(f"r{number}", 2000))]
        session.ingest([user("ask", "Build it"), *results, assistant("answer", "Built.")])
        yield session


def state(session, event_id):
    return session.conversation.store.by_event(event_id).state


def test_every_state_can_be_left_and_every_transition_has_a_rule():
    assert set(TRANSITIONS) == set(Transition)
    assert {before for rule in TRANSITIONS.values() if rule.column == "state" for before in rule.moves} == set(
        get_args(State)
    )


def test_a_late_change_does_not_put_a_compacted_record_back_in_context(session):
    store = session.conversation.store
    store.apply([Archive(1.0, [(3, 100)]), Leave(None)])
    store.apply([Move(Transition.SEND_RECEIPT, [3]), Restore([3]), Archive(2.0, [(5, 100)])])
    assert [state(session, "r0"), state(session, "r1")] == ["gone", "gone"]
    assert [record.seq for record in store.receipts.restorable()] == [3]


def test_a_purged_record_cannot_be_brought_back(session):
    store = session.conversation.store
    store.apply([Move(transition, [3, 5]) for transition in (Transition.START_PURGE, Transition.HIDE)])
    store.apply([Move(Transition.START_PURGE, [3]), Move(Transition.FINISH_PURGE, [3]), Move(Transition.HIDE, [3])])
    store.apply([Move(Transition.UNHIDE, [3, 5])])
    assert store.forgotten_seqs() == {3}


def test_every_kind_of_change_can_wait_in_the_spool(session):
    kinds = [kind for kind in vars(changes).values() if hasattr(kind, "apply") and hasattr(kind, "_fields")]
    batch = [kind(*kind._fields) for kind in kinds]
    spool = session.conversation.store.spool
    spool.put(batch)
    read = spool.read(spool.waiting()[0])
    assert len(batch) > 10 and read == batch and list(map(type, read)) == kinds


def test_what_the_first_release_left_in_the_spool_is_applied(session):
    spool = session.conversation.store.spool
    spool.folder.mkdir()
    entries = [
        ["archive", {"at": 1.0, "sizes": [[3, 90], [5, 90], [7, 90]]}],
        ["set_state", {"seqs": [3, 5, 7], "state": "archived"}],
        ["leave", {"ids": ["r2", "r3", "r4"]}],
        ["set_state", {"seqs": [7], "state": "archived"}],
        ["set_state", {"seqs": [9], "state": "shown"}],
        ["set_state", {"seqs": [13], "state": "restoring"}],
        ["restore", {"seqs": [13], "state": "shown"}],
        ["pin", {"seqs": [1], "pinned": True}],
    ]
    (spool.folder / "1.json").write_text(json.dumps(entries))
    session.conversation.writer.flush()
    states = [state(session, f"r{number}") for number in range(6)]
    assert states == ["archived", "archived", "archived", "shown", "gone", "shown"]
    assert session.conversation.store.get(1).pinned and not list(spool.folder.iterdir())


@pytest.mark.parametrize("switch", ["no-store", "project off"])
def test_no_command_changes_a_record_where_nothing_may_be_written(session, home, tmp_path, monkeypatch, switch):
    for line in ("now", "pin ask", "restore r0", "planfirst on"):
        assert session.command(line).ok
    if switch == "no-store":
        monkeypatch.setenv("MEMLAB", switch)
    else:
        assert session.command(switch).ok
    store = session.conversation.store
    before = store.after(0), store.meta("plan")
    with Lab(home) as lab:
        for line in ("pin answer", "unpin ask", "now", "compact", "restore all", "restore cancel", "planfirst approve"):
            assert not lab.session("one", tmp_path).command(line).ok, line
    assert (store.after(0), store.meta("plan")) == before


def test_cancelling_a_restore_makes_no_folder_for_an_empty_conversation(lab):
    session = lab.session("new")
    assert session.command("restore cancel").data == {"cancelled": 0}
    assert not session.conversation.folder.exists()


def test_status_counts_records_in_a_users_words(session):
    text = session.command("status").text
    assert "Records: 14 (1 prompt, 1 answer, 6 tool calls, 6 tool results)" in text
    assert "\n  14 in the model's context, 0 recallable" in text
