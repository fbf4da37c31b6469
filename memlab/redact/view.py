"""The text as a reader sees it, so that each rule is written once, for plain characters."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache

MASK = "[REDACTED]"
Span = tuple[int, int]

compiled = cache(re.compile)

# Full-width commas, brackets and sentence marks stay as they are: in Chinese text they end a value.
_WIDE = "[０-９Ａ-Ｚａ-ｚ：＝＿－＂＇．／＠＋＃＄％＆＊\u3000\xa0]+"
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: 32, 0xA0: 32}
_INVISIBLE = "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\xad"
_DISGUISE = rf"\x1b\[[0-9;]*+[mK]|[{_INVISIBLE}]+|\\(?<!\\\\)\\*+u(?:001[bB]\[[0-9;]*+[mK]|([0-9a-fA-F]{{4}}))"


class View:
    """`text` has no colour codes, zero-width characters, `\\uXXXX` escapes or full-width letters.

    `lower` is the same in lower-case ASCII, one byte for each character: the form that is quickest to search.
    """

    def __init__(self, source: str) -> None:
        self._edits: list[int] = []
        self._shifts = [0]
        text = source
        if any(mark in text for mark in (*_INVISIBLE, "\x1b", "\\u")):
            text = compiled(_DISGUISE).sub(self._undisguise, text)
        if not text.isascii():
            text = compiled(_WIDE).sub(lambda wide: wide[0].translate(_NARROW), text)
        self.text = text
        self.lower = text.encode("ascii", "replace").lower()

    def _undisguise(self, found: re.Match[str]) -> str:
        plain = chr(int(found[1], 16)) if found[1] else ""
        if plain in _INVISIBLE:
            plain = ""
        elif plain in '"\\' or plain < " ":
            return found[0]
        self._shifts.append(self._shifts[-1] + len(found[0]) - len(plain))
        self._edits.append(found.end() - self._shifts[-1])
        return plain

    def in_source(self, position: int) -> int:
        return position + self._shifts[bisect_right(self._edits, position)]

    def find(self, literal: bytes, tail: bytes = b"") -> Iterator[re.Match[bytes]]:
        """Each `literal` that the pattern `tail` follows. A pattern is compiled only once its literal turns up."""
        first = self.lower.find(literal)
        return iter(()) if first < 0 else compiled(re.escape(literal) + tail).finditer(self.lower, first)

    def line_before(self, position: int) -> str:
        """The last 200 characters of the line, at most, which keeps the cost linear on one endless line."""
        return self.text[max(0, position - 200) : position].rpartition("\n")[2].rpartition("\\n")[2]
