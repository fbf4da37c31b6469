"""A question's terms as they stand in one index: how rare each is, and what else may stand for it."""

import math
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from tantivy import Query

from memlab.index import snapshot as match
from memlab.index.documents import author_tag
from memlab.index.snapshot import Snapshot
from memlab.recall import vocabulary
from memlab.recall.question import Question
from memlab.recall.weights import W

_THIN = 50  # passages added to every store's size, so that in a tiny one a term that all records have still counts
_MOST_TYPOS = 3
_EPOCH = date(1970, 1, 1).toordinal()


class Clue(NamedTuple):
    weight: float
    rarity: float
    query: Query


@dataclass(frozen=True)
class Clues:
    words: list[Clue]  # lightest first
    total: float  # the weight of all that the question says, found or not
    author: Query | None
    days: range


def gather(snapshot: Snapshot, question: Question) -> Clues:
    def rarity(frequency: int) -> float:
        return math.log(1 + (snapshot.size + _THIN - frequency) / (frequency + 0.5)) ** W.power

    words: list[Clue] = []
    authors, unknown, missing = [], [], 0.0
    for term, says in question.terms.items():
        frequency = snapshot.frequency(term)
        if term.isalpha() and len(term) > 1 and snapshot.has_tag(author_tag(term)):
            authors.append(match.tag(author_tag(term)))
            says *= W.filler
        if frequency:
            words.append(Clue(says * rarity(frequency), rarity(frequency), match.term(term)))
        else:
            unknown.append((term, says))
    typos = sorted((term for term, says in unknown if says == 1 and _may_be_typo(term)), key=len)[-_MOST_TYPOS:]
    for term, says in unknown:
        if term in typos and (frequency := snapshot.count(near := match.misspelt(term))):
            words.append(Clue(W.typo * rarity(frequency), 1.0, near))
        else:
            missing += says * rarity(1)
    words.sort(key=lambda clue: clue.weight)
    total = missing + sum(clue.weight for clue in words[-W.lanes :])
    for term, says in question.terms.items():
        others = [other for other in vocabulary.synonyms().get(term, ()) if other not in question.terms]
        if frequency := sum(map(snapshot.frequency, others)):
            rare = rarity(min(snapshot.size, frequency))
            words.append(Clue(says * W.synonym * rare, rare, match.any_of(map(match.term, others))))
    words.sort(key=lambda clue: clue.weight)
    days = range(0)
    if period := question.period:
        days = range(period.first.toordinal() - _EPOCH - W.slack, period.last.toordinal() - _EPOCH + W.late + 1)
    return Clues(words[-W.lanes :], total, match.any_of(authors) if authors else None, days)


def _may_be_typo(term: str) -> bool:
    return len(term) >= 4 and term.isascii() and term.isalpha()
