import itertools
import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from memlab import Event, Lab

_numbers = itertools.count()


class Chat:
    """A conversation that is driven as a host would drive it."""

    def __init__(self, session, days_ago):
        self.session = session
        self.clock = datetime.now(UTC) - timedelta(days=days_ago)

    def event(self, kind, text, **more):
        self.clock += timedelta(milliseconds=1)
        return Event(f"e{next(_numbers)}", kind, text, self.clock, **more)

    def step(self, *events):
        packet = self.session.pre_step(events).packet
        return packet.text if packet else ""

    def prompt(self, text):
        return self.step(self.event("user", text))

    def answer(self, text):
        """Returns the record's short id."""
        event = self.event("assistant", text)
        self.session.ingest([event])
        return self.session.conversation.store.by_event(event.id).ref

    def talk(self, *messages):
        for prompt, answer in zip(messages[::2], messages[1::2], strict=True):
            self.prompt(prompt)
            self.answer(answer)
        return self

    def call(self, tool, arguments, output="", failed=False):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call_id = f"call{next(_numbers)}"
        return self.step(
            self.event("tool_call", text, tool=tool, call_id=call_id),
            self.event("tool_result", output, tool=tool, call_id=call_id, is_error=failed),
        )

    def shell(self, command, output="", failed=False):
        return self.call("Bash", {"command": command}, output, failed)

    def edit(self, path, old="a", new="b"):
        path = self.session.conversation.workspace / path
        return self.call("Edit", {"file_path": str(path), "old_string": old, "new_string": new}, "Updated.")

    def run(self, line):
        result = self.session.command(line)
        assert result.ok, result.text
        return result

    def outcome(self):
        return self.run("why").data["outcome"]


@pytest.fixture
def lab(home):
    with Lab(home, background=False) as lab:
        lab.home.config.update({"share": True})
        yield lab


@pytest.fixture
def checkout(tmp_path):
    """Switches a clone of the one project to a branch, and returns its folder."""

    def checkout(branch, clone="shop"):
        git = tmp_path / clone / ".git"
        git.mkdir(parents=True, exist_ok=True)
        (git / "config").write_text('[remote "origin"]\n\turl = https://example.invalid/acme/shop.git\n')
        (git / "HEAD").write_text(f"ref: refs/heads/{branch}\n")
        return git.parent

    return checkout


@pytest.fixture
def chat(lab, checkout):
    def chat(branch="main", days_ago=0, clone="shop", host=None, lab=lab):
        return Chat(lab.session(f"chat{next(_numbers)}", checkout(branch, clone), host=host), days_ago)

    return chat


@pytest.fixture
def files_with(home):
    """Searched by another process: closing a database's file here would drop this process's locks on it."""

    def files_with(text):
        script = (
            "import pathlib, sys; files = filter(pathlib.Path.is_file, pathlib.Path(sys.argv[1]).rglob('*'));"
            "print(*(file.name for file in files if sys.argv[2].encode() in file.read_bytes().lower()))"
        )
        return subprocess.check_output([sys.executable, "-c", script, home, text], text=True).split()

    return files_with
