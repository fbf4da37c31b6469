"""Times import, export, adopt, sessions and prune through the command line, and what noting a file's version costs.

usage: python benchmarks/data.py [RECORDS [CONVERSATIONS]]

The transcripts are generated: Claude Code rows of about 400 characters, half of them tool calls and their results.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path
from statistics import median
from uuid import uuid4

from memlab import Event, Lab

RANDOM = random.Random(0)
WORDS = ["".join(RANDOM.choices("abcdefghiklmnoprstu", k=RANDOM.randint(3, 9))) for _ in range(20_000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def prose(words=70):
    return " ".join(RANDOM.choices(WORDS, cum_weights=ZIPF, k=words))


def write_transcript(folder, records, workspace):
    id = str(uuid4())
    folder.mkdir(exist_ok=True)
    common = {"sessionId": id, "cwd": str(workspace), "timestamp": "2020-01-01T00:00:00.000Z"}
    with (folder / f"{id}.jsonl").open("w") as file:
        for number in range(records // 4):
            call, common["promptId"] = f"toolu_{uuid4().hex}", str(uuid4())
            arguments = {"file_path": f"{workspace}/src/{number % 300}.py"}
            for role, content in (
                ("user", prose()),
                ("assistant", [{"type": "tool_use", "id": call, "name": "Read", "input": arguments}]),
                ("user", [{"type": "tool_result", "tool_use_id": call, "content": prose(100)}]),
                ("assistant", [{"type": "text", "text": prose()}]),
            ):
                row = {"type": role, "uuid": str(uuid4()), "message": {"role": role, "content": content}}
                file.write(json.dumps(row | common) + "\n")
    return id


def timed(title, home, *arguments):
    before, start = os.times(), time.perf_counter()
    command = [sys.executable, "-m", "memlab", *map(str, arguments)]
    subprocess.run(command, env=os.environ | {"MEMLAB_HOME": str(home)}, check=True, stdout=subprocess.DEVNULL)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    print(f"  {title:<24}{time.perf_counter() - start:7.2f} s  (CPU {cpu:.2f} s)", flush=True)


def one_conversation(root, records):
    print(f"One conversation of {records:,} records")
    id, home = write_transcript(root / "logs", records, root), root / "home"
    timed("import", home, "import", root / "logs")
    timed("import again", home, "import", root / "logs")
    timed("export", home, "export", root / "out.jsonl", "--session", id)
    timed("export markdown", home, "export", "markdown", "--session", id)
    timed("adopt", root / "other", "adopt", root / "out.jsonl", "--session", "copy")
    timed("file-status", home, "file-status", "--session", id)
    timed("sessions delete", home, "sessions", "delete", id, "--yes")


def many_conversations(root, conversations):
    print(f"{conversations:,} conversations of 20 records")
    for _ in range(conversations):
        write_transcript(root / "logs", 20, root)
    timed("import", root / "home", "import", root / "logs")
    timed("import again", root / "home", "import", root / "logs")
    timed("sessions", root / "home", "sessions")
    timed("prune, preview", root / "home", "prune")
    timed("prune, all", root / "home", "prune", "--yes")


def noting_versions(root, lines):
    """The same events under a tool that reads files and under one that does not. The file has just been written."""
    content = [prose(6) for _ in range(lines)]
    (root / "file.py").write_text("\n".join(content))
    shown = "\n".join(f"{number}\t{line}" for number, line in enumerate(content, 1))
    seconds = {"Read": [], "Other": []}
    with Lab(root / "home", background=False) as lab:
        session = lab.session("one", root)
        for tool in list(seconds) * 200:
            id = uuid4().hex
            call = Event(f"call {id}", "tool_call", '{"file_path": "file.py"}', tool=tool, call_id=id)
            start = time.process_time()
            session.pre_step([call, Event(id, "tool_result", shown, call_id=id)])
            seconds[tool].append(time.process_time() - start)
    read, other = (median(times) * 1000 for times in seconds.values())
    print(f"A tool step with {lines:,} lines: {read:.2f} ms of CPU as a read, {other:.2f} ms otherwise")


def main(records=100_000, conversations=1000):
    for measure, size in (
        (noting_versions, 200),
        (noting_versions, 2000),
        (one_conversation, 100),
        (one_conversation, records),
        (many_conversations, 10),
        (many_conversations, conversations),
    ):
        with tempfile.TemporaryDirectory() as root:
            measure(Path(root).resolve(), size)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
