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
FULL = 199_000  # a token count that makes OpenCode compact before its next request


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def bash(command):
    return Call("bash", {"command": command, "description": "Run it"})


class OpenCode(Scratch):
    def __init__(self, root, model):
        super().__init__(root, model)
        packages = npm.install("opencode-ai", VERSION)
        self.command = [str(min(packages.glob("opencode-*-*/bin/opencode*"), key=lambda path: len(str(path))))]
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
        self.run(*self.command, "run", "--format", "json", *options, "--", *prompt.split(" "), **env)
        return self.model.last.headers["x-opencode-session-id"]  # an attached run may end before it prints
