import itertools
import subprocess
import sys
from pathlib import Path

import pytest

from memlab import Event

ORIGIN = "git@github.com:acme/shop.git"
_numbers = itertools.count()


@pytest.fixture
def git(monkeypatch, home):
    Path.home().mkdir(exist_ok=True)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")

    def git(folder, *arguments):
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *author, "-C", folder, *arguments], check=True, capture_output=True)

    return git


@pytest.fixture
def repository(tmp_path, git):
    def repository(name, origin=ORIGIN):
        (folder := tmp_path / name).mkdir(parents=True, exist_ok=True)
        git(folder, "init")
        if origin:
            git(folder, "remote", "add", "origin", origin)
        return folder

    return repository


class Chat:
    """A session with short ways to do what these tests do all the time."""

    def __init__(self, session):
        self.session = session

    def say(self, text, at=None, kind="user"):
        """Returns the record's short id."""
        event = Event(id=f"e{next(_numbers)}", kind=kind, text=text, at=at)
        self.session.ingest([event])
        return self.session.conversation.store.by_ref(event.id).ref

    def prompt(self, text):
        """The text of the packet that a human's turn gets."""
        packet = self.session.pre_step([Event(id=f"e{next(_numbers)}", kind="user", text=text)]).packet
        return packet.text if packet else ""

    def recall(self, text):
        packet = self.session.recall(text)
        return packet.text if packet else ""

    def run(self, line, code="ok"):
        result = self.session.command(line)
        assert result.code == code, result.text
        return result

    def note(self, text):
        return self.run(f"remember {text}").data["id"]

    def propose(self, text):
        return self.session.tool("memory_note", {"text": text})

    def inbox(self):
        return [(item["kind"], item["text"]) for item in self.run("inbox").data["items"]]

    def forget(self, ref):
        self.run(f"forget preview {ref}")
        self.run("forget apply")


@pytest.fixture
def chat(lab, repository, home):
    """Opens a conversation, by default in the one project. No fault may be counted unless the test expects it."""
    shop = repository("shop")
    yield lambda id, folder=shop, lab=lab, **facts: Chat(lab.session(id, folder, **facts))
    assert [path.read_text() for path in home.rglob("faults.jsonl")] == []


@pytest.fixture
def a(chat):
    return chat("a", host="dsh")


@pytest.fixture
def b(chat, repository):
    """In another clone of the same repository."""
    return chat("b", repository("second-clone", "https://github.com/acme/shop"), host="claude-code")


@pytest.fixture
def stranger(chat, repository):
    return chat("stranger", repository("elsewhere/shop", "git@github.com:other/shop.git"), host="dsh")


@pytest.fixture
def files_with(home):
    """Searched by another process: closing a database's file here would drop this process's locks on it."""

    def files_with(text):
        script = (
            "import pathlib, sys; files = filter(pathlib.Path.is_file, pathlib.Path(sys.argv[1]).rglob('*'));"
            "print(*(file.name for file in files if sys.argv[2].encode() in file.read_bytes()))"
        )
        return subprocess.check_output([sys.executable, "-c", script, home, text], text=True).split()

    return files_with
