"""Runs the real Claude Code against the mock model, in a scratch home with an empty environment."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

from rigs import npm
from rigs.model import Call, MockModel, Reply, strings
from rigs.terminal import Terminal

from memlab import PACKET_MARK, Lab

VERSION = "2.1.358"
KEY = "sk-dummy"
SEARCH = "mcp__plugin_memlab_memlab__memory_search"
ERROR = "FATAL: ledger migration 0042 failed: column settled_at is missing (code QX7731)"
QUESTION = "What was the error when the ledger migration failed?"


@contextmanager
def installed(root, home):
    """A Claude Code with memlab installed, whose hooks may take their time on a busy machine."""
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text("deadline_ms = 20000\n")
    with MockModel() as model:
        claude = Claude(root, model, home)
        done = claude.memlab("install", "claude-code")
        assert done.returncode == 0, done.stdout + done.stderr
        yield claude


def packets(request):
    texts = (text for text in strings(request.messages) if PACKET_MARK in text)
    return [
        PACKET_MARK + part.partition("</system-reminder>")[0] for text in texts for part in text.split(PACKET_MARK)[1:]
    ]


class Claude:
    def __init__(self, root, model, home):
        packages = npm.install("@anthropic-ai/claude-code", VERSION) / "@anthropic-ai"
        binary = next(path for path in packages.glob("claude-code-*/claude*") if path.stem == "claude")
        self.model = model
        self.command = [str(binary), "--permission-mode", "manual", "--allowedTools", "Bash,Read,Agent"]
        self.config = root / "home" / ".claude"
        self.project = root / "project"
        for folder in (self.config, self.project, root / "tmp"):
            folder.mkdir(parents=True)
        self.env = {
            "HOME": str(root / "home"),
            "TMPDIR": str(root / "tmp"),
            "PATH": os.defpath,
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "MEMLAB_HOME": str(home),
            "CLAUDE_CONFIG_DIR": str(self.config),
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        onboarded = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY], "rejected": []},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        (self.config / ".claude.json").write_text(json.dumps(onboarded))

    def run(self, *command, **env):
        return subprocess.run(
            command,
            env=self.env | env,
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=180,
        )

    def memlab(self, *arguments):
        return self.run(sys.executable, "-m", "memlab", *arguments)

    def ask(self, prompt, *options, **env):
        """One headless run. Returns its JSON result, which has `session_id` and `result`."""
        done = self.run(*self.command, "--output-format", "json", *options, "-p", prompt, **env)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def terminal(self, *options):
        return Terminal([*self.command, *options], env=self.env, cwd=self.project)

    def build(self):
        """The model's reply that runs a build, whose output alone holds the error."""
        lines = [f"compiling module {number}" for number in range(40)]
        (self.project / "build.log").write_text("\n".join([*lines[:20], ERROR, *lines[20:]]))
        return Reply("Running the build.", [Call("Bash", {"command": "cat build.log"})])

    def see_the_error(self):
        self.model.script(self.build(), "It has finished.")
        return self.ask("Run the build")["session_id"]

    def import_transcript(self, session, home):
        with Lab(home) as lab:
            return lab.host("claude-code").import_transcript(self.transcript(session))

    def transcript(self, session):
        return next(self.config.glob(f"projects/*/{session}.jsonl"))
