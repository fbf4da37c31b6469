import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from rigs.server import Server, memlab, prompt
from rigs.terminal import wait_until

from memlab import Lab
from memlab.index.terms import terms
from memlab.runtime import deadline
from memlab.sharing.project_index import Bank
from memlab.sharing.upkeep import ProjectIndex

FACT = "The invoice queue is called zebrafinch."
QUESTION = "What is the invoice queue called?"


def bank_of(chat):
    conversation = chat.session.conversation
    return Bank.of(conversation.home, conversation.project.name)


def share_and_wait(chat):
    """At a terminal, the command returns when the index is whole."""
    memlab("share", "on", "--yes", cwd=chat.session.conversation.workspace).check_returncode()


def indexed(chat, word):
    snapshot = bank_of(chat).index.snapshot()
    return bool(snapshot and snapshot.frequency(terms(word)[0]))


@pytest.fixture
def in_a_hook():
    token = deadline.current.set(deadline.Deadline(60))
    yield
    deadline.current.reset(token)


def test_a_fact_crosses_only_after_share_on_and_only_within_the_project(a, b, stranger, home):
    ref = f"{a.session.conversation.tag}:{a.say(FACT)}"
    assert b.prompt(QUESTION) == "" and not (home / "banks").exists()
    b.run(f"read {ref}", "not_found")
    a.run("share on")
    stranger.run("share on")
    packet = b.prompt(QUESTION)
    assert f"[{ref} user ●] {FACT}" in packet and "from dsh" in packet
    assert FACT in b.run("why").text and FACT in b.session.tool("memory_read", {"id": ref}).text
    assert FACT in b.session.tool("memory_search", {"query": "invoice"}).text
    assert FACT not in b.prompt(QUESTION)  # the first packet still holds it
    assert stranger.recall(QUESTION) == ""
    stranger.run(f"read {ref}", "not_found")
    a.run("share off")
    assert FACT not in b.run("why").text + b.run("recall invoice").text and not indexed(a, "zebrafinch")
    b.run(f"read {ref}", "not_found")


def test_indexing_that_was_under_way_does_not_undo_share_off(a):
    a.say(FACT)
    a.run("share on")
    a.run("share off")
    ProjectIndex(a.session.conversation).update(None)
    assert not indexed(a, "zebrafinch")


def test_what_the_model_sees_is_not_recalled_through_the_bank(a, b, chat):
    a.run("share on")
    a.say(FACT)
    assert FACT in b.recall(QUESTION) and a.recall(QUESTION) == ""
    fork = chat("fork")
    fork.session.fork_from("a")
    assert fork.recall(QUESTION) == "" and a.recall(QUESTION) == ""
    assert b.recall(QUESTION).count(FACT) == 1


@pytest.mark.parametrize(
    ("out", "back"), [("share here off", "share here on"), ("off", "on"), ("set private on", "reset")]
)
def test_a_conversation_that_is_out_neither_reads_nor_is_read(a, b, out, back):
    a.run("share on")
    ref = f"{a.session.conversation.tag}:{a.say(FACT)}"
    b.say("The mail relay is called okapi.")
    assert FACT in b.recall(QUESTION)
    a.run(out)
    assert FACT not in b.recall(QUESTION) and a.recall("What is the mail relay called?") == ""
    b.run(f"read {ref}", "not_found")
    a.run(back)
    assert FACT in b.recall(QUESTION)


def test_a_conversation_that_is_off_takes_no_room_from_others(a, b, chat):
    a.run("share on")
    a.say("The invoice queue, by the way, has been zebrafinch ever since the move.")
    loud = chat("loud")
    for number in range(150):
        loud.say(f"The invoice queue is called {number}.")
    b.recall(QUESTION)
    loud.run("off")
    assert "zebrafinch" in b.run(f"recall {QUESTION}").text


def test_a_private_conversation_is_not_indexed(a, b):
    a.run("share here off")
    a.say(FACT)
    b.say("Something else.")
    share_and_wait(b)
    assert indexed(b, "something") and not indexed(b, "zebrafinch")


def test_forget_holds_at_once_and_purge_leaves_no_term(a, b, files_with):
    a.run("share on")
    ref = a.say(FACT)
    b.say("The mail relay is called okapi.")
    assert FACT in b.recall(QUESTION)
    assert {"records.db", "records.db-wal"} >= set(files_with(FACT))
    a.forget(ref)
    assert b.recall(QUESTION) == ""
    a.run("forget undo")
    assert FACT in b.recall(QUESTION)
    a.run(f"forget purge {ref}")
    assert files_with("zebrafinch") == []
    assert "okapi" in a.recall("What is the mail relay called?") and not indexed(b, "zebrafinch")


def test_a_deleted_conversation_is_gone_at_once(a, b):
    a.run("share on")
    a.say(FACT)
    assert FACT in b.recall(QUESTION)
    memlab("sessions", "delete", "a", "--yes").check_returncode()
    assert b.recall(QUESTION) == "" and not indexed(b, "zebrafinch")


def test_a_folder_removed_by_hand_is_gone_too(a, b, lab):
    a.run("share on")
    a.say(FACT)
    assert FACT in b.recall(QUESTION)
    lab.close()
    shutil.rmtree(a.session.conversation.folder)
    assert b.recall(QUESTION) == "" and not a.session.conversation.folder.exists()


def test_a_conversation_leaves_with_its_folder(a, b, lab):
    a.run("share on")
    a.say(FACT)
    assert FACT in b.recall(QUESTION)
    lab.home.config.update({"folders": {str(a.session.conversation.workspace): "apart"}})
    assert b.recall(QUESTION) == ""
    lab.home.config.update({"folders": {str(one.session.conversation.workspace): "both" for one in (a, b)}})
    b.run("share on")
    assert FACT in b.recall(QUESTION)


def test_sharing_turned_on_in_the_settings_covers_the_past(a, b, lab, in_a_hook):
    a.say(FACT)
    lab.home.config.update({"share": True})
    assert FACT in b.prompt(QUESTION)


def test_a_process_without_a_thread_leaves_its_records_to_the_next_prompt(chat, a, home, in_a_hook):
    a.run("share on")
    with Lab(home, background=False) as writer:
        chat("writer", lab=writer).say(FACT)
    with Lab(home, background=False) as reader:
        assert FACT in chat("reader", lab=reader).prompt(QUESTION)


@pytest.mark.slow
def test_a_server_indexes_off_the_hooks_path(a):
    a.run("share on")
    a.say(FACT)
    assert wait_until(lambda: indexed(a, "zebrafinch"))


def test_a_run_that_stores_nothing_reads_the_bank_and_leaves_it_alone(chat, a, home, monkeypatch):
    a.say(FACT)
    share_and_wait(a)
    before = {path: path.stat().st_mtime_ns for path in (home / "banks").rglob("*") if path.suffix == ".json"}
    monkeypatch.setenv("MEMLAB", "no-store")
    with Lab(home) as lab:
        assert FACT in chat("guest", lab=lab).prompt(QUESTION)
    assert bank_of(a).pending.since() == {} and before == {path: path.stat().st_mtime_ns for path in before}


@pytest.mark.slow
def test_hits_come_from_more_conversations_than_stay_open(chat, a):
    a.run("share on")
    for number in range(45):
        letters = "".join(chr(97 + int(digit)) for digit in str(number))
        chat(f"c{number}").say(f"Team{number // 15}: ex{letters} im{letters} re{letters}")
    for team in (0, 1, 2, 0):
        hits = a.run(f"recall team{team}").data["hits"]
        assert len({hit["id"].partition(":")[0] for hit in hits if f"Team{team}" in hit["text"]}) == 15


def test_two_conversations_with_one_tag_keep_their_own_records(chat, a):
    one, other = chat("c1541"), chat("c6169")
    assert one.session.conversation.tag == other.session.conversation.tag
    one.say(FACT)
    other.say("The invoice queue was called okapi.")
    a.run("share on")
    hits = a.session.recall(QUESTION).hits
    assert [a.run(f"read {hit.ref}").data["text"] for hit in hits] == [hit.text for hit in hits] and len(hits) == 2


@pytest.mark.parametrize("part", ["index/meta.json", "roster.db"])
@pytest.mark.parametrize("damage", ["garbage", "missing"])
@pytest.mark.faults("index_damaged")
def test_a_damaged_bank_is_made_again(chat, a, lab, home, part, damage):
    chat("other").say("The mail relay is called okapi.")
    a.say(FACT)
    share_and_wait(a)
    path = bank_of(a).folder / part
    lab.close()
    path.write_bytes(b"garbage" * 1000) if damage == "garbage" else path.unlink()
    with Lab(home) as again:
        reader = chat("reader", lab=again)
        assert FACT in reader.recall(QUESTION) and FACT in reader.run("recall invoice").text
    if damage == "garbage":
        (home / "faults.jsonl").unlink()


def test_share_on_in_a_running_host_has_the_index_made_with_no_prompt(a):
    a.say(FACT)
    assert "being indexed" in a.run("share on").text
    wait_until(lambda: indexed(a, "zebrafinch"))


def test_share_on_mends_the_index_before_it_returns(a, home):
    a.say(FACT)
    share_and_wait(a)
    (bank_of(a).index.folder / "meta.json").write_text("garbage")
    share_and_wait(a)
    assert indexed(a, "zebrafinch")
    (home / "faults.jsonl").unlink()


@pytest.mark.parametrize("intact", [0, 0.8])
@pytest.mark.faults("store_damaged")
def test_one_damaged_conversation_holds_up_no_other(chat, a, lab, home, intact):
    broken = chat("broken")
    broken.say("Something broken. " * 20_000)
    a.say(FACT)
    lab.close()
    path = broken.session.conversation.folder / "records.db"
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * intact)].ljust(len(content), b"x"))
    with Lab(home) as again:
        reader = chat("reader", lab=again)
        reader.run("share on")
        assert FACT in reader.recall(QUESTION) and FACT in reader.run("recall invoice").text
    (home / "faults.jsonl").unlink()


@pytest.mark.slow
def test_what_four_servers_store_at_once_is_all_recalled_though_they_are_killed(a, lab):
    lab.home.config.update({"share": True, "deadline_ms": 25000})
    folder = str(a.session.conversation.workspace)

    def talk(animal):
        with Server() as server:
            for turn in range(12):
                server.hook({**prompt(f"Feed the {animal}{turn} exporter", animal), "cwd": folder})
            server.process.kill()

    animals = ["okapi", "quokka", "tapir", "wombat"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(talk, animals))
    for name in (f"{animal}{turn}" for animal in animals for turn in range(12)):
        assert a.run(f"recall {name}").data["hits"][0]["text"] == f"Feed the {name} exporter"


def test_a_later_prompt_reaches_a_conversation_that_no_packet_has_quoted(chat, a, b):
    a.run("share on")
    a.say(FACT)
    chat("other").say("The mail relay is called okapi.")
    assert "okapi" not in b.prompt("What is the invoice queue?")
    assert "okapi" in b.prompt("What is the mail relay called?")
