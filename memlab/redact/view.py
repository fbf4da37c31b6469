"""What the rules search: one reading of a text, with a copy of it that is quick to scan."""

import re
from collections.abc import Iterable
from functools import cache

from memlab.redact import search
from memlab.redact.search import Search

MASK = "[REDACTED]"
Span = tuple[int, int]

# Patterns are compiled at their first use: most processes never need most of them.
compiled = cache(re.compile)

_ASCII = bytes(range(128))
_LONGEST_LINE = 200  # characters that a rule may look back, which keeps the cost linear on one endless line


class View:
    """`lower` is `text` in lower-case ASCII. Any other character is one `?` there, so offsets are the same in both.

    `starts` has the offsets at which each search may match.
    """

    __slots__ = ("lower", "starts", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self.lower = text.encode("ascii", "replace").lower()
        self.starts = search.possible_starts(self.lower)

    def find(self, wanted: Search) -> Iterable[re.Match[bytes]]:
        """Find all matches in `lower`, as `re.finditer` would."""
        if wanted not in self.starts:
            return ()
        if not search.USE_TRIGGERS:
            return self.scan(wanted.pattern)
        match, lower = compiled(wanted.pattern).match, self.lower
        matches, done = [], 0
        for start in sorted(self.starts[wanted]):
            if start >= done:
                found = match(lower, start)
                if found:
                    matches.append(found)
                    done = found.end()
        return matches

    def find_each(self, searches: Iterable[Search]) -> list[re.Match[bytes]]:
        return [found for wanted in searches if wanted in self.starts for found in self.find(wanted)]

    def scan(self, pattern: bytes) -> Iterable[re.Match[bytes]]:
        """Find all matches in `lower` of a pattern that has no rare trigger. Each call is one pass over the text."""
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
