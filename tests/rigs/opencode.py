"""Runs the real OpenCode against the mock model, in a scratch home with an empty environment."""

import json

from rigs import npm
from rigs.scratch import Scratch

VERSION = "1.19.5"
FULL = 199_000  # a token count that makes OpenCode compact before its next request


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

    def ask(self, prompt, *options, **env):
        """One headless run. Returns the conversation's id. A prompt given as one argument would arrive in quotes."""
        done = self.run(*self.command, "run", "--format", "json", *options, "--", *prompt.split(" "), **env)
        return json.loads(done.stdout.splitlines()[0])["sessionID"]
