"""Whether a prompt gets a packet, and how long a one. A packet stays in the context, so each must earn its room."""

import math
from collections.abc import Sequence

from memlab.index.terms import terms
from memlab.recall import vocabulary, weights
from memlab.recall.parsing import ParsedQuery
from memlab.recall.query import Query
from memlab.recall.ranking import Ranked
from memlab.recall.weighting import WeightedQuery

FULL, HALF, SHORT = 4000, 2200, 1200
_CLEAR, _STRONG = 0.3, 1.0  # evidence beyond what is needed
_WITNESSES = 20
_WHOLE = 0.9
_IN_VIEW = 0.5  # the share of a prompt's weight that, if the latest messages have it, makes them its subject


def room_for(query: Query, question: ParsedQuery, clues: WeightedQuery, passages: Sequence[Ranked], size: int) -> int:
    """The characters that these passages deserve, in an index of this size. 0 means silence."""
    if not passages:
        return 0
    if query.explicit or query.task:
        return query.room or FULL
    looks_back = question.looks_back or clues.author is not None
    only_fillers = all(vocabulary.lighter().get(term) == weights.FILLER for term in question.terms)
    if only_fillers and not (looks_back or question.past or question.personal or question.borrowed):
        return 0  # "what time is it?" names nothing, so any match would be a whole one
    surplus = _evidence(clues, passages[:_WITNESSES]) - _needed(question, looks_back, size)
    if surplus < 0 and not (question.period and question.looks_back):
        return 0
    if question.asks and looks_back:
        return FULL
    if not query.recent_visible:  # just after a compaction, the model has the least to go on
        return FULL if looks_back or question.asks or question.personal or surplus > _CLEAR else SHORT
    in_view = set(terms(query.recent))
    if sum(clue.weight for clue in clues.words if clue.term in in_view) >= _IN_VIEW * clues.total:
        return SHORT if looks_back or question.asks or surplus > _STRONG else 0
    if question.asks:
        return FULL if question.past or surplus > _CLEAR else SHORT
    return HALF if looks_back else SHORT


def smallness(size: int) -> float:
    """1 for an index of up to 30 passages, falling to 0 at 300."""
    return min(1.0, max(0.0, math.log10(300 / size)))


def _evidence(clues: WeightedQuery, passages: Sequence[Ranked]) -> float:
    """Rare words that stand together are seldom chance, and neither is a match for most of what was asked."""
    held = [
        [clue for bit, clue in enumerate(clues.words) if flags >> bit & 1]
        for flags in {passage.flags for passage in passages}
    ]
    together = max(sum(clue.proof for clue in own) for own in held)
    whole = any(sum(clue.weight for clue in own) > _WHOLE * clues.total for own in held)
    return together + 2 * max(passage.match for passage in passages) + 0.7 * whole


def _needed(question: ParsedQuery, looks_back: bool, size: int) -> float:
    if looks_back:
        return weights.NEEDED_LOOKING_BACK
    if question.personal or question.period or question.borrowed:
        needed = weights.NEEDED_PERSONAL
    elif question.past:
        needed = weights.NEEDED_PAST
    else:
        needed = weights.NEEDED_QUESTION if question.asks else weights.NEEDED_OTHERWISE
    return max(weights.NEEDED_PERSONAL, needed - weights.SMALL_STORE * smallness(size))
