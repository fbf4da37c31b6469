"""The words of a request to forget, and whether a text holds them.

Every text is read, because the search index knows words but not parts of words.
"""

import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from memlab.index.passages import without_controls

_QUOTES = ('""', "''", "“”", "‘’")
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4})+|\\["\\/nrt]')
_ESCAPABLE = re.compile(r'[^ -~]|["\\/<>&\']')  # some encoders of JSON escape what is special in HTML too
_ASCII_FOLDS = {code: without_controls(chr(code)).lower() or None for code in range(128)}

Span = tuple[int, int]


@dataclass(frozen=True)
class Words:
    """Words that must all be in a text, in any letter case. Those of a phrase must follow each other."""

    words: tuple[str, ...]
    phrase: bool = False

    @classmethod
    def parse(cls, request: str) -> "Words":
        quoted = len(request) >= 2 and request[0] + request[-1] in _QUOTES
        if quoted:
            request = request[1:-1]
        return cls(tuple(_folded(request).split()), quoted)

    @classmethod
    def at(cls, text: str, spans: Sequence[Span], phrase: bool) -> "Words":
        """Read back the words that `spans` found in this text."""
        searched = _both_readings(text)
        return cls(tuple(searched[start:end] for start, end in spans), phrase)

    def spans(self, text: str) -> list[Span]:
        """Say where a text holds the words, so that they can be read back without being stored."""
        searched = _both_readings(text)
        return [(searched.index(word), searched.index(word) + len(word)) for word in self.words]

    def found_in(self, text: str) -> bool:
        if self._all_in(_folded(text)):
            return True
        return self._may_be_escaped and "\\" in text and self._all_in(_both_readings(text))

    @cached_property
    def _may_be_escaped(self) -> bool:
        return self.phrase or any(map(_ESCAPABLE.search, self.words))

    def _all_in(self, folded: str) -> bool:
        if not all(word in folded for word in self.words):
            return False
        return not self.phrase or re.search(r"\s+".join(map(re.escape, self.words)), folded) is not None


def _folded(text: str) -> str:
    """Return the text as a packet would show it, where colour codes no longer split a word, in one letter case."""
    if text.isascii() and "\x1b" not in text:
        return text.translate(_ASCII_FOLDS)  # the same result, several times faster
    return unicodedata.normalize("NFKC", without_controls(text)).casefold()


def _both_readings(text: str) -> str:
    """A tool call's arguments are JSON, where a word may be escaped."""
    unescaped = _ESCAPES.sub(lambda escape: str(json.loads(f'"{escape[0]}"')), text)
    return f"{_folded(text)}\0{_folded(unescaped)}"
