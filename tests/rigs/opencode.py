"""Runs the real OpenCode against the mock model, in a scratch home with an empty environment."""

import json
import re
import socket
import subprocess
from contextlib import contextmanager

from rigs import npm
from rigs.model import Call
from rigs.scratch import Scratch
from rigs.terminal import wait_until

VERSION = "1.19.5"
VERSION_2 = "2.2.5"
READY = "m mock"  # the terminal takes no prompt until it shows the model
SUMMARY = "## Objective\nGo on."  # version 2 offers its summariser tools, and wants one of its headings back
FULL = 199_000  # a token count that makes OpenCode compact before its next request


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def bash(command):
    return Call("bash", {"command": command, "description": "Run it"})


def shell(command):
    """The same for version 2."""
    return Call("shell", {"command": command})


def _plainest(programs):
    """npm also installs the builds for other processors and C libraries, which have longer names."""
    return min(programs, key=lambda path: len(str(path)))


class OpenCode(Scratch):
    def __init__(self, root, model):
        super().__init__(root, model)
        self.command = [str(self.program())]
        self.database = self.home / ".local" / "share" / "opencode" / "opencode.db"
        self.folder = self.home / ".config" / "opencode"
        self.folder.mkdir(parents=True)
        provider = {
            "npm": "@ai-sdk/anthropic",
            "options": {"baseURL": f"{model.url}/v1", "apiKey": "dummy"},
            "models": {"m": {"limit": {"context": 200_000, "output": 4000}}},
        }
        settings = {
            "$schema": "https://opencode.ai/config.json",
            "model": "mock/m",
            "small_model": "mock/m",
            "autoupdate": False,
            "share": "disabled",
            "snapshot": False,
            "enabled_providers": ["mock"],
            "provider": {"mock": provider},
            "compaction": {"tail_turns": 0},
        }
        (self.folder / "opencode.json").write_text(json.dumps(settings))
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE", "CLAUDE_CODE")
        self.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in off} | {"npm_config_offline": "true"}

    @staticmethod
    def program():
        return _plainest(npm.install("opencode-ai", VERSION).glob("opencode-*-*/bin/opencode*"))

    def transcript(self, session):
        return self.database

    @contextmanager
    def serve(self, **env):
        """One run of `opencode serve` on loopback. Yields its address."""
        output = self.home.parent / "serve.log"
        with output.open("w") as log:
            command = [*self.command, "serve", "--hostname", "127.0.0.1", "--port", str(free_port())]
            server = subprocess.Popen(
                command, env=self.env | env, cwd=self.project, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        try:
            yield wait_until(lambda: re.search(r"(http://127\.0\.0\.1:\d+)\s", output.read_text()), output.read_text)[1]
        finally:
            server.terminate()
            server.wait(60)

    def export(self, session):
        path = self.project / "export.json"
        path.write_text(self.run(*self.command, "export", session).stdout, encoding="utf-8")
        return path

    def ask(self, prompt, *options, **env):
        """One headless run. Returns the conversation's id. A prompt given as one argument would arrive in quotes."""
        self.run(*self.command, "run", *prompt.split(" "), "--format", "json", *options, **env)
        return self.model.last.headers["x-opencode-session-id"]  # an attached run may end before it prints


class OpenCode2(OpenCode):
    """Each run has a server of its own, but for those within `service`."""

    def __init__(self, root, model):
        super().__init__(root, model)
        self.env["OPENCODE_DISABLE_FREE_MODELS"] = "1"
        self.server = ["--standalone"]

    @staticmethod
    def program():
        return _plainest(npm.install("@opencode/cli", VERSION_2).glob("@opencode/cli-*-*/bin/opencode*"))

    @contextmanager
    def service(self):
        """Within this, the first run starts the background service, as it does for a user."""
        self.run(*self.command, "service", "set", "port", free_port())
        self.server = []
        try:
            yield
        finally:
            self.server = ["--standalone"]
            self.run(*self.command, "service", "stop")

    def terminal(self, *options, **env):
        return super().terminal(*self.server, *options, **env)

    def api(self, *arguments):
        return self.run(*self.command, "api", *self.server, *arguments, check=False)

    def export(self, session):
        path = self.project / "export.json"
        path.write_text(self.run(*self.command, "session", "export", *self.server, session).stdout, encoding="utf-8")
        return path

    def ask(self, prompt, *options, **env):
        return super().ask(prompt, *self.server, *options, **env)
