"""Sums up a conversation for a list: what could be its title, when it ran, its branches and what it changed."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memlab.history import messages
from memlab.history.titles import host_title
from memlab.history.turns import Outline, Place, Turn
from memlab.index.passages import without_controls
from memlab.ingest.branches import branch_key, is_erased, noted_branches
from memlab.store.records import Records

_TITLE_LENGTH = 80
_MOST_TITLES = 4
_MOST_PATHS = 5
_SHORT_LINE = 24  # characters. Such a line, as "fix this:", goes on in the next
_SCRATCH = re.compile(r"(?:/|[A-Za-z]:/)(?:Users/[^/]+|home/[^/]+|root)/\.\w+/(?:plans|projects|tmp)/")
_SLASH_COMMAND = re.compile(r"[/$][\w:-]+")


class Change(NamedTuple):
    """A call that changed a file."""

    seq: int
    turn: int  # the seq at which its turn began
    at: float
    path: str  # as the call gave it, with forward slashes

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_scratch(self) -> bool:
        """Whether it is to a file that a host keeps for itself, such as a plan, and no part of the project."""
        return _SCRATCH.match(self.path) is not None


class Overview(NamedTuple):
    started: float
    ended: float
    records: int | None  # None if its store cannot be read
    turns: int = 0
    host_title: str | None = None
    titles: Sequence[tuple[int, str]] = ()  # the first requests, each after the `line_key` of its line
    branches: Sequence[int] = ()  # the `branch_key` of those that its prompts were on, the latest last
    unnamed_branches: Sequence[int] = ()  # that of the others, such as those whose names a purge erased
    changed: Sequence[str] = ()  # the paths that it changed most often
    files: int = 0
    commits: int = 0  # and pull requests


def changes_in(turns: Iterable[Turn]) -> list[Change]:
    return [
        Change(edit.call.record.seq, turn.first.seq, edit.call.record.at, edit.path.replace("\\", "/"))
        for turn in turns
        for edit in turn.edits
    ]


def overview_of(store: Records, outlines: Sequence[Outline], changes: Sequence[Change]) -> Overview:
    adopted = store.meta("adopted") or {}
    ended = max([outline.ended_at for outline in outlines] + [adopted.get("at", 0.0)])
    paths = Counter(change.path for change in changes if not change.is_scratch)
    branches = list(branch_names(store))
    keys = {key for outline in outlines for key in outline.branches}
    return Overview(
        started=min((outline.at for outline in outlines), default=ended),
        ended=ended,
        records=store.position - len(store.forgotten_seqs()),
        turns=len(outlines),
        host_title=host_title(store),
        titles=_titles(store, outlines),
        branches=branches,
        unnamed_branches=sorted(keys.difference(branches)),
        changed=[path for path, _ in paths.most_common(_MOST_PATHS)],
        files=len(paths),
        commits=sum(len(outline.results) for outline in outlines),
    )


def branch_names(store: Records) -> dict[int, str]:
    """Name the branches that prompts were on, by their keys and in the order of their last use."""
    latest_first = [name for _, name in reversed(noted_branches(store)) if not is_erased(name)]
    return {branch_key(name): name for name in reversed(dict.fromkeys(latest_first))}


def _titles(store: Records, outlines: Sequence[Outline]) -> list[tuple[int, str]]:
    """List what could name a conversation, best first. Without a request of substance, a chore or an answer serves."""
    titles = []
    for places in (
        [outline.title for outline in outlines],
        [outline.request for outline in outlines],
        [outline.report or outline.answer for outline in outlines],
    ):
        for place in filter(None, places):
            title = _title(store, place)
            if title[1] and not _SLASH_COMMAND.fullmatch(title[1]):
                titles.append(title)
            if len(titles) == _MOST_TITLES:
                break
        if titles:
            break
    return sorted(titles, key=lambda title: title[1].isascii() and " " not in title[1])


def _title(store: Records, place: Place) -> tuple[int, str]:
    text = store.text(place.seq, 0, place.start + 2000)
    line = text[text.rfind("\n", 0, place.start) + 1 :].partition("\n")[0].strip()
    lines = messages.lines(messages.own_words(text[place.start :])) or [""]
    words = lines[0].removesuffix("\\")  # typed to go on in the next line
    if len(words) < _SHORT_LINE and not line.startswith("#") and not _SLASH_COMMAND.fullmatch(words):
        words = " ".join(lines[:2])
    return messages.line_key(line), one_line(words, _TITLE_LENGTH)


def one_line(text: str, length: int) -> str:
    """Put a text on one line of about this length at most."""
    line = " ".join(without_controls(text[: 4 * length].replace("\r", " ")).split())
    end = messages.shortened(line, (0, len(line)), length)[1]
    if end < len(line):
        return f"{line[:end].rstrip()}…"
    return line
