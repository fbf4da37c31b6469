"""Decides whether a prompt gets a packet, and how long. A packet stays in the context, so each must earn its room."""

import math
from collections.abc import Sequence

from memlab.index.snapshot import Snapshot
from memlab.index.terms import terms
from memlab.recall import vocabulary, weights
from memlab.recall.corpus import LeftOut
from memlab.recall.packet import FULL, HALF, SHORT
from memlab.recall.parsing import ParsedQuery
from memlab.recall.query import Query
from memlab.recall.ranking import Ranked, best_record
from memlab.recall.weighting import WeightedQuery

_CLEAR = 0.3  # evidence beyond what is needed
_WITNESSES = 20  # the best passages, whose evidence counts
_WHOLE = 0.9  # the share of a prompt's weight that counts as all of it
_IN_VIEW = 0.5  # the share of a prompt's weight that, if the latest messages have it, makes them its subject


def is_hopeless(
    query: Query, parsed: ParsedQuery, weighted: WeightedQuery, snapshot: Snapshot, left_out: LeftOut
) -> bool:
    """Tell, before any passage is ranked, that a prompt gets no packet whatever they hold."""
    if not query.is_prompt or (parsed.period and parsed.looks_back):
        return False
    looks_back = _looks_back(parsed, weighted)
    if _only_fillers(parsed) and not (looks_back or parsed.past_tense or parsed.personal or parsed.borrowed):
        return True  # "what time is it?" names nothing, so any match would be a whole one
    if parsed.foreign and not parsed.asks and all(term.importance <= weights.FILLER for term in weighted.terms):
        return True  # only courtesies match
    found = sum(term.weight for term in weighted.terms) / weighted.total
    at_most = sum(term.evidence for term in weighted.terms) + weights.COVERAGE * found
    if found <= _WHOLE and at_most < _needed(parsed, looks_back, snapshot.size):
        return True
    if looks_back or parsed.asks or not query.recent_visible:
        return False
    # An order needs no memory if it is about what was just said, or its best match is still in the context.
    return _is_in_view(query, weighted) or best_record(snapshot, left_out, weighted, query.prompt) in left_out.visible


def room_for(query: Query, parsed: ParsedQuery, weighted: WeightedQuery, passages: Sequence[Ranked], size: int) -> int:
    """Return the characters that these passages deserve, in an index of this size. 0 means silence."""
    if not passages:
        return 0
    if not query.is_prompt:
        return query.room or FULL
    looks_back = _looks_back(parsed, weighted)
    surplus = _evidence(weighted, passages[:_WITNESSES]) - _needed(parsed, looks_back, size)
    if surplus < 0 and not (parsed.period and parsed.looks_back):
        return 0
    if parsed.asks and looks_back:
        return FULL
    if not query.recent_visible:  # just after a compaction, the model has the least to go on
        if looks_back or parsed.asks or parsed.personal or surplus > _CLEAR:
            return FULL
        return SHORT
    if _is_in_view(query, weighted):
        return SHORT
    if parsed.asks and (parsed.past_tense or surplus > _CLEAR):
        return FULL
    if looks_back:
        return HALF
    return SHORT


def smallness(size: int) -> float:
    """Return 1 for an index of up to 30 passages, falling to 0 at 300."""
    return min(1.0, max(0.0, math.log10(300 / size)))


def _looks_back(parsed: ParsedQuery, weighted: WeightedQuery) -> bool:
    return parsed.looks_back or weighted.author is not None


def _only_fillers(parsed: ParsedQuery) -> bool:
    light = vocabulary.light_terms()
    return all(light.get(term) == weights.FILLER for term in parsed.terms)


def _is_in_view(query: Query, weighted: WeightedQuery) -> bool:
    """Tell whether the prompt is about what the latest messages say."""
    in_view = set(terms(query.recent))
    return sum(term.weight for term in weighted.terms if term.term in in_view) >= _IN_VIEW * weighted.total


def _evidence(weighted: WeightedQuery, passages: Sequence[Ranked]) -> float:
    """Measure how unlikely the match is to be chance: rare words stand together, or most of the prompt is there."""
    together = 0.0
    whole = 0.0
    for bits in {passage.terms for passage in passages}:
        held = [term for bit, term in enumerate(weighted.terms) if bits >> bit & 1]
        together = max(together, sum(term.evidence for term in held))
        if sum(term.weight for term in held) > _WHOLE * weighted.total:
            whole = weights.WHOLE_PROMPT
    return together + weights.COVERAGE * max(passage.match for passage in passages) + whole


def _needed(parsed: ParsedQuery, looks_back: bool, size: int) -> float:
    if looks_back:
        return weights.NEEDED_LOOKING_BACK
    if parsed.personal or parsed.period or parsed.borrowed:
        return weights.NEEDED_PERSONAL
    needed = weights.NEEDED_QUESTION if parsed.asks or parsed.past_tense else weights.NEEDED_OTHERWISE
    return max(weights.NEEDED_PERSONAL, needed - weights.SMALL_STORE * smallness(size))
