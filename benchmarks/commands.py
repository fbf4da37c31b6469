"""Times each command through Python, a hook of `memlab serve` and the command line, on stores of three sizes.

usage: python benchmarks/commands.py FOLDER_OF_SETS [RECORDS ...]
"""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import sets

from memlab import Lab

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from rigs.server import MEMLAB, Server

IN_CONTEXT = 200  # records
# Each group runs in its order, and leaves the store as it found it. {id} is a record that no other group has used.
GROUPS = [
    ["status"], ["help"], ["recall checkpoint metadata error"], ["read {id}"], ["why"], ["off", "on"],
    ["set limit 5", "reset"], ["mode"], ["dry-run"], ["history"], ["working-set"], ["now", "restore all"],
    ["pin {id}", "pins", "unpin {id}"], ["file-status"], ["verify all"], ["config"], ["bank"], ["t2"],
    ["remember The staging cluster is {id}.", "notes", "inbox"], ["export"], ["forget preview zebra-4471"],
    ["forget preview {id}", "forget apply", "forget status", "forget undo"], ["forget purge {id}"],
]  # fmt: skip


def build(lab, events, size):
    session = lab.session("timed", lab.home.path.parent)
    numbered = (
        replace(event, id=f"e{number}", call_id=event.call_id and f"{number // len(events)}-{event.call_id}")
        for number, event in enumerate(cycle(events))
    )
    while (missing := size - session.conversation.store.position) > IN_CONTEXT:
        session.ingest(islice(numbered, min(2000, missing - IN_CONTEXT)))
    session.compacted()
    session.ingest(islice(numbered, IN_CONTEXT))
    session.command("recall index")
    return session


def seconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def measure(events, size):
    """Median milliseconds for each line and way in. The command line's are beyond `memlab help`."""
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder, "home")) as lab:
        session, env = build(lab, events, size), {"MEMLAB_HOME": str(lab.home.path)}
        ids = (record.ref for record in session.conversation.store.after(0, 100))

        def python(line):
            if not (result := session.command(line)).ok:
                sys.exit(f"{line}: {result.display}")

        def terminal(line):
            command = [*MEMLAB, *line.split(), "--session", "timed", "--yes"]
            subprocess.run(command, env=env, check=True, capture_output=True)

        def hook(line):
            header = {"id": "timed"}
            reply = server.hook({"event": "command", "line": line, "header": header, "root": header, "form": {}})
            if not json.loads(reply)["ok"]:
                sys.exit(f"{line}: {reply}")

        times, ways = {}, [python, hook, terminal]
        with Server("dsh", env=env) as server:
            start = median(seconds(terminal, "help") for _ in range(5))
            for group in GROUPS:
                for number, way in enumerate(ways):
                    for _ in range(3 if size <= 10_000 else 1):
                        id = next(ids) if "{id}" in group[0] else ""
                        for line in group:
                            spent = seconds(way, line.format(id=id)) - (start if way is terminal else 0)
                            times.setdefault(line, [[], [], []])[number].append(spent * 1000)
                    for export in session.conversation.folder.glob("exports/*.jsonl"):
                        export.unlink()
    print(f"{size:,} records: `memlab help` takes {start * 1000:.0f} ms", file=sys.stderr)
    return {line: " / ".join(f"{max(0, median(one)):.0f}" for one in ways) for line, ways in times.items()}


def main(folder, *sizes):
    events = [sets.event(fields) for history in sets.histories(Path(folder), "coding") for fields in history["events"]]
    columns = {size: measure(events, size) for size in map(int, sizes or (400, 2000, 20_000))}
    print("| ms: Python / hook / terminal |", " | ".join(f"{size:,} records" for size in columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for line in next(iter(columns.values())):
        print(f"| `{line}` |", " | ".join(column[line] for column in columns.values()), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
