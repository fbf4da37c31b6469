"""Messages that their framework gives no id are known again, by this process and by the next."""

import pytest
from rigs.events import texts

from host_adapters.frameworks.items import Item
from host_adapters.frameworks.memory import after_answer, before_request
from memlab import Lab, digest
from memlab.privacy.delete import delete, families


def turn(session, history, prompt, answer="ok"):
    before_request(session, asked := [*history, Item(None, "user", prompt)])
    after_answer(session, answered := [Item(None, "assistant", answer)])
    return asked + answered


@pytest.mark.parametrize("kept", [0, 2, 100])
def test_words_that_are_said_again_are_stored_again(session, kept):
    history = []
    for _ in range(4):
        history = turn(session, history[-kept:] if kept else [], "continue")
    assert texts(session) == ["continue", "ok"] * 4


def test_a_run_with_memory_off_is_not_caught_up_and_silences_no_other_conversation(lab, monkeypatch):
    history = turn(lab.session("one"), [], "hello")
    monkeypatch.setenv("MEMLAB", "off")
    with Lab() as off:
        history = turn(off.session("one"), history, "my diagnosis", "I am sorry")
    turn(lab.session("one"), history, "later", "yes")
    assert texts(lab.session("one")) == ["hello", "ok", "later", "yes"]
    turn(lab.session("two"), [], "my diagnosis")
    assert texts(lab.session("two")) == ["my diagnosis", "ok"]


def test_a_forgotten_message_stays_forgotten_when_the_application_sends_it_again(session):
    history = turn(session, [], "my diagnosis", "I am sorry")
    session.command("forget preview diagnosis")
    session.command("forget apply")
    history += turn(session, [], "only the latest", "fine")
    turn(session, history, "all of it", "yes")
    assert texts(session) == ["I am sorry", "only the latest", "fine", "all of it", "yes"]


def test_a_deleted_conversation_is_not_stored_again_from_the_applications_history(lab, session):
    history = turn(session, [], "my diagnosis", "I am sorry")
    delete(lab.home, session.id, families(lab.home))
    turn(session, history, "later")
    assert texts(session) == ["later", "ok"]


def test_a_forgotten_message_stays_out_of_a_history_that_is_copied_to_another_id(lab, session):
    history = turn(session, [], "my diagnosis", "I am sorry")
    session.command("forget preview diagnosis")
    session.command("forget apply")
    turn(lab.session("copy"), history, "later")
    assert texts(lab.session("copy")) == ["I am sorry", "later", "ok"]


def test_so_do_messages_with_ids_of_their_own_and_those_stored_under_the_first_releases_ids(lab, session):
    history = [Item(None, "assistant", f"diagnosis number {number}", key=str(number)) for number in range(30)]
    session.ingest([history[0].as_event(history[0].name[:12])])
    turn(session, history, "hello")
    assert len(texts(session)) == 32
    session.command("forget preview diagnosis")
    session.command("forget apply")
    turn(session, history, "again")
    turn(lab.session("copy"), history[1:], "later")
    assert not any("diagnosis" in text for text in texts(session) + texts(lab.session("copy")))


@pytest.mark.parametrize("has_cursor", [True, False])
def test_a_history_that_the_first_release_stored_is_neither_doubled_nor_revived(session, has_cursor):
    history = [Item(None, "user", "my diagnosis"), Item(None, "assistant", "I am sorry")]
    ids = [digest(f"{session.id} {item.name[:12]}", 12) + ".0" for item in history]
    session.ingest(map(Item.as_event, history, ids), cursor=ids if has_cursor else None)
    session.command("forget preview diagnosis")
    session.command("forget apply")
    turn(session, turn(session, history, "later"), "last")
    assert texts(session) == ["I am sorry", "later", "ok", "last", "ok"]
