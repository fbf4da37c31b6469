import json
import os
import time
from datetime import UTC, datetime, timedelta

import pytest
from rigs.events import files_holding, texts, user
from rigs.server import MEMLAB, Server, memlab, prompt
from rigs.terminal import Terminal
from rigs.transcripts import Transcript

from memlab import Lab, MemlabError, hookimpl
from memlab.privacy import delete as deleting

pytestmark = pytest.mark.slow


def ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def listed():
    return {one["id"]: one for one in json.loads(memlab("sessions", "--json").stdout)["sessions"]}


def delete(lab, id):
    return deleting.delete(lab.home, id, deleting.families(lab.home))


@pytest.fixture
def three(lab, tmp_path):
    for id, days in {"ancient-one": 200, "recent-one": 1, "older-one": 40}.items():
        lab.session(id, tmp_path / "api", host="dsh").ingest([user("e", f"said in {id}", at=ago(days))])
    lab.close()


def test_the_list_has_project_size_and_last_use(three):
    stored = listed()
    assert list(stored) == ["recent-one", "older-one", "ancient-one"]
    assert stored["older-one"]["last_use"] == pytest.approx(ago(40).timestamp(), abs=600)
    total, _, *entries = memlab("sessions").stdout.splitlines()
    assert all(part in "\n".join(entries[:3]) for part in ("said in recent-one", "1 record", " kB", "dsh", "api"))
    assert stored["recent-one"]["project"].startswith("workspace::api")
    assert total.startswith("3 conversations")


def test_an_empty_home_is_not_created_by_looking(home):
    assert "Nothing has been recorded" in memlab("sessions").stdout
    assert "No conversation" in memlab("prune").stdout
    assert not home.exists()


def test_nothing_is_deleted_unasked(three):
    assert "needs_confirmation" in memlab("sessions", "delete", "older-one").stderr
    assert "unknown_session" in memlab("sessions", "delete", "old", "--yes").stderr
    assert "bad_value" in memlab("prune", "--older-than", "-1", "--yes").stderr
    preview = memlab("prune", "--older-than", "30").stdout
    assert [id in preview for id in ("recent-one", "older-one", "ancient-one")] == [False, True, True]
    assert "Nothing was deleted" in preview
    assert len(listed()) == 3
    assert "Deleted 1 conversation" in memlab("prune", "--yes").stdout
    assert "Deleted conversation recent-one" in memlab("sessions", "delete", "recent", "--yes").stdout
    assert list(listed()) == ["older-one"]


def test_prune_at_a_terminal_asks_and_spares_what_was_used_meanwhile(three, home, tmp_path):
    env = {"MEMLAB_HOME": str(home), "PATH": os.defpath}
    with Terminal([*MEMLAB, "prune", "--older-than", "30d"], env=env, cwd=tmp_path) as terminal:
        assert "older-one" in terminal.wait_for("[y/N]")
        with Lab(home) as lab:
            lab.session("older-one").ingest([user("new", "back again")])
        terminal.press("y", "Enter")
        assert "Kept older-one" in terminal.wait_for("Deleted 1 conversation")
    assert set(listed()) == {"recent-one", "older-one"}


def test_no_import_or_resume_brings_a_deleted_conversation_back(lab, home, tmp_path):
    transcript = Transcript(tmp_path / "logs", tmp_path / "work").turn("The host is zebra-4471.", "Noted.")
    memlab("import", str(transcript.path))
    copy = tmp_path / "logs" / "0a0a0a0a-0000-4000-8000-000000000000.jsonl"
    copy.write_bytes(transcript.path.read_bytes())
    transcript.turn("Never imported: zebra-4472.", "Noted too.")
    assert memlab("sessions", "delete", transcript.id, "--yes").returncode == 0
    assert memlab("import", str(tmp_path / "logs")).stdout.startswith("Nothing new in 2 transcripts.\n6 messages")
    assert list(home.glob("sessions/*")) == []
    transcript.live_turn("A fresh start.", "Hello.")
    assert texts(lab.session(transcript.id))[::3] == ["A fresh start.", "Hello."]
    assert files_holding(home, "zebra-447") == []


def test_deleting_under_a_running_server(home):
    home.mkdir()
    (home / "config.toml").write_text("deadline_ms = 20000")
    with Server() as server:
        server.hook(prompt("The host is zebra-4471."))
        assert "zebra-4471" in server.hook(prompt("/memory-lab recall host"))
        assert memlab("sessions", "delete", "one", "--yes").returncode == 0
        assert files_holding(home, "zebra") == []
        assert "zebra-4471" not in server.hook(prompt("/memory-lab recall host"))
        server.hook(prompt("The new host is okapi-9."))
        assert "okapi-9" in server.hook(prompt("/memory-lab recall host"))
        assert "Faults: none" in server.hook(prompt("/memory-lab status"))
    assert listed()["one"]["records"] == 1
    assert files_holding(home, "zebra") == []


def test_a_hook_that_spools_in_the_middle_of_a_deletion_does_not_stop_it(lab, session, home, monkeypatch):
    session.ingest([user("e", "zebra-4471")])
    spool, rmdir = session.conversation.store.spool, os.rmdir
    spool.folder.mkdir()

    def spool_first(path, **options):
        spool.put([])
        rmdir(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "rmdir", spool_first)
        assert delete(lab, "one")
    assert files_holding(home, "zebra") == []
    assert session.ingest([user("f", "okapi-9")]).stored == 1
    assert listed()["one"]["records"] == 1


def test_a_reader_that_puts_its_lock_into_the_index_does_not_stop_a_deletion(lab, session, monkeypatch):
    session.ingest([user("e", "zebra-4471")])
    assert session.command("recall zebra").data["hits"]
    index, rmdir = session.conversation.folder / "index", os.rmdir
    locks = [index / ".tantivy-meta.lock"]

    def lock_first(path, **options):
        if locks and str(path) == str(index):
            locks.pop().touch()
        rmdir(path, **options)

    monkeypatch.setattr(os, "rmdir", lock_first)
    assert delete(lab, "one") and not locks and not index.exists()


def test_a_shared_project_drops_it_at_once(lab, home, tmp_path):
    doomed, other = lab.session("doomed", tmp_path), lab.session("other", tmp_path)
    assert other.command("config set share on").ok
    doomed.ingest([user("e", "The staging host is zebra-4471.")])
    assert other.command("recall staging host").data["hits"]
    assert memlab("sessions", "delete", "doomed", "--yes").returncode == 0
    assert not other.command("recall staging host").data["hits"]
    assert files_holding(home, "zebra") == []


@pytest.mark.faults("disk_error")
def test_a_plugin_that_cannot_drop_it_stops_the_deletion_until_it_can(home):
    calls = []

    class Mirror:
        @hookimpl
        def memlab_forgotten(self, records, purge):
            calls.append(([record.event_id for record in records], purge))
            if len(calls) == 1:
                raise OSError("unreachable")

    with Lab(home, plugins=[Mirror()]) as lab:
        lab.session("one").ingest([user("e", "zebra-4471")])
        with pytest.raises(MemlabError, match="unreachable"):
            delete(lab, "one")
        assert delete(lab, "one")
    assert calls == [(["e"], True)] * 2
    assert files_holding(home, "zebra") == []


def test_deleting_a_copy_takes_nothing_from_its_source(lab, session):
    session.ingest([user("e", "shared past")])
    session.command("adopt-allow on")
    assert lab.session("copy").command("adopt-from one").ok
    delete(lab, "copy")
    assert lab.session("fork").fork_from("one")
    assert texts(lab.session("fork")) == texts(session) == ["shared past"]


def test_an_export_saved_elsewhere_stays_and_is_named(lab, session, home, tmp_path):
    session.ingest([user("e", "zebra-4471")])
    assert session.command("export").ok
    assert session.command(f"export {tmp_path / 'backup.jsonl'}").ok
    assert "backup.jsonl stays" in memlab("sessions", "delete", "one", "--yes").stdout
    assert files_holding(tmp_path, "zebra-4471") == [tmp_path / "backup.jsonl"]
    assert lab.session("two").command(f"adopt {tmp_path / 'backup.jsonl'}").code == "all_forgotten"


def test_a_conversation_that_was_off_stays_off(lab, session):
    session.ingest([user("e", "words")])
    session.command("off")
    delete(lab, "one")
    assert listed() == {}
    assert "FAIL" not in memlab("doctor").stdout
    assert session.ingest([user("f", "more words")]).stored == 0


def test_a_damaged_store_is_listed_as_unknown_and_can_be_deleted(three, home):
    (home / "sessions/older-one/records.db").write_bytes(b"garbage" * 1000)
    assert listed()["older-one"]["records"] is None
    assert listed()["older-one"]["last_use"] == pytest.approx(time.time(), abs=600)
    assert memlab("sessions", "delete", "older-one", "--yes").returncode == 0
    assert not (home / "sessions/older-one").exists()
