"""Forgetting reaches all that a conversation can recall and, with --all, the whole data folder."""

import json
import os
import threading
from pathlib import Path
from uuid import uuid4

import pytest
from rigs.events import assistant, files_holding, texts, tool, user
from rigs.server import MEMLAB, Server, memlab, prompt
from rigs.terminal import Terminal

from memlab import Lab, hookimpl
from memlab.store.changes import Add
from memlab.store.files import folder_name

FACT = "The customer Ines Okonkwo pays by direct debit."
QUESTION = "How does the customer Ines Okonkwo pay?"


def run(session, line, code="ok"):
    result = session.command(line)
    assert result.code == code, result.text
    return result


def erase(session, request):
    run(session, f"forget preview {request}")
    run(session, "forget apply")
    return run(session, "forget purge all")


def packet(session):
    found = session.recall(QUESTION)
    return found.text if found else ""


def terminal(*words, code="ok", **options):
    answer = json.loads(memlab(*words, "--json", **options).stdout)
    assert answer["code"] == code, answer["text"]
    return answer


@pytest.fixture
def open_in(lab, tmp_path):
    def open_in(id, project="shop", *said):
        (tmp_path / project).mkdir(exist_ok=True)
        session = lab.session(id, tmp_path / project)
        session.ingest([user(uuid4().hex, text) for text in said])
        return session

    return open_in


@pytest.fixture
def here(open_in):
    return open_in("here", "shop", "Good morning.")


@pytest.mark.slow
def test_a_continued_conversation_is_covered_through_the_host(lab, open_in, home):
    open_in("before", "shop", FACT)
    after = open_in("after")
    after.offer_continue("before")
    run(after, "continue")
    lab.close()
    with Server() as server:
        assert "direct debit" in server.hook(prompt("/memory-lab recall customer", "after"))
        assert "in conversation before" in server.hook(prompt("/memory-lab forget preview okonkwo", "after"))
        server.hook(prompt("/memory-lab forget apply", "after"))
        assert "1 record erased for good" in server.hook(prompt("/memory-lab forget purge all", "after"))
        assert "direct debit" not in server.hook(prompt("/memory-lab recall customer", "after"))
    assert files_holding(home, "Okonkwo") == []


def test_shared_conversations_go_and_the_others_are_counted(here, open_in):
    run(here, "share on")
    shared, private, stranger = (
        open_in("shared", "shop", FACT),
        open_in("private", "shop", FACT),
        open_in("x", "b", FACT),
    )
    run(private, "share here off")
    assert "Okonkwo" in packet(here)
    preview = run(here, "forget preview ines okonkwo")
    assert [record["conversation"] for record in preview.data["records"]] == ["shared"]
    assert "2 other conversations hold these words" in preview.text
    run(here, "forget apply")
    assert packet(here) == ""
    run(here, "forget undo")
    assert "Okonkwo" in packet(here)
    purged = erase(here, "ines okonkwo")
    assert "for good" not in purged.text and "2 other conversations" in purged.text
    assert [texts(one) for one in (shared, private, stranger)] == [[], [FACT], [FACT]]
    assert "nothing to forget" not in run(here, "forget preview okonkwo").text


def test_notes_and_rules_with_the_words_go_and_come_back(here, open_in, lab, home):
    mine = run(here, f"remember {FACT}").data["id"]
    rule = run(here, "rule Never email Ines Okonkwo").data["id"]
    models = here.tool("memory_note", {"text": "Okonkwo wants paper invoices"}).data["id"]
    other = run(here, "remember Releases are cut on Fridays").data["id"]
    preview = run(here, "forget preview okonkwo")
    assert preview.data["notes"] == [mine, rule, models]
    assert "okonkwo" not in json.dumps(preview.as_dict()).lower()
    run(here, "forget apply")
    assert packet(here) == ""
    assert run(here, "forget undo").text == "3 notes back."
    assert FACT in packet(here) and "Never email" in packet(here)
    assert erase(here, "okonkwo").text.startswith("3 notes erased for good")
    assert [note["id"] for note in run(here, "notes").data["notes"]] == [other]
    lab.close()
    assert files_holding(home, "Okonkwo") == []


def test_a_preview_names_the_notes_that_stay(here, open_in):
    revised = run(here, f"remember {FACT}").data["id"]
    run(here, f"correct {revised} The customer pays by card.")
    foreign = run(open_in("stranger", "b"), "remember Okonkwo is on leave").data["id"]
    preview = run(here, "forget preview okonkwo")
    assert (preview.data["notes"], preview.data["notes_staying"]) == ([], [revised, foreign])
    assert revised in preview.text and foreign in preview.text
    run(here, "forget apply")
    assert not run(here, "forget purge all").data["for_good"]
    assert [one["text"] for one in run(here, f"notes show {revised}").data["revisions"]] == [
        "The customer pays by card."
    ]


@pytest.mark.parametrize("form", ["{}", "[{}]", "`{}`,"])
def test_ids_work_as_a_packet_shows_them(here, open_in, form):
    run(here, "share on")
    open_in("shared", "shop", FACT)
    run(here, "remember --global Ines Okonkwo is a customer who may pay late")
    ids = [hit["id"] for hit in run(here, f"recall {QUESTION}").data["hits"]]
    assert len(ids) == 2 and all(":" in id for id in ids)
    purged = run(here, "forget purge " + " ".join(map(form.format, ids)))
    assert purged.text.startswith("1 record and 1 note erased for good")
    assert packet(here) == ""


def test_an_id_reaches_no_conversation_that_cannot_be_recalled(here, open_in):
    stranger = open_in("stranger", "shop", FACT).conversation
    id = f"{stranger.tag}:{stranger.store.get(1).ref}"
    run(here, f"forget purge {id}", "not_found")
    run(here, f"forget preview {here.conversation.store.get(1).ref} {id}", "not_found")
    run(here, "forget preview --all okonkwo", "usage")


def test_a_number_is_a_word_as_well_as_an_event_id(session):
    session.ingest([user("1", "Room 2 is free."), user("2", "Thanks."), user("3", "Bye.")])
    found = [[one["event_id"] for one in run(session, f"forget preview {two}").data["records"]] for two in ("2", '"2"')]
    assert found == [["1", "2"], ["1"]]


def test_words_are_found_in_authors_escapes_and_across_lines(session):
    session.ingest([user("by", "Hello.", author="Émile Roy"), assistant("wrapped", "Ask Émile\n  Roy.")])
    session.ingest([*tool("t", "ok", "mail ÉMILE\nROY"), assistant("apart", "Roy met Émile.")])
    preview = run(session, 'forget preview "émile roy"')
    assert [record["event_id"] for record in preview.data["records"]] == ["by", "wrapped", "t-call"]
    assert "Roy" not in json.dumps(preview.as_dict())


def test_a_purge_notices_words_that_were_said_again_after_the_preview(here):
    here.ingest([user("fact", FACT)])
    run(here, "forget preview okonkwo")
    run(here, "forget apply")
    here.ingest([assistant("echo", "I have written to OKONKWO.")])
    purged = run(here, "forget purge all")
    assert "for good" not in purged.text and "still in 1 record" in purged.text


def test_a_purge_by_id_does_not_say_for_good_while_a_shared_conversation_has_the_text(here, open_in):
    run(here, "share on")
    open_in("shared", "shop", FACT)
    here.ingest([user("fact", FACT)])
    for line in ("forget purge fact", "forget purge all"):
        assert "for good" not in run(here, line).text


@pytest.mark.slow
def test_all_covers_the_data_folder_without_a_conversation(lab, here, open_in, home, tmp_path):
    hidden, off, spooling = open_in("hidden", "a", FACT), open_in("off", "b", FACT), open_in("spooling", "c", "Hello.")
    run(hidden, "forget preview debit"), run(hidden, "forget apply"), run(off, "off")
    run(here, "forget preview morning"), run(here, "forget apply")
    run(spooling, f"remember {FACT}")
    row = {**spooling.conversation.store.get(1)._asdict(), "ref": None, "event_id": "late", "text": FACT}
    spooling.conversation.store.spool.put([Add([row])])
    damaged = [home / "sessions/here/damaged/a/records.db", home / "notes/damaged/a/notes.db"]
    for path in damaged:
        path.parent.mkdir(parents=True)
        path.write_bytes(b"\0\xff" + FACT.upper().encode())
    (unrelated := damaged[0].with_name("control.json")).write_text("other words")
    lab.close()

    preview = terminal("forget", "preview", "--all", "okonkwo", cwd=tmp_path)
    assert preview["text"].startswith("3 records, 1 note and 2 files would be forgotten")
    terminal("forget", "apply", cwd=tmp_path)
    assert texts(off) == []
    terminal("forget", "undo", cwd=tmp_path)
    assert (texts(hidden), texts(off), texts(spooling)) == ([], [FACT], ["Hello.", FACT])
    lab.close()

    terminal("forget", "preview", "okonkwo", "--all", cwd=tmp_path)
    terminal("forget", "apply", cwd=tmp_path)
    purged = terminal("forget", "purge", "all", "--yes", cwd=tmp_path)
    assert purged["text"].startswith("3 records, 1 note and 2 files erased for good")
    assert files_holding(home, "Okonkwo") == files_holding(home, "OKONKWO") == []
    assert unrelated.exists()
    assert run(here, "forget undo").text == "1 record back."


def test_a_host_cannot_apply_what_the_terminal_previewed_with_all(here, open_in):
    open_in("stranger", "b", FACT)
    terminal("forget", "preview", "--all", "okonkwo", "--session", "here")
    run(here, "forget apply", "no_preview")
    assert len(terminal("forget", "apply", "--session", "here")["data"]["ids"]) == 1


def test_the_terminal_says_how_many_and_erases_no_more(here, home, tmp_path):
    here.ingest([user("fact", FACT)])
    run(here, "forget preview okonkwo"), run(here, "forget apply")
    env = {"MEMLAB_HOME": str(home), "PATH": os.defpath}
    with Terminal([*MEMLAB, "forget", "purge", "all", "--session", "here"], env=env, cwd=tmp_path) as asking:
        asking.wait_for("Erase 1 record for good?")
        run(here, "forget preview morning"), run(here, "forget apply")
        asking.press("y", "Enter")
        asking.wait_for("nothing was erased")
    assert run(here, "forget undo all").text == "2 records back."


@pytest.mark.parametrize("name", ["fork", "ses_Fork"])
@pytest.mark.parametrize("lost", ["parent", "fork"])
def test_a_copy_is_found_though_a_manifest_is_lost(lab, home, name, lost):
    lab.session("parent").ingest([user("1", FACT)])
    lab.session(name).fork_from("parent")
    lab.session("unrelated").ingest([user("1", FACT)])
    lab.close()
    (home / "sessions" / folder_name(name if lost == "fork" else lost) / "manifest.json").write_text("")
    terminal("forget", "purge", "1", "--yes", "--session", "parent")
    assert [path.parent.name for path in files_holding(home, "Okonkwo")] == ["unrelated"]


def test_a_unique_event_id_marks_a_copy_and_a_counter_does_not(lab):
    events = [user(uuid4().hex, FACT), user("message-00000001", "Deploy to staging.")]
    one, two = lab.session("one"), lab.session("two")
    one.ingest(events), two.ingest(events)
    run(one, f"forget purge {events[0].id} {events[1].id}")
    (later := lab.session("later")).ingest(events)
    assert texts(two) == texts(later) == ["Deploy to staging."]


def test_a_damaged_conversation_stops_a_purge_only_if_it_holds_the_text(lab, here, open_in, home):
    open_in("broken", "b", "Hello.")
    here.ingest([user(uuid4().hex, FACT)])
    lab.close()
    database = home / "sessions/broken/records.db"
    database.write_bytes(b"garbage" * 1000)
    assert erase(here, "okonkwo").data["for_good"]
    database.write_bytes(b"garbage" * 1000 + FACT.encode())
    assert run(here, "forget preview okonkwo").data["other_conversations"] == 1
    assert "memlab doctor" in terminal("forget", "preview", "--all", "okonkwo", code="store_damaged")["text"]


@pytest.mark.faults("disk_error")
def test_a_fault_elsewhere_does_not_fail_a_purge(home):
    class Busy:
        @hookimpl
        def memlab_forgotten(self, conversation):
            job = threading.Thread(target=conversation.faults.record, args=["index", OSError("unrelated")])
            job.start()
            job.join()

    with Lab(home, plugins=[Busy()]) as lab:
        lab.session("one").ingest([user("fact", FACT)])
        assert erase(lab.session("one"), "okonkwo").data["for_good"]


def test_exports_of_notes_lose_only_what_is_forgotten(here, open_in, tmp_path):
    stranger = open_in("stranger", "b")
    run(stranger, "remember Tabs, not spaces")
    theirs = Path(run(stranger, "notes export").data["path"])
    run(here, f"remember {FACT}\n\nHer account is overdrawn.")
    run(here, "remember Releases are cut on Fridays")
    ours = [Path(run(here, f"notes export {where}").data["path"]) for where in ("", tmp_path / "saved.md")]
    ours[1].write_bytes(ours[1].read_bytes().replace(b"\n", b"\r\n") + b"- My own line\r\n")
    ours.append(tmp_path / "shop" / "MEMORY.md")  # as release 0.1.0 left it, on no list
    ours[2].write_bytes(ours[0].read_bytes())
    assert set(run(here, "forget preview okonkwo").data["exports"]) == set(map(str, ours))
    erase(here, "okonkwo")
    for path in ours:
        assert b"Fridays" in path.read_bytes()
        assert b"Okonkwo" not in path.read_bytes() and b"overdrawn" not in path.read_bytes()
    assert ours[1].read_bytes().endswith(b"- My own line\r\n")
    assert "Tabs, not spaces" in theirs.read_text("utf-8")


def test_an_export_as_release_0_1_0_spelled_it_is_rewritten_and_read(session, tmp_path):
    session.ingest([user("fact", FACT), user("other", "Grüße \ud83d")])
    path = Path(run(session, f"export {tmp_path / 'old.jsonl'}").data["path"])
    lines = [json.dumps(json.loads(line)) for line in path.read_text("utf-8").splitlines()]
    path.write_text("\n".join(lines).replace("\\ufffd", "\\ud83d") + "\n")
    erase(session, "okonkwo")
    with Lab(tmp_path / "new home") as lab:
        run(heir := lab.session("heir"), f"adopt {path}")
        assert texts(heir) == ["Grüße \ufffd"]
