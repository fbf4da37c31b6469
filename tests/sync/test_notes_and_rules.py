import time

import pytest

OLD, ADAS, BOBS = "Deploys go out on Mondays", "Deploys go out after the standup", "Releases wait for Friday's review"


@pytest.fixture
def note(team, laptop, bob):
    laptop.run(f"remember {OLD}")
    team.sync()


def correct(machine, old, new):
    machine.run(f"correct {machine.notes()[old]} {new}")


def conflicts(machine):
    return [{note["text"] for note in item["notes"]} for item in machine.inbox() if item["kind"] == "conflict"]


def test_a_note_arrives_with_its_sender_and_takes_changes_whatever_the_clocks_say(team, note, laptop, bob, monkeypatch):
    assert "from laptop (ada)" in bob.run("notes").text
    assert "from laptop (ada)" in bob.packet("When do deploys go out?")
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda now=time.time: now() - 400 * 86400)
        correct(bob, OLD, BOBS)
        bob.sync()
    team.sync()
    assert list(laptop.notes()) == [BOBS] and laptop.inbox() == []
    laptop.run(f"rollback {laptop.notes()[BOBS]}")
    team.sync()
    assert list(bob.notes()) == [OLD]


def test_two_changes_of_one_note_are_both_kept_until_one_is_chosen(team, note, laptop, bob):
    correct(laptop, OLD, ADAS)
    correct(bob, OLD, BOBS)
    team.add("late", "cy")
    team.sync()
    for machine in team.machines:
        assert set(machine.notes()) == {ADAS, BOBS} and conflicts(machine) == [{ADAS, BOBS}]
    laptop.run(f"inbox resolve {laptop.notes()[BOBS]}")
    team.sync()
    for machine in team.machines:
        assert list(machine.notes()) == [BOBS] and machine.inbox() == []


def test_a_conflict_that_both_decide_their_own_way_is_asked_again(team, note, laptop, bob):
    correct(laptop, OLD, ADAS)
    correct(bob, OLD, BOBS)
    team.sync()
    laptop.run(f"inbox resolve {laptop.notes()[ADAS]}")
    bob.run(f"inbox resolve {bob.notes()[BOBS]}")
    team.sync(3)
    for machine in team.machines:
        assert set(machine.notes()) == {ADAS, BOBS} and conflicts(machine) == [{ADAS, BOBS}]


def test_the_same_change_on_two_machines_is_no_conflict(team, note, laptop, bob):
    correct(laptop, OLD, ADAS)
    correct(bob, OLD, ADAS)
    team.sync()
    assert len(laptop.run("notes").data["notes"]) == len(bob.run("notes").data["notes"]) == 1


@pytest.mark.parametrize("command", ["rule", "rule --global", "remember --global"])
def test_another_person_s_rule_or_global_note_is_only_a_proposal(team, laptop, desktop, bob, command):
    question = "Do deploys go out on Mondays?"
    laptop.run(f"{command} {OLD}")
    team.sync(1)
    assert OLD in desktop.packet(question) and desktop.inbox() == []
    (item,) = bob.inbox()
    assert item["kind"] == "proposal" and "laptop (ada)" in bob.run("inbox").text
    assert OLD not in bob.packet(question) and bob.rules() == {}
    assert OLD not in bob.session("s").tool("memory_search", {"query": "deploys Mondays"}).text
    assert not bob.session("s").tool("memory_read", {"id": f"note:{item['id']}"}).ok
    bob.session("s").tool("memory_note", {"text": OLD})
    assert item["id"] in [one["id"] for one in bob.inbox()]

    bob.run(f"inbox accept {item['id']}")
    assert OLD in bob.packet(question)
    team.sync()
    assert laptop.inbox() == []


def test_another_person_s_change_to_a_rule_leaves_it_as_it_is_until_accepted(team, laptop, bob):
    laptop.run(f"rule {OLD}")
    team.sync(1)
    bob.run(f"inbox accept {bob.inbox()[0]['id']}")
    bob.run(f"rules edit {bob.rules()[OLD]} {BOBS}")
    team.sync()
    assert list(laptop.rules()) == [OLD]
    (item,) = laptop.inbox()
    assert laptop.attempt(f"correct {item['id']} Sneaked in").code == "wrong_kind"
    laptop.run(f"inbox accept {item['id']}")
    team.sync()
    assert list(laptop.rules()) == list(bob.rules()) == [BOBS] and laptop.inbox() == bob.inbox() == []


def test_a_dismissed_proposal_stays_away_and_its_author_keeps_it(team, laptop, bob):
    laptop.run(f"rule {OLD}")
    team.sync(1)
    bob.run(f"inbox dismiss {bob.inbox()[0]['id']}")
    laptop.run(f"rules edit {laptop.rules()[OLD]} {ADAS}")
    team.sync()
    assert list(laptop.rules()) == [ADAS] and bob.inbox() == []


def test_a_rule_that_does_not_fit_waits_in_the_inbox(team, laptop, desktop):
    laptop.run("rule " + "a" * 900)
    desktop.run("rule " + "b" * 900)
    team.sync()
    assert list(desktop.rules()) == ["b" * 900]
    assert desktop.attempt(f"inbox accept {desktop.inbox()[0]['id']}").code == "rule_budget"


def test_whoever_saved_a_note_erases_it_with_everybody_s_revisions(team, note, laptop, bob):
    correct(bob, OLD, BOBS)
    team.sync()
    assert "tower (bob)" in laptop.run(f"notes delete {laptop.notes()[BOBS]}").text
    team.sync()
    for text in (OLD, BOBS):
        assert text not in team.content() and not bob.holds(text) and not laptop.holds(text)


def test_anybody_else_takes_back_only_their_own_revision(team, note, laptop, bob):
    correct(bob, OLD, BOBS)
    team.sync()
    bob.run(f"notes delete {bob.notes()[BOBS]}")
    team.sync()
    assert list(laptop.notes()) == [OLD] and bob.notes() == {}
    assert BOBS not in team.content() and not laptop.holds(BOBS)


def test_a_hidden_note_stays_hidden_through_a_change_elsewhere_and_an_undo_brings_it_back(team, note, laptop, bob):
    laptop.say("one", "Hello.")
    correct(bob, OLD, BOBS)
    bob.sync()
    laptop.hide("one", "Mondays")
    team.sync()
    assert laptop.notes() == bob.notes() == {} and OLD not in team.content()
    assert laptop.undo("one").ok
    team.sync()
    assert list(laptop.notes()) == list(bob.notes()) == [BOBS]


def test_a_purge_takes_the_revisions_that_arrived_while_the_note_was_hidden(team, note, laptop, bob):
    laptop.say("one", "Hello.")
    correct(bob, OLD, BOBS)
    bob.sync()
    laptop.hide("one", "Mondays")
    team.sync()
    laptop.run("forget purge all", "one")
    team.sync()
    assert laptop.notes() == bob.notes() == {} and BOBS not in team.content()


def test_a_note_goes_everywhere_with_the_record_that_it_was_made_from(team, laptop, desktop, bob):
    laptop.say("one", f"{OLD}, I think.")
    laptop.run(f"remember {OLD}", "one")
    team.sync()
    team.machines.remove(laptop)
    desktop.run(
        f"forget purge {desktop.session(desktop.id_of('one')).conversation.store.get(1).ref}", desktop.id_of("one")
    )
    team.sync()
    assert bob.notes() == {} and OLD not in team.content()
