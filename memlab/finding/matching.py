"""Finds the conversations that a description fits, such as "the one where we added session end hooks"."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import date
from functools import partial

from memlab.finding.excerpts import phrase_pattern
from memlab.finding.indexes import UNREADABLE
from memlab.finding.reach import Reach
from memlab.finding.recorded import Recorded
from memlab.history.index import SPAN, HistoryIndex
from memlab.history.turns import read_turns
from memlab.index.terms import terms
from memlab.recall.parsing import term_weights
from memlab.recall.periods import period_in
from memlab.runtime.clock import local

Turns = dict[tuple[Recorded, int], float]  # how strongly each turn has one term, up to 1

_MOST_TERMS = 16
_MOST_READ = 40  # conversations that no index has
_TURNS_EACH = 8  # about so many has a conversation
_IN_A_TOOL = 0.5  # the strength of a term that only a command or its output has
# What counts besides the turn that fits best, which counts 1.
_TITLE = 0.8
_THROUGHOUT = 0.8
_NAMED_TIME = 0.5
_NEEDED = 0.5  # the share of the words' weight that a conversation must have
_FLOOR = 0.4  # of the best score


def rank_conversations(
    reach: Reach, words: str, names: Mapping[Recorded, str], times: Mapping[Recorded, float]
) -> list[Recorded]:
    """Pick those of the conversations that fit, best first. `names` has each one's title and branches, latest first."""
    said = dict(Counter(term_weights(words)).most_common(_MOST_TERMS))
    found = _turns_with(reach, said, [one for one in names if not one.kept_out])
    in_names = {one: said.keys() & terms(name) for one, name in names.items()}
    size = _TURNS_EACH * len(names) + 1
    named = Counter(term for held in in_names.values() for term in held)
    weights = {term: said[term] * math.log(1 + size / (len(found[term]) + 1)) for term in said}
    for term in said:
        if not (found[term] or named[term]):  # the user remembers it in other words
            weights[term] /= 4
    total = sum(weights.values()) or 1

    by_turn: dict[tuple[Recorded, int], float] = defaultdict(float)
    amounts: dict[Recorded, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for term, turns in found.items():
        for turn, strength in turns.items():
            by_turn[turn] += weights[term] * strength
            amounts[turn[0]][term] += strength
    best_turn: dict[Recorded, float] = defaultdict(float)
    for (one, _), score in by_turn.items():
        best_turn[one] = max(best_turn[one], score)

    period, pattern = period_in(words, date.today()), phrase_pattern(words)
    scores = {}
    for one, name in names.items():
        held = sum(weights[term] for term in in_names[one] | amounts[one].keys())
        spelt_out = bool(pattern.search(name)) or (len(words) > 3 and one.id.startswith(words)) or words == one.tag
        in_period = bool(period and period.first <= local(times[one]).date() <= period.last)
        if held >= _NEEDED * total or spelt_out or in_period:
            throughout = sum(weights[term] * amount / (amount + 1) for term, amount in amounts[one].items())
            in_name = sum(weights[term] for term in in_names[one])
            score = (best_turn[one] + _THROUGHOUT * throughout + _TITLE * in_name) / total
            scores[one] = score + _TITLE * spelt_out + _NAMED_TIME * in_period
    least = _FLOOR * max(scores.values(), default=0)
    return sorted((one for one in scores if scores[one] >= least), key=lambda one: -scores[one])


def _turns_with(reach: Reach, wanted: Collection[str], conversations: Collection[Recorded]) -> dict[str, Turns]:
    found: dict[str, Turns] = {term: {} for term in wanted}
    unread = set(conversations)
    for indexes in reach.indexes.values():
        entries = indexes.entries
        numbered = {entries[one.id].number: one for one in conversations if one.id in entries}
        unread.difference_update(numbered.values())
        for term in wanted if numbered else ():
            found[term] |= indexes.read_history(partial(_indexed_turns, term, numbered))
    for one in unread if len(unread) <= _MOST_READ else ():
        with suppress(*UNREADABLE):
            for turn in read_turns(one.store):
                texts = [said.quote.text for said in turn.said] + [edit.path for edit in turn.edits]
                for term in found.keys() & terms("\n".join(texts)):
                    found[term][one, turn.first.seq] = 1.0
    return found


def _indexed_turns(term: str, numbered: Mapping[int, Recorded], index: HistoryIndex) -> Turns:
    rows, strongest = index.rows_with("turn_terms", term), 1.0
    if not rows:
        rows, strongest = index.rows_with("quote_terms", term), _IN_A_TOOL
    best = max((score for _, score in rows), default=1.0)
    return {(numbered[id // SPAN], id): strongest * score / best for id, score in rows if id // SPAN in numbered}
