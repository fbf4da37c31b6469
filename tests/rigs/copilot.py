"""Runs the real GitHub Copilot CLI against the mock model, in a scratch home with an empty environment."""

import json

from rigs import npm
from rigs.scratch import Scratch

VERSION = "1.0.102"


class Copilot(Scratch):
    def __init__(self, root, model):
        super().__init__(root, model)
        packages = npm.install("@github/copilot", VERSION)
        binary = next(path for path in packages.glob("@github/copilot-*/copilot*") if path.stem == "copilot")
        self.command = [str(binary), "--allow-all-tools"]
        self.folder = self.home / ".copilot"
        self.folder.mkdir()
        (self.folder / "config.json").write_text(json.dumps({"trustedFolders": [str(self.project)]}))
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_BASE_URL": model.url,
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "claude-sonnet-4.5",
            "COPILOT_PKG_CACHE_HOME": str(packages.parent / "unpacked"),  # 235 MB, which it would put in each home
        }

    def ask(self, prompt, *options, **env):
        """One headless run. Returns the conversation's id."""
        done = self.run(*self.command, "--output-format", "json", *options, "-p", prompt, **env)
        return json.loads(done.stdout.splitlines()[-1])["sessionId"]

    def transcript(self, session):
        return self.folder / "session-state" / session / "events.jsonl"
