"""What the timed benchmarks share: the unit of time, a server to time, and a store of any size."""

import json
import os
import subprocess
import sys
import time
import uuid
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from rigs import server
from rigs.server import MEMLAB

__all__ = ["MEMLAB", "Server", "environment", "python_start", "repeated", "seconds"]


def seconds(action, *arguments, **options):
    start = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - start


def python_start(runs=31):
    """P: the median seconds of `python -c pass`."""
    return median(seconds(subprocess.run, [sys.executable, "-c", "pass"], check=True) for _ in range(runs))


def environment(home):
    return {name: value for name, value in os.environ.items() if name != "MEMLAB"} | {"MEMLAB_HOME": str(home)}


def repeated(events):
    """The events over and over, each time with new ids."""
    for number, event in enumerate(cycle(events)):
        yield replace(event, id=f"e{number}", call_id=event.call_id and f"{number // len(events)}-{event.call_id}")


class Server(server.Server):
    """`memlab serve`. Its hooks are Claude Code's; each returns the seconds that it took, and its answer."""

    def __init__(self, home, session="", host="claude-code", cwd=""):
        self.session, self.cwd, self.started = session, str(cwd), time.perf_counter()
        self._turn = ""
        super().__init__(host, env=environment(home))

    def send(self, **message):
        line = json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
        self._sent = time.perf_counter()  # writing the request as JSON is the host's work
        self.process.stdin.write(line)
        self.process.stdin.flush()

    def event(self, name, **fields):
        answer = self.hook(server.payload(name, self.session, cwd=self.cwd, prompt_id=self._turn, **fields))
        return time.perf_counter() - self._sent, answer

    def prompt(self, text):
        self._turn = str(uuid.uuid4())
        return self.event("UserPromptSubmit", prompt=text)

    def tool(self, output):
        call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": f"toolu_{uuid.uuid4().hex}"}
        return self.event("PostToolBatch", tool_calls=json.dumps([call | {"tool_response": output}]))
