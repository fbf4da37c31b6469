"""Replays real Claude Code transcripts, and checks that no event is lost or doubled.

    python benchmarks/replay.py FOLDER

Each transcript is stored twice: by import, and live, as hooks beside a file that grows a few rows behind them. Both
stores are compared with a count that shares no code with the adapter. Exits with 1 if they differ.
"""

import argparse
import json
import lzma
import random
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memlab import Lab
from memlab.redact import redact

Row = dict[str, Any]
Key = tuple[str, str]  # a kind, and a call's id or a message's text
NOT_TYPED = re.compile(r"<(command-name|local-command|bash-|task-notification)|\[Request interrupted|Operation stopped")


def parts(row: Row, kind: str) -> list[Row]:
    content = row.get("message", {}).get("content", [])
    return [part for part in ([{"type": "text", "text": content}] if isinstance(content, str) else content)
            if part["type"] == kind]  # fmt: skip


def said(rows: list[Row]) -> Iterator[tuple[int, Key]]:
    """Each event that a store should hold, with the number of its row."""
    queue: list[str] = []
    attaches = any(row.get("attachment", {}).get("type") == "queued_command" for row in rows)
    for number, row in enumerate(rows):
        text = "\n".join(part["text"] for part in parts(row, "text")).strip()
        found = [("tool_call", part["id"]) for part in parts(row, "tool_use")]
        found += [("tool_result", part["tool_use_id"]) for part in parts(row, "tool_result")]
        if row["type"] == "assistant" and text and row["message"].get("model") != "<synthetic>":
            found.append(("assistant", text))
        elif row["type"] == "user" and text and not row.get("isMeta") and not row.get("isCompactSummary"):
            if text.startswith("<bash-input>"):
                found += [("tool_call", row["uuid"]), ("tool_result", row["uuid"])]
            elif text.startswith("<command-message>"):
                words = re.findall(r"<command-(?:name|args)>(.*?)</command-", text, re.DOTALL)
                found.append(("user", " ".join(words).strip()))
            elif not NOT_TYPED.match(text):
                found.append(("user", text))
        elif row.get("attachment", {}).get("type") == "queued_command":
            if not NOT_TYPED.match(typed := str(row["attachment"]["prompt"])):
                found.append(("user", typed.strip()))
        elif row["type"] == "queue-operation" and not attaches:
            if row["operation"] == "enqueue":
                queue.append(row["content"])
            elif row["operation"] == "popAll":
                queue.clear()
            elif queue and (typed := queue.pop(0)) and row["operation"] == "remove" and not typed.startswith("/"):
                found.append(("user", typed.strip()))
        yield from ((number, key) for key in found)


def refusals(rows: list[Row]) -> Iterator[Key]:
    """What the user typed to refuse a tool call, or to answer a question. No hook brings it."""
    for row in rows:
        asked = row.get("toolUseResult")
        if isinstance(asked, dict) and asked.get("answers"):
            labels = {option["label"] for question in asked["questions"] for option in question["options"]}
            own = [text for text in asked["answers"].values() if text not in labels and set(text.split(", ")) - labels]
            if own:
                yield "user", "\n".join(own).strip()
        for part in parts(row, "tool_result"):
            typed = str(part.get("content")).partition("the user said:\n")[2].strip()
            if part.get("is_error") and typed and not typed.startswith("The user wants"):
                yield "user", typed


def hooks(rows: list[Row]) -> Iterator[tuple[int, Row]]:
    """The payloads that the host would have sent, each with the number of its row."""
    events = list(said(rows))
    calls = {part["id"]: part for row in rows for part in parts(row, "tool_use")}
    for (number, (kind, value)), following in zip(events, [*events[1:], None], strict=True):
        if kind == "user":
            yield number, {"hook_event_name": "UserPromptSubmit", "prompt": value}
        elif kind == "assistant" and (following is None or following[1][0] == "user"):
            yield number, {"hook_event_name": "Stop", "last_assistant_message": value}
        elif kind == "tool_result" and value in calls:
            result = next(part for part in parts(rows[number], "tool_result") if part["tool_use_id"] == value)
            call = {"tool_name": calls[value]["name"], "tool_input": calls[value]["input"], "tool_use_id": value}
            batch = json.dumps([{**call, "tool_response": result.get("content")}])
            yield number, {"hook_event_name": "PostToolBatch", "tool_calls": batch}
    for number, row in enumerate(rows):
        if row.get("subtype") == "compact_boundary":
            yield number, {"hook_event_name": "SessionStart", "source": "compact"}


def live(lab: Lab, session: str, rows: list[Row], file: Path) -> None:
    host, lag, written = lab.host("claude-code"), random.Random(0), 0
    end = len(rows) + 9, {"hook_event_name": "SessionEnd"}
    with file.open("wb", buffering=0) as transcript:
        for number, payload in [*sorted(hooks(rows), key=lambda hook: hook[0]), end]:
            upto = max(written, number - lag.choice((0, 0, 1, 3)))
            transcript.write("".join(json.dumps(row) + "\n" for row in rows[written:upto]).encode())
            written = upto
            host.hook({**payload, "session_id": session, "transcript_path": str(file)})


def stored(lab: Lab, session: str) -> Counter[Key]:
    store = lab.session(session).conversation.store
    records = (record for record in store.after(0) if not record.agent and record.tool != "notification")
    return Counter((record.kind, record.call_id or store.text(record.seq)) for record in records)


def check(path: Path, scratch: Path) -> int:
    content = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
    rows = [json.loads(line) for line in content.splitlines() if line.strip()]
    keys = [*(key for _, key in said(rows)), *refusals(rows)]
    expected = Counter((kind, value if "tool" in kind else redact(value)) for kind, value in keys)
    with Lab(scratch / "import", background=False) as alone, Lab(scratch / "live", background=False) as hooked:
        start = time.process_time()
        imported = alone.host("claude-code").import_transcript(path)
        seconds = time.process_time() - start
        if imported is None:
            sys.exit(f"{path} is not a Claude Code transcript")
        live(hooked, imported.session, rows, file := scratch / f"{imported.session}.jsonl")
        hooked.host("claude-code").import_transcript(file)  # on top of the hooks, it must add nothing
        stores = stored(alone, imported.session), stored(hooked, imported.session)
    wrong = [difference for found in stores for difference in (expected - found, found - expected)]
    figures = "".join(f"{difference.total():>9}" for difference in wrong)
    print(f"{path.name:<24}{expected.total():>7}{figures}{len(content) / seconds / 1e6:>13.1f}")
    for difference in wrong:
        for kind, value in list(difference)[:5]:
            print(f"    {kind}: {value!r:.100}")
    return sum(difference.total() for difference in wrong)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds *.jsonl or *.jsonl.xz")
    paths = sorted(parser.parse_args().folder.glob("*.jsonl*")) or parser.error("the folder holds no transcripts")
    print(f"{'':31}{'import':>18}{'live':>18}")
    print(f"{'transcript':<24}{'events':>7}{'     lost  doubled' * 2}{'import MB/s':>13}")
    wrong = 0
    for path in paths:
        with tempfile.TemporaryDirectory() as scratch:
            wrong += check(path, Path(scratch))
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
