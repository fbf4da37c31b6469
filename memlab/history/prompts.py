"""Tells from a prompt's wording alone what it may need of the past. Most need nothing, and cost no search."""

from enum import Enum, auto
from typing import NamedTuple

from memlab.index import cues

_LONGEST_QUESTION = (
    600  # characters. A longer prompt brings its own material, and in half as many a cue may be an aside
)


class Need(Enum):
    NOTHING = auto()  # small talk or a chore
    RESUMING = auto()  # "carry on"
    ORDER = auto()
    QUESTION = auto()  # about how things are
    PAST = auto()  # about what happened, in this conversation or another
    ELSEWHERE = auto()  # about another occasion


class Prompt(NamedTuple):
    words: str  # the user's own
    need: Need
    resumes: bool  # it asks to go on, or where the work stands


def read_prompt(words: str, opening: bool) -> Prompt:
    """`opening`: the conversation has no past of its own yet that the words could refer to."""
    resumes = len(words) <= _LONGEST_QUESTION and cues.RESUMES.found_in(words)
    return Prompt(words, _need(words, resumes, opening), resumes)


def _need(words: str, resumes: bool, opening: bool) -> Need:
    asks = cues.ASKS.found_in(words) or cues.ASKS_WHETHER.found_in(words)
    asks = asks or (words.rstrip().endswith("?") and not cues.ASKS_POLITELY.found_in(words))  # in any language
    if cues.is_routine(words) and not (resumes and asks):
        return Need.RESUMING if resumes else Need.NOTHING
    if len(words) > _LONGEST_QUESTION:
        return Need.ORDER
    if len(words) > _LONGEST_QUESTION // 2:
        if cues.OTHER_OCCASION.found_in(words) or (asks and opening):
            return Need.QUESTION
        return Need.ORDER
    if cues.OTHER_OCCASION.found_in(words):
        return Need.ELSEWHERE
    if not opening and cues.POINTS.found_in(words) and not cues.ASKS_OWN_WORDS.found_in(words):
        return Need.ORDER  # "is there a test for this?" is about what the model has before it
    if cues.SHARED_PAST.found_in(words) and (opening or asks or not words.rstrip().endswith("?")):
        return Need.PAST
    if asks and (cues.PAST_TENSE.found_in(words) or cues.ASKS_ABOUT_SELF.found_in(words)):
        return Need.PAST
    return Need.QUESTION if asks else Need.ORDER
