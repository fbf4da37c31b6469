"""`memlab` as a host or a person starts it."""

import json
import subprocess
import sys

MEMLAB = [sys.executable, "-m", "memlab"]


def memlab(*arguments, **options):
    options.setdefault("input", "")
    return subprocess.run([*MEMLAB, *arguments], capture_output=True, encoding="utf-8", timeout=120, **options)


def payload(event, session="one", **fields):
    """A hook of Claude Code."""
    return {"hook_event_name": event, "session_id": session, "cwd": "", "transcript_path": "", **fields}


def prompt(text, session="one"):
    return payload("UserPromptSubmit", session, prompt=text, prompt_id=f"prompt {text}"[:80])


class Server:
    """`memlab serve`, spoken to in MCP's own wire format."""

    def __init__(self, host="claude-code", *arguments, **options):
        command = [*MEMLAB, "serve", "--host", host, *arguments]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self.requests = 0
        client = {"name": "tests", "version": "1"}
        self.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.send(method="notifications/initialized")

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method, **params):
        self.requests += 1
        self.send(id=self.requests, method=method, params=params)
        return json.loads(self.process.stdout.readline())["result"]

    def call(self, name, arguments, **more):
        return self.request("tools/call", name=name, arguments=arguments, **more)

    def hook(self, fields):
        result = self.call("hook", fields)
        assert not result.get("isError")
        return result["content"][0]["text"]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.stdin.close()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
            self.process.stdout.close()
