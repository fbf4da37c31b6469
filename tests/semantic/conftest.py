import json
import sys
from pathlib import Path

import psutil
import pytest
from rigs.terminal import wait_until


class Jar:
    """The server in jar.py, set as T2."""

    def __init__(self, lab, folder):
        self.lab, self.folder = lab, folder
        folder.mkdir()
        self.configure()

    def configure(self, own_place=False, **more):
        folder = {} if own_place else {"folder": "{folder}"}
        server = {
            "command": [sys.executable, "-IS", str(Path(__file__).with_name("jar.py")), str(self.folder)],
            "write": {"tool": "put", "arguments": {**folder, "id": "{id}", "text": "{text}"}},
            "search": {"tool": "ask", "arguments": {**folder, "query": "{query}"}},
            "delete": {"tool": "drop", "arguments": {**folder, "id": "{id}"}},
            "relevance": 0.9,
        }
        self.lab.home.config.update({"t2_server": server | more, "deadline_ms": 20_000})

    def behave(self, mode):
        (self.folder / "mode").write_text(mode)

    @property
    def starts(self):
        path = self.folder / "starts"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    @property
    def running(self):
        return [start["pid"] for start in self.starts if alive(start["pid"])]

    def texts(self, session=None):
        paths = session.conversation.folder.glob("t2/*/jar.json") if session else [self.folder / "jar.json"]
        return sorted(text for path in paths for text in json.loads(path.read_text()).values())


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def jar(lab, tmp_path):
    return Jar(lab, tmp_path / "jar")


@pytest.fixture
def mirrored():
    """Waits until T2 is active and has nothing left to do."""

    def wait(session):
        def done():
            data = session.command("t2").data
            return data["tier"] == "T2" and not data["coverage"]["waiting"] + data["coverage"]["to_delete"] and data

        return wait_until(done, lambda: session.command("status").text, timeout=180)["coverage"]

    return wait
