"""Runs the real Gemini CLI against the mock model, in a scratch home with an empty environment."""

import json
import shutil
import time

from rigs import npm
from rigs.model import DIALECTS, Reply
from rigs.scratch import Scratch
from rigs.terminal import wait_until

VERSION = "0.72.0"
SETTINGS = """\
{
  // My own settings.
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "model": {"name": "gemini-2.5-flash"},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "tools": {"useRipgrep": false, "shell": {"enableInteractiveShell": false}}
}
"""
FULL = 900_000  # a token count that makes Gemini compress before its next request


def gemini(request, reply, tokens):
    parts = [{"text": reply.text}] if reply.text else []
    parts += [{"functionCall": {"name": call.name, "args": call.input}} for call in reply.calls]
    yield {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": tokens, "candidatesTokenCount": 5, "totalTokenCount": tokens + 5},
    }


DIALECTS[":streamGenerateContent"] = gemini


def submit_until(terminal, line, done):
    """Gemini CLI leaves a slash command in its composer while it is busy, and its completion menu may take an Enter.

    An Enter in an empty composer does nothing.
    """
    terminal.submit(line)
    wait_until(lambda: done(terminal.screen) or time.sleep(1) or terminal.press("Enter"), lambda: terminal.screen)


class Summaries:
    """A compression's requests are the only ones that do not stream."""

    def do_POST(self):
        if not self.path.endswith(":generateContent"):
            return super().do_POST()
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        return self.wfile.write(json.dumps(next(gemini(None, Reply("A summary."), 100))).encode())


class Gemini(Scratch):
    def __init__(self, root, model, version=VERSION):
        super().__init__(root, model)
        model.RequestHandlerClass = type("Handler", (Summaries, model.RequestHandlerClass), {})
        program = npm.install("@google/gemini-cli", version) / "@google" / "gemini-cli" / "bundle" / "gemini.js"
        self.command = [shutil.which("node"), str(program), "--yolo"]
        self.folder = self.home / ".gemini"
        self.folder.mkdir()
        (self.folder / "settings.json").write_text(SETTINGS)
        self.env |= {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": model.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def ask(self, prompt, *options, **env):
        """One headless run. Returns the conversation's id."""
        done = self.run(*self.command, "--output-format", "json", *options, "-p", prompt, **env)
        return json.loads(done.stdout)["session_id"]

    def transcript(self, session):
        return max(self.folder.glob(f"tmp/*/chats/*{session[:8]}.jsonl"), key=lambda path: path.stat().st_size)
