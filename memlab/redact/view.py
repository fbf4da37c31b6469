"""The text as a reader sees it, so that each rule is written once, for plain characters."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cache

MASK = "[REDACTED]"
Span = tuple[int, int]

# Patterns are compiled at their first use: most processes never need most of them.
compiled = cache(re.compile)

_ASCII = bytes(range(128))
# Full-width commas, brackets and sentence marks stay as they are: in Chinese text they end a value.
_WIDE = "[０-９Ａ-Ｚａ-ｚ：＝＿－＂＇．／＠＋＃＄％＆＊\u3000\xa0]"
_INVISIBLE = "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\xad\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_COLOUR = r"\[[0-9;?]*+[A-Za-z]"
_ESCAPE = rf"\\(?<!\\\\)\\*+u(?:001[bB]{_COLOUR}|((?!00[01]|0022|005[cC])[0-9a-fA-F]{{4}}))"


class View:
    r"""`text` has no colour codes, zero-width characters, `\uXXXX` escapes or full-width letters.

    `lower` is the same in lower-case ASCII, one byte for each character: the form that is quickest to search.
    `foreign` is its characters that are not ASCII.
    """

    def __init__(self, source: str) -> None:
        self._edits: list[int] = []
        self._shifts = [0]
        text, foreign = source, _foreign(source)
        disguises = [f"{mark}{mark}*" for mark in _INVISIBLE if mark in foreign] if foreign else []
        if "\x1b" in source:
            disguises.append(r"\x1b" + _COLOUR)
        if "\\" in source and compiled(r"\\u").search(source):  # twice as fast as `in`
            disguises.append(_ESCAPE)
        if disguises:
            text = compiled("|".join(disguises)).sub(self._undisguise, source)
            foreign = _foreign(text)
        for wide in set(compiled(_WIDE).findall(foreign)) if foreign else ():
            text = text.replace(wide, " " if wide.isspace() else chr(ord(wide) - 0xFEE0))
        self.text, self.foreign = text, foreign
        self.lower = text.encode("ascii", "replace").lower()

    def _undisguise(self, found: re.Match[str]) -> str:
        plain = chr(int(found[1], 16)).strip(_INVISIBLE) if found.lastindex else ""
        self._shifts.append(self._shifts[-1] + len(found[0]) - len(plain))
        self._edits.append(found.end() - self._shifts[-1])
        return plain

    def in_source(self, position: int) -> int:
        return position + self._shifts[bisect_right(self._edits, position)]

    def find(self, pattern: bytes) -> Iterable[re.Match[bytes]]:
        """Matches in `lower`. Begin the pattern with a rare literal: `re` then skips ahead ten times as fast."""
        search = compiled(pattern)
        first = search.search(self.lower)  # most texts are short and hold none, and an iterator is slow to set up
        return search.finditer(self.lower, first.start()) if first else ()

    def line_before(self, position: int) -> str:
        """The last 200 characters of the line, at most, which keeps the cost linear on one endless line."""
        line = (
            self.text[max(0, position - 200) : position].rpartition("\n")[2].rpartition("\\n")[2].replace("\\t", "\t")
        )
        parts: list[str] = compiled(r'": ?\\*+"').split(line)  # a JSON string begins a line too
        return parts[-1]


def _foreign(text: str) -> str:
    return "" if text.isascii() else text.encode(errors="replace").translate(None, _ASCII).decode()
