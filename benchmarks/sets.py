"""Recall sets: reading them, running them through the public API, and scoring packets.

A set is `<name>.jsonl.xz` with one history a line. docs/benchmarks.md describes the format and the sources.
"""

import json
import lzma
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from statistics import mean
from typing import Any

from memlab import Event, Session

History = dict[str, Any]

NAMES = ("coding", "locomo", "longmemeval", "lifebench-zh")
CAP = 4000
_DECIMALS = {"answer": 3, "evidence": 3, "noise": 3, "chars": 0}
HEADINGS = "".join(f"{name:>10}" for name in _DECIMALS)
_RUN = 24  # letters in a row that count as a quotation
_ENOUGH = 120  # letters of a long record that count as showing it


def histories(folder: Path, name: str) -> Iterator[History]:
    with lzma.open(folder / f"{name}.jsonl.xz", "rt", encoding="utf-8") as lines:
        for line in lines:
            yield json.loads(line)


def event(fields: dict[str, Any]) -> Event:
    known = {key: value for key, value in fields.items() if key != "conversation"}
    return Event(**known | {"at": datetime.fromisoformat(fields["at"])})


def load_history(session: Session, history: History) -> None:
    """Record the history, and let all of it leave the model's context."""
    session.ingest(map(event, history["events"]))
    session.compacted()


def packets_for(session: Session, history: History) -> list[str]:
    """The packet that each question gets; "" for none."""
    packets = (session.recall(asked["text"], datetime.fromisoformat(asked["at"])) for asked in history["questions"])
    return [packet.text if packet else "" for packet in packets]


def letters(text: str) -> str:
    return "".join(character for character in text.casefold() if character.isalnum())


def quotes(packet: str, record: str) -> bool:
    """Whether the packet shows most of the record, or a good stretch of a long one. Both are given as letters."""
    run, covered, reached = min(_RUN, len(record)), 0, 0
    for start in range(len(record) - run + 1):
        if record[start : start + run] in packet:
            covered += start + run - max(start, reached)
            reached = start + run
    return covered >= min(_ENOUGH, 0.8 * len(record))


class Score:
    """The figures of a set. Each is a mean over the questions that it applies to."""

    def __init__(self) -> None:
        self._marks: dict[str, list[float]] = defaultdict(list)

    def add(self, history: History, packets: Iterable[str]) -> None:
        texts = {fields["id"]: fields["text"] for fields in history["events"]}
        for question, packet in zip(history["questions"], packets, strict=True):
            if len(packet) > CAP:
                raise ValueError(f"A packet has {len(packet)} characters; the cap is {CAP}.")
            if question.get("quiet"):
                self._marks["noise"].append(packet != "")
                continue
            shown = letters(packet)
            self._marks["chars"].append(len(packet))
            answer = letters(question["answer"] or "")
            if answer:
                self._marks["answer"].append(answer in shown)
            evidence = list(filter(None, (letters(texts[id]) for id in question["evidence"])))
            if evidence:
                self._marks["evidence"].append(mean(quotes(shown, record) for record in evidence))

    def figures(self) -> dict[str, float]:
        return {name: float(mean(marks)) for name, marks in self._marks.items()}

    def row(self) -> str:
        """Write the figures in the columns of HEADINGS."""
        cells = {name: f"{value:.{_DECIMALS[name]}f}" for name, value in self.figures().items()}
        return "".join(f"{cells.get(name, ''):>10}" for name in _DECIMALS)
