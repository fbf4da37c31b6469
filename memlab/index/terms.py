"""Turns text into search terms, the same way for records and for queries.

A word gives its stem, spelt as on a plain keyboard. An identifier or a path gives itself and its parts. Scripts
written without spaces give every character and every overlapping pair, so no dictionary is needed and a two-character
word is found.
"""

import re
import threading
import unicodedata
from collections.abc import Callable
from operator import add
from typing import TypeVar

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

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
_PUNCTUATION = r"""[!-,:-@\[-^`{-~]"""
_JOINTS = re.compile(r"[_./-]+")
_HUMPS = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_HEX = re.compile(r"(?=.*[0-9])[0-9a-f]{7,}")
_SHORT_HASH = 7
_SYMBOL_NAME = re.compile(r"(?<![A-Za-z0-9])[A-Za-z]+(?:\+\+|#(?![A-Za-z0-9]))")  # C++, g++, F#
_SEPARATORS = bytes(byte for byte in range(128) if not chr(byte).isalnum() and chr(byte) not in "_./-+#")
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
_MEMO_SIZE = 15_000  # entries of about 150 bytes. With 40,000, making terms takes a tenth less time

_Key = TypeVar("_Key", str, bytes)


class _Memo(dict[_Key, str]):
    """Keeps a function's recent results. A hit costs one dictionary look-up in C, which makes indexing fast."""

    def __init__(self, function: Callable[[_Key], str]) -> None:
        self._function: Callable[[_Key], str] = function

    def __missing__(self, key: _Key) -> str:
        value = self._function(key)
        if len(key) <= LONGEST_TERM:
            if len(self) >= _MEMO_SIZE:
                self.clear()
            self[key] = value
        return value


def _analyzer(step: Filter) -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.raw()).filter(step).build()


_english_stemmer = _analyzer(Filter.stemmer("english"))
# Only its script tells a word's language. Other forms of a word are looked for at query time, in recall/word_forms.py.
_stemmers_by_script = [
    ("\u03b1", "\u03c9", _analyzer(Filter.stemmer("greek"))),
    ("\u0430", "\u044f", _analyzer(Filter.stemmer("russian"))),
    ("\u0621", "\u064a", _analyzer(Filter.stemmer("arabic"))),
]
_ascii_folder = _analyzer(Filter.ascii_fold())
_analyzer_lock = threading.Lock()  # an analyzer must not be used by two threads at once


def stem(word: str) -> str:
    """Return the term of one plain word, or "" for a word that says nothing."""
    word = word.casefold()
    if word in STOP_WORDS:
        return ""
    with _analyzer_lock:
        return "".join(_stemmer_for(word).analyze(IRREGULAR.get(word, word)))[:LONGEST_TERM]


def _stemmer_for(word: str) -> TextAnalyzer:
    if not word.isascii():
        for first, last, stemmer in _stemmers_by_script:
            if first <= word[-1:] <= last:
                return stemmer
    return _english_stemmer


def is_unspaced(term: str) -> bool:
    return not term.isascii() and re.match(_UNSPACED, term) is not None


def _part_terms(part: str) -> str:
    """Make the terms of letters and digits with no joint between them: `getHTTPResponse`, `utf8`, a commit hash."""
    if part.isalpha() and part[1:].islower():  # a plain word, as most are
        return stem(part)
    lower = part.lower()
    if _HEX.fullmatch(lower):
        return " ".join(dict.fromkeys([lower[:LONGEST_TERM], lower[:_SHORT_HASH]]))
    if not part.isascii() or len(part) > LONGEST_TERM:
        return stem(part)
    humps = _HUMPS.findall(part)
    if len(humps) < 2:
        return stem(part)
    return " ".join(filter(None, [stem(part), *(_parts[hump] for hump in humps if len(hump) > 1)]))


def _word_terms(word: str) -> str:
    """Make the terms of a word that may have joints: a path, its file name and every part."""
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
    text = chunk.decode()
    if "+" in text or "#" in text:
        names = [name.lower()[:LONGEST_TERM] for name in _SYMBOL_NAME.findall(text)]
        words = chunk.replace(b"+", b" ").replace(b"#", b" ").split()
        return " ".join([*names, *map(_chunks.__getitem__, words)])
    if text.isascii():
        return _word_terms(text)
    return _foreign_terms(text)


def _foreign_terms(text: str) -> str:
    terms: list[str] = []
    for run, word in re.findall(_RUNS, unicodedata.normalize("NFC", text)):
        if run:
            terms += map(add, run, run[1:])
            terms += run
            continue
        plain = _plain(word)
        if plain == word:
            terms.append(_word_terms(word))
        else:
            terms.append(_foreign_terms(plain))
    return " ".join(terms)


def _plain(word: str) -> str:
    """Drop accents, invisible characters and full-width forms, and spell letters such as đ, ı and ø in ASCII."""
    if word.isascii():
        return word
    word = unicodedata.normalize("NFC", re.sub(f"[{_MARKS}]", "", unicodedata.normalize("NFKD", word)))
    with _analyzer_lock:
        folded = "".join(_ascii_folder.analyze(word))
    return re.sub(_PUNCTUATION, "", folded)  # the folder spells ŉ as 'n, and ⑴ as (1)


_parts: _Memo[str] = _Memo(_part_terms)
_chunks: _Memo[bytes] = _Memo(_chunk_terms)


def spaced_terms(text: str) -> str:
    """Return the terms of a text with spaces between them, which is how the index takes them."""
    return " ".join(map(_chunks.__getitem__, text.encode(errors="replace").translate(_TO_SPACES).split()))


def terms(text: str) -> list[str]:
    return spaced_terms(text).split()
