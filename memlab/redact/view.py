"""What the rules search: one reading of a text, with a copy of it that is quick to scan."""

import re
from collections.abc import Iterable
from functools import cache

MASK = "[REDACTED]"
Span = tuple[int, int]

# Patterns are compiled at their first use: most processes never need most of them.
compiled = cache(re.compile)

_ASCII = bytes(range(128))
_LONGEST_LINE = 200  # characters that a rule may look back, which keeps the cost linear on one endless line


class View:
    """`lower` is `text` in lower-case ASCII. Any other character is one `?` there, so offsets are the same in both."""

    __slots__ = ("lower", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self.lower = text.encode("ascii", "replace").lower()

    def find(self, pattern: bytes) -> Iterable[re.Match[bytes]]:
        """Find all matches in `lower`.

        Each call is one pass over the text, and `re` skips ahead ten times as fast if the pattern begins with a rare
        literal. So patterns often begin inside a word and check its start by looking behind: `w(?<=pw)` finds "pw".
        """
        regex = compiled(pattern)
        first = regex.search(self.lower)  # most texts are short and hold none, and an iterator is slow to set up
        if not first:
            return ()
        return regex.finditer(self.lower, first.start())

    def line_before(self, offset: int) -> str:
        """Return the line up to this offset. A written `\\n` and the start of a JSON string begin a line too."""
        line = self.text[max(0, offset - _LONGEST_LINE) : offset].rpartition("\n")[2]
        if "\\" in line:
            line = line.rpartition("\\n")[2].replace("\\t", "\t")
        if '":' in line:
            line = compiled(r'": ?\\*+"').split(line)[-1]
        return line


def merged(spans: list[Span]) -> list[Span]:
    """Sort the spans, and join those that touch."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        elif start < end:
            joined.append((start, end))
    return joined


def non_ascii(text: str) -> str:
    """Return the characters that are not ASCII, in their order."""
    if text.isascii():
        return ""
    return text.encode(errors="replace").translate(None, _ASCII).decode()
