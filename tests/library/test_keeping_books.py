"""Removing, purging and forgetting, and what a failure leaves of a book."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from rigs.documents import GUIDE, REFUNDS, write
from rigs.events import files_holding, user
from rigs.machines import Team
from rigs.server import MEMLAB, memlab

from memlab import Lab, hookimpl
from memlab.cli.checkup.data import examine
from memlab.library import shelf
from memlab.privacy.wipe import wipe
from memlab.runtime.policy import Runtime


def test_a_removed_book_comes_back_until_it_is_purged(project, session, home, add, ask):
    add()
    assert session.pre_step([user("u", REFUNDS)]).packet
    assert session.command("library purge docs").code == "not_removed"
    assert session.command("library remove docs").ok
    assert ask(REFUNDS) == ""
    assert "36 hours" not in session.command("why").text + session.command("recall refunded").text
    assert session.command("library restore docs").ok
    assert "36 hours" in ask(REFUNDS)

    (book,) = shelf.books(session.conversation)
    assert session.command("library remove docs").ok and session.command("library purge docs").ok
    assert session.command("library restore docs").code == "not_found"
    assert not [path for words in ("36 hours", "kestrel", "guide", "Harbour") for path in files_holding(home, words)]
    with pytest.raises(Exception, match="purged"), book.locked():
        pass
    assert not (home / "library").exists()
    assert (project / "docs/guide.md").read_text() == GUIDE


def test_a_book_can_be_purged_while_its_project_is_off(session, add):
    add()
    for line in ("project off", "library remove docs", "library purge docs"):
        assert session.command(line).ok
    assert session.command("library add docs").code == "project_off"


def test_two_books_get_two_names(project, session, add):
    write(project / "api/docs/a.md", "Words.")
    assert [add(path).data["name"] for path in ("docs", "api/docs", "docs")] == ["docs", "docs-2", "docs"]
    assert session.command("library remove api/docs").data["name"] == "docs-2"


def test_a_preview_names_a_book_that_has_the_words(project, session, home, add, tmp_path):
    add()
    assert session.command("library remove docs").ok
    with Lab(home, runtime=Runtime.TERMINAL) as terminal:
        preview = terminal.session("elsewhere", tmp_path).command("forget preview --all kestrel")
    assert "The book docs has these words, and stays: guide.md." in preview.text
    write(project / "docs/guide.md", "Nothing now.")
    add()
    assert not files_holding(home, "kestrel") + files_holding(home, "Kestrel")


def test_a_wipe_takes_the_books(lab, add):
    add()
    assert wipe(lab.home) == []


def test_sync_sends_no_book(tmp_path):
    team = Team(tmp_path / "team")
    laptop, tower = team.add("laptop"), team.add("tower")
    path = write(tmp_path / "guide.md", GUIDE)
    laptop.run(f"library add {path}")
    laptop.say("one", "Hello there, ferry.")
    team.sync()
    assert files_holding(tower.lab.home.path, "Hello there")
    assert not files_holding(tower.lab.home.path, "Kestrel") and not (tower.lab.home.path / "library").exists()
    team.close()


def test_a_failed_or_partial_scan_deletes_nothing(project, session, add, ask, monkeypatch):
    write(project / "docs/sub/more.md", "More words.")
    add()
    scandir = os.scandir

    def refusing(path):
        if str(path).endswith("sub"):
            raise PermissionError(path)
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        result = add()
    assert (result.data["documents"], result.data["unreadable"]) == (2, ["sub"])

    (project / "docs").rename(project / "away")
    for _ in range(2):  # first the folder is missing, and then empty, as a mount point is
        assert "36 hours" not in session.command("recall refunded").text + ask(REFUNDS)
        assert session.command("library").data["books"][0]["documents"] == 2
        (project / "docs").mkdir(exist_ok=True)


def test_a_plugin_hears_of_every_file_and_is_purged_with_the_book(project, home):
    class Plugin:
        @hookimpl
        def memlab_book_scanned(self, book, scan):
            (book.folder / "names").write_text(" ".join(sorted(scan.files)))

    write(project / "docs/conf.py", "")
    with Lab(home, plugins=[Plugin()], background=False) as lab:
        session = lab.session("one", project)
        session.command("library add docs")
        assert files_holding(home, "conf.py guide.md")
        assert session.command("library remove docs").ok and session.command("library purge docs").ok
    assert not files_holding(home, "conf.py")


def spoil(lab, home, start):
    lab.close()
    path = next(home.glob("library/*/passages.db"))
    path.write_bytes(path.read_bytes()[:start].ljust(path.stat().st_size, b"\xff"))


@pytest.mark.faults("store_damaged")
@pytest.mark.parametrize("start", [0, 3 * 4096])
def test_damaged_passages_are_read_again(project, lab, home, add, start):
    add()
    spoil(lab, home, start)
    with Lab(home, background=False) as again:
        session = again.session("two", project)
        session.recall(REFUNDS)
        assert "36 hours" in session.recall(REFUNDS).text


def test_doctor_deletes_what_is_damaged_and_names_what_is_missing(project, lab, home, add):
    add()
    spoil(lab, home, 4096)
    write(home / "library/0123456789ab/book.json", '{"name": ')
    (project / "docs").rename(project / "away")
    with Lab(home, background=False) as again:
        said = "\n".join(check.text for check in examine(again.home))
        assert all(words in said for words in ("book docs were damaged", "0123456789ab no longer", "docs is not at"))
        (project / "away").rename(project / "docs")
        assert all(check.ok and not check.warning for check in examine(again.home))
        assert "36 hours" in again.session("two", project).recall(REFUNDS).text


KILLED_IN_A_WRITE = """
import os, memlab
from memlab.library.contents import Contents
insert = Contents._insert
def dying(self, db, name, *more):
    insert(self, db, name, *more)
    if name == "guide.md":
        os._exit(9)
Contents._insert = dying
memlab.Lab().session("killed", ".").command("library add docs")
"""


@pytest.mark.slow
def test_a_kill_leaves_whole_files_and_the_rest_is_read_when_needed(project, session, ask):
    write(project / "docs/a.md", "First words.")
    assert subprocess.run([sys.executable, "-c", KILLED_IN_A_WRITE], cwd=project).returncode == 9
    (book,) = session.command("library").data["books"]
    assert (book["documents"], book["passages"]) == (1, 1)
    assert "36 hours" in ask(REFUNDS)


ON_A_FULL_DISK = """
import contextlib, json, os, subprocess, sys
memlab = json.loads(sys.argv[1])
def run(*words):
    return json.loads(subprocess.run([*memlab, *words, "--json"], capture_output=True).stdout)
def fill():
    with contextlib.suppress(OSError), open("../disk/filler", "ab", buffering=0) as filler:
        while filler.write(bytes(4096)):
            pass
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", "../disk"], check=True)
codes = [run("library", "add", "docs")["code"]]
fill()
with open("docs/more.md", "w") as file:
    file.write("More words. " * 9000)
codes.append(run("library", "add", "docs")["code"])
os.unlink("../disk/filler")
codes.append(run("library", "add", "docs")["data"]["documents"])
fill()
codes += [run("library", "remove", "docs")["code"], run("library", "purge", "docs", "--yes")["code"]]
print(json.dumps([*codes, os.path.exists("../disk/home/library")]))
"""


@pytest.mark.slow
def test_on_a_full_disk_adding_fails_cleanly_and_purging_works(project, tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs Linux with user namespaces, to mount a small file system")
    (tmp_path / "disk").mkdir()
    command = ["unshare", "-rm", sys.executable, "-c", ON_A_FULL_DISK, json.dumps(MEMLAB)]
    environment = os.environ | {"MEMLAB_HOME": str(tmp_path / "disk/home")}
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    assert json.loads(done.stdout or "null") == ["ok", "disk_error", 2, "ok", "ok", False], done.stderr


@pytest.mark.slow
def test_a_purge_at_a_terminal_asks_first(project, session, add):
    add()
    assert session.command("library remove docs").ok
    assert "needs_confirmation" in memlab("library", "purge", "docs", cwd=project).stderr
