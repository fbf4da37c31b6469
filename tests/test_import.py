import bz2
import gzip
import json
import lzma
import os

import pytest
import zstandard
from filelock import FileLock
from rigs.events import files_holding, texts, user
from rigs.server import MEMLAB, memlab
from rigs.terminal import Terminal, wait_until
from rigs.transcripts import Transcript

from memlab import Lab, hookimpl
from memlab.index.upkeep import coverage
from memlab.transfer.transcripts import import_paths

pytestmark = pytest.mark.slow


@pytest.fixture
def logs(tmp_path):
    return tmp_path / "logs"


@pytest.fixture
def transcript(logs, tmp_path):
    return Transcript(logs / "a project", tmp_path / "work").turn("The staging host is zebra-4471.", "Noted.")


def imported(*paths, code=0):
    done = memlab("import", *map(str, paths), "--json")
    assert (done.returncode, done.stderr) == (code, "")
    return json.loads(done.stdout)


def test_a_folder_gives_one_searchable_conversation_for_each_transcript(lab, logs, transcript, tmp_path):
    packed = []
    for suffix, module in {".gz": gzip, ".xz": lzma, ".bz2": bz2, ".zst": zstandard}.items():
        packed.append(one := Transcript(logs / "b/c", tmp_path / "work").turn(f"packed as {suffix}", "Fine."))
        one.path.with_name(one.path.name + suffix).write_bytes(module.compress(one.path.read_bytes()))
        one.path.unlink()
    (logs / "picture.png").write_bytes(bytes(range(256)))
    (logs / "other.jsonl").write_text('{"a": 1}\n')
    report = imported(logs, transcript.path)
    assert report["stored"] == {one.id: 2 for one in (transcript, *packed)}
    assert (report["transcripts"], report["other_files"]) == (5, 2)
    session = lab.session(transcript.id)
    assert texts(session) == ["The staging host is zebra-4471.", "Noted."]
    assert coverage(session.conversation) == 0
    assert "zebra-4471" in session.command("recall staging host").text
    assert session.conversation.workspace == transcript.workspace.resolve()


def test_a_second_import_adds_only_what_is_new_and_counts_bad_lines(lab, logs, transcript):
    imported(logs)
    assert memlab("import", str(logs)).stdout == "Nothing new in 1 transcript.\n"
    with transcript.path.open("a") as file:
        file.write('{"torn": \n\nnot JSON\n')
    transcript.turn("And production?", "That is okapi-9.")
    said = memlab("import", str(logs)).stdout
    assert said.startswith("Imported 2 records into 1 conversation")
    assert f"2 lines could not be read:\n  2 in {transcript.path}" in said
    assert len(texts(lab.session(transcript.id))) == 4


def test_an_interrupted_import_goes_on(lab, home, logs, transcript):
    class Interrupt:
        @hookimpl
        def memlab_stored(self):
            raise KeyboardInterrupt

    for number in range(300):
        transcript.turn(f"question {number}", f"answer {number}")
    with Lab(home, plugins=[Interrupt()], background=False) as stopped, pytest.raises(KeyboardInterrupt):
        import_paths(stopped, [logs])
    assert 0 < (first := len(texts(lab.session(transcript.id)))) < 602
    assert imported(logs)["stored"] == {transcript.id: 602 - first}


def test_a_named_file_that_is_no_transcript_fails_and_stops_no_other(session, transcript, tmp_path):
    session.ingest([user("e", "words")])
    export = session.command("export").data["path"]
    (notes := tmp_path / "notes.txt").write_text("hello")
    report = imported(notes, export, transcript.path, code=1)
    assert "not a transcript of" in report["failed"][str(notes)]
    assert "memlab adopt" in report["failed"][export]
    assert report["stored"] == {transcript.id: 2}
    assert "no_file" in memlab("import", str(tmp_path / "absent")).stderr


@pytest.mark.skipif(os.name == "nt", reason="needs FIFOs and symbolic links")
def test_pipes_and_links_in_a_folder_hold_nothing_up(logs, transcript):
    os.mkfifo(logs / "pipe.jsonl")
    (logs / "loop").symlink_to(logs)
    (logs / "broken.jsonl").symlink_to("absent")
    (logs / "twice.jsonl").symlink_to(transcript.path)
    assert imported(logs)["transcripts"] == 1


@pytest.mark.parametrize(
    ("config", "switch", "code"),
    [("enabled = false", "", "off"), ("enabled = ", "", "bad_settings_file"), ("", "no-store", "not_storing")],
)
def test_an_import_while_memory_is_off_is_refused_and_spoils_no_later_one(home, logs, transcript, config, switch, code):
    home.mkdir()
    (home / "config.toml").write_text(config)
    done = memlab("import", str(logs), env=os.environ | {"MEMLAB": switch})
    assert (done.returncode, f"[{code}]" in done.stderr) == (1, True)
    assert list(home.iterdir()) == [home / "config.toml"]
    (home / "config.toml").unlink()
    assert imported(logs)["stored"] == {transcript.id: 2}


def test_a_forgotten_record_is_not_imported_again(home, logs, transcript, tmp_path):
    imported(logs)
    with Lab(home) as lab:
        ref = (session := lab.session(transcript.id)).conversation.store.get(1).ref
        assert session.command(f"forget purge {ref}").ok
    transcript.path.rename(logs / "0a0a0a0a-0000-4000-8000-000000000000.jsonl")
    assert list(imported(logs)["stored"].values()) == [1]
    assert files_holding(home, "zebra-4471") == []


def test_a_terminal_gets_a_progress_bar(home, logs, transcript, tmp_path):
    env = {"MEMLAB_HOME": str(home), "PATH": os.defpath, "LANG": "C.UTF-8"}
    folder = home / "sessions" / transcript.id
    (folder / "index").mkdir(parents=True)  # so that the import waits to bring it up to date
    with (
        FileLock(folder / "index.lock") as lock,
        Terminal([*MEMLAB, "import", logs], env=env, cwd=tmp_path) as terminal,
    ):
        assert "%" in terminal.wait_for("Importing ━")
        lock.release()
        wait_until(lambda: terminal.exited)
    assert imported(logs)["stored"] == {}
