"""The time of each moment of project history, through `memlab serve`, in the largest of the whole projects.

usage: python benchmarks/projects.py FOLDER --cache CACHE [--conversations 30]

FOLDER holds projects.jsonl.xz. All but the last conversations are stored in CACHE on the first run, and kept.
The last ones are then played through the server's hooks, on a copy.
"""

import argparse
import json
import lzma
import shutil
import tempfile
import time
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from statistics import median

from rig import Server, python_start

from memlab import Event, Lab

_MOST_TOOLS = 12  # successful tool calls that are played of one conversation
_PAUSE = 4.0  # seconds between conversations, in which the server indexes the last


def conversations(folder: Path) -> list[list[dict]]:
    with lzma.open(folder / "projects.jsonl.xz", "rt", encoding="utf-8") as lines:
        largest = json.loads(max(lines, key=len))
    by_id = defaultdict(list)
    for row in largest["events"]:
        by_id[row["conversation"]].append(row)
    return list(by_id.values())


def build(cache: Path, stored: list[list[dict]]) -> None:
    repository = cache / "repository"
    (repository / ".git").mkdir(parents=True)
    with Lab(cache / "home", background=False) as lab:
        for rows in stored:
            session = lab.session(rows[0]["conversation"], repository)
            session.ingest(list(map(event, rows)))
        print(session.command("share on").text)


def event(row: dict) -> Event:
    more = {key: row[key] for key in ("tool", "call_id", "is_error", "branch") if key in row}
    return Event(row["id"], row["kind"], row["text"], datetime.fromisoformat(row["at"]), **more)


def play(server: Server, rows: list[dict], times: dict[str, list[float]]) -> None:
    server.session = rows[0]["conversation"]
    calls = {row["call_id"]: row for row in rows if row["kind"] == "tool_call"}
    moment, tools = "first prompt", 0
    for row, following in zip(rows, [*rows[1:], {"kind": "user"}], strict=True):
        if row["kind"] == "user":
            Path(server.cwd, ".git/HEAD").write_text(f"ref: refs/heads/{row['branch'] or 'main'}\n")
            times[moment].append(server.prompt(row["text"])[0])
            moment = "later prompt"
        elif row["kind"] == "assistant" and following["kind"] == "user":
            server.event("Stop", last_assistant_message=row["text"])
        elif row["kind"] == "tool_result" and row["tool"] == "Bash" and row["call_id"] in calls:
            failed = row["text"].startswith("Exit code")
            tools += not failed
            if failed or tools <= _MOST_TOOLS:
                call = {"tool_name": "Bash", "tool_use_id": row["call_id"], "tool_response": row["text"]}
                call["tool_input"] = json.loads(calls[row["call_id"]]["text"])
                seconds, _ = server.event("PostToolBatch", tool_calls=json.dumps([call]))
                times["failed command" if failed else "tool hook"].append(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--conversations", type=int, default=30)
    given = parser.parse_args()
    everything = conversations(given.folder)
    stored, played = everything[: -given.conversations], everything[-given.conversations :]
    cache = given.cache.resolve() / f"project-{len(stored)}"
    if not cache.exists():
        build(cache, stored)
    times: dict[str, list[float]] = defaultdict(list)
    units = []
    with tempfile.TemporaryDirectory() as scratch:
        home = shutil.copytree(cache / "home", Path(scratch, "home"))
        with Lab(home, background=False) as lab:  # the cache may be of another version
            lab.session("warming", cache / "repository").command("share on")
        with Server(home, cwd=cache / "repository") as server:
            for rows in played:
                play(server, rows, times)
                time.sleep(_PAUSE)
                units.append(python_start(3))
    unit = median(units)
    print(f"P = {unit * 1000:.1f} ms; {len(stored)} conversations stored")
    for moment, seconds in times.items():
        print(f"{moment}: median {median(seconds) / unit:.2f} P of {len(seconds)}")


if __name__ == "__main__":
    main()
