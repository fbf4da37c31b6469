"""Divides a result into pages, and says what it has left out."""

from collections.abc import Sequence
from typing import TypeVar

from memlab.errors import MemlabError
from memlab.finding.reach import Reach
from memlab.i18n import tr, trn

T = TypeVar("T")


def page(everything: Sequence[T], number: int, size: int) -> tuple[Sequence[T], list[str]]:
    """Return a page, and the line that leads to the next, if there is one."""
    pages = max(1, -(-len(everything) // size))
    if number > pages:
        message = trn(
            "There is {n} page, and no page {page}.", "There are {n} pages, and no page {page}.", pages, page=number
        )
        raise MemlabError("bad_page", message)
    further = []
    if number < pages:
        further.append(
            tr("Page {page} of {pages}. `--page {next}` shows more.", page=number, pages=pages, next=number + 1)
        )
    return everything[(number - 1) * size : number * size], further


def left_out(reach: Reach, searched: bool) -> list[str]:
    """Say which conversations were not covered, and how to cover them."""
    lines = unshared_lines(reach)
    if searched and reach.kept_out:
        lines.append(
            trn(
                "{n} conversation is kept out or off. `--session <id>` searches it.",
                "{n} conversations are kept out or off. `--session <id>` searches one.",
                reach.kept_out,
            )
        )
    if reach.elsewhere:
        lines.append(
            trn(
                "`--all` adds {n} conversation of other projects.",
                "`--all` adds {n} conversations of other projects.",
                reach.elsewhere,
            )
        )
    return lines


def unshared_lines(reach: Reach) -> list[str]:
    lines = []
    if reach.unshared:
        lines.append(
            trn(
                "{n} other conversation of this project was left out, because sharing is off (`share on`).",
                "{n} other conversations of this project were left out, because sharing is off (`share on`).",
                reach.unshared,
            )
        )
    if reach.not_indexed:
        lines.append(
            trn(
                "{n} conversation is not fully indexed yet, so something may be missing.",
                "{n} conversations are not fully indexed yet, so something may be missing.",
                reach.not_indexed,
            )
        )
    return lines


def text_of(lines: list[str], hints: list[str]) -> str:
    if hints and len(lines) > 1:
        hints = ["", *hints]
    return "\n".join([*lines, *hints])
