"""One server, many conversations: its memory, threads and open files should stay flat.

usage: python benchmarks/soak.py FOLDER_OF_SETS [EVENTS] [CONVERSATIONS]
"""

import sys
import tempfile
from collections import Counter
from itertools import count, cycle
from pathlib import Path
from statistics import median
from typing import get_args

import psutil
import sets
from rig import Server

from memlab import Kind, Lab

CALLS = 4  # in a turn, which with their results, the prompt and the answer makes ten events
TURNS = 5  # in a row in one conversation; then it is compacted


def converse(server, texts, conversations):
    """Yields the seconds of each hook, and the number of events in it."""
    for turn in count():
        server.session = f"soak-{turn // TURNS % conversations}"
        yield server.prompt(next(texts["user"]))[0], 1
        for _ in range(CALLS):
            yield server.tool(next(texts["tool_result"])[:4000])[0], 2
        yield server.event("Stop", last_assistant_message=next(texts["assistant"]))[0], 1
        if turn % TURNS == TURNS - 1:
            yield server.event("SessionStart", source="compact")[0], 0


def main(folder, events=100_000, conversations=200):
    rows = [fields for history in sets.histories(Path(folder), "coding") for fields in history["events"]]
    rows = [row for row in rows if len(row["text"]) > 30 and row["text"][0].isalnum()]  # none of the host's own notices
    texts = {kind: cycle([row["text"] for row in rows if row["kind"] == kind]) for kind in get_args(Kind)}
    print("| events | resident MB | threads | open files | median hook, ms |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as home:
        with Server(home) as server:
            process, sent, times, step = psutil.Process(server.process.pid), 0, [], int(events) // 5
            for seconds, held in converse(server, texts, int(conversations)):
                times.append(seconds)
                if (sent := sent + held) % step == 0 and held:
                    held_open = process.num_fds() if psutil.POSIX else process.num_handles()
                    usage = f"{process.memory_info().rss / 1e6:.0f} | {process.num_threads()} | {held_open}"
                    print(f"| {sent:,} | {usage} | {median(times) * 1000:.1f} |", flush=True)
                    times = []
                if sent >= int(events):
                    break
        with Lab(home) as lab:
            stored, faults = 0, lab.home.faults.all()
            for _, manifest in lab.home.manifests():
                conversation = lab.session(manifest["id"]).conversation
                stored, faults = stored + conversation.store.position, faults + conversation.faults.all()
    print(f"\n{sent:,} events sent, {stored:,} stored. Faults: {dict(Counter(one.code for one in faults)) or 'none'}")


if __name__ == "__main__":
    main(*sys.argv[1:])
