"""Weighs a query's terms against one index: how rare each is there, and what else may stand for it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import tantivy

from memlab.index import snapshot as match
from memlab.index.documents import author_tag
from memlab.index.snapshot import MOST_FLAGS, Snapshot
from memlab.index.terms import is_unspaced, stem
from memlab.recall import vocabulary, weights
from memlab.recall.parsing import ParsedQuery

_MOST_TERMS = MOST_FLAGS - 1  # one flag is the author's
_PADDING = 50  # passages added to every store's size, so that in a tiny one a term that all records have still counts
_MOST_GUESSES = 3
_MOST_BORROWED = 6
_DOUBT = 0.7  # the evidence of a guess, or of a pair of characters, which is often half a word


class WeightedTerm(NamedTuple):
    term: str
    query: tantivy.Query  # matches the term, or what stands for it
    weight: float
    evidence: float  # what finding it shows; 1 for a word that a single passage has
    boost: float  # brings its BM25 score in line with its weight


class WeightedQuery(NamedTuple):
    terms: list[WeightedTerm]  # lightest first
    total: float  # the weight of all that the query says, found or not
    author: tantivy.Query | None


def weigh_terms(snapshot: Snapshot, parsed: ParsedQuery) -> WeightedQuery:
    counts = {term: snapshot.frequency(term) for term in parsed.terms}
    names = [term for term in counts if len(term) > 1 and snapshot.tagged(author_tag(term))]
    importance = parsed.terms | dict.fromkeys(names, weights.NAME)
    found = [_weighted(snapshot, term, importance[term], count) for term, count in counts.items() if count]
    unknown = {term for term, count in counts.items() if not count and term not in names}
    guesses = list(_guesses(snapshot, parsed, unknown))
    found += guesses
    unknown -= {guess.term for guess in guesses}
    if all(importance[term] < 1 for term in unknown):
        found += _borrowed(snapshot, parsed)
    found = _heaviest(found, _MOST_TERMS)
    missing = sum(importance[term] for term in unknown) * _rarity(snapshot, 1)
    total = sum(term.weight for term in found) + missing
    author = None
    if names:
        author = match.any_of(match.tag(author_tag(name)) for name in names)
    return WeightedQuery(_heaviest([*found, *_synonyms(snapshot, importance)], _MOST_TERMS), total or 1.0, author)


def _rarity(snapshot: Snapshot, count: int) -> float:
    return math.log(1 + (max(0, snapshot.size - count) + _PADDING) / (count + 0.5))


def _weighted(
    snapshot: Snapshot, term: str, importance: float, count: int, guess: tantivy.Query | None = None
) -> WeightedTerm:
    weight = importance * _rarity(snapshot, count)
    certainty = vocabulary.light_terms().get(term, 1.0)  # an everyday word is rare in a store only by chance
    if guess or is_unspaced(term):
        certainty = _DOUBT
    evidence = certainty * weight / _rarity(snapshot, 1)
    return WeightedTerm(term, guess or match.term(term), weight, evidence, boost=importance)


def _heaviest(terms: list[WeightedTerm], count: int) -> list[WeightedTerm]:
    return sorted(terms, key=lambda term: term.weight)[-count:]


def _guesses(snapshot: Snapshot, parsed: ParsedQuery, unknown: set[str]) -> Iterator[WeightedTerm]:
    """Guess what the words that no passage has were meant to be."""
    words = [term for term in unknown if parsed.terms[term] == 1 and len(term) > 3]
    typos = sorted((word for word in words if word.isascii() and word.isalpha()), key=lambda word: (len(word), word))
    guesses = {term: match.misspelt(term) for term in typos[-_MOST_GUESSES:]}
    if parsed.unfinished:
        guesses[parsed.unfinished] = match.beginning(parsed.unfinished)
    for term, query in guesses.items():
        count = snapshot.count(query)
        if count:
            guess = _weighted(snapshot, term, weights.TYPO, count, query)
            yield guess._replace(boost=guess.weight)  # tantivy scores every such match as 1
        else:
            yield from _as_two_words(snapshot, term)


def _as_two_words(snapshot: Snapshot, term: str) -> Iterator[WeightedTerm]:
    """Look for two terms of the index that a word joins, as "roadtrip" and "worktree" do."""
    for at in range(2, len(term) - 2):
        # The stem of a long word has lost a final "e" that the stem of a short one keeps.
        for head, tail in ((stem(term[:at]), term[at:]), (stem(term[:at]), f"{term[at:]}e")):
            if snapshot.frequency(head) and snapshot.frequency(tail):
                query = match.term(head).and_must_match(match.term(tail))
                count = snapshot.count(query)
                if count:
                    yield _weighted(snapshot, term, weights.TYPO, count, query)
                return


def _synonyms(snapshot: Snapshot, importance: dict[str, float]) -> Iterator[WeightedTerm]:
    taken = set(importance)
    for term, weight in importance.items():
        others = [other for other in vocabulary.synonyms().get(term, ()) if other not in taken]
        taken.update(others)
        stored = [other for other in others if snapshot.frequency(other)]
        if not stored:
            continue
        share = weights.SYNONYM if snapshot.frequency(term) else 1  # without the term, they are the store's word for it
        count = sum(map(snapshot.frequency, stored))
        yield _weighted(snapshot, term, weight * share, count, match.any_of(map(match.term, stored)))


def _borrowed(snapshot: Snapshot, parsed: ParsedQuery) -> list[WeightedTerm]:
    counts = {term: snapshot.frequency(term) for term in parsed.borrowed}
    terms = [_weighted(snapshot, term, weights.BORROWED, count) for term, count in counts.items() if count]
    return _heaviest(terms, _MOST_BORROWED)
