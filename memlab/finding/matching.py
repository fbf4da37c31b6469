"""Finds the conversations that a description fits, such as "the one where we added session end hooks"."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from typing import NamedTuple

from memlab.finding.excerpts import phrase_pattern
from memlab.finding.indexes import UNREADABLE
from memlab.finding.names import ids_meant
from memlab.finding.reach import Reach
from memlab.finding.recorded import Recorded, if_few
from memlab.history.index import SPAN, HistoryIndex
from memlab.history.overview import Overview
from memlab.history.turns import read_turns
from memlab.index.terms import terms
from memlab.recall.parsing import term_weights
from memlab.recall.periods import period_in
from memlab.runtime.clock import local
from memlab.runtime.manifest import TAG_LENGTH

Turns = dict[tuple[Recorded, int], float]  # how strongly each turn has one term, up to 1

_MOST_TERMS = 16
_TURNS_EACH = 8  # about so many has a conversation
_IN_A_TOOL = 0.5  # the strength of a term that only a command or its output has
# What counts besides the turn that fits best, which counts 1.
_TITLE = 0.8
_THROUGHOUT = 0.8
_NAMED_TIME = 0.5
# The share of the words' weight that a conversation must have: enough, or else near the best and not too little.
_ENOUGH, _NEAR, _LEAST = 0.5, 0.8, 0.3
_FLOOR = 0.55  # of the best score
_FEW_TERMS = 2  # so few are a filter, which every conversation that has them passes


class Candidate(NamedTuple):
    conversation: Recorded
    name: str  # its title and branches
    overview: Overview


def rank_conversations(reach: Reach, words: str, candidates: Sequence[Candidate]) -> list[Recorded]:
    """Pick the conversations that fit, best first. Equals keep their order."""
    said = dict(Counter(term_weights(words)).most_common(_MOST_TERMS))
    found = _turns_with(reach, said, [one.conversation for one in candidates if not one.conversation.kept_out])
    in_names = {one.conversation: said.keys() & terms(one.name) for one in candidates}
    weights = _weights(said, found, in_names.values(), sum(one.overview.turns for one in candidates))
    best_turns, amounts = _add_up(found, weights)
    held = {one: sum(weights[term] for term in named | amounts[one].keys()) for one, named in in_names.items()}
    needed = max(_LEAST, min(_ENOUGH, _NEAR * max(held.values(), default=0)))

    period, pattern = period_in(words, date.today()), phrase_pattern(words)
    by_id = []
    if len(words) >= TAG_LENGTH:
        by_id = ids_meant(words, (one.conversation.id for one in candidates))
    scores = {}
    for one, name, overview in candidates:
        spelt_out = one.id in by_id or bool(pattern.search(name))
        in_period = bool(period and period.first <= local(overview.ended).date() <= period.last)
        if held[one] >= needed or spelt_out or in_period:
            half = 0.5 + overview.turns / _TURNS_EACH  # a long conversation has many words by chance
            throughout = sum(weights[term] * amount / (amount + half) for term, amount in amounts[one].items())
            in_name = sum(weights[term] for term in in_names[one]) + spelt_out
            scores[one] = best_turns[one] + _THROUGHOUT * throughout + _TITLE * in_name + _NAMED_TIME * in_period
    best = max(scores.values(), default=0)
    kept = [one for one in scores if scores[one] >= _FLOOR * best or (len(said) <= _FEW_TERMS and held[one] > 0.99)]
    return sorted(kept, key=lambda one: -scores[one])


def _weights(
    said: Mapping[str, float], found: Mapping[str, Turns], in_names: Iterable[set[str]], turns: int
) -> dict[str, float]:
    """Give each term its share of the description, the rare ones most."""
    named = set().union(*in_names)
    weights = {term: said[term] * math.log(1 + (turns + 1) / (len(found[term]) + 1)) for term in said}
    for term in said:
        if not found[term] and term not in named:  # the user remembers it in other words
            weights[term] /= 4
    total = sum(weights.values())
    return {term: weight / total for term, weight in weights.items()}


def _add_up(
    found: Mapping[str, Turns], weights: Mapping[str, float]
) -> tuple[dict[Recorded, float], dict[Recorded, dict[str, float]]]:
    """Return for each conversation the score of its best turn, and how much of each term it has in all."""
    by_turn: dict[tuple[Recorded, int], float] = defaultdict(float)
    amounts: dict[Recorded, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for term, turns in found.items():
        for turn, strength in turns.items():
            by_turn[turn] += weights[term] * strength
            amounts[turn[0]][term] += strength
    best: dict[Recorded, float] = defaultdict(float)
    for (conversation, _), score in by_turn.items():
        best[conversation] = max(best[conversation], score)
    return best, amounts


def _turns_with(reach: Reach, wanted: Collection[str], conversations: Collection[Recorded]) -> dict[str, Turns]:
    found: dict[str, Turns] = {term: {} for term in wanted}
    unread = set(conversations)
    for indexes in reach.indexes.values():
        entries = indexes.entries
        numbered = {entries[one.id].number: one for one in conversations if one.id in entries}
        unread.difference_update(numbered.values())
        if not numbered:
            continue
        for term in wanted:
            found[term] |= indexes.read_history(partial(_indexed_turns, term, numbered))
    for one in if_few(unread):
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
