"""Decides how well a book must match for a query to get passages, and how many. Most prompts get none."""

from typing import NamedTuple

from memlab.history.prompts import Need, read_prompt
from memlab.index import cues
from memlab.library.ranking import Ranked
from memlab.recall import Query
from memlab.recall.packet import FULL, HALF, SHORT

_ALONE = 0.55  # the share of a query that one word must be, to count without a second
_LONGEST_QUESTION = 300  # characters
# The prompt is a reply, or points at the work in hand. A large manual has the words of most such prompts by chance.
_ABOUT_THE_WORK = cues.Cue(
    r"\b(?:now|this|these|those|again|here|you|your|let's)\b",
    r"^\W*(?:yes|no|ok|okay|oh|but|and|so)\b",
    r"^\W*(?:\w+ ){0,2}(?:it|that|they)\b(?! (?:ok|safe|possible|true)\b| \w+ to\b)",  # so early, it points outside
    r"^(?!\W*(?:how|wh)).*\bwe\b|\b(?:did|have|were) we\b|\bdid i\b",
    "这个|现在|刚才",
)


class Demand(NamedTuple):
    """What a passage must hold, as `Ranked` measures it, and how much the query is then given."""

    match: float
    evidence: float
    room: int  # characters
    floor: float = 0.35  # of the best score, below which a passage is left out
    words: int = 2

    def is_met(self, passage: Ranked) -> bool:
        has_enough_words = passage.words >= self.words or passage.match >= _ALONE
        return passage.match >= self.match and passage.evidence >= self.evidence and has_enough_words


# Fitted on 175 questions about four manuals, against 1,700 prompts from real coding sessions, of which 2 to 3% get
# passages. A match of 0.3 for questions answered two more of the former, and raised the latter by half.
_QUESTION = Demand(0.4, 0.5, FULL)
_OTHER_PROMPT = Demand(0.7, 1.5, SHORT)
_SEARCH = Demand(0.3, 0.0, FULL, words=0)


def demand_of(query: Query) -> Demand | None:
    """Return None for a prompt that needs no search. Its text must be the user's own words."""
    if query.explicit:
        return _SEARCH._replace(room=query.room or FULL)
    need = read_prompt(query.text, opening=True).need
    if need in (Need.NOTHING, Need.RESUMING, Need.ELSEWHERE):
        return None
    if not _asks_in_general(query.text, need):
        return _OTHER_PROMPT
    if query.answered:  # the conversation's own past needs room too
        return _QUESTION._replace(room=HALF)
    return _QUESTION


def _asks_in_general(text: str, need: Need) -> bool:
    """A past tense is no bar, since it may describe a case: "I deleted a file, how do I get it back"."""
    if len(text) > _LONGEST_QUESTION or _ABOUT_THE_WORK.found_in(text):
        return False
    return need is Need.QUESTION or cues.ASKS.found_in(text)
