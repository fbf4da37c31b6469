"""Looks for the triggers of all rules in one pass over a text, so that a rule is tried only where it may match."""

from collections.abc import Mapping, Sequence
from functools import cache

try:
    from daachorse import DoubleArrayAhoCorasick

    USE_TRIGGERS = True
except ImportError:  # it has no wheel for Linux or Windows on ARM
    USE_TRIGGERS = False

SEARCHES: list["Search"] = []


class Search:
    """A pattern for lower-case ASCII text, and the triggers of which each of its matches needs one.

    `triggers` are plain strings with commas between them. A match begins where its trigger does, or at the trigger's
    `^`. That is for a pattern that begins inside a word and checks the word's start by looking behind, since `re`
    makes a pass ten times as fast from a rare letter: `w(?<=pw)` finds "pw", and its trigger is `p^w`.
    """

    def __init__(self, pattern: bytes, triggers: str) -> None:
        self.pattern = pattern
        self.triggers = triggers.split(",")
        SEARCHES.append(self)


def possible_starts(lower: bytes) -> Mapping[Search, Sequence[int]]:
    """For each search that has a trigger in the text, list the offsets at which it may match.

    Without triggers, every search is listed, and `View.find` makes a pass for it.
    """
    if not USE_TRIGGERS:
        return dict.fromkeys(SEARCHES, ())
    automaton, targets = _automaton()
    starts: dict[Search, list[int]] = {}
    for start, _, index in automaton.find_overlapping(lower + b"\0"):  # a third character for `_words_for`
        search, offset = targets[index]
        starts.setdefault(search, []).append(start + offset)
    return starts


@cache
def _automaton() -> tuple["DoubleArrayAhoCorasick", list[tuple[Search, int]]]:
    """Also return, for each of its words, the search and how far into the word a match begins."""
    all_words, targets = [], []
    for search in SEARCHES:
        for trigger in search.triggers:
            words = _words_for(trigger)
            all_words += words
            targets += [(search, max(0, trigger.find("^")))] * len(words)
    return DoubleArrayAhoCorasick(all_words), targets


def _words_for(trigger: str) -> list[bytes]:
    """One word of two characters would halve the automaton's speed, so it is listed with each possible third."""
    word = trigger.replace("^", "").encode()
    if len(word) > 2:
        return [word]
    return [word + bytes([following]) for following in range(128)]
