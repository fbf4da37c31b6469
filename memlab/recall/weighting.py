"""A question's terms as they stand in one index: how rare each is, and what else may stand for it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from tantivy import Query

from memlab.index import snapshot as match
from memlab.index.documents import author_tag
from memlab.index.snapshot import MOST_FLAGS, Snapshot
from memlab.index.terms import is_unspaced, stem
from memlab.recall import vocabulary, weights
from memlab.recall.parsing import ParsedQuery

_MOST = MOST_FLAGS - 1  # one flag is the author's
_THIN = 50  # passages added to every store's size, so that in a tiny one a term that all records have still counts
_MOST_TYPOS = 3
_MOST_BORROWED = 6


class WeightedTerm(NamedTuple):
    weight: float
    proof: float  # what finding it shows; 1 for a word that a single passage has
    boost: float  # brings its BM25 score in line with its weight
    term: str
    query: Query


class WeightedQuery(NamedTuple):
    words: list[WeightedTerm]  # lightest first
    total: float  # the weight of all that the question says, found or not
    author: Query | None


def weigh_terms(snapshot: Snapshot, question: ParsedQuery) -> WeightedQuery:
    counts = {term: snapshot.frequency(term) for term in question.terms}
    names = [term for term in counts if len(term) > 1 and snapshot.tagged(author_tag(term))]
    says = question.terms | dict.fromkeys(names, weights.NAME)
    words = [_clue(snapshot, term, says[term], count) for term, count in counts.items() if count]
    unknown = {term for term, count in counts.items() if not count and term not in names}
    for clue in list(_guesses(snapshot, question, unknown)):
        words.append(clue)
        unknown.discard(clue.term)
    if all(says[term] < 1 for term in unknown):
        words += _borrowed(snapshot, question)
    words = _heaviest(words, _MOST)
    total = sum(clue.weight for clue in words) + sum(says[term] for term in unknown) * _rarity(snapshot, 1)
    author = match.any_of(match.tag(author_tag(name)) for name in names) if names else None
    return WeightedQuery(_heaviest([*words, *_synonyms(snapshot, says)], _MOST), total or 1.0, author)


def _rarity(snapshot: Snapshot, count: int) -> float:
    return math.log(1 + (max(0, snapshot.size - count) + _THIN) / (count + 0.5))


def _clue(snapshot: Snapshot, term: str, says: float, count: int, guess: Query | None = None) -> WeightedTerm:
    weight = says * _rarity(snapshot, count)
    # A guess proves less than the word itself, and so does a pair of characters, which is often half a word.
    # An everyday word is rare in a store only by chance.
    doubt = 0.7 if guess or is_unspaced(term) else vocabulary.lighter().get(term, 1.0)
    proof = doubt * weight / _rarity(snapshot, 1)
    return WeightedTerm(weight, proof, says, term, guess or match.term(term))


def _heaviest(clues: list[WeightedTerm], count: int) -> list[WeightedTerm]:
    return sorted(clues, key=lambda clue: clue.weight)[-count:]


def _guesses(snapshot: Snapshot, question: ParsedQuery, unknown: set[str]) -> Iterator[WeightedTerm]:
    """What a word that no passage has may have been meant to be."""
    typos = [term for term in unknown if question.terms[term] == 1 and len(term) > 3 and term.isascii()]
    typos = sorted(filter(str.isalpha, typos), key=lambda term: (len(term), term))[-_MOST_TYPOS:]
    guesses = {term: match.misspelt(term) for term in typos}
    if question.unfinished:
        guesses[question.unfinished] = match.beginning(question.unfinished)
    for term, query in guesses.items():
        if count := snapshot.count(query):
            clue = _clue(snapshot, term, weights.TYPO, count, query)
            yield clue._replace(boost=clue.weight)  # tantivy scores every such match as 1
        elif parts := _split(snapshot, term):
            query = match.term(parts[0]).and_must_match(match.term(parts[1]))
            if count := snapshot.count(query):
                yield _clue(snapshot, term, weights.TYPO, count, query)


def _split(snapshot: Snapshot, term: str) -> tuple[str, str] | None:
    """Two terms of the index that a word joins, as "roadtrip" and "worktree" do."""
    # The stem of a long word has lost a final "e" that the stem of a short one keeps.
    halves = ((stem(term[:at]), term[at:] + end) for at in range(2, len(term) - 2) for end in ("", "e"))
    return next((parts for parts in halves if all(map(snapshot.frequency, parts))), None)


def _synonyms(snapshot: Snapshot, says: dict[str, float]) -> Iterator[WeightedTerm]:
    taken = set(says)
    for term, weight in says.items():
        others = [other for other in vocabulary.synonyms().get(term, ()) if other not in taken]
        taken.update(others)
        if counts := {other: count for other in others if (count := snapshot.frequency(other))}:
            query = match.any_of(map(match.term, counts))
            share = weights.SYNONYM if snapshot.frequency(term) else 1  # else it is the store's word for the idea
            yield _clue(snapshot, term, weight * share, sum(counts.values()), query)


def _borrowed(snapshot: Snapshot, question: ParsedQuery) -> list[WeightedTerm]:
    counts = {term: snapshot.frequency(term) for term in question.borrowed}
    clues = [_clue(snapshot, term, weights.BORROWED, count) for term, count in counts.items() if count]
    return _heaviest(clues, _MOST_BORROWED)
