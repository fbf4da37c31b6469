"""Times every command, tool and page through Python, a hook of `memlab serve`, the console and the command line.

usage: python benchmarks/commands.py --cache CACHE [--scales 1 10] [--only WORD] [--runs 3] [--cpu] [--show]

Scale 1 is a usual home (full_home.py), built in CACHE on the first run. Exits with 1 if the table has a command
that is neither timed nor exempt, or if one that is not BULK takes over 100 ms at scale 1: at a terminal, beyond `help`.
"""

import argparse
import gc
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import count, islice
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, Request, build_opener
from uuid import uuid4

import full_home
import psutil
from full_home import TIMED
from rig import MEMLAB, Server, environment

from memlab import Event, Lab, Runtime
from memlab.cli import cli
from memlab.commands import table
from memlab.console.server import Console

LIMIT = 100  # ms
WAYS = ("python", "hook", "console", "terminal")
# A line's first word may limit it to some ways. After "~" it only prepares the next line, and is not timed.
ONLY = {
    "$": ("terminal",),
    "@": ("console", "terminal"),
    "page": ("console",),
    "tool": ("python", "hook"),
    "step": ("python", "hook"),
    "chip": ("hook",),
}
FIRST_SYNC = ["@ sync setup {folder}/remote --key-file {folder}/key --author ada", "@ sync on", "@ sync"]
# A group runs in its order and leaves the home much as it was.
GROUPS = [
    ["help", "status", "read {record}", "why", "chip"],
    ["recall encoding of the header", "search socket timeout", "@ recall socket timeout --all",
     "recall NameError --kind error --since 30d", "recall parser --file argparse.py"],
    ["sessions", "@ sessions --all", "sessions socket timeout", "sessions --branch argparse", "show timed",
     "about argparse.py", "about add_argument"],
    ["tool memory_search query=encoding of the header", "tool memory_search since=3d",
     "tool memory_search file=argparse.py", "tool memory_read id={record}"],
    ["tool memory_note text={words}", "~ notes delete {note}"],
    ["page ", "page ?q=socket+timeout", "page about", "page about?q=argparse.py", "page outline?c=timed",
     "page timeline?c=timed", "page timeline?c=timed&q=socket", "page packets?c=timed", "page notes?c=timed",
     "page inbox?c=timed", "page health"],
    ["off", "on", "inject off", "set limit 5", "unset limit", "reset", "continue"],
    ["remember {words}", "notes", "notes show {note}", "notes show persona", "notes export", "watch {note}",
     "correct {note} {words}", "inbox", "inbox accept {note}", "rollback {note}", "inbox dismiss {note}",
     "unwatch {note}", "notes delete {note}"],
    ["~ remember The port is 1", "~ remember The port is 2", "inbox resolve {note}", "~ notes delete {note}",
     "~ notes delete {note}"],
    ["rule {words}", "rules", "rules edit {rule} {words}", "rules rollback {rule}", "rules delete {rule}", "rate up"],
    ["bank", "share", "share here off", "~ share here on", "~ recall header"],
    ["sync status", "~ remember {words}", "sync", "~ notes delete {note}", "sync off", "sync on --yes",
     "sync setup {folder}/remote --key-file {folder}/key", "sync invite {folder}/{new}.key"],
    ["library", "library add {folder}/project", "library remove project", "library restore project"],
    ["@ forget preview --all socket timeout", "forget preview socket timeout", "forget preview {record}",
     "forget apply", "forget status", "forget undo", "~ recall header"],
    ["file-status", "verify all"],
    ["mode", "dry-run", "now", "compact", "history", "working-set", "restore all", "restore cancel"],
    ["pin {record}", "pins", "unpin {record}", "planfirst on", "planfirst approve", "~ planfirst off"],
    ["config", "config show", "config set limit 5", "config unset limit"],
    ["project", "project off", "project on", "project set limit 5", "project unset limit"],
    ["t2", "t2 off", "t2 backfill status", "t2 backfill cancel", "t2 cleanup"],
    ["step first prompt", "step later prompt", "step failed command", "step edit"],
]  # fmt: skip
# These run once. The persona takes three edits a day, and the rest copy, index or check whole conversations or books.
BULK = [
    ["tool memory_note kind=persona reason=They said so text={words}"],
    ["$ doctor", "$ prune --older-than 9999", "$ assign moved {folder}/project"],
    ["library add {folder}/manual", "~ library remove manual", "library purge manual"],
    ["forget purge {record}", "~ recall header"],
    ["export", "adopt-allow on", "adopt {export}", "adopt-from timed", "adopt-allow off"],
    ["$ sessions delete other-1 --yes"],
    ["$ share off"],  # only once, or it would wait for the indexing that the way before has begun
    ["~ share off", "share on"],
]
EXEMPT = {
    *("t2 on", "t2 backfill"),  # they need a model: see t2.py
    "import",  # see data.py
    *("hook", "serve", "console"),  # they are the ways themselves
    *("install", "uninstall", "demo"),  # they do not depend on the data
}
_ARGUMENT = re.compile(r"(\w+)=(.*?)(?= \w+=|$)")


class Placeholders:
    """What the names in braces stand for."""

    def __init__(self, folder, session):
        self._folder, self._session, self._numbers = folder, session, count()
        self._sayings = islice(full_home.sayings(), 700, None)  # the earlier ones are notes already

    def __getitem__(self, name):
        match name:
            case "folder":
                return self._folder
            case "new":
                return uuid4().hex
            case "words":
                return f"Case {next(self._numbers)}x: {next(self._sayings)}"
            case "note" | "rule":
                listed = full_home.run(self._session, f"{name}s")[f"{name}s"]
                return max(listed, key=lambda note: note["revisions"][0]["at"])["id"]
            case "export":
                return max(self._session.conversation.folder.glob("exports/*.jsonl"))
        return self._session.conversation.store.after(1, limit=1)[0].ref


class Ways:
    """`python`, `hook`, `console` and `terminal` each run a line in a conversation, and return its output."""

    def __init__(self, folder, stack):
        self.workspace, self._home = folder / "project", folder / "home"
        self.lab = stack.enter_context(Lab(self._home))
        self._dsh = stack.enter_context(Server(self._home, host="dsh"))
        self._claude = stack.enter_context(Server(self._home, cwd=self.workspace))
        self._console = Console(stack.enter_context(Lab(self._home, runtime=Runtime.CONSOLE)))
        thread = threading.Thread(target=self._console.run)
        thread.start()
        stack.callback(thread.join)
        stack.callback(self._console.stop)
        self._stepping = None

    def processor_time(self):
        """Count this process, the commands that have ended, and the servers. Those two are counted in ticks."""
        spent = [psutil.Process(server.process.pid).cpu_times() for server in (self._dsh, self._claude)]
        return time.process_time() + sum(os.times()[2:4]) + sum(one.user + one.system for one in spent)

    def python(self, kind, line, id):
        if kind == "step":
            return self._python_step(line)
        session = self.lab.session(id, self.workspace)
        result = session.tool(*tool_call(line)) if kind == "tool" else session.command(line)
        return checked(result.ok, line, result.display)

    def hook(self, kind, line, id):
        if kind == "step":
            return self._hook_step(line)
        header = {"id": id, "cwd": str(self.workspace)}
        payload = {"event": kind or "command", "line": line, "header": header, "root": header, "form": {}}
        if kind == "tool":
            payload["name"], payload["arguments"] = tool_call(line)
        reply = self._dsh.hook(payload)
        return checked(json.loads(reply)["ok"], line, reply)

    def console(self, kind, line, id):
        if kind == "page":
            return f"{len(self._request(line)):,} bytes"
        answer = json.loads(self._request(f"run?c={id}&confirmed", line.encode()))
        return checked(answer["done"] or answer["dialog"], line, answer["message"])

    def terminal(self, kind, line, id):
        """As a person types it: with `--session` only where the command needs a conversation."""
        words = line.split()
        if kind != "$":
            words.append("--yes")
        if not kind and not table.parse(self.lab.home, line)[0].standalone:
            words += ["--session", id]
        env = environment(self._home) | {"HOME": str(self.workspace.parent), "PATH": ""}
        done = subprocess.run([*MEMLAB, *words], env=env, cwd=self.workspace, capture_output=True, encoding="utf-8")
        return checked(done.returncode == 0, line, done.stderr + done.stdout)

    def _request(self, path, body=None):
        request = Request(self._console.url + path, body, {"Origin": self._console.origin})
        with build_opener(ProxyHandler({})).open(request) as response:
            return response.read()

    def _step(self, moment):
        """Give the text of a prompt, or a tool with its arguments and result."""
        edit = {"file_path": str(self.workspace / "argparse.py"), "old_string": "def error(", "new_string": "def fail("}
        failure = full_home.FAILURE.format(module="argparse", name="add_argument")
        return {
            "first prompt": "Why does add_argument in argparse.py refuse a second positional argument?",
            "later prompt": "How does the assert statement behave when optimization is requested?",
            "failed command": ("Bash", {"command": "pytest test_argparse.py"}, failure),
            "edit": ("Edit", edit, "Updated."),
        }[moment]

    def _python_step(self, moment):
        if moment == "first prompt":
            self._stepping = self.lab.session(uuid4().hex, self.workspace)
        step = self._step(moment)
        rows = [{"kind": "user", "text": step}]
        if not isinstance(step, str):
            rows = full_home.call(*step, is_error=moment == "failed command")
        packet = self._stepping.pre_step([Event(uuid4().hex, **row) for row in rows]).packet
        return packet.text if packet else ""

    def _hook_step(self, moment):
        if moment == "first prompt":
            self._claude.session = str(uuid4())
        step = self._step(moment)
        if isinstance(step, str):
            return self._claude.prompt(step)[1]
        call = dict(zip(("tool_name", "tool_input", "tool_response"), step, strict=True), tool_use_id=uuid4().hex)
        return self._claude.event("PostToolBatch", tool_calls=json.dumps([call]))[1]


def checked(ok, line, output):
    if not ok:
        sys.exit(f"{line}: {output}")
    return output


def tool_call(line):
    return line.split()[0], dict(_ARGUMENT.findall(line))


def split(line):
    """Return a line's first word if that is "~" or in ONLY, and the rest."""
    first, _, rest = line.partition(" ")
    if first == "~" or first in ONLY:
        return first, rest
    return "", line


def run_group(ways, group, way, placeholders, clock):
    """Yield each line that was timed, with its milliseconds and its output."""
    if not any(way in ONLY.get(split(line)[0], WAYS) for line in group if line[0] != "~"):
        return
    for line in group:
        kind, rest = split(line)
        adopts = rest.startswith(("adopt ", "adopt-from"))
        if kind == "~":
            ways.python("", rest.format_map(placeholders), TIMED)
        elif way in ONLY.get(kind, WAYS) and not (adopts and way == "console"):  # it shows only what exists
            id = uuid4().hex if adopts else TIMED
            filled = rest.format_map(placeholders)
            start = clock()
            output = getattr(ways, way)(kind, filled, id)
            yield line, (clock() - start) * 1000, output


def measure(scale, given):
    """Return the median milliseconds by line and way."""
    times = defaultdict(lambda: defaultdict(list))
    folder = full_home.fresh_copy(given.cache.resolve(), scale)
    with ExitStack() as stack:
        ways = Ways(folder, stack)
        session = ways.lab.session(TIMED)
        placeholders = Placeholders(folder, session)
        clock = ways.processor_time if given.cpu else time.perf_counter
        *_, (_, spent, _) = run_group(ways, FIRST_SYNC, "terminal", placeholders, clock)
        times["the first sync"]["terminal"].append(spent)
        session.pre_step([Event(uuid4().hex, "user", "Remind me what add_argument in argparse.py does.")])
        for way in WAYS:  # the copy's files are new to the library, and each process has its imports to make
            getattr(ways, way)("", "recall header", TIMED)
        ways.terminal("", "sessions", TIMED)
        gc.freeze()  # as the console does
        for group in [*GROUPS, *BULK]:
            runs = 1 if group in BULK else given.runs
            for way in WAYS * runs * any(word in " ".join(group) for word in given.only):
                for line, spent, output in run_group(ways, group, way, placeholders, clock):
                    if given.show and not times[line]:
                        print(f"$ {line}\n{output}\n", flush=True)
                    times[line][way].append(spent)
    return {line: {way: median(spent) for way, spent in by_way.items()} for line, by_way in times.items()}


def untimed():
    timed = set()
    with tempfile.TemporaryDirectory() as folder, Lab(folder) as lab:
        for kind, rest in (split(line) for group in [*GROUPS, *BULK] for line in group):
            first = rest.partition(" ")[0]
            if kind == "tool" or (kind == "$" and first in cli.commands):
                timed.add(first)
            elif kind in ("", "@", "$"):
                timed.add(table.parse(lab.home, rest)[0].name)
        return sorted({*table.commands(lab.home), *table.tools(lab.home), *cli.commands} - timed - EXEMPT)


def too_slow(times):
    start = times.get("help", {}).get("terminal", float("inf"))
    for line in times.keys() & {line for group in GROUPS for line in group}:
        for way, spent in times[line].items():
            if spent - start * (way == "terminal") > LIMIT:
                yield f"{line} ({way})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--scales", nargs="+", type=float, default=[1, 10])
    parser.add_argument("--only", nargs="+", default=[""], help="time only the groups that have one of these words")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--cpu", action="store_true", help="processor time, background threads included")
    parser.add_argument("--show", action="store_true", help="print each line's first output")
    given = parser.parse_args()
    missing = untimed()
    if missing:
        sys.exit(f"Neither timed nor exempt: {', '.join(missing)}.")
    columns = {scale: measure(scale, given) for scale in given.scales}
    print(f"| ms: {' / '.join(WAYS)} |", " | ".join(f"scale {scale:g}" for scale in columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for line in next(iter(columns.values())):
        cells = ([f"{one[line][way]:.0f}" if way in one[line] else "–" for way in WAYS] for one in columns.values())
        print(f"| `{line}` |", " | ".join(map(" / ".join, cells)), "|")
    slow = sorted(too_slow(columns.get(1, {})))
    if slow:
        sys.exit(f"Over {LIMIT} ms: {', '.join(slow)}.")


if __name__ == "__main__":
    main()
