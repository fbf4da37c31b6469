"""Runs the real pi against the mock model, in a scratch home with an empty environment."""

import json

from rigs import node, npm
from rigs.model import Call
from rigs.scratch import Scratch

PACKAGE = "@earendil-works/pi-coding-agent"
VERSION = "1.11.0"
FULL = 199_000  # a token count that makes pi compact before its next request


def bash(command):
    return Call("bash", {"command": command})


class Pi(Scratch):
    def __init__(self, root, model):
        super().__init__(root, model)
        self.command = [str(node.program()), str(npm.install(PACKAGE, VERSION) / PACKAGE / "dist/bundle/cli.js")]
        self.folder = self.home / ".pi" / "agent"
        self.folder.mkdir(parents=True)
        provider = {
            "baseUrl": model.url,
            "api": "anthropic-messages",
            "apiKey": "dummy",
            "models": [{"id": "m", "contextWindow": 200_000, "maxTokens": 4000}],
        }
        settings = {"defaultProvider": "mock", "defaultModel": "m", "compaction": {"keepRecentTokens": 1}}
        (self.folder / "models.json").write_text(json.dumps({"providers": {"mock": provider}}))
        (self.folder / "settings.json").write_text(json.dumps(settings))
        self.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}

    def transcript(self, session):
        (path,) = self.folder.glob(f"sessions/*/*_{session}.jsonl")
        return path

    def ask(self, prompt, *options, **env):
        """One headless run. Returns the session's id, which the first line of its output gives."""
        done = self.run(*self.command, "--mode", "json", *options, "-p", prompt, **env)
        return json.loads(done.stdout.partition("\n")[0])["id"]
