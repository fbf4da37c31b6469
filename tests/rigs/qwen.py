"""Runs the real Qwen Code against the mock model, in a scratch home with an empty environment."""

import json
import shlex
import sys
from pathlib import Path

from rigs import node, npm
from rigs.scratch import Scratch

VERSION = "0.24.4"
SETTINGS = {
    "security": {"auth": {"selectedType": "anthropic"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False},
    "ui": {"enableFollowupSuggestions": False},  # this and its own memory make model requests after each turn
    "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
    "tools": {"useRipgrep": False, "shell": {"enableInteractiveShell": False}},
}
FULL = 175_000  # a token count that makes Qwen Code compress before its next request
# Qwen Code's shell tool drops the output that it has not read when the shell exits, so the shell waits for it.
WAIT_FOR_READER = shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("until_read.py"))])
BASH_STARTUP = f"""\
unset BASH_ENV
if [ -n "$QWEN_CODE" ]; then trap {shlex.quote(WAIT_FOR_READER)} EXIT; fi
"""


class Qwen(Scratch):
    def __init__(self, root, model):
        super().__init__(root, model)
        package = npm.install("@qwen-code/qwen-code", VERSION) / "@qwen-code" / "qwen-code"
        self.command = [str(node.program()), str(package / "cli.js"), "--yolo"]
        self.folder = self.home / ".qwen"
        self.folder.mkdir()
        (self.folder / "settings.json").write_text(json.dumps(SETTINGS))
        (self.home / "startup.sh").write_text(BASH_STARTUP)
        self.env |= {
            "BASH_ENV": str(self.home / "startup.sh"),
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_MODEL": "claude-sonnet-4-5",
            "QWEN_CODE_NO_RELAUNCH": "true",
            "NODE_COMPILE_CACHE": str(package.parents[2] / "compiled"),
        }

    def ask(self, prompt, *options, **env):
        """One headless run. Returns the conversation's id."""
        done = self.run(*self.command, "--output-format", "json", *options, "-p", prompt, **env)
        return json.loads(done.stdout)[-1]["session_id"]

    def transcript(self, session):
        return next(self.folder.glob(f"projects/*/chats/{session}.jsonl"))
