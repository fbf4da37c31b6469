"""Times every command through Python, a hook of `memlab serve`, the console and the command line.

usage: python benchmarks/commands.py [--scales 0.1 1 10] [--only WORD] [--runs 3]

Scale 1 is a usual home. Its text is Python's own library, which nothing was tuned to. Exits with 1 if a command takes
over 100 ms there, other than those that copy, index or check whole conversations at a terminal.
"""

import argparse
import ast
import json
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import count, cycle, islice
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, Request, build_opener
from uuid import uuid4

from rig import MEMLAB, Server, environment, seconds

from memlab import Event, Lab
from memlab.commands import table
from memlab.console.server import Console

RECORDS, CONVERSATIONS, NOTES = 400, 100, 50  # at scale 1
OTHERS_RECORDS = 40
LIMIT = 100  # ms
# A group runs in its order and leaves the home much as it was. A line after "~" prepares the next, and is not timed.
GROUPS = [
    ["status", "help", "recall encoding of the header", "search socket timeout", "read {record}", "why"],
    ["sessions socket timeout", "show timed", "about argparse.py"],
    ["off", "on", "inject off", "set limit 5", "unset limit", "reset", "continue"],
    ["remember {words}", "notes", "notes show {note}", "notes export", "watch {note}", "correct {note} {words}",
     "inbox", "inbox accept {note}", "rollback {note}", "inbox dismiss {note}", "unwatch {note}",
     "notes delete {note}"],
    ["~remember The port is 1", "~remember The port is 2", "inbox resolve {note}", "~notes delete {note}",
     "~notes delete {note}"],
    ["rule {words}", "rules", "rules edit {rule} {words}", "rules rollback {rule}", "rules delete {rule}", "rate up"],
    ["bank", "share", "share on", "~recall header", "share here off", "~share here on", "share off"],
    ["forget preview socket timeout", "forget preview {record}", "forget apply", "forget status", "forget undo"],
    ["forget purge {record}", "~recall header"],
    ["export", "adopt-allow on", "adopt {export}", "adopt-from timed", "adopt-allow off"],
    ["file-status", "verify all"],
    ["mode", "dry-run", "now", "compact", "history", "working-set", "restore all", "restore cancel"],
    ["pin {record}", "pins", "unpin {record}", "planfirst on", "planfirst approve", "~planfirst off"],
    ["config", "config show", "config set limit 5", "config unset limit"],
    ["project", "project off", "project on", "project set limit 5", "project unset limit"],
    ["t2", "t2 off", "t2 backfill status", "t2 backfill cancel", "t2 cleanup"],
]  # fmt: skip
BULK = {"adopt {export}", "adopt-from timed", "share on", "doctor"}
NEED_A_MODEL = {"t2 on", "t2 backfill"}  # benchmarks/t2.py has their costs
OF_THE_HOME = {"sessions": "", "doctor": "health"}  # commands of the terminal, and the console's page for each


def turns(workspace):
    """Four events for each function with a docstring: a question, a call that reads it, the result, an answer."""
    for path in cycle(sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))):
        lines = (source := shutil.copyfile(path, workspace / path.name).read_text(encoding="utf-8")).splitlines()
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.FunctionDef) and (said := ast.get_docstring(node)):
                call, shown = uuid4().hex, "\n".join(lines[node.lineno - 1 :][:160])
                yield Event(uuid4().hex, "user", f"What does {node.name} in {path.name} do? {said.splitlines()[0]}")
                yield Event(uuid4().hex, "tool_call", json.dumps({"file_path": path.name}), tool="Read", call_id=call)
                yield Event(uuid4().hex, "tool_result", shown, call_id=call)
                yield Event(uuid4().hex, "assistant", said)


class Home:
    def __init__(self, lab, workspace, scale):
        self.lab, self.workspace, self._numbers = lab, workspace, count()
        events, records = turns(workspace), round(RECORDS * scale)
        for number in range(round(CONVERSATIONS * scale) - 1):
            (other := lab.session(f"other-{number}", workspace)).ingest(islice(events, OTHERS_RECORDS))
        self.session = session = lab.session("timed", workspace)
        session.offer_continue(other.id)
        session.ingest(older := list(islice(events, max(records // 2, records - 200))))
        session.compacted()
        session.ingest(islice(events, records - len(older)))
        sayings = (" ".join(event.text.split()[:12]) for event in events if event.kind == "assistant")
        self._sayings = (words for words in sayings if words.replace(" ", "").rstrip(".").isalpha())
        for words in islice(self._sayings, round(NOTES * scale)):
            self.run(f"remember {words}")
        session.pre_step([Event(uuid4().hex, "user", f"Remind me: {older[0].text}")])

    def run(self, line, id="timed"):
        if not (result := self.lab.session(id, self.workspace).command(line)).ok:
            sys.exit(f"{line}: {result.display}")
        return result.data

    def __getitem__(self, name):
        """What a placeholder stands for."""
        match name:
            case "words":
                return f"Case {next(self._numbers)}x: {next(self._sayings)}"
            case "note" | "rule":
                return max(self.run(f"{name}s")[f"{name}s"], key=lambda note: note["revisions"][0]["at"])["id"]
            case "export":
                return next(self.session.conversation.folder.glob("exports/*.jsonl"))
        return self.session.conversation.store.after(1, limit=1)[0].ref

    def tidy(self):
        for export in self.session.conversation.folder.glob("exports/*.jsonl"):
            export.unlink()


class Ways:
    """Each runs a line in a conversation."""

    def __init__(self, home, stack):
        self.python, self._home, path = home.run, home, home.lab.home.path
        self._server = stack.enter_context(Server(path, host="dsh"))
        self._console = console = Console(stack.enter_context(Lab(path)))
        (thread := threading.Thread(target=console.run)).start()
        stack.callback(thread.join)
        stack.callback(console.stop)

    def hook(self, line, id):
        header = {"id": id, "cwd": str(self._home.workspace)}
        reply = self._server.hook({"event": "command", "line": line, "header": header, "root": header, "form": {}})
        if not json.loads(reply)["ok"]:
            sys.exit(f"{line}: {reply}")

    def page(self, path, body=None):
        request = Request(self._console.url + path, body, {"Origin": self._console.origin})
        with build_opener(ProxyHandler({})).open(request) as response:
            return response.read()

    def console(self, line, id):
        answer = json.loads(self.page(f"run?c={id}&confirmed", line.encode()))
        if not (answer["done"] or answer["dialog"]):
            sys.exit(f"{line}: {answer}")

    def terminal(self, line, id=None):
        command = [*MEMLAB, *line.split(), *(["--session", id, "--yes"] if id else [])]
        env = environment(self._home.lab.home.path) | {"HOME": str(self._home.workspace), "PATH": ""}
        if (done := subprocess.run(command, env=env, cwd=self._home.workspace, capture_output=True)).returncode:
            sys.exit(f"{line}: {(done.stdout + done.stderr).decode()}")


WAYS = ("python", "hook", "console", "terminal")


def measure(scale, groups, runs):
    """Median milliseconds by line and way. The terminal's are beyond `memlab help`."""
    times = defaultdict(lambda: defaultdict(list))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        (workspace := folder / "project").mkdir()
        home = Home(stack.enter_context(Lab(folder / "home")), workspace, scale)
        ways = Ways(home, stack)
        time.sleep(1.5 + scale)  # for the indexes
        for group in groups:
            for way in WAYS * runs:
                start = seconds(ways.terminal, "help") if way == "terminal" else 0
                for line in group:
                    filled = line.removeprefix("~").format_map(home)
                    if line.startswith("~"):
                        home.run(filled)
                    elif not line.startswith(("adopt ", "adopt-from")):
                        times[line][way].append(seconds(getattr(ways, way), filled, "timed") - start)
                    elif way != "console":  # which shows only conversations that exist
                        times[line][way].append(seconds(getattr(ways, way), filled, id := uuid4().hex) - start)
                        ways.terminal(f"sessions delete {id} --yes")
                home.tidy()
        for line, page in [*OF_THE_HOME.items()] * runs:
            times[line]["terminal"].append(seconds(ways.terminal, line) - seconds(ways.terminal, "help"))
            times[line]["console"].append(seconds(ways.page, page))
    return {line: {way: max(0, median(spent)) * 1000 for way, spent in ways.items()} for line, ways in times.items()}


def untimed():
    with tempfile.TemporaryDirectory() as folder, Lab(folder) as lab:
        timed = {table.parse(lab.home, line)[0].name for group in GROUPS for line in group if line[0] != "~"}
        return table.commands(lab.home).keys() - timed - NEED_A_MODEL


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scales", nargs="+", type=float, default=[0.1, 1, 10])
    parser.add_argument("--only", default="", help="time only the groups that have this word")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    if missing := untimed():
        sys.exit(f"GROUPS lacks {', '.join(missing)}.")
    groups = [group for group in GROUPS if given.only in " ".join(group)]
    columns = {scale: measure(scale, groups, given.runs) for scale in given.scales}
    print(f"| ms: {' / '.join(WAYS)} |", " | ".join(f"scale {scale:g}" for scale in columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for line in next(iter(columns.values())):
        cells = ([f"{one[line][way]:.0f}" if way in one[line] else "–" for way in WAYS] for one in columns.values())
        print(f"| `{line}` |", " | ".join(map(" / ".join, cells)), "|")
    usual = [(line, way, spent) for line, ways in columns.get(1, {}).items() for way, spent in ways.items()]
    sys.exit(any(spent > LIMIT and not (way == "terminal" and line in BULK) for line, way, spent in usual))


if __name__ == "__main__":
    main()
