"""Cuts a section into passages, the unit that is ranked and quoted. They are longer than a record's, as prose needs."""

import re
from collections.abc import Iterator

LONGEST_PASSAGE = 550  # characters
LONGEST_SECTION = 5500  # so that `read` shows one on a page

Span = tuple[int, int]


def _stretches(longest: int) -> re.Pattern[str]:
    """Match the longest stretch that ends at the best break: the end, a paragraph, a sentence, a line, a word."""
    some = f".{{{longest // 3},{longest - 2}}}"
    return re.compile(
        rf"""\S(?: .{{0,{longest - 1}}}\Z
                 | {some}[^\s:](?=[ ]*\n[ ]*\n)
                 | {some}(?:[.!?](?=\s)|[。！？])
                 | {some}\S(?=[ ]*\n)
                 | {some}\S(?=\s)
                 | .{{{longest - 1}}}
             )""",
        re.DOTALL | re.VERBOSE,
    )


_PASSAGE = _stretches(LONGEST_PASSAGE)
_PART = _stretches(LONGEST_SECTION)


def parts(text: str) -> list[str]:
    """Divide a section that is too long."""
    return _PART.findall(text)


def passages(text: str) -> Iterator[Span]:
    return (found.span() for found in _PASSAGE.finditer(text))
