import json
import os
import sys
from datetime import UTC, datetime, timedelta

import pytest
from filelock import FileLock
from rigs.events import files_holding, user
from rigs.server import memlab
from rigs.transcripts import Transcript

from memlab import Event
from memlab.freshness.workspace import MOST_BYTES

OLD, NEW = "import os\n\nRETRY_LIMIT = 3\nPORT = 80\n", "import os\n\nRETRY_LIMIT = 7\nPORT = 80\n"
YESTERDAY = datetime.now(UTC) - timedelta(days=1)


@pytest.fixture
def work(tmp_path):
    (folder := tmp_path.resolve() / "work").mkdir()
    (folder / "app.py").write_text(OLD)
    return folder


@pytest.fixture
def session(lab, work):
    return lab.session("one", work)


def numbered(text, form="{}\t{}"):
    return "\n".join(form.format(*pair) for pair in enumerate(text.split("\n"), 1))


def read(session, id, shown, at=None, tool="Read", **arguments):
    call = Event(f"{id}-call", "tool_call", json.dumps(arguments or {"file_path": "app.py"}), at, tool=tool, call_id=id)
    session.ingest([call, Event(id, "tool_result", shown, at, call_id=id)])


def state(session, id="r"):
    result = session.command(f"verify {id}")
    return result.data["records"][0]["state"] if result.ok else result.code


def recalled(session):
    session.compacted()
    packet = session.recall("What was RETRY_LIMIT set to?")
    return [(hit.id, hit.notes) for hit in packet.hits if "RETRY_LIMIT" in hit.text], packet.text


def test_recall_marks_a_file_that_changed_or_went(session, work):
    read(session, "r", numbered(OLD))
    assert recalled(session)[0] == [("r", ())]
    (work / "app.py").write_text(NEW)
    assert "(file changed since)" in recalled(session)[1]
    assert [state(session), state(session)] == ["changed", "changed"]
    (work / "app.py").unlink()
    assert "(file gone since)" in session.tool("memory_search", {"query": "RETRY_LIMIT"}).text
    (work / "app.py").write_text(OLD)
    assert recalled(session)[0] == [("r", ())]


def test_a_newer_read_outranks_an_older_that_matches_better(session, work):
    (work / "app.py").write_text(old := "# What RETRY_LIMIT is set to\nRETRY_LIMIT = 3\n")
    read(session, "old", old)
    (work / "app.py").write_text(new := "RETRY_LIMIT = 7\n" + "".join(f"unrelated_{n} = {n}\n" for n in range(8)))
    read(session, "new", new)
    assert recalled(session)[0] == [("new", ()), ("old", ("file changed since",))]
    assert session.command("set limit 1").ok
    assert recalled(session)[0] == [("new", ())]


def test_a_change_outside_the_part_that_was_read_counts(session, work):
    read(session, "r", "1\timport os")
    assert state(session) == "current"
    (work / "app.py").write_text(NEW)
    assert state(session) == "changed"


FORMS = {
    "plain": lambda text: text,
    "tabs": numbered,
    "arrows": lambda text: numbered(text, "{:6}→{}") + "\n\n<system-reminder>\nBe careful.\n</system-reminder>",
    "framed": lambda text: (
        f"<path>app.py</path>\n<type>file</type>\n<content>\n{numbered(text, '{}: {}')}\n\n(End of file)\n</content>"
    ),
    "shell": lambda text: f"Exit code: 0\nWall time: 0.1 seconds\nOutput:\n{text}",
}


@pytest.mark.parametrize("at", [None, YESTERDAY], ids=["undated", "dated"])
@pytest.mark.parametrize("form", FORMS)
def test_a_late_event_keeps_the_version_that_it_saw(session, work, form, at):
    (work / "app.py").write_text(NEW)
    read(session, "r", FORMS[form](OLD), at)
    read(session, "same", FORMS[form](NEW), at)
    assert [state(session), state(session, "same")] == ["changed", "current"]
    (work / "app.py").write_text(OLD, newline="\r\n")
    assert state(session) == "current"


def test_a_late_part_that_is_still_there_is_in_doubt(session):
    read(session, "r", "3\tRETRY_LIMIT = 3", YESTERDAY)
    assert state(session) == "unsure"
    assert recalled(session)[0] == [("r", ("file may have changed since",))]


@pytest.mark.parametrize("content", ["password: hunter2-swordfish\nport: 80\n", "1\tann\n2\tbob\n", "Output:\nx\n", ""])
@pytest.mark.parametrize("form", ["plain", "tabs"])
def test_content_that_resembles_a_frame_or_a_secret_is_no_change(session, work, content, form):
    (work / "app.py").write_text(content)
    read(session, "r", FORMS[form](content))
    assert state(session) == "current"


def test_an_imported_read_is_checked(lab, work, tmp_path):
    transcript = Transcript(tmp_path / "logs", work).turn("look", "fine", YESTERDAY)
    transcript.tool("Read", {"file_path": str(work / "app.py")}, numbered(NEW), YESTERDAY)
    assert memlab("import", str(transcript.path)).returncode == 0
    assert "1 file: 1 changed.\nchanged · app.py" in memlab("file-status", cwd=work).stdout


@pytest.mark.faults("store_busy")
def test_a_read_that_waited_in_the_spool_is_checked(session, work):
    session.ingest([user("u", "look")])
    with FileLock(session.conversation.folder / "write.lock"):
        read(session, "r", numbered(OLD))
    assert state(session) == "current"
    (work / "app.py").write_text(NEW)
    assert state(session) == "changed"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat app.py", "changed"),
        ("sed -n '1,40p' 'app.py'", "changed"),
        (["bash", "-lc", "head -n 9 ./app.py"], "changed"),
        ("cat app.py | wc -l", "not_a_file"),
        ("cat app.py other.py", "not_a_file"),
        ("cat elsewhere.py", "not_a_file"),
        ("python app.py", "not_a_file"),
    ],
)
def test_a_shell_that_prints_one_file_is_a_read(session, work, command, expected):
    read(session, "r", OLD, tool="Bash", command=command)
    (work / "app.py").write_text(NEW)
    assert state(session) == expected


def test_a_write_holds_the_content_in_its_call(session, work):
    read(session, "w", "File created", tool="Write", file_path="app.py", content=OLD)
    assert state(session, "w") == state(session, "w-call") == "current"
    (work / "app.py").write_text(NEW)
    assert recalled(session)[0] == [("w-call", ("file changed since",))]


def test_file_status_has_each_files_latest_read_and_verify_all_has_every_read(session, work):
    assert session.command("file-status").text == "No file of the workspace has been read yet."
    read(session, "old", OLD)
    (work / "app.py").write_text(NEW)
    read(session, "new", NEW, file_path=str(work / "app.py"))
    read(session, "other", "x = 1", path="removed.py")
    assert session.command("file-status").text.startswith("2 files: 1 gone, 1 current.")
    assert session.command("verify all").text.startswith("3 records: 1 changed, 1 gone, 1 current.")


@pytest.fixture
def opened(tmp_path):
    """The real paths that this process opens under tmp_path, apart from memlab's home."""
    paths, watched = [], [str(tmp_path.resolve())]

    def watch(event, arguments):
        if watched and event == "open" and isinstance(arguments[0], str | os.PathLike):
            path = os.path.realpath(arguments[0])
            if path.startswith(watched[0]) and "memlab-home" not in path and ".git" not in path:
                paths.append(os.path.relpath(path, watched[0]))

    sys.addaudithook(watch)
    yield paths
    watched.clear()


@pytest.mark.skipif(os.name == "nt", reason="needs FIFOs and symbolic links")
def test_nothing_outside_the_workspace_and_nothing_odd_or_huge_is_opened(session, work, opened):
    (outside := work.with_name("work-other")).mkdir()
    (outside / "x").write_text(OLD)
    (work / "link").symlink_to(outside / "x")
    (work / "folder").symlink_to(outside)
    (work / "loop").symlink_to("loop")
    (work / "inner").symlink_to("app.py")
    os.mkfifo(work / "pipe")
    (work / "huge").write_bytes(b"x" * (MOST_BYTES + 1))
    opened.clear()
    expected = {
        **dict.fromkeys([str(outside / "x"), "../work-other/x", "folder/../work-other/x", "a\0b"], "not_a_file"),
        **dict.fromkeys(["link", "folder/x", "loop", "pipe", "."], "unchecked"),
        **dict.fromkeys(["huge", "inner"], "current"),
    }
    for number, path in enumerate(expected):
        read(session, f"r{number}", OLD, file_path=path)
    assert {path: state(session, f"r{number}") for number, path in enumerate(expected)} == expected
    recalled(session)
    assert set(opened) == {"work/app.py"}

    os.truncate(work / "huge", 5)
    (work / "app.py").unlink()
    (work / "app.py").symlink_to(outside / "x")
    opened.clear()
    assert [state(session, "r9"), state(session, "r10"), opened] == ["changed", "unchecked", []]


def test_a_workspace_that_is_not_on_this_machine_makes_no_file_gone(lab, tmp_path):
    read(session := lab.session("far", tmp_path / "absent"), "r", OLD)
    assert state(session) == "unchecked"


def test_a_hit_from_another_clone_is_checked_against_this_one(lab, tmp_path):
    for name in ("a", "b"):
        (tmp_path / name / ".git").mkdir(parents=True)
        (tmp_path / name / ".git/config").write_text('[remote "origin"]\nurl = https://example.com/o/n.git\n')
        (tmp_path / name / "web").mkdir()
        (tmp_path / name / "web/app.py").write_text(OLD)
    there, here = lab.session("there", tmp_path / "a/web"), lab.session("here", tmp_path / "b")
    assert here.command("config set share on").ok
    read(there, "r", OLD)

    def notes():
        return here.command("recall RETRY_LIMIT").data["hits"][0]["notes"]

    assert not any("file" in note for note in notes())
    (tmp_path / "b/web/app.py").write_text(NEW)
    assert "file changed since" in notes()


def test_a_purged_call_leaves_no_path_behind(session, work, home):
    (work / "zebra-4471.txt").write_text(OLD)
    read(session, "r", OLD, file_path="zebra-4471.txt")
    assert session.command("forget purge r-call").ok
    assert files_holding(home, "zebra-4471") == []
