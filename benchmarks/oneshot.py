"""What a hook costs in a host that starts a process for each, as a multiple of `python -c pass` in the same run.

    python benchmarks/oneshot.py [--rounds 30] [--turns 300] [--secrets] [--alone]

The client is timed as a whole process, with a server running, or `--alone` without one. The conversation has been
compressed, so each prompt searches the index. Bytecode is cached, as after an install.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path

from rig import Server

from memlab import HOOK_CLIENT

_PAUSE = 0.05  # seconds before each hook, far less than a model takes
WORDS = ["cache", "index", "parser", "socket", "worker", "schema", "deploy", "router", "timeout", "lock", "token"]


class Chat:
    """Writes a chat file as Gemini CLI does, and starts the hooks that go with it."""

    def __init__(self, folder: Path, secrets: bool = False) -> None:
        self.secrets = secrets
        self.folder = folder
        self.path = folder / "chat.jsonl"
        self.rows: list[str] = []
        self.random = random.Random(1)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "MEMLAB"))}
        self.env["MEMLAB_HOME"] = str(folder / "home")
        self.write({"sessionId": "bench", "projectHash": "0", "kind": "main"})

    def write(self, row: dict) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")

    def message(self, kind: str, content: object, **more: object) -> dict:
        row = {"id": str(uuid.uuid4()), "timestamp": datetime.now(UTC).isoformat(), "type": kind, "content": content}
        self.rows.append(row["id"])
        self.write(row := row | more)
        return row

    def output(self, turn: int) -> str:
        lines = [f"src/{self.random.choice(WORDS)}.py:{n}: {' '.join(self.random.sample(WORDS, 6))}" for n in range(35)]
        secret = f", api_key=sk-{uuid.uuid4().hex}" if self.secrets else ""
        return "\n".join([*lines, f"error: shard_{turn}_ledger failed its checksum{secret}"])

    def turn(self, number: int, prompt: str, on_tool=lambda **payload: None) -> None:
        self.message("user", [{"text": prompt}])
        call = {"id": uuid.uuid4().hex, "name": "run_shell_command", "args": {"command": f"make check-{number}"}}
        row = self.message("gemini", "", model="m", toolCalls=[call | {"status": "scheduled"}])
        output = self.output(number)
        on_tool(tool_name=call["name"], tool_input=call["args"], tool_response={"llmContent": output})
        result = [{"functionResponse": {"id": call["id"], "name": call["name"], "response": {"output": output}}}]
        self.write(row | {"toolCalls": [call | {"status": "success", "timestamp": row["timestamp"], "result": result}]})
        self.message("user", result)
        self.message("gemini", f"Check {number} fails.", model="m")

    def run(self, *arguments: str, payload: dict | None = None) -> tuple[float, subprocess.CompletedProcess]:
        given = json.dumps(payload).encode() if payload else b""
        time.sleep(_PAUSE)
        start = time.perf_counter()
        done = subprocess.run([sys.executable, *arguments], input=given, env=self.env, capture_output=True, check=True)
        return time.perf_counter() - start, done

    def hook(self, event: str, **fields: object) -> tuple[float, subprocess.CompletedProcess]:
        base = {"session_id": "bench", "transcript_path": str(self.path), "cwd": str(self.folder)}
        command = ["-P", "-S", str(HOOK_CLIENT), "gemini", "--home", str(self.folder / "home")]
        seconds, done = self.run(*command, payload=base | fields | {"hook_event_name": event})
        if done.stderr:
            sys.exit(done.stderr.decode())
        return seconds, done


def measure(chat: Chat, rounds: int, turns: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {"pass": [], "tool": [], "prompt": [], "answer": []}

    def timed(name: str, event: str, **fields: object) -> bytes:
        seconds, done = chat.hook(event, **fields)
        times[name].append(seconds)
        return done.stdout

    packets = 0
    for number in range(rounds + 1):
        times["pass"].append(chat.run("-c", "pass")[0])
        prompt = f"Why did shard_{number % turns}_ledger fail its checksum?"
        packets += b"additionalContext" in timed("prompt", "BeforeAgent", prompt=prompt)
        chat.turn(turns + number, prompt, lambda **fields: timed("tool", "AfterTool", **fields))
        timed("answer", "AfterAgent")
    print(f"{packets} of {rounds + 1} prompts got a packet")
    if packets < 0.75 * rounds:  # a few get none, since an earlier packet already holds their line
        sys.exit("Too few for the median to be that of a recall.")
    return {name: values[1:] for name, values in times.items()}  # the first round warms up


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--turns", type=int, default=300, help="turns before the compression")
    parser.add_argument("--secrets", action="store_true", help="put a key to redact into every tool result")
    parser.add_argument("--alone", action="store_true", help="start no server")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        chat = Chat(Path(folder), options.secrets)
        for number in range(options.turns):
            chat.turn(number, f"Run check {number}.")
        chat.write({"$patch": {"removeIds": chat.rows}})
        chat.hook("AfterAgent")
        with nullcontext() if options.alone else Server(Path(folder, "home"), host="gemini"):
            times = measure(chat, options.rounds, options.turns)
    medians = {name: statistics.median(values) for name, values in times.items()}
    ratios = {name: median / medians["pass"] for name, median in medians.items()}
    print(f"{'':8}{'median ms':>10}{'ratio':>7}{'fastest ms':>12}{'ratio':>7}")
    for name, values in times.items():
        fastest = f"{min(values) * 1000:12.1f}{min(values) / min(times['pass']):7.1f}"
        print(f"{name:8}{medians[name] * 1000:10.1f}{ratios[name]:7.1f}{fastest}")


if __name__ == "__main__":
    main()
