"""A project's bank: recall across conversations against recall within one, and a prompt's time in a large bank.

usage: python benchmarks/bank.py quality FOLDER [--every 4]
       python benchmarks/bank.py speed FOLDER --cache CACHE [--conversations 1000] [--passages 1000000]

FOLDER holds the recall sets. The large bank is built in CACHE on the first run, and kept.
"""

import argparse
import json
import sys
import tempfile
import threading
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import count, cycle, islice
from pathlib import Path
from statistics import median, quantiles

from rig import Server, python_start
from sets import History, Score, event, histories, load_history, packets_for

from memlab import Event, Lab, Session
from memlab.index.passages import cut
from memlab.sharing import upkeep
from memlab.sharing.project_index import Bank

_TEXT = ("coding", "longmemeval")
_WRITERS = 4
_WRITE_EVERY = 0.5  # seconds between the tool results of one writer
_TURNS = 25  # prompts in one conversation


def share(session: Session) -> None:
    if not (result := session.command("share on")).ok:
        sys.exit(result.display)


def in_one_bank(history: History) -> list[str]:
    """Each `conversation` of the history is one of its own, and a new one asks."""
    events = defaultdict(list)
    for fields in history["events"]:
        events[fields["conversation"]].append(event(fields))
    with tempfile.TemporaryDirectory() as home, Lab(home, background=False) as lab:
        for name, part in events.items():
            lab.session(f"conversation {name}", home, host="dsh").ingest(part)
        share(asking := lab.session("asking", home))
        return packets_for(asking, history)


def in_one_conversation(history: History) -> list[str]:
    with tempfile.TemporaryDirectory() as home, Lab(home, background=False) as lab:
        load_history(session := lab.session("history"), history)
        return packets_for(session, history)


def quality(folder: Path, name: str, every: int) -> None:
    scores, questions = {way: Score() for way in (in_one_conversation, in_one_bank)}, 0
    for history in islice(histories(folder, name), 0, None, every):
        questions += len(history["questions"])
        for way, score in scores.items():
            score.add(history, way(history))
    print(f"{name}, {questions} questions")
    for way, score in scores.items():
        figures = (f"{key} {value:.{0 if key == 'chars' else 3}f}" for key, value in sorted(score.figures().items()))
        print(f"{way.__name__.replace('_', ' '):22}{', '.join(figures)}")


def real_events(folder: Path) -> Iterator[Event]:
    """The sets' events, over and over, each with an id of its own."""
    numbers = count()
    for name in cycle(_TEXT):
        for history in histories(folder, name):
            for fields in history["events"]:
                yield replace(event(fields), id=f"event {next(numbers)}")


def build(folder: Path, home: Path, conversations: int, passages: int) -> None:
    events, held = real_events(folder), 0
    with Lab(home, background=False) as lab:
        for number in range(conversations):
            session, part = lab.session(f"past-{number}", home, host="dsh"), []
            while held < passages * (number + 1) // conversations:
                part.append(next(events))
                held += sum(1 for _ in cut(part[-1].text))
            session.ingest(part)


def write(server: Server, texts: list[str], stop: threading.Event, times: list[float]) -> None:
    for text in cycle(texts):
        if stop.wait(_WRITE_EVERY):
            return
        times.append(server.tool(text)[0])


def speed(folder: Path, cache: Path, conversations: int, passages: int, prompts: int) -> None:
    home = cache.resolve() / f"bank-{conversations}-{passages}"
    home.mkdir(parents=True, exist_ok=True)
    if not (built := home / "built").exists():
        build(folder, home, conversations, passages)
        built.touch()
    with Lab(home, background=False) as lab:
        start = time.perf_counter()
        share(setup := lab.session("setup", home))
        size = Bank.of(lab.home, setup.conversation.project.name).index.snapshot().size
        print(f"{conversations:,} conversations; `share on` took {time.perf_counter() - start:.1f} s", flush=True)
        print(f"{size:,} entries in the index, for {passages:,} passages and what earlier runs wrote", flush=True)
        start = time.process_time()
        upkeep.forgotten(lab.session(f"past-{conversations // 2}").conversation, purge=True, deleted=False)
        print(f"the index's part of one purge took {time.process_time() - start:.1f} s of CPU", flush=True)
    asked = [one["text"] for name in _TEXT for past in histories(folder, name) for one in past["questions"]]
    asked = asked[:: max(1, len(asked) // prompts)][:prompts]
    texts = [one.text[:2000] for one in islice(real_events(folder), 5000) if len(one.text) >= 2000]

    rows: dict[str, list[float]] = defaultdict(list)
    starts, packets, stop, began = [], 0, threading.Event(), time.time()
    with ExitStack() as stack:
        reader, *writers = (stack.enter_context(Server(home, str(uuid.uuid4()), cwd=home)) for _ in range(1 + _WRITERS))
        for number, server in enumerate(writers):
            arguments = server, texts[number::_WRITERS], stop, rows["tool hook of a writer"]
            (thread := threading.Thread(target=write, args=arguments)).start()
            stack.callback(thread.join)
        stack.callback(stop.set)
        for number, text in enumerate(asked):
            if number % _TURNS == 0:
                reader.session = str(uuid.uuid4())
                starts.append(python_start(3))
            seconds, answer = reader.prompt(text)
            answered = "additionalContext" in answer
            name = "prompt" if number % _TURNS else "first prompt of a " + ("conversation" if number else "process")
            rows[name].append(seconds)
            if answered and number % _TURNS:
                rows["prompt that got a packet"].append(seconds)
            packets += answered
            time.sleep(0.1)
    unit = median(starts)
    print(f"P = {unit * 1000:.1f} ms; {packets} of {len(asked)} prompts got a packet; {_WRITERS} writers")
    for name, times in sorted(rows.items()):
        line = f"{name:32}{len(times):5} times, median {median(times) * 1000:6.1f} ms = {median(times) / unit:.2f} P"
        print(line + (f", 99th percentile {quantiles(times, n=100)[-1] / unit:.2f} P" if len(times) >= 100 else ""))
    faults = [line for path in home.rglob("faults.jsonl") for line in path.read_text(encoding="utf-8").split("\n")]
    codes = Counter(fault["code"] for fault in map(json.loads, filter(None, faults)) if fault["at"] > began)
    print(f"faults: {dict(codes) or 'none'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["quality", "speed"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--set", default="longmemeval")
    parser.add_argument("--every", type=int, default=1, help="score only every nth history")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "memlab-benchmarks")
    parser.add_argument("--conversations", type=int, default=1000)
    parser.add_argument("--passages", type=int, default=1_000_000)
    parser.add_argument("--prompts", type=int, default=400)
    given = parser.parse_args()
    if given.what == "quality":
        quality(given.folder, given.set, given.every)
    else:
        speed(given.folder, given.cache, given.conversations, given.passages, given.prompts)


if __name__ == "__main__":
    main()
