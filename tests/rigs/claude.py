"""Runs the real Claude Code against the mock model, on a scratch machine."""

import json
from contextlib import contextmanager

from rigs import npm
from rigs.model import Call, MockModel, Reply
from rigs.scratch import Scratch

VERSION = "2.1.358"
FIRST_WITH_MODS = "2.1.287"
KEY = "sk-dummy"
SEARCH = "mcp__plugin_memlab_memlab__memory_search"


@contextmanager
def installed(root, version=VERSION):
    """A Claude Code with memlab installed. A fault that the test did not notice fails it."""
    with MockModel() as model:
        claude = Claude(root, model, version)
        claude.memlab("install", "claude-code")
        yield claude
        assert not claude.faults()


class Claude(Scratch):
    def __init__(self, root, model, version=VERSION):
        packages = npm.install("@anthropic-ai/claude-code", version) / "@anthropic-ai"
        binary = next(path for path in packages.glob("claude-code-*/claude*") if path.stem == "claude")
        super().__init__(root, model)
        self.command = [str(binary), "--permission-mode", "manual", "--allowedTools", "Bash,Read,Agent"]
        self.config = self.home / ".claude"
        self.config.mkdir()
        self.env |= {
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

    def ask(self, prompt, *options, **env):
        """One headless run. Returns its JSON result, which has `session_id` and `result`."""
        return json.loads(self.run(*self.command, "--output-format", "json", *options, "-p", prompt, **env).stdout)

    def build(self):
        """The model's reply that runs a build, whose output alone holds the error."""
        return Reply("Running the build.", [Call("Bash", {"command": "cat build.log"})])

    def see_the_error(self):
        self.model.script(self.build(), "It has finished.")
        return self.ask("Run the build")["session_id"]

    def transcript(self, session):
        return next(self.config.glob(f"projects/*/{session}.jsonl"))
