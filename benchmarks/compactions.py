"""Receipts in place of Claude Code's summaries: replays real transcripts that were compacted.

usage: python benchmarks/compactions.py FOLDER_OF_SETS [--host]

The agent is taken to do what it really did. The context is full at the size at which it really was, and a summary is as
long as the real one. `--host` also resumes three transcripts in the real Claude Code, and times its whole compaction.
"""

import json
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import sets

from host_adapters.common.jsonl import Rows
from memlab import Lab

CACHED, OUTPUT = 0.1, 5  # the price of a character in an unchanged prefix, and of one that the model writes
IMAGE = 6000  # characters, as the mod counts one
# The projects' events lack these figures, so they get values that are usual in the transcripts.
FULL_TOKENS, FIXED_TOKENS, SUMMARY = 156_000, 20_000, 9000
LEAST_AUTOMATIC = 150_000  # characters. A smaller context was compacted by the user


@dataclass
class Compaction:
    row: int
    automatic: bool
    tokens: int
    characters: int  # of the messages
    summary: int


@dataclass
class Run:
    sent: int = 0
    cost: float = 0
    summaries: list[int] = field(default_factory=list)  # the request before which each automatic one came
    freed: list[float] = field(default_factory=list)  # the share of the context, for each pass
    seconds: list[tuple[float, float]] = field(default_factory=list)  # of each decision: wall and CPU


def size_of(value):
    if isinstance(value, str):
        return len(value)
    if isinstance(value, list):
        return sum(map(size_of, value))
    if not isinstance(value, dict):
        return 0
    if value.get("type") == "image":
        return IMAGE
    return size_of(value.get("thinking") or list(value.values()))


def is_message(row):
    return row.get("type") in ("user", "assistant") and not row.get("isSidechain")


def real_compactions(rows):
    found, characters = [], 0
    for number, row in enumerate(rows):
        if row.get("subtype") == "compact_boundary":
            facts = row["compactMetadata"]
            summary = next(later["message"]["content"] for later in rows[number:] if later.get("isCompactSummary"))
            found.append(
                Compaction(number, facts["trigger"] == "auto", facts["preTokens"], characters, size_of(summary))
            )
            characters = 0
        elif is_message(row):
            characters += size_of(row["message"]["content"])
    return found


def fixed_tokens(rows):
    """The first request is little but the system prompt and the tools."""
    usage = next(row["message"]["usage"] for row in rows if is_message(row) and row["type"] == "assistant")
    return sum(usage.get(f"{kind}input_tokens", 0) for kind in ("", "cache_read_", "cache_creation_"))


def conversations_of(history):
    """Turn the events of a project into a transcript for each conversation."""
    transcripts, sizes = defaultdict(list), defaultdict(int)
    for event in history["events"]:
        id, rows = event["conversation"], transcripts[event["conversation"]]
        if event.get("after_compaction") and rows:
            facts = {"trigger": "auto" if sizes.pop(id) >= LEAST_AUTOMATIC else "manual", "preTokens": FULL_TOKENS}
            rows.append({"subtype": "compact_boundary", "compactMetadata": facts})
            rows.append({"type": "user", "isCompactSummary": True, "message": {"content": " " * SUMMARY}})
        role = "user" if event["kind"] in ("user", "tool_result") else "assistant"
        block = {"type": "text", "text": event["text"]}
        if event["kind"] == "tool_call":
            block = {"type": "tool_use", "id": event["call_id"], "name": event["tool"], "input": event["text"]}
        elif event["kind"] == "tool_result":
            block = {"type": "tool_result", "tool_use_id": event["call_id"], "content": event["text"]}
        continues = rows and rows[-1].get("type") == role == "assistant"
        answer = rows[-1]["message"]["id"] if continues else event["id"]
        message = {"id": answer, "content": [block], "usage": {"input_tokens": FIXED_TOKENS}}
        rows.append({"type": role, "uuid": event["id"], "message": message})
        sizes[id] += len(event["text"])
    return transcripts.values()


class Replay:
    """Plays Claude Code's part for one transcript. Without a host, it summarises where the real one did."""

    def __init__(self, rows, host=None, folder=None):
        self.rows, self.host = rows, host
        self.path = folder and folder / "replay.jsonl"
        self.compactions = real_compactions(rows)
        self.fixed = fixed_tokens(rows)
        first = next(one for one in self.compactions if one.automatic)
        self.prefix = first.characters * self.fixed // (first.tokens - self.fixed)  # in characters
        self.context, self.previous, self.unwritten = {}, [], []
        self.starts = {}  # the receipts so far, by call
        self.requests = 0
        self.run = Run()

    def play(self):
        real = {one.row: one for one in self.compactions}
        automatic = [one for one in self.compactions if one.automatic]
        last_answer = None
        for number, row in enumerate(self.rows):
            if number in real and not (self.host and real[number].automatic):
                self.summarise(real[number])
            elif self.host and automatic and (number in real or row.get("type") == "assistant"):
                coming = next((one for one in automatic if one.row >= number), automatic[-1])
                if sum(self.context.values()) >= coming.characters:
                    self.compact(coming)
            if not is_message(row) or row.get("isCompactSummary"):
                continue
            if row["type"] == "assistant" and row["message"]["id"] != last_answer:
                last_answer = row["message"]["id"]
                self.request()
            content = row["message"]["content"]
            call = isinstance(content, list) and content and content[0].get("tool_use_id")
            self.context[call or number] = size_of(content)
            self.unwritten.append(row)
        return self.run

    def request(self):
        now = [("prefix", self.prefix), *self.context.items()]
        same = next((at for at, old in enumerate(self.previous) if now[at : at + 1] != [old]), len(self.previous))
        sizes = [size for _, size in now]
        self.run.sent += sum(sizes)
        self.run.cost += CACHED * sum(sizes[:same]) + sum(sizes[same:])
        self.previous = now
        self.requests += 1

    def summarise(self, real):
        if real.automatic:
            self.run.summaries.append(self.requests)
        self.request()
        self.requests -= 1
        self.run.cost += OUTPUT * real.summary
        self.context = {-self.requests: real.summary}
        self.unwritten.append({"type": "system", "subtype": "compact_boundary"})

    def compact(self, real):
        with self.path.open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in self.unwritten)
        self.unwritten = []
        self.ask(hook_event_name="Stop")  # in a real run the hooks have stored all this already
        before = sum(self.context.values())
        results = [
            {"id": id, "size": size, "start": self.starts.get(id, "")}
            for id, size in self.context.items()
            if isinstance(id, str)
        ]
        usage = {"tokens": real.tokens, "window": 200_000, "fixed": self.fixed}
        began = time.perf_counter(), time.process_time()
        answer = json.loads(self.ask(compaction="auto", results=results, characters=before, usage=usage))
        self.run.seconds.append((time.perf_counter() - began[0], time.process_time() - began[1]))
        if "replacements" not in answer:
            self.summarise(real)
            return
        self.starts |= answer["replacements"]
        self.context |= {id: len(text) for id, text in answer["replacements"].items()}
        self.run.freed.append((before - sum(self.context.values())) / (before + self.prefix))

    def ask(self, **fields):
        payload = {"hook_event_name": "MemlabMod", "session_id": "replay", "transcript_path": str(self.path)}
        return self.host.hook(payload | {"memlab_tools": "yes", "memlab_version": "2.1.358"} | fields)


def with_memlab(rows):
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder, "home"), background=False) as lab:
        return Replay(rows, lab.host("claude-code"), Path(folder)).play()


def in_the_host(rows):
    """Resume the transcript just before its first compaction. Return the row of the compaction that follows."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from rigs.claude import installed
    from rigs.model import Call, Reply

    with tempfile.TemporaryDirectory() as folder, installed(Path(folder)) as claude:
        session = claude.ask("Hello")["session_id"]
        path = claude.transcript(session)
        kept = [row for row in rows[: real_compactions(rows)[0].row] if "uuid" in row]
        here = {"sessionId": session, "cwd": str(claude.project)}
        path.write_text("".join(json.dumps(row | here) + "\n" for row in kept))
        claude.memlab("import", path)
        claude.model.script(Reply(calls=[Call("Bash", {"command": "true"})], tokens=990_000))
        claude.ask("Go on", "--resume", session, "--model", "opus")
        written = list(Rows(path))
    boundary = next(row for row in written if row.get("subtype") == "compact_boundary")
    return boundary["compactMetadata"]["durationMs"], any(row.get("isCompactSummary") for row in written)


def report(name, transcripts):
    transcripts = [rows for rows in transcripts if any(one.automatic for one in real_compactions(rows))]
    plain = [Replay(rows).play() for rows in transcripts]
    runs = [with_memlab(rows) for rows in transcripts]
    real = sum(len(run.summaries) for run in plain)
    avoided = real - sum(len(run.summaries) for run in runs)
    pairs = list(zip(plain, runs, strict=True))
    delays = [ours - theirs for base, run in pairs for theirs, ours in zip(base.summaries, run.summaries, strict=False)]
    later = [delay for delay in delays if delay > 0]
    freed = [share for run in runs for share in run.freed]
    wall, cpu = zip(*(one for run in runs for one in run.seconds), strict=True)
    print(f"\n{name}: {len(transcripts)} conversations, {real} automatic compactions")
    print(f"summaries avoided: {avoided} ({avoided / real:.0%})")
    print(f"summaries put off: {len(later)} ({len(later) / real:.0%}), by a median {median(later or [0]):.0f} requests")
    print(f"passes: {len(freed)}, each freeing a median {median(freed):.0%} of the context")
    for figure in ("sent", "cost"):
        ours, theirs = (sum(getattr(run, figure) for run in some) for some in (runs, plain))
        print(f"{figure}: {ours / theirs:.3f} of that without memlab ({ours / 1e6:.0f}M against {theirs / 1e6:.0f}M)")
    print(
        f"a pass: median {median(wall) * 1000:.0f} ms, slowest {max(wall) * 1000:.0f} ms (CPU {max(cpu) * 1000:.0f} ms)"
    )


def main(folder, *options):
    transcripts = [list(Rows(path)) for path in sorted(Path(folder, "claude-code").iterdir())]
    report("transcripts", transcripts)
    report("projects", [rows for one in sets.histories(Path(folder), "projects") for rows in conversations_of(one)])
    if "--host" in options:
        for rows in transcripts[:3]:
            milliseconds, summarised = in_the_host(rows)
            print(f"in Claude Code: {milliseconds} ms, {'a summary' if summarised else 'receipts'}")


if __name__ == "__main__":
    main(*sys.argv[1:])
