"""What sync costs on a real S3 server on loopback: with a real project, and with 20 machines and 2,000 conversations.

usage: python benchmarks/sync.py project FOLDER --cache CACHE [--number 0]
       python benchmarks/sync.py team FOLDER --cache CACHE [--machines 20] [--conversations 2000] [--readers 1]

FOLDER holds projects.jsonl.xz. `project` takes its largest project, or the next ones by --number. `team` deals out the
first records of all its conversations. The transcripts, and the team's remote, are kept in CACHE.
"""

import argparse
import json
import lzma
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from uuid import NAMESPACE_URL, uuid5

from projects import event
from rig import MEMLAB, environment
from rigs import seaweed
from rigs.machines import Machine, clone

from memlab.sync.remote import Remote

_RECORDS = 10  # of each of the team's conversations


def read_projects(folder: Path) -> list[list[list[dict]]]:
    """Return each project's conversations, the largest project first."""
    with lzma.open(folder / "projects.jsonl.xz", "rt", encoding="utf-8") as file:
        lines = sorted(file, key=len, reverse=True)
    projects = []
    for line in lines:
        by_id = defaultdict(list)
        for row in json.loads(line)["events"]:
            by_id[row["conversation"]].append(row)
        projects.append(list(by_id.values()))
    return projects


def write_transcript(folder: Path, rows: list[dict], workspace: Path) -> None:
    """Write a conversation as Claude Code does, less all that `import` would skip."""
    id = str(uuid5(NAMESPACE_URL, rows[0]["conversation"]))
    with (folder / f"{id}.jsonl").open("w", encoding="utf-8") as file:
        for row in rows:
            role, content = "user", row["text"]
            if row["kind"] == "assistant":
                role, content = "assistant", [{"type": "text", "text": row["text"]}]
            elif row["kind"] == "tool_call":
                call = {"type": "tool_use", "id": row["call_id"], "name": row["tool"], "input": json.loads(content)}
                role, content = "assistant", [call]
            elif row["kind"] == "tool_result":
                content = [{"type": "tool_result", "tool_use_id": row["call_id"], "content": content}]
            line = {"type": role, "uuid": str(uuid5(NAMESPACE_URL, id + row["id"])), "timestamp": row["at"]}
            line |= {"sessionId": id, "cwd": str(workspace), "gitBranch": row.get("branch")}
            file.write(json.dumps(line | {"message": {"role": role, "content": content}}) + "\n")


def timed(title: str, machine: Machine, *arguments: object) -> dict:
    """Run a command as a person does."""
    before, start = os.times(), time.perf_counter()
    command = [*MEMLAB, *map(str, arguments), "--json"]
    done = subprocess.run(command, env=environment(machine.home), cwd=machine.workspace, capture_output=True)
    assert not done.returncode, done.stdout + done.stderr
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    data = json.loads(done.stdout).get("data", {})
    print(f"  {title:<30}{time.perf_counter() - start:8.2f} s  (CPU {cpu:.2f} s)  {traffic(data)}", flush=True)
    return data


def traffic(data: dict) -> str:
    if "requests" not in data:
        return ""
    return f"{data['requests']} requests, {data['bytes_sent']:,} bytes up, {data['bytes_received']:,} down"


def measure_idle(machine: Machine) -> None:
    time.sleep(2)  # a folder that has just changed is looked into again
    machine.sync()
    runs = []
    for _ in range(11):
        wall, cpu = time.perf_counter(), time.process_time()
        data = machine.sync()
        runs.append((time.perf_counter() - wall, time.process_time() - cpu))
    wall, cpu = (median(column) * 1000 for column in zip(*runs, strict=True))
    print(f"  {'nothing new, ' + machine.name:<30}{wall:8.0f} ms (CPU {cpu:.0f} ms)  {traffic(data)}")


def measure_turns(sender: Machine, reader: Machine, rows: list[dict], turns: int = 32) -> None:
    """Each turn is a prompt and an answer. The mean includes the merging of small packs."""
    messages = cycle([row["text"][:1000] for row in rows if row["kind"] in ("user", "assistant")])
    id = next(one for one in sender.ids() if "@" not in one)
    sent, received, size = [], [], 0
    for _ in range(turns):
        said = list(islice(messages, 2))
        size += len("".join(said).encode())
        sender.say(id, *said)
        sent.append(sender.sync())
        received.append(reader.sync())
    print(f"  one turn of {size // turns:,} bytes, {turns} times")
    for title, runs in (("sender", sent), ("receiver", received)):
        for name, average in (("median", median), ("mean", lambda values: sum(values) / turns)):
            data = {key: round(average([run[key] for run in runs]), 1) for key in runs[0] if key != "problems"}
            print(f"    {title}, {name}: {traffic(data)}")


def project(folder: Path, cache: Path, root: Path, url: str, number: int) -> None:
    conversations = read_projects(folder)[number]
    logs = cache / f"transcripts-{number}"
    if not logs.exists():
        logs.mkdir(parents=True)
        for rows in conversations:
            write_transcript(logs, rows, clone(cache / "repository"))
    raw = sum(len(row["text"].encode()) for rows in conversations for row in rows)
    print(f"{len(conversations)} conversations, {raw:,} bytes of text")
    first = Machine(root, "first", "ada").join(url, root / "key")
    second = Machine(root, "second", "ada").join(url, root / "key")
    timed("import, with its indexes", first, "import", logs)
    size = timed("first push", first, "sync")["bytes_sent"]
    timed("first pull, with its indexes", second, "sync")
    print(f"  the remote is {size / raw:.3f} of the text")
    measure_idle(first)
    measure_idle(second)
    timed("nothing new, as a program", second, "sync")
    timed("`sync status`, as a program", second, "sync", "status")
    measure_turns(first, second, conversations[-1])


def build_team(folder: Path, cache: Path, machines: int, conversations: int) -> None:
    """Each machine first syncs with a folder of its own. They are then joined, as Syncthing would join them."""
    stored = cycle(rows[:_RECORDS] for one in read_projects(folder) for rows in one)
    first = Machine(cache, "first", "first").join(cache / "remote", cache / "first.key")
    marker = next((cache / "remote/heads").iterdir())
    for number in range(machines):
        name = f"machine-{number}"
        first.run(f"sync invite {cache / name}.key")
        (cache / f"{name}-remote/heads").mkdir(parents=True)
        shutil.copy(marker, cache / f"{name}-remote/heads")
        machine = Machine(cache, name, f"person-{number}").join(cache / f"{name}-remote", cache / f"{name}.key")
        for index in range(conversations // machines):
            machine.session(f"{name}-{index}").ingest(map(event, next(stored)))
        machine.sync()
        machine.lab.close()
        shutil.copytree(cache / f"{name}-remote", cache / "remote", dirs_exist_ok=True)
    (cache / "built").touch()


def team(folder: Path, cache: Path, root: Path, url: str, machines: int, conversations: int, readers: int) -> None:
    cache = cache / f"team-{machines}-{conversations}"
    if not (cache / "built").exists():
        shutil.rmtree(cache, ignore_errors=True)
        build_team(folder, cache, machines, conversations)
    source, remote = Remote(str(cache / "remote")), Remote(url)
    objects = {name: source.get(name) for name in source.names("")}
    for name, content in objects.items():
        remote.put(name, content)
    size = sum(map(len, objects.values()))
    print(f"{machines} machines, {conversations:,} conversations: {len(objects)} objects, {size:,} bytes")
    joined = []
    for number in range(readers):
        joined.append(Machine(root, f"new-{number}", f"person-{number}").join(url, cache / f"machine-{number}.key"))
        timed("first pull, with its indexes", joined[-1], "sync")
        assert len(joined[-1].ids()) == conversations // machines * machines
    reader = joined[0]
    measure_idle(reader)
    reader.say("today", "One more question.", "One more answer.")
    print(f"  one turn: {traffic(reader.sync())}")
    reader.run(f"forget purge {reader.session('today').conversation.store.get(2).ref}", "today")
    print(f"  a purge: {traffic(reader.sync())}")


@contextmanager
def bucket(root: Path):
    if not seaweed.program():
        sys.exit(seaweed.MISSING)
    seaweed.use_dummy_credentials(os.environ)
    (root / "server").mkdir()
    with seaweed.running(root / "server") as endpoint:
        yield f"s3://{seaweed.BUCKET}/benchmark?endpoint={endpoint}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["project", "team"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    for name, default in (("number", 0), ("machines", 20), ("conversations", 2000), ("readers", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, bucket(Path(scratch)) as url:
        common = given.folder, given.cache.resolve(), Path(scratch), url
        if given.part == "project":
            project(*common, given.number)
        else:
            team(*common, given.machines, given.conversations, given.readers)


if __name__ == "__main__":
    main()
