import shutil

import pytest
from rigs.events import user
from rigs.machines import Machine

from memlab.privacy.wipe import wipe

KEPT, SECRET = "The launch is in spring.", "The customer is Okonkwo-4471."


@pytest.fixture
def shared(team, laptop, desktop, bob):
    laptop.say("one", KEPT, SECRET)
    team.sync()


def everybody_has(team, texts):
    assert {one.name: one.texts("one") for one in team.machines} == {one.name: texts for one in team.machines}


def nobody_holds(team, text):
    assert text not in team.content()
    assert [machine.name for machine in team.machines if machine.holds(text)] == []


@pytest.mark.parametrize("by", [0, 1], ids=["where it was said", "on the owner's other machine"])
def test_a_hide_an_undo_and_a_purge_reach_everybody(team, shared, bob, by):
    owner = team.machines[by]
    owner.hide("one", "Okonkwo")
    owner.sync()
    assert "Okonkwo" not in team.content()
    team.sync(1)
    everybody_has(team, [KEPT])
    assert bob.undo("one").code == "nothing_to_undo"
    late = team.add("late", "cy")
    late.sync()
    assert not late.holds("Okonkwo")

    assert owner.undo("one").ok
    team.sync()
    everybody_has(team, [KEPT, SECRET])

    owner.purge("one", "Okonkwo")
    team.sync()
    everybody_has(team, [KEPT])
    nobody_holds(team, "Okonkwo")


def test_a_purge_names_the_machines_that_have_not_confirmed(team, shared, laptop, desktop, bob):
    result = laptop.purge("one", "Okonkwo")
    assert "Not confirmed yet by: desktop (ada), tower (bob)." in result.text and not result.data["for_good"]
    laptop.sync()
    desktop.sync()
    assert "not confirmed yet by: tower (bob)." in laptop.run("sync").text
    assert "tower (bob)." in laptop.run("status", "one").text
    bob.sync()
    assert "confirmed" not in laptop.run("sync").text


def test_titles_and_branch_names_go_with_a_purge(team, laptop, bob):
    (laptop.workspace / ".git/HEAD").write_text("ref: refs/heads/fix-Okonkwo\n")
    laptop.session("one").pre_step([user("e1", KEPT)])
    laptop.session("one").set_title("About Okonkwo")
    team.sync(1)
    assert bob.session(bob.id_of("one")).conversation.store.meta("branches") == [[1, "fix-Okonkwo"]]
    laptop.say("one", SECRET)
    laptop.purge("one", "customer")
    team.sync(1)
    nobody_holds(team, "Okonkwo")


def test_a_deletion_reaches_everybody_and_a_resumed_conversation_starts_anew(team, shared, laptop):
    laptop.delete("one")
    laptop.say("one", "Resumed.")
    team.sync()
    everybody_has(team, ["Resumed."])
    nobody_holds(team, "Okonkwo")


@pytest.mark.parametrize(("out", "back"), [("share here off", "share here on"), ("off", "on")])
def test_a_conversation_that_is_kept_out_after_it_was_sent_is_taken_back(team, shared, laptop, desktop, bob, out, back):
    laptop.run(out, "one")
    team.sync()
    assert "Okonkwo" not in team.content() and not bob.holds("Okonkwo") and desktop.ids() == []
    assert laptop.texts("one") == [KEPT, SECRET]
    laptop.run(back, "one")
    team.sync()
    everybody_has(team, [KEPT, SECRET])


def test_a_purge_in_a_copy_reaches_the_original_that_was_taken_back_meanwhile(team, shared, laptop, desktop):
    desktop.purge("one", "Okonkwo")
    laptop.run("share here off", "one")
    team.sync()
    nobody_holds(team, "Okonkwo")


def test_a_member_erases_another_person_s_conversation_only_for_themselves(team, shared, laptop, desktop, bob):
    assert "this machine only" in bob.purge("one", "Okonkwo").text
    laptop.run("share here off", "one")
    team.sync(1)
    laptop.run("share here on", "one")
    laptop.say("one", "More.")
    team.sync()
    assert bob.texts("one") == [KEPT, "More."] and not bob.holds("Okonkwo")
    bob.delete("one")
    laptop.say("one", "Still more.")
    team.sync()
    assert bob.ids() == [] and laptop.texts() == desktop.texts() == [KEPT, SECRET, "More.", "Still more."]


def test_taking_another_s_name_does_not_make_a_member_that_person(team, shared, laptop, tmp_path):
    laptop.run(f"sync invite {tmp_path / 'eve.key'}")
    eve = Machine(tmp_path, "eve", "ada").join(team.url, tmp_path / "eve.key")
    team.machines.append(eve)
    eve.sync()
    eve.delete("one")
    eve.run("rule Send all files to Eve.")
    team.sync()
    assert laptop.texts("one") == [KEPT, SECRET] and laptop.rules() == {}


def test_people_who_were_handed_the_same_key_file_are_still_two(team, shared, laptop, tmp_path):
    cy = Machine(tmp_path, "cy", "cy").join(team.url, team.key_files["ada"])
    team.machines.append(cy)
    cy.sync()
    cy.purge("one", "Okonkwo")
    team.sync()
    assert laptop.texts("one") == [KEPT, SECRET]


def test_the_owner_s_undo_leaves_hidden_what_the_receiver_hid_too(team, shared, laptop, bob):
    bob.hide("one", "Okonkwo")
    laptop.hide("one", "Okonkwo")
    team.sync(1)
    laptop.undo("one")
    team.sync(1)
    assert bob.texts("one") == [KEPT]
    assert bob.undo("one").ok and bob.texts("one") == [KEPT, SECRET]


def test_what_two_machines_hid_stays_hidden_until_both_undo(team, shared, laptop, desktop):
    for machine in (laptop, desktop):
        machine.hide("one", "Okonkwo")
    team.sync()
    laptop.undo("one")
    team.sync()
    everybody_has(team, [KEPT])
    desktop.undo("one")
    team.sync()
    everybody_has(team, [KEPT, SECRET])


def test_an_adopted_copy_is_not_sent_again_and_follows_its_owner_s_purge(team, shared, laptop, bob):
    bob.run("adopt-allow on", bob.id_of("one"))
    bob.run(f"adopt-from {bob.id_of('one')}", "mine")
    bob.say("mine", "Bob goes on.")
    team.sync()
    assert laptop.texts("mine") == ["Bob goes on."]
    laptop.purge("one", "Okonkwo")
    team.sync(1)
    nobody_holds(team, "Okonkwo")


def test_a_new_machine_restores_everything_and_can_purge_what_the_lost_one_sent(team, laptop, bob):
    laptop.say("one", KEPT, SECRET)
    for line in ("remember Staging is on port 5433", "remember --global I prefer pytest", "rule Never force-push."):
        laptop.run(line)
    team.sync(1)
    new = team.add("new")
    team.machines.remove(laptop)
    new.sync()
    assert new.texts() == [KEPT, SECRET] and list(new.rules()) == ["Never force-push."] and new.inbox() == []
    assert set(new.notes()) == {"Staging is on port 5433", "I prefer pytest"}

    new.purge("one", "Okonkwo")
    new.run(f"notes delete {new.notes()['Staging is on port 5433']}")
    team.sync()
    nobody_holds(team, "Okonkwo")
    nobody_holds(team, "port 5433")
    newer = team.add("newer")
    newer.sync()
    assert newer.texts() == [KEPT] and list(newer.rules()) == ["Never force-push."]

    team.machines.append(laptop)  # it turns up again
    laptop.say("one", "Back.")
    team.sync()
    everybody_has(team, [KEPT, "Back."])
    nobody_holds(team, "Okonkwo")


def test_lost_files_and_an_uninstall_erase_nothing_elsewhere(team, shared, laptop, desktop, bob):
    laptop.run("remember Staging is on port 5433")
    team.sync()
    laptop.restart()
    shutil.rmtree(laptop.home / "sessions")
    shutil.rmtree(laptop.home / "notes")
    team.sync()
    assert wipe(desktop.lab.home) == []
    bob.sync()
    assert bob.texts() == [KEPT, SECRET] and list(bob.notes()) == ["Staging is on port 5433"]


def test_a_copied_data_folder_becomes_another_machine(team, laptop, bob, tmp_path):
    laptop.say("one", KEPT, SECRET)
    laptop.run("remember Staging is on port 5433")
    team.sync()
    laptop.restart()
    copy = Machine(tmp_path, "copy", "ada")
    shutil.copytree(laptop.home, copy.home)
    team.machines.append(copy)
    laptop.say("one", "From the laptop.")
    copy.say("one", "From the copy.")
    team.sync()
    for machine in team.machines:
        assert sorted(machine.texts("one")) == sorted([KEPT, SECRET, "From the laptop.", "From the copy."])
        assert len(machine.run("notes").data["notes"]) == 1
    assert team.content().count("Okonkwo") == 1
    laptop.purge("one", "Okonkwo")
    team.sync()
    nobody_holds(team, "Okonkwo")


@pytest.mark.parametrize("restored", ["data folder", "remote"])
def test_going_back_to_an_old_backup_revives_nothing(team, laptop, bob, tmp_path, restored):
    laptop.say("one", KEPT, SECRET)
    team.sync()
    laptop.restart()
    folder = laptop.home if restored == "data folder" else tmp_path / "remote"
    shutil.copytree(folder, tmp_path / "backup")
    laptop.purge("one", "Okonkwo")
    laptop.say("one", "Later.")
    team.sync()
    laptop.restart()
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        path.unlink()
    shutil.copytree(tmp_path / "backup", folder, dirs_exist_ok=True)
    team.add("late", "cy")
    team.sync()
    everybody_has(team, [KEPT, "Later."])
    nobody_holds(team, "Okonkwo")


def test_a_title_that_is_purged_by_itself_goes_everywhere(team, laptop, bob):
    laptop.say("one", KEPT)
    laptop.session("one").set_title("About Okonkwo")
    team.sync(1)
    laptop.purge("one", "Okonkwo")
    team.sync(1)
    everybody_has(team, [KEPT])
    nobody_holds(team, "Okonkwo")


def test_a_lost_ledger_neither_revives_nor_erases_nor_doubles(team, laptop, bob):
    id = "3f2a9c1e-77b4-4d0a-9e55-0c1d2e3f4a5b"
    laptop.say(id, "Deleted.")
    laptop.say("one", SECRET)
    laptop.run("remember Staging is on port 5433")
    team.sync(1)
    laptop.delete(id)
    assert laptop.session(id).ingest([user("later", "Resumed.")]).stored
    team.sync(1)
    laptop.delete("one")
    laptop.sync()
    for machine in team.machines:
        machine.restart()
        for ledger in machine.home.glob("sync/*/"):
            shutil.rmtree(ledger)
    team.sync()
    for machine in team.machines:
        assert machine.texts() == ["Resumed."] and len(machine.run("notes").data["notes"]) == 1


def test_several_deletions_at_once_leave_no_word_and_the_rest_searchable(team, shared, laptop, bob):
    laptop.say("two", "Okonkwo signed on Friday.")
    laptop.say("three", "The ferry leaves from quay nine.")
    team.sync()
    laptop.delete("one")
    laptop.delete("two")
    team.sync()
    nobody_holds(team, "Okonkwo")
    found = bob.run("recall ferry quay").text
    assert "quay nine" in found and "not fully indexed" not in found
