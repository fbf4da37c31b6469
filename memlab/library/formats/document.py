"""What every parser gives: a document's text, in sections under their headings."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Problem = Literal[
    "", "unreadable", "damaged", "binary", "encrypted", "scanned", "partly_scanned", "too_large", "redactor_failed"
]
PAGE = 2500  # characters that count as a page


class UnreadableError(Exception):
    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class Section(NamedTuple):
    headings: tuple[str, ...]  # from the outermost
    page: int | None  # from 1, in a PDF
    text: str


@dataclass
class Document:
    """A parser adds headings and text in the order of reading."""

    most: int  # characters. A parser refuses a longer document before it reads it
    report: Callable[[float], None]  # a slow parser calls it with the share that it has read
    sections: list[Section] = field(default_factory=list)
    problem: Problem = ""  # of a part, where the rest could be read
    _open: list[tuple[float, str]] = field(default_factory=list)  # the headings in force, with their levels

    def add_heading(self, level: float, title: str) -> None:
        """A heading ends those of its own level and of higher numbers."""
        title = " ".join(title.split())
        if title:
            outer = [heading for heading in self._open if heading[0] < level]
            self._open = [*outer, (level, title)]

    def add_text(self, text: str, page: int | None = None) -> None:
        if text.strip():
            headings = tuple(dict.fromkeys(title for _, title in self._open))
            self.sections.append(Section(headings, page, text.strip("\n").rstrip()))
