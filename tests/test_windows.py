"""What Windows does differently: open files stay where they are, pipes have a code page, shells expand nothing."""

import errno
import os
import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest
from rigs.events import files_holding, texts, user
from rigs.server import Server, memlab, prompt

from memlab import Lab
from memlab.cli.checkup import examine
from memlab.index import index
from memlab.privacy import delete
from memlab.privacy.wipe import wipe
from memlab.store import files, holders

pytestmark = pytest.mark.slow


@pytest.fixture
def open_files_stay(monkeypatch):
    """Windows' rule on any system, for the files that this process has open or mapped."""
    if os.name == "nt":
        return
    process = psutil.Process()
    mapped = getattr(process, "memory_maps", list)  # macOS has none

    def identities(paths, dir_fd=None):
        for path in paths:
            with suppress(OSError):
                found = os.stat(path, dir_fd=dir_fd)
                yield found.st_dev, found.st_ino

    def refusing(real):
        def call(*paths, **options):
            held = set(identities(file.path for file in [*process.open_files(), *mapped()]))
            if not held.isdisjoint(identities(paths, options.get("dir_fd"))):
                raise PermissionError(errno.EACCES, "The file is in use", str(paths[-1]))
            return real(*paths, **options)

        return call

    monkeypatch.setattr(files, "OPEN_FILES_STAY", True)
    for name in ("unlink", "rename", "replace"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))


@pytest.fixture
def in_use(open_files_stay, lab, tmp_path):
    """A conversation whose store, index and bank are open in one Lab, and a second Lab to act from."""
    lab.home.background.close()  # it only holds the files; an index that it wrote meanwhile would be a new one
    session, reader = lab.session("one", tmp_path), lab.session("reader", tmp_path)
    assert session.command("config set share on").ok
    session.ingest([user("secret", "The host is zebra-4471."), user("other", "The tram is number twelve.")])
    assert session.command("recall host").data["hits"] and reader.command("recall host").data["hits"]
    with Lab(lab.home.path, background=False) as other:
        yield other


def test_a_purge_reaches_the_files_that_are_in_use(in_use, lab, home):
    assert in_use.session("one").command("forget purge secret").ok
    for id in ("one", "reader"):
        assert not lab.session(id).command("recall zebra-4471").data["hits"]
        assert lab.session(id).command("recall tram").data["hits"]
    assert files_holding(home, "zebra") == []


def test_a_conversation_in_use_is_deleted_and_can_begin_again(in_use, session, home):
    assert delete.delete(in_use.home, "one", delete.families(in_use.home))
    assert files_holding(home, "zebra") == []
    session.ingest([user("new", "The new host is okapi-9.")])
    assert [hit["event_id"] for hit in session.command("recall host").data["hits"]] == ["new"]


def test_a_store_in_use_is_repaired(in_use, session, monkeypatch):
    monkeypatch.setattr(
        "memlab.cli.checkup.repairs.is_damaged",
        lambda database, **_: database.path == session.conversation.store.db.path,
    )
    checks = examine(in_use.home)
    assert all(check.ok for check in checks) and any("Repaired" in check.text for check in checks)
    assert session.ingest([user("new", "more")]).stored == 1 and len(texts(in_use.session("one"))) == 3


def test_a_home_in_use_is_wiped(in_use, home):
    assert wipe(in_use.home) == [] and not home.exists()


def test_a_program_that_does_not_let_go_fails_the_deletion_until_it_does(in_use, home, monkeypatch):
    with closing(sqlite3.connect(home / "sessions/one/records.db")) as viewer, monkeypatch.context() as patch:
        viewer.execute("SELECT count(*) FROM records").fetchall()
        patch.setattr(holders, "_TIMEOUT", 1.0)
        with pytest.raises(PermissionError):
            delete.delete(in_use.home, "one", delete.families(in_use.home))
    assert memlab("sessions", "delete", "one", "--yes").returncode == 0
    assert files_holding(home, "zebra") == []


def test_a_setting_is_saved_once_its_reader_has_finished(open_files_stay, session):
    session.command("set limit 5")
    reader = session.conversation.control.path.open("rb")
    threading.Timer(0.1, reader.close).start()
    assert session.command("off").ok and not session.settings.enabled


def test_a_settings_file_that_is_being_replaced_does_not_pause_memory(open_files_stay, session, home, monkeypatch):
    home.mkdir()
    (home / "config.toml").write_text("limit = 5")
    refusals, read = [PermissionError(errno.EACCES, "The file is in use")], Path.read_bytes

    def refused_once(path):
        if refusals:
            raise refusals.pop()
        return read(path)

    monkeypatch.setattr(Path, "read_bytes", refused_once)
    assert session.conversation.home.config.layer.values == {"limit": 5} and not refusals


def test_a_commit_that_meets_a_reader_is_tried_again(open_files_stay, session, monkeypatch):
    session.ingest([user("a", "The tram is number twelve.")])
    refusals, add = [PermissionError(errno.EACCES, "The file is in use")], index.add_document

    def refused_once(*arguments):
        add(*arguments)
        if refusals:
            raise refusals.pop()

    monkeypatch.setattr(index, "add_document", refused_once)
    assert len(session.command("recall tram").data["hits"]) == 1 and not refusals


def test_a_terminal_purges_and_wipes_under_a_running_server(home, tmp_path):
    home.mkdir()
    (home / "config.toml").write_text("deadline_ms = 20000\nshare = true")

    def say(text, session="one"):
        return server.hook(prompt(text, session) | {"cwd": str(tmp_path)})

    with Server() as server:
        say("The host is zebra-4471.")
        say("The tram is number twelve.")
        assert "zebra-4471" in say("/memory-lab recall host") and "zebra-4471" in say("/memory-lab recall host", "two")
        for line in ("forget preview zebra-4471", "forget apply", "forget purge all"):
            done = memlab(*line.split(), "--session", "one", "--yes")
            assert done.returncode == 0, done.stderr
        assert files_holding(home, "zebra") == []
        assert "twelve" in say("/memory-lab recall tram") and "twelve" in say("/memory-lab recall tram", "two")
        assert "Faults: none" in say("/memory-lab status")
        done = memlab("uninstall", "opencode", "--delete-data", "--yes")
        assert done.returncode == 0, done.stderr
        assert files_holding(home, "twelve") == []


@pytest.mark.faults("unknown_host")
def test_a_pipe_gets_utf_8_whatever_its_code_page(session):
    session.ingest([user("a", "猫头鹰 ●")])
    env = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    assert "猫头鹰 ●" in memlab("read", "a", "--session", "one", env=env).stdout
    assert "猫头鹰" in memlab("status", "--session", "猫头鹰", env=env).stderr
    assert "猫头鹰" in memlab("hook", "猫头鹰", env=env).stderr


def test_words_that_look_like_patterns_stay_as_typed(tmp_path):
    (tmp_path / "setup.py").touch()
    saved = memlab("remember", "Lint", "*.py", "with", "%MEMLAB_HOME%", "and", "$MEMLAB_HOME", cwd=tmp_path)
    assert "Lint *.py with %MEMLAB_HOME% and $MEMLAB_HOME" in saved.stdout


def test_import_finds_the_users_folder_without_a_shell(tmp_path):
    (tmp_path / "user-home/logs").mkdir(parents=True)
    assert "No transcript was imported" in memlab("import", "~/logs").stdout


def test_ids_that_a_file_system_would_confuse_or_refuse_stay_apart(lab):
    ids = ["abc", "ABC", "abc.", "abc ", "nul", "con", "com1", "a:b", "a\\b", "caf\u00e9", "cafe\u0301", "x" * 300]
    for id in ids:
        lab.session(id).ingest([user("e", f"said in [{id}]")])
    assert len({lab.home.folder_of(id).name.casefold() for id in ids}) == len(ids)
    assert [texts(lab.session(id)) for id in ids] == [[f"said in [{id}]"] for id in ids]


def test_a_drive_that_is_missing_is_a_disk_error(monkeypatch, tmp_path):
    monkeypatch.setattr(Path, "is_dir", lambda path: False)  # not even the root
    with pytest.raises(OSError):
        files.make_private(tmp_path)
