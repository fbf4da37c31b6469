"""What a hook costs in Copilot CLI, Qwen Code, Cursor and TRAE, as a multiple of `python -c pass` in the same run.

    python benchmarks/hook_hosts.py [--rounds 20] [--turns 300]

The client is timed as a whole process, with a server running. The conversation has earlier turns that have left the
context, so each prompt searches the index. `oneshot.py` does the same for Gemini CLI.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import uuid
from datetime import UTC, datetime
from pathlib import Path

from oneshot import Chat
from rig import Server

from memlab import HOOK_CLIENT, Event, Lab


def copilot(folder: Path, prompt: str, output: str) -> tuple[dict, dict]:
    """Its hook stores the log's new rows, so this writes a round of them."""
    call = {"toolCallId": uuid.uuid4().hex, "toolName": "bash", "arguments": {"command": "make"}}
    rows = {
        "tool.execution_start": call,
        "tool.execution_complete": call | {"success": True, "result": {"content": output}},
    }
    common = {"sessionId": "bench", "cwd": str(folder), "timestamp": uuid.uuid4().int % 10**13}
    tool = {"toolName": "bash", "toolArgs": call["arguments"], "toolResult": {"textResultForLlm": output}}
    now = datetime.now(UTC).isoformat()
    logged = [{"id": uuid.uuid4().hex, "type": kind, "data": data, "timestamp": now} for kind, data in rows.items()]
    return common | {"prompt": prompt}, common | tool | {"logged": logged}


def qwen(folder: Path, prompt: str, output: str) -> tuple[dict, dict]:
    id = uuid.uuid4().hex
    result = {"functionResponse": {"id": id, "name": "read_file", "response": {"output": output}}}
    call = {
        "tool_use_id": id,
        "tool_name": "read_file",
        "tool_input": {},
        "tool_response": {"response_parts": [result]},
    }
    common = {"session_id": "bench", "cwd": str(folder)}
    asked = {"hook_event_name": "UserPromptSubmit", "prompt": prompt, "submitted_prompt": prompt}
    return common | asked, common | {"hook_event_name": "PostToolBatch", "tool_calls": [call]}


def cursor(folder: Path, prompt: str, output: str) -> tuple[dict, dict]:
    common = {"conversation_id": "bench", "workspace_roots": [str(folder)]}
    tool = {"hook_event_name": "postToolUse", "tool_name": "Read", "tool_output": output}
    return common | {"hook_event_name": "beforeSubmitPrompt", "prompt": prompt}, common | tool


def trae(folder: Path, prompt: str, output: str) -> tuple[dict, dict]:
    common = {"session_id": "bench", "cwd": str(folder)}
    tool = {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_response": output}
    return common | {"hook_event_name": "UserPromptSubmit", "prompt": prompt}, common | tool


def measure(payloads, folder: Path, rounds: int, turns: int) -> str:
    name, home, chat = payloads.__name__, folder / "home", Chat(folder)
    with Lab(home, background=False) as lab:
        session = lab.session("bench", folder)
        session.ingest(Event(f"old-{turn}", "tool_result", chat.output(turn), tool="bash") for turn in range(turns))
        session.compacted()
    os.environ["COPILOT_HOME"] = str(folder)
    log = folder / "session-state" / "bench" / "events.jsonl"
    log.parent.mkdir(parents=True)
    client = ["-P", "-S", str(HOOK_CLIENT), name, "--home", str(home)]
    times: dict[str, list[float]] = {"pass": [], "prompt": [], "tool": []}
    packets = 0
    with Server(home, host=name):
        for number in range(rounds + 1):
            prompt, tool = payloads(
                folder, f"Why did shard_{number * 13 % turns}_ledger fail its checksum?", chat.output(turns + number)
            )
            times["pass"].append(chat.run("-c", "pass")[0])
            seconds, done = chat.run(*client, payload=prompt)
            times["prompt"].append(seconds)
            packets += b"memlab recall" in done.stdout
            with log.open("a", encoding="utf-8") as file:
                file.writelines(json.dumps(row) + "\n" for row in tool.pop("logged", []))
            times["tool"].append(chat.run(*client, payload=tool)[0])
    if packets < 0.75 * rounds:
        sys.exit(f"{name}: only {packets} prompts got a packet, too few for the median to be that of a recall.")
    medians = {kind: statistics.median(values[1:]) for kind, values in times.items()}  # the first round warms up
    ratios = "".join(f"{medians[kind] / medians['pass']:8.1f}" for kind in ("prompt", "tool"))
    return f"{name:8}{medians['pass'] * 1000:8.1f}{ratios}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--turns", type=int, default=300, help="turns that have left the context")
    options = parser.parse_args()
    print(f"{'':8}{'pass ms':>8}{'prompt':>8}{'tool':>8}")
    for payloads in (copilot, qwen, cursor, trae):
        with tempfile.TemporaryDirectory() as folder:
            print(measure(payloads, Path(folder), options.rounds, options.turns))


if __name__ == "__main__":
    main()
