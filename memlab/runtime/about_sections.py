"""The parts of what `about` answers."""

from collections.abc import Sequence
from typing import NamedTuple


class Quote(NamedTuple):
    label: str  # in the user's language, such as "Asked"
    text: str
    source: str  # the id that `read` takes


class Entry(NamedTuple):
    text: str
    detail: str
    source: str  # the id of a record or a note; empty for what comes from neither
    conversation: str | None
    at: float
    quotes: Sequence[Quote] = ()
    kind: str = ""  # of a thing that comes up with the subject: file, symbol or name
    count: int = 1  # type: ignore[assignment]  # the conversations that have it


class Section(NamedTuple):
    name: str  # for programs
    title: str
    entries: list[Entry]
    more: int = 0  # at least so many were left out
    subject: str = ""  # what a drawing of its entries has in the middle
