"""The time that `sessions`, `show`, `recall` and `about` take at a terminal in a large data folder.

usage: python benchmarks/finding.py FOLDER --cache CACHE [--conversations 2000] [--megabytes 600]

FOLDER holds projects.jsonl.xz, whose conversations are repeated until the size is reached: four fifths in one project,
and the rest in eight others. The data folder is built and indexed in CACHE on the first run, and kept.
Exits with 1 if a command takes over 300 ms beyond `memlab help`.
"""

import argparse
import json
import lzma
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from itertools import cycle, groupby
from pathlib import Path
from statistics import median

from rig import MEMLAB, environment

from memlab import Lab
from memlab.store.changes import Add, SetMeta

LIMIT = 300  # ms
LINES = [
    "sessions",
    "sessions --all",
    "sessions --json",
    "sessions --since 30d --branch main",
    "sessions the one where we added session end hooks",
    "sessions session end hooks --all",
    "show {id}",
    "recall File exists",
    "recall File exists --all",
    "recall why is the shadow branch deleted",
    "recall test",
    "recall timeout --kind error --since 300d",
    "recall checkpoint --file hooks.go",
    "recall {ref}",
    "about hooks.go",
    "about CondenseSession",
    "about shadow branch",
]
_OTHER_PROJECTS = 8
_BETWEEN = 4 * 3600  # seconds from the start of one conversation to that of the next


def real_conversations(folder: Path) -> Iterator[list[dict]]:
    with lzma.open(folder / "projects.jsonl.xz", "rt", encoding="utf-8") as lines:
        for line in lines:
            events = sorted(json.loads(line)["events"], key=lambda event: int(event["conversation"][1:]))
            for _, rows in groupby(events, key=lambda event: event["conversation"]):
                yield list(rows)


def build(folder: Path, home: Path, projects: Path, conversations: int, size: int) -> None:
    """Write the stores directly, since redacting so much text would take ten minutes."""
    supply, held = cycle(real_conversations(folder)), 0
    with Lab(home, background=False) as lab:
        for number in range(conversations):
            workspace = projects / "large"
            if number % 5 == 0:
                workspace = projects / f"small-{number // 5 % _OTHER_PROJECTS}"
            (workspace / ".git").mkdir(parents=True, exist_ok=True)
            events: list[dict] = []
            while not events or held < size * (number + 1) // conversations:
                part = next(supply)
                events += part
                held += sum(len(event["text"]) for event in part)
            id = str(uuid.uuid5(uuid.NAMESPACE_URL, str(number)))
            start = time.time() - (conversations - number) * _BETWEEN
            rows = [row(event, f"{id}-{at}", start + at * 5, workspace) for at, event in enumerate(events)]
            conversation = lab.session(id, workspace, host="claude-code").conversation
            conversation.writer.submit(Add(rows), SetMeta({"branches": [(1, events[0].get("branch") or "main")]}))
            lab.home.projects.keep(conversation.project)


def row(event: dict, id: str, at: float, workspace: Path) -> dict:
    return {
        **{key: event.get(key) for key in ("kind", "author", "tool", "call_id", "agent")},
        "event_id": id,
        "at": at,
        "is_error": bool(event.get("is_error")),
        "altered": "",
        "state": "gone",
        "text": event["text"].replace("/repo/", f"{workspace.as_posix()}/"),
    }


def run(home: Path, cwd: Path, line: str) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run([*MEMLAB, *line.split()], env=environment(home), cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{line}: {done.stdout}{done.stderr}")
    return (time.perf_counter() - start) * 1000, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--conversations", type=int, default=2000)
    parser.add_argument("--megabytes", type=int, default=600)
    parser.add_argument("--runs", type=int, default=5)
    given = parser.parse_args()
    cache = given.cache.resolve() / f"finding-{given.conversations}-{given.megabytes}"
    home, cwd = cache / "home", cache / "projects/large"
    if not cache.exists():
        build(given.folder, home, cwd.parent, given.conversations, given.megabytes * 10**6)
    for line in ("sessions --all", "recall test --all"):
        print(f"`{line}` first, with any indexing: {run(home, cwd, line)[0] / 1000:.1f} s", flush=True)
    hit = json.loads(run(home, cwd, "recall File exists --json")[1])["data"]["hits"][0]
    values = {"id": hit["conversation"], "ref": hit["id"].rpartition(":")[2]}
    spent = []
    for line in LINES:
        pairs = [(run(home, cwd, line.format(**values))[0], run(home, cwd, "help")[0]) for _ in range(given.runs)]
        spent.append(median(whole - start for whole, start in pairs))
        print(f"| `{line}` | {spent[-1]:.0f} |", flush=True)
    sys.exit(max(spent) > LIMIT)


if __name__ == "__main__":
    main()
