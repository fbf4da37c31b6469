"""The round trip of hooks through `memlab serve`, in units of `python -c pass` (P) in the same run.

usage: python benchmarks/speed.py FOLDER [--cache DIR] [--only 10k 100k 1m everything ingest] [--peer]

All text comes from the sets in FOLDER. The stores are built once, kept in the cache, and copied for each run. Exits
with 1 if a figure misses its goal.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, count, cycle, islice, zip_longest
from pathlib import Path
from statistics import median, quantiles

import full_home
import peer
import psutil
from rig import Server, python_start
from sets import event, histories

from memlab import Event, Lab, Runtime
from memlab.index.passages import cut
from memlab.index.upkeep import catch_up, index_of

SESSION = "speed"
STORES = {  # records, passages, and the goal for a prompt's median
    "10k": (10_000, None, 0.45),
    "100k": (None, 100_000, 0.6),
    "1m": (None, 1_000_000, 1.5),
}
TURNS = 300
TURNS_A_CONTEXT = 30


class Texts:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        coding, chat = list(histories(folder, "coding")), list(islice(histories(folder, "longmemeval"), 12))
        asked = [question for history in coding + chat for question in history["questions"]]
        self.prompts = [question["text"] for question in asked if not question.get("quiet")]
        events = [fields for history in coding for fields in history["events"]]
        self.answers = [fields["text"] for fields in events if fields["kind"] == "assistant"]
        self.output = "\n".join(fields["text"] for fields in events if fields["kind"] == "tool_result")

    def events(self, *names: str) -> Iterator[Event]:
        """The sets' events without end, a history of each in turn."""
        numbers = count()
        while True:
            for history in chain.from_iterable(zip_longest(*(histories(self.folder, name) for name in names))):
                for fields in history["events"] if history else ():
                    yield replace(event(fields), id=f"e{next(numbers)}")

    def outputs(self, size: int) -> Iterator[str]:
        whole = self.output * (size // len(self.output) + 2)
        return (whole[start : start + size] for start in cycle(range(0, len(self.output), size)))


class Report:
    def __init__(self) -> None:
        self.misses = 0
        self.calibrate()

    def calibrate(self) -> None:
        self.unit = python_start()

    def row(self, what: str, value: float, unit: str, most: float = 0, least: float = 0, note: str = "") -> None:
        missed = (most and value > most) or value < least
        self.misses += bool(missed)
        goal = f"at most {most:g}" if most else f"at least {least:g}" if least else ""
        print(f"  {what:<46}{value:>8.2f} {unit:<5}{note:>12}  {goal}{'  MISSED' if missed else ''}", flush=True)

    def time(self, what: str, seconds: float, most: float = 0) -> None:
        self.row(what, seconds / self.unit, "P", most, note=f"{seconds * 1000:.1f} ms")


def up_to(events: Iterable[Event], amount: int, measure) -> Iterator[Event]:
    for one in events:
        yield one
        if (amount := amount - measure(one.text)) <= 0:
            return


def load(home: Path, events: Iterable[Event]) -> None:
    with Lab(home) as lab:
        session, events = lab.session(SESSION), iter(events)
        while batch := list(islice(events, 2000)):
            session.ingest(batch)
        session.compacted()


def prepared(cache: Path, name: str, texts: Texts) -> tuple[Path, str]:
    """A home with the store, and a line that describes it."""
    home, (records, passages, _) = cache / name, STORES[name]
    if not home.exists():
        events = texts.events("coding", "longmemeval")
        chosen = up_to(events, passages, lambda text: len(list(cut(text)))) if passages else islice(events, records)
        shutil.rmtree(draft := cache / "draft", ignore_errors=True)
        load(draft, chosen)
        draft.rename(home)
    with Lab(home) as lab:
        conversation = lab.session(SESSION).conversation
        catch_up(conversation)
        snapshot = index_of(conversation).snapshot()
        return home, f"{conversation.store.position:,} records, {snapshot.size if snapshot else 0:,} passages"


def converse(server: Server, texts: Texts) -> tuple[list[float], list[float], list[float], float]:
    """Turns of a prompt, a tool result and an answer, with a compaction now and then."""
    prompts, tools, memory, packets = [], [], [], 0
    turns = zip(cycle(texts.prompts), texts.outputs(2048), cycle(texts.answers))
    for number, (prompt, output, answer) in enumerate(islice(turns, TURNS), 1):
        seconds, reply = server.prompt(prompt)
        prompts.append(seconds)
        packets += "memlab recall" in reply
        tools.append(server.tool(output)[0])
        server.event("Stop", last_assistant_message=answer)
        if number % TURNS_A_CONTEXT == 0:
            server.event("SessionStart", source="compact", trigger="manual")
            memory.append(psutil.Process(server.process.pid).memory_info().rss / 2**20)
        time.sleep(0.02)
    return prompts, tools, memory, packets / TURNS


def hooks(report: Report, name: str, home: Path, texts: Texts) -> None:
    with Server(home, SESSION) as server:
        if "memlab recall" not in server.prompt(texts.prompts[-1])[1]:
            sys.exit("The first prompt after the start got no packet.")
        report.row("first packet, from process start", time.perf_counter() - server.started, "s", 1.5)
        prompts, tools, memory, packets = converse(server, texts)
        report.time(f"prompt hook, median ({packets:.0%} get a packet)", median(prompts), STORES[name][2])
        report.time("prompt hook, 99th percentile", quantiles(prompts, n=100)[98], 1.5 if name == "10k" else 0)
        report.time("tool hook, 2 KB, median", median(tools), 0.2)
        report.row("resident memory, halfway", memory[len(memory) // 2], "MB")
        report.row("resident memory, at the end", memory[-1], "MB", 120 if name == "100k" else 0)
        if name == "10k":
            huge, following = [], []
            for output, prompt in zip(texts.outputs(10_000_000), texts.prompts[:3], strict=False):
                huge.append(server.tool(output)[0])
                following.append(server.prompt(prompt)[0])
            report.time("tool hook, 10 MB, median", median(huge), 60)
            report.time("the prompt straight after it, median", median(following), 1.5)
            time.sleep(1.1)
            during = [server.prompt(prompt)[0] for prompt in texts.prompts[3:43] if not time.sleep(0.02)]
            report.time("prompts while those are indexed, median", median(during), 1.5)


def everything(report: Report, cache: Path, texts: Texts) -> None:
    """The same turns, with the store of 10,000 records in a project that has every feature on."""
    alone, _ = prepared(cache, "10k", texts)
    folder = full_home.fresh_copy(cache.resolve(), 1)
    home, project = folder / "home", folder / "project"
    shutil.copytree(alone / "sessions" / SESSION, home / "sessions" / SESSION)
    with Lab(home, runtime=Runtime.TERMINAL) as lab:
        session = lab.session(SESSION, project)
        session.ingest([Event("joined", "user", texts.prompts[-1])])
        setup = f"sync setup {folder}/remote --key-file {folder}/key --author ada"
        for line in ("share on", setup, "sync on --yes", "sync"):  # they leave nothing for the server to catch up on
            full_home.run(session, line)
    report.calibrate()
    print(f"With sharing, notes, rules, the persona, a book and sync (P = {report.unit * 1000:.1f} ms)")
    with Server(home, SESSION, cwd=project) as server:
        prompts, tools, _, _ = converse(server, texts)
    report.time("prompt hook, median", median(prompts))
    report.time("tool hook, 2 KB, median", median(tools))


def ingest(report: Report, texts: Texts) -> None:
    languages = ("English", ("coding", "longmemeval"), (5, 20), 3), ("Chinese", ("lifebench-zh",), (1, 4), 1.2)
    for language, names, sizes, goal in languages:
        for megabytes in sizes:
            events = list(up_to(texts.events(*names), megabytes * 10**6, lambda text: len(text.encode())))
            with tempfile.TemporaryDirectory() as home:
                start = time.perf_counter()
                load(Path(home), events)
                rate = megabytes / (time.perf_counter() - start)
            report.row(f"{language}, {megabytes} MB in {len(events):,} records", rate, "MB/s", least=goal)


def context_mode(report: Report, folder: Path, texts: Texts) -> None:
    peer.install(folder)
    prompts = [{"prompt": prompt} for prompt in texts.prompts[:30]]
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}}
    tools = [call | {"tool_response": output} for output in islice(texts.outputs(2048), 30)]
    report.time("prompt hook, median (no recall)", median(peer.hook_seconds(folder, "userpromptsubmit.mjs", prompts)))
    report.time("tool hook, 2 KB, median", median(peer.hook_seconds(folder, "posttooluse.mjs", tools)))


def main() -> None:
    parts = [*STORES, "everything", "ingest"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds the sets")
    parser.add_argument("--cache", type=Path, default=Path(__file__).resolve().parents[1] / ".cache" / "speed")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--peer", action="store_true", help="time context-mode too; needs Linux and npm")
    arguments = parser.parse_args()
    texts, report = Texts(arguments.folder), Report()
    for name in arguments.only:
        if name == "ingest":
            print("Bulk ingest through the library, until searchable")
            ingest(report, texts)
            continue
        if name == "everything":
            everything(report, arguments.cache, texts)
            continue
        home, title = prepared(arguments.cache, name, texts)
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(shutil.copytree(home, Path(scratch) / "home"))
            report.calibrate()
            print(f"{title} (P = {report.unit * 1000:.1f} ms)")
            hooks(report, name, copy, texts)
    if arguments.peer:
        report.calibrate()
        print(f"{peer.PACKAGES[0]} (P = {report.unit * 1000:.1f} ms)")
        context_mode(report, arguments.cache.resolve() / "peer", texts)
    sys.exit(report.misses > 0)


if __name__ == "__main__":
    main()
