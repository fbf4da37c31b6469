"""Text into search terms, the same way for records and for queries.

A word gives its stem. An identifier or a path gives itself and its parts. Scripts written without spaces give every
character and every overlapping pair, so no dictionary is needed and a two-character word is found.
"""

import re
import threading
import unicodedata
from collections.abc import Callable
from operator import add
from typing import TypeVar

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from memlab.index.english import IRREGULAR, STOP_WORDS

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul (whose particles join the word before them).
UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
)
LONGEST_TERM = 80

# These patterns are left to the cache of `re`: compiling them takes milliseconds, and ASCII text needs none.
_UNSPACED = f"[{UNSPACED}]"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad\u200b-\u200d\u2060\ufeff"
# `\w` lacks the vowel signs of the Indic scripts, which would cut their words apart.
_RUNS = f"([{UNSPACED}]+)|((?:[^\\W{UNSPACED}]|[./\\-\u0900-\u0963\u0966-\u0dff{_MARKS}])+)"
_JOINTS = re.compile(r"[_./-]+")
_HUMPS = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_HEX = re.compile(r"(?=.*[0-9])[0-9a-f]{7,}")
_SHORT_HASH = 7
_TO_SPACES = bytes(b if b > 127 or chr(b).isalnum() or chr(b) in "_./-" else 32 for b in range(256))

_Key = TypeVar("_Key", str, bytes)


class _Memo(dict[_Key, str]):
    """A function's recent results. A hit costs one dictionary look-up in C, which is what makes indexing fast."""

    def __init__(self, function: Callable[[_Key], str]) -> None:
        self._function: Callable[[_Key], str] = function

    def __missing__(self, key: _Key) -> str:
        value = self._function(key)
        if len(key) <= LONGEST_TERM:
            if len(self) >= 40_000:
                self.clear()
            self[key] = value
        return value


_english, _russian = (
    TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stemmer(language)).build() for language in ("english", "russian")
)
_stemmer_lock = threading.Lock()  # a stemmer must not be used by two threads at once


def stem(word: str) -> str:
    """The term of one plain word, or "" for a word that says nothing."""
    word = word.casefold()
    if word in STOP_WORDS:
        return ""
    stemmer = _russian if "\u0430" <= word[-1:] <= "\u044f" else _english  # only its script tells a word's language
    with _stemmer_lock:
        return "".join(stemmer.analyze(IRREGULAR.get(word, word)))[:LONGEST_TERM]


def is_unspaced(term: str) -> bool:
    return not term.isascii() and re.match(_UNSPACED, term) is not None


def _part_terms(part: str) -> str:
    """The terms of letters and digits with no joint between them: `getHTTPResponse`, `utf8`, a commit hash."""
    if _HEX.fullmatch(lower := part.lower()):
        return lower if len(part) == _SHORT_HASH else f"{lower[:LONGEST_TERM]} {lower[:_SHORT_HASH]}"
    humps = _HUMPS.findall(part) if part.isascii() and len(part) <= LONGEST_TERM else ()
    if len(humps) < 2:
        return stem(part)
    return " ".join(filter(None, [stem(part), *(_parts[hump] for hump in humps if len(hump) > 1)]))


def _word_terms(word: str) -> str:
    """The terms of a word that may have joints: a path, its file name and every part."""
    word = word.strip("_./-")
    if word.isalnum():
        return _parts[word]
    names = word.split("/")
    wholes = [name for name in names if _JOINTS.search(name.strip("_.-"))]
    if len(names) > 1:
        wholes.append("/".join(names[-2:]))
    terms = [whole.strip("_./-").casefold()[:LONGEST_TERM] for whole in wholes]
    return " ".join(filter(None, [*terms, *map(_parts.__getitem__, _JOINTS.split(word))]))


def _chunk_terms(chunk: bytes) -> str:
    return _word_terms(chunk.decode()) if chunk.isascii() else _foreign_terms(chunk.decode())


def _foreign_terms(text: str) -> str:
    terms: list[str] = []
    for run, word in re.findall(_RUNS, unicodedata.normalize("NFC", text)):
        if run:
            terms += map(add, run, run[1:])
            terms += run
        elif word.isascii() or (plain := _plain(word)) == word:
            terms.append(_word_terms(word))
        else:
            terms.append(_foreign_terms(plain))
    return " ".join(terms)


def _plain(word: str) -> str:
    """Without accents, invisible characters and full-width forms."""
    return unicodedata.normalize("NFC", re.sub(f"[{_MARKS}]", "", unicodedata.normalize("NFKD", word)))


_parts: _Memo[str] = _Memo(_part_terms)
_chunks: _Memo[bytes] = _Memo(_chunk_terms)


def spaced_terms(text: str) -> str:
    """The terms of a text with spaces between them, which is how the index takes them."""
    return " ".join(map(_chunks.__getitem__, text.encode(errors="replace").translate(_TO_SPACES).split()))


def terms(text: str) -> list[str]:
    return spaced_terms(text).split()
