"""The room that a project takes with sharing on: the data folder against its text, and a server's resident memory.

usage: python benchmarks/footprint.py FOLDER --cache CACHE [--conversations 65] [--live]

FOLDER holds projects.jsonl.xz. Its conversations, the smallest project's first, are repeated until there are enough.
They are written as Claude Code's transcripts and imported, or with --live played through the hooks of `memlab serve`.
That data folder is made in CACHE on the first run, and kept. A server then works on a copy: it gets the next
conversations, and the projects' questions both as first prompts and as the model's searches.
"""

import argparse
import json
import lzma
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import psutil
from rig import MEMLAB, Server, environment

from memlab.store.records import Records

PARTS = {
    "records": "sessions/*/records.db*",
    "conversations' indexes": "sessions/*/index/**/*",
    "project's index": "banks/*/index/**/*",
    "history": "banks/*/history/**/*",
    "the rest": "**/*",
}
_PLAYED = 20  # conversations
_SETTLING = 35  # seconds, in which the server finishes its background work
_DAY = 86_400
_HIT = re.compile(r"\b[a-z0-9]{4,}:[a-z0-9]{5}\b")

Rows = list[dict]


def read_projects(folder: Path, workspace: Path) -> tuple[list[Rows], list[str]]:
    """Return the conversations and the questions."""
    conversations, questions = [], []
    with lzma.open(folder / "projects.jsonl.xz", "rt", encoding="utf-8") as lines:
        for project in map(json.loads, sorted(lines, key=len)):
            by_id = defaultdict(list)
            for row in project["events"]:
                by_id[row["conversation"]].append(row | {"text": row["text"].replace("/repo", workspace.as_posix())})
            conversations += by_id.values()
            questions += [question["text"] for question in project["questions"]]
    return conversations, questions


def write_transcript(folder: Path, workspace: Path, rows: Rows) -> None:
    id = str(uuid.uuid4())
    common = {"sessionId": id, "cwd": str(workspace)}
    with (folder / f"{id}.jsonl").open("w", encoding="utf-8") as file:
        for row in rows:
            role, block = row["kind"], {"type": "text", "text": row["text"]}
            if role == "tool_call":
                role = "assistant"
                block = {
                    "type": "tool_use",
                    "id": row["call_id"],
                    "name": row["tool"],
                    "input": json.loads(row["text"]),
                }
            elif role == "tool_result":
                role = "user"
                block = {"type": "tool_result", "tool_use_id": row["call_id"], "content": row["text"]}
                block["is_error"] = row["is_error"]
            elif role == "user":
                common |= {"promptId": str(uuid.uuid4()), "gitBranch": row["branch"]}
            line = {"type": role, "uuid": str(uuid.uuid4()), "timestamp": row["at"], **common}
            print(json.dumps(line | {"message": {"role": role, "content": [block]}}), file=file)


def import_all(home: Path, workspace: Path, conversations: Iterable[Rows]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for rows in conversations:
            write_transcript(Path(folder), workspace, rows)
        subprocess.run([*MEMLAB, "import", folder], env=environment(home), check=True, stdout=subprocess.DEVNULL)


def play(server: Server, rows: Rows) -> None:
    server.session = str(uuid.uuid4())
    calls = {row["call_id"]: row for row in rows if row["kind"] == "tool_call"}
    for row in rows:
        if row.get("after_compaction"):
            server.event("SessionStart", source="compact")
        if row["kind"] == "user":
            server.prompt(row["text"])
        elif row["kind"] == "assistant":
            server.event("Stop", last_assistant_message=row["text"])
        elif row["kind"] == "tool_result" and row["call_id"] in calls:
            call = {"tool_name": row["tool"], "tool_use_id": row["call_id"], "tool_response": row["text"]}
            call["tool_input"] = json.loads(calls[row["call_id"]]["text"])
            server.event("PostToolBatch", tool_calls=json.dumps([call]))


def use_tool(server: Server, name: str, **arguments: str) -> str:
    id = f"toolu_{uuid.uuid4().hex}"
    announced = {"tool_name": f"mcp__plugin_memlab_memlab__{name}", "tool_input": json.dumps(arguments)}
    server.event("PreToolUse", tool_use_id=id, **announced)
    return server.call(name, arguments, _meta={"claudecode/toolUseId": id})["content"][0]["text"]


def ask(server: Server, question: str) -> Counter[str]:
    """Open a conversation with a question, and search for it as the model would. Count what was answered."""
    server.session = str(uuid.uuid4())
    _, answer = server.prompt(question)
    hit = _HIT.search(use_tool(server, "memory_search", query=question))
    if hit:
        use_tool(server, "memory_read", id=hit[0])
    use_tool(server, "memory_search", file=max(question.split(), key=len))
    return Counter({"packets": "additionalContext" in answer, "searches with hits": bool(hit)})


def record_all(home: Path, workspace: Path, conversations: list[Rows]) -> None:
    """The last conversation takes place a day after the others."""
    for part in (conversations[:-1], conversations[-1:]):
        for path in home.glob("sessions/*/*"):
            os.utime(path, (path.stat().st_mtime - _DAY,) * 2)
        with Server(home, cwd=workspace) as server:
            for rows in part:
                play(server, rows)
            time.sleep(_SETTLING)


def build(home: Path, workspace: Path, conversations: Iterable[Rows], live: bool) -> None:
    (workspace / ".git").mkdir(parents=True)
    home.mkdir()
    (home / "config.toml").write_text("share = true\n", encoding="utf-8")
    if live:
        record_all(home, workspace, list(conversations))
    else:
        import_all(home, workspace, conversations)
    for line in (["sessions"], ["recall", "test"]):
        subprocess.run([*MEMLAB, *line], env=environment(home), cwd=workspace, check=True, stdout=subprocess.DEVNULL)


def report_disk(home: Path) -> None:
    """Count allocated blocks, and a file with several links once."""
    seen, sizes = set(), Counter[str]()
    for name, pattern in PARTS.items():
        for found in map(Path.lstat, home.glob(pattern)):
            sizes[name] += found.st_blocks * 512 * (found.st_ino not in seen)
            seen.add(found.st_ino)
    text = 0
    for path in home.glob("sessions/*/records.db"):
        store = Records(path.parent)
        with closing(store.db):
            text += sum(len(store.text(record.seq).encode()) for record in store.after(0))
    print(f"Data folder: {sizes.total() / 1e6:.1f} MB = {sizes.total() / text:.2f} times {text / 1e6:.1f} MB of text")
    print("  " + ", ".join(f"{name} {size / text:.2f}" for name, size in sizes.items()), flush=True)


@contextmanager
def sampling(process: psutil.Process) -> Iterator[list]:
    samples, stop = [process.memory_info()], threading.Event()

    def sample() -> None:
        while not stop.wait(0.02):
            samples.append(process.memory_info())

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        stop.set()
        thread.join()


def report_memory(home: Path, workspace: Path, conversations: Iterable[Rows], questions: list[str]) -> None:
    answered, between = Counter[str](), []
    with Server(home, cwd=workspace) as server, sampling(process := psutil.Process(server.process.pid)) as samples:
        for number, rows in enumerate(conversations):
            play(server, rows)
            for question in questions[number::_PLAYED]:
                answered += ask(server, question)
                between.append(process.memory_info().rss)
        time.sleep(_SETTLING)
    sizes = {
        "at the start": samples[0].rss,
        "median after a search": median(between),
        "at the end": samples[-1].rss,
        "at most": max(one.rss for one in samples),
        "at most without mapped files": max(one.rss - getattr(one, "shared", 0) for one in samples),
    }
    print("Resident MB: " + ", ".join(f"{size / 1e6:.0f} {name}" for name, size in sizes.items()))
    print(f"  {len(questions)} questions, " + ", ".join(f"{number} {name}" for name, number in answered.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--conversations", type=int, default=65)
    parser.add_argument("--live", action="store_true")
    given = parser.parse_args()
    cache = given.cache.resolve() / f"footprint-{given.conversations}{'-live' * given.live}"
    home, workspace = cache / "home", cache / "repository"
    conversations, questions = read_projects(given.folder, workspace)
    if not cache.exists():
        build(home, workspace, islice(cycle(conversations), given.conversations), given.live)
    report_disk(home)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        played = islice(cycle(conversations), given.conversations, given.conversations + _PLAYED)
        report_memory(shutil.copytree(home, Path(scratch, "home")), workspace, played, questions)


if __name__ == "__main__":
    main()
