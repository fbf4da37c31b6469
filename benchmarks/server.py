"""`memlab serve --host claude-code` as a child process, spoken to as Claude Code does."""

import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path
from typing import Any


class Server:
    def __init__(self, home: Path, session: str) -> None:
        self.session = session
        self.started = time.perf_counter()
        self._turn = ""
        self._process = subprocess.Popen(
            [sys.executable, "-m", "memlab", "serve", "--host", "claude-code"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={name: value for name, value in os.environ.items() if name != "MEMLAB"} | {"MEMLAB_HOME": str(home)},
        )
        client = {"name": "benchmark", "version": "0"}
        self._call("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self._send(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def prompt(self, text: str) -> tuple[float, str]:
        """The seconds that the hook took, and its answer."""
        self._turn = str(uuid.uuid4())
        return self.hook("UserPromptSubmit", prompt=text)

    def tool(self, output: str) -> tuple[float, str]:
        call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": f"toolu_{uuid.uuid4().hex}"}
        return self.hook("PostToolBatch", tool_calls=json.dumps([call | {"tool_response": output}]))

    def hook(self, event: str, **fields: str) -> tuple[float, str]:
        payload = {"hook_event_name": event, "session_id": self.session, "prompt_id": self._turn, **fields}
        seconds, result = self._call("tools/call", {"name": "hook", "arguments": payload})
        return seconds, result["content"][0]["text"]

    def megabytes(self) -> float:
        """Resident memory, mapped index files included."""
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self._process.pid)])) / 1024

    def _call(self, method: str, params: dict[str, Any]) -> tuple[float, Any]:
        assert self._process.stdout
        request = json.dumps({"jsonrpc": "2.0", "id": uuid.uuid4().hex, "method": method, "params": params})
        line = f"{request}\n".encode()
        start = time.perf_counter()
        self._send(line)
        answer = self._process.stdout.readline()
        return time.perf_counter() - start, json.loads(answer)["result"]

    def _send(self, line: bytes) -> None:
        assert self._process.stdin
        self._process.stdin.write(line)
        self._process.stdin.flush()
