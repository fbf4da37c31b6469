"""The words that only do grammar in a prompt that is not English. The index keeps them, as it knows no language."""

import re
import threading
from functools import cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from memlab.index.english import STOP_WORDS

_LANGUAGES = ("german", "spanish", "french", "portuguese", "italian", "dutch", "russian", "swedish")
_WORD = re.compile(r"[^\W\d_]+")
_lock = threading.Lock()  # an analyzer must not be used by two threads at once


@cache
def _without_stop_words() -> list[TextAnalyzer]:
    return [TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stopword(name)).build() for name in _LANGUAGES]


def foreign_stop_words(prose: str) -> set[str]:
    """Those of the language that has the most in this lower-case text. One alone may be a name, such as `bin`."""
    words = set(_WORD.findall(prose))
    english = len(words & STOP_WORDS)
    if len(words) < 3 or english * 4 > len(words):
        return set()
    with _lock:
        found = max((words.difference(one.analyze(" ".join(words))) for one in _without_stop_words()), key=len)
    return found if len(found) > max(1, english) else set()
