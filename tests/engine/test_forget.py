import json
from contextlib import closing
from pathlib import Path

import pytest
import tantivy
from rigs.events import assistant, files_holding, log, texts, tool, user
from rigs.server import Server, memlab, prompt

from memlab import Lab, hookimpl
from memlab.store.records import Records

SECRET = user("secret", "The unlock phrase for the archive room is zebra-4471 quokkafern.")
QUESTION = "what is the unlock phrase for the archive room?"


@pytest.fixture
def session(session):
    turns = [user(f"u{number}", f"Shelf {number} of the library is sorted.") for number in range(19)]
    session.ingest([*turns[:10], SECRET, *turns[10:]])
    session.compacted()
    return session


def forget(session, what):
    assert session.command(f"forget preview {what}").data["records"]
    result = session.command("forget apply")
    assert result.ok, result
    return result


def indexed(session, term):
    """In how many passages of any field the index itself has the term; a byte search cannot see it."""
    (meta,) = session.conversation.folder.rglob("meta.json")
    searcher = tantivy.Index.open(str(meta.parent)).searcher()
    fields = [field["name"] for field in json.loads(meta.read_text())["schema"] if field["type"] == "text"]
    return sum(searcher.doc_freq(field, term) for field in fields)


def test_no_forget_command_echoes_the_words(session):
    for line in ("preview ZEBRA-4471", "apply", "status", "purge zebra-4471", "purge secret", "preview zebra-4471"):
        assert "zebra" not in json.dumps(session.command(f"forget {line}").as_dict()).lower()


def test_a_hidden_record_is_gone_from_every_view_and_the_rest_stays(session):
    assert "zebra-4471" in session.pre_step([user("ask", QUESTION)]).packet.text
    export = Path(session.command("export").data["path"])
    assert session.command("forget preview zebra-4471").data["exports"] == [str(export)]
    assert "provider" in session.command("forget apply").text
    session.compacted()
    packet = session.recall(QUESTION)
    views = [session.command(line).text for line in ("recall zebra unlock", "why", "read secret")]
    assert "zebra-4471" not in " ".join([*views, packet.text if packet else "", export.read_text(encoding="utf-8")])
    assert len(texts(session)) == 20
    assert [row["action"] for row in session.command("forget status").data["audit"]] == ["hidden"]


def test_what_is_applied_is_what_was_previewed(session):
    assert session.command("forget apply").code == "no_preview"
    session.command("forget preview zebra")
    session.ingest([user("later", "A zebra crossing.")])
    assert len(session.command("forget apply").data["ids"]) == 1 and "A zebra crossing." in texts(session)
    session.command("forget preview crossing")
    session.command("forget preview nothing-holds-this")
    assert session.command("forget apply").code == "no_preview"


def test_words_are_found_across_chunks_and_in_escaped_arguments(session):
    session.ingest([assistant("long", "." * 8190 + "密钥藏在这里"), *tool("t", "ok", "echo 密钥藏在这里")])
    found = session.command("forget preview 密钥藏在").data["records"]
    assert [record["event_id"] for record in found] == ["long", "t-call"]


def test_undo_brings_back_the_record_and_its_pin(session):
    session.command("pin secret")
    forget(session, "secret")
    session.command("forget purge u1")  # rebuilds the index while it is hidden
    assert session.command("forget undo").ok
    assert "zebra-4471" in session.command("recall quokkafern").text and session.command("pins").data["pins"]
    assert session.command("forget undo").code == "nothing_to_undo"


def test_a_live_receipt_is_blanked_and_cannot_be_restored(session):
    session.pre_step([*tool("t", log("report") + "\nwinner: zebra-9000"), *tool("last", "ok")])
    session.command("compact")
    assert "zebra-9000" in session.pre_step().replacements["t"]
    assert len(session.command("forget preview zebra-9000").data["receipts"]) == 1
    session.command("forget apply")
    assert "zebra" not in session.pre_step().replacements["t"]
    session.command("restore all")
    assert session.pre_step().replacements == {}


@pytest.mark.faults("internal_error")
@pytest.mark.slow
def test_purge_leaves_no_byte_and_no_term_while_a_server_has_the_store_open(session, home):
    folder = session.conversation.folder
    session.command("export")
    (folder / "records.v0.kept").write_text(SECRET.text)
    (folder / "records.v00.kept").write_text("other words")
    session.conversation.faults.record("test", ValueError(SECRET.text))
    with Server() as server:
        assert "zebra-4471" in server.hook(prompt(QUESTION))
        assert indexed(session, "quokkafern")
        assert memlab("forget", "purge", "secret", "--session", "one").returncode == 1  # not confirmed
        purged = memlab("forget", "purge", "secret", "--session", "one", "--yes")
        assert "erased for good" in purged.stdout, purged.stderr
        session.conversation.close()  # reading a database's bytes would drop this process's locks on it
        assert files_holding(home, "zebra-4471") == files_holding(home, "quokkafern") == []
        assert "zebra-4471" not in server.hook(prompt(f"again, {QUESTION}"))
        assert "Shelf 7" in server.hook(prompt("Was shelf 7 of the library sorted?"))
        assert indexed(session, "quokkafern") == 0
    assert session.command("forget undo all").code == "nothing_to_undo"
    assert [path.name for path in folder.glob("*.kept")] == ["records.v00.kept"]
    assert "Shelf 3" in session.command("recall shelf 3").text


@pytest.mark.slow
def test_the_prompt_after_a_purge_at_a_terminal_recalls_from_a_large_store(session):
    session.ingest([assistant(f"long{number}", "filler words " * 9000) for number in range(10)])
    session.ingest([user("late", "The spare key lies under the heron statue.")])
    session.compacted()
    with Server() as server:
        assert memlab("forget", "purge", "secret", "--session", "one", "--yes").returncode == 0
        assert "heron statue" in server.hook(prompt("Where did I say the spare key lies?"))


def test_text_is_found_where_two_reads_of_a_file_meet(session):
    stray = session.conversation.folder / "stray.txt"
    stray.write_text("." * (2**20 - 4) + "zebra-4471")
    assert session.command("forget purge secret").code == "incomplete"


@pytest.mark.faults("disk_error")
def test_purge_does_not_claim_what_it_could_not_do(lab, session):
    (session.conversation.folder / "stray.txt").write_text(SECRET.text)
    result = session.command("forget purge secret")
    assert result.code == "incomplete" and "stray.txt" in result.text
    assert "unfinished" in session.command("forget status").text

    class Mirror:
        @hookimpl
        def memlab_forgotten(self):
            raise OSError("mirror is read-only")

    lab.home.plugins.register(Mirror())
    assert "mirror is read-only" in session.command("forget purge u1").text


def test_purge_says_when_another_record_holds_the_same_text(session):
    session.ingest([assistant("echo", "Noted: zebra-4471.")])
    result = session.command("forget purge secret")
    assert result.ok and result.data["shared"]


@pytest.mark.parametrize("final", [False, True])
def test_no_replay_or_fork_revives_it(lab, session, home, final):
    (before := lab.session("forked before")).fork_from("one")
    (stranger := lab.session("stranger")).ingest([user("secret", "Another conversation's first words.")])
    assert session.command("forget preview secret").data["copies"] == {"forked before": 1}
    session.command("forget apply")
    assert not final or session.command("forget purge all").ok
    (after := lab.session("forked after")).fork_from("one")
    for one in (session, before, after):
        one.ingest([SECRET])
        assert SECRET.text not in texts(one)
    assert len(texts(stranger)) == 1
    assert bool(files_holding(home, "zebra-4471")) != final


def test_words_are_found_however_their_letters_are_composed(session):
    session.ingest([user("mac", "Saved re\u0301sume\u0301.pdf"), user("wide", "工号ＡＢ１２３")])
    for words, id in (("résumé", "mac"), ("ab123", "wide")):
        assert [one["event_id"] for one in session.command(f"forget preview {words}").data["records"]] == [id]


def test_a_purge_deletes_no_kept_file_that_lacks_the_text(session):
    session.ingest(tool("silent", ""))
    assert session.command("forget purge secret").ok
    (kept := session.conversation.folder / "records.v0.kept").write_text("other words")
    forget(session, "u1 silent")
    assert session.command("forget purge all").ok and kept.exists()


def test_a_purge_leaves_the_locks_of_this_process_on_other_connections(session):
    """Without them, the next process to close the database takes itself for the last one and deletes its log."""
    folder = session.conversation.folder
    with closing(Records(folder).db) as other:
        assert other.value("SELECT count(*) FROM records") == 20
        assert session.command("forget purge secret").ok
        session.conversation.close()
        assert memlab("pin", "u1", "--session", "one").returncode == 0
        assert (folder / "records.db-wal").exists()


@pytest.mark.parametrize("where", ["one", "heir"])
def test_an_adopted_copy_goes_too_when_its_id_was_given_to_another_event(lab, session, home, where):
    session.command("adopt-allow on")
    heir = lab.session("heir")
    assert heir.command("adopt-from one").ok
    heir.ingest([user("secret", "The host counts from the start again.")])
    forget(lab.session(where), "zebra-4471")
    assert lab.session(where).command("forget purge all").ok
    assert "The host counts from the start again." in texts(heir)
    assert files_holding(home, "zebra-4471") == []


def test_a_forks_empty_result_is_no_copy_of_a_record_with_its_id(lab, session):
    (fork := lab.session("fork")).fork_from("one")
    session.ingest(tool("next", "winner: okapi"))
    fork.ingest(tool("next", ""))
    assert session.command("forget preview okapi").data["copies"] == {}


def test_another_handle_on_the_home_exports_nothing_forgotten(session, home):
    with Lab(home) as other:
        assert SECRET.text in texts(other.session("one"))
        forget(session, "secret")
        assert "zebra" not in Path(other.session("one").command("export").data["path"]).read_text("utf-8")


def test_a_forget_that_could_not_be_written_is_a_failure(session, home):
    session.command("forget preview secret")
    (home / "tombstones.db").write_bytes(b"garbage" * 1000)
    assert session.command("forget apply").code == "store_damaged"


def test_a_backup_does_not_revive_what_was_forgotten_under_a_released_id(session, tmp_path):
    backup = session.command("export").data["path"]
    with Lab(tmp_path / "new home") as lab:
        heir, again = lab.session("heir"), lab.session("again")
        assert heir.command(f"adopt {backup}").ok
        heir.ingest([user("secret", "The host counts from the start again.")])
        forget(heir, "zebra-4471")
        assert again.command(f"adopt {backup}").ok and SECRET.text not in texts(again)


@pytest.mark.parametrize("request_", ["john.smith@acme.test", "“owner john.smith”"])
def test_words_are_found_as_a_packet_would_show_them(session, request_):
    session.ingest(tool("grep", "owner john.\x1b[01;31m\x1b[Ksmith\x1b[m\x1b[K@acme.test"))
    assert [one["event_id"] for one in session.command(f"forget preview {request_}").data["records"]] == ["grep"]


def test_going_back_to_an_older_format_cannot_revive_a_hidden_record(session):
    kept = session.conversation.folder / "records.v1.kept"
    session.conversation.store.db.rows("VACUUM INTO ?", str(kept))
    session.ingest([user("later", "Said after the upgrade.")])
    forget(session, "later")
    assert kept.exists()
    forget(session, "secret")
    assert not kept.exists()


def test_the_terminals_yes_is_understood_in_a_host_but_stays_in_a_text(lab, session, tmp_path):
    assert session.command("forget purge secret --yes").ok
    assert lab.session("ruled", tmp_path).command("rule Never run apt with --yes").data["text"].endswith("--yes")
