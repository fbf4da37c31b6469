"""A scratch machine for one host: its own home, project folder and memlab home, and an otherwise empty environment."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from rigs.terminal import Terminal

from memlab import PACKET_MARK, Lab

ERROR = "ledger_v7 migration failed: column settled_at already exists"
QUESTION = "What was the error in the ledger_v7 migration"  # a `?` typed fast opens Gemini CLI's shortcuts


def packets(request):
    return re.findall(rf"{re.escape(PACKET_MARK)}.*?\[end of memlab recall", request.text, re.DOTALL)


def bare_environment(home, temporary):
    system = {name: os.environ[name] for name in ["SYSTEMROOT"] if name in os.environ}  # Windows runs nothing without
    folders = dict.fromkeys(("HOME", "USERPROFILE"), str(home)) | dict.fromkeys(("TMPDIR", "TEMP"), str(temporary))
    return system | folders | {"PATH": os.defpath, "LANG": "C.UTF-8"}


def run_in(folder, command, env, check=True):
    done = subprocess.run(
        list(map(str, command)),
        env=env,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=180,
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def files_in(folder):
    contents = {}
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with suppress(FileNotFoundError):  # a running server makes and removes temporary files
                if path.is_file():
                    contents[path.relative_to(folder)] = path.read_bytes()
    return contents


def holds(folder, text):
    return any(text.encode() in content for content in files_in(folder).values())


class Scratch:
    def __init__(self, root, model):
        self.model = model
        self.home = root / "home"
        self.project = root / "project"
        self.memlab_home = root / "mem lab 记忆"
        for folder in (self.home, self.project, self.memlab_home, root / "tmp"):
            folder.mkdir(parents=True)
        self.command = []
        self.env = bare_environment(self.home, root / "tmp") | {"SHELL": "/bin/bash"}
        self.configure()
        noise = [f"compiling module {number} of 60" for number in range(60)]
        (self.project / "build.log").write_text("\n".join([*noise[:30], ERROR, *noise[30:]]))

    def configure(self, settings=""):
        (self.memlab_home / "config.toml").write_text(f"deadline_ms = 10000\n{settings}")

    def run(self, *command, check=True, **env):
        return run_in(self.project, command, self.env | env, check)

    def memlab(self, *arguments, check=True):
        """The host itself gets no MEMLAB_HOME: it must find the home by what `install` wrote."""
        return self.run(sys.executable, "-m", "memlab", *arguments, check=check, MEMLAB_HOME=str(self.memlab_home))

    def terminal(self, *options, **env):
        return Terminal([*self.command, *options], env=self.env | env, cwd=self.project)

    def records(self, session, home=None):
        """(kind, text) of each record, in order."""
        with Lab(home or self.memlab_home, background=False) as lab:
            store = lab.session(session).conversation.store
            return [(record.kind, store.text(record.seq)) for record in store.after(0)]

    def imported(self, session, *paths):
        """The records that these transcripts alone give."""
        other = self.home.parent / "imported"
        self.run(sys.executable, "-m", "memlab", "import", *paths, MEMLAB_HOME=str(other))
        return self.records(session, other)

    def holds(self, text):
        return holds(self.memlab_home, text)

    def faults(self):
        return [line for log in self.memlab_home.rglob("faults.jsonl") for line in log.read_text().splitlines() if line]

    def files(self, folder):
        return files_in(folder)
