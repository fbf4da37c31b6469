"""Weighs a query's terms against one index: how rare each is there, and what else may stand for it."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import tantivy

from memlab.index import snapshot as match
from memlab.index.documents import author_tag
from memlab.index.snapshot import MOST_FLAGS, Snapshot
from memlab.index.terms import is_unspaced
from memlab.recall import vocabulary, weights, word_forms
from memlab.recall.parsing import ParsedQuery

_MOST_TERMS = MOST_FLAGS - 1  # one flag is the author's
_PADDING = 50  # passages added to every store's size, so that in a tiny one a term that all records have still counts
_MOST_GUESSES = 3
_MOST_FOREIGN_GUESSES = 6
_MOST_BORROWED = 6
_EVERYWHERE, _EVERYWHERE_SHARE = 4, 0.1  # passages
_UNMISTAKABLE = 12  # letters. What resembles so long a word is no chance
_DOUBT = 0.7  # the evidence of a guess, or of a pair of characters, which is often half a word


class WeightedTerm(NamedTuple):
    term: str
    query: tantivy.Query  # matches the term, or what stands for it
    weight: float
    evidence: float  # what finding it shows; 1 for a word that a single passage has
    importance: float  # how much it says, before its rarity counts
    boost: float  # brings its BM25 score in line with its weight


class WeightedQuery(NamedTuple):
    terms: list[WeightedTerm]  # lightest first
    total: float  # the weight of all that the query says, found or not
    author: tantivy.Query | None


def weigh_terms(snapshot: Snapshot, parsed: ParsedQuery) -> WeightedQuery:
    counts = {term: snapshot.frequency(term) for term in parsed.terms}
    names = [term for term in counts if len(term) > 1 and snapshot.tagged(author_tag(term))]
    importance = parsed.terms | dict.fromkeys(names, weights.NAME)
    known = [term for term, count in counts.items() if count]
    if parsed.foreign:  # no list names its courtesies and fillers, so they are told by being everywhere
        for term in known:
            if _is_everywhere(snapshot, counts[term]):
                importance[term] *= weights.FILLER
    found = [_weighted(snapshot, term, importance[term], counts[term]) for term in known]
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
    found += _synonyms(snapshot, importance)
    if parsed.foreign:
        found += _inflections(snapshot, known, importance)
    return WeightedQuery(_heaviest(found, _MOST_TERMS), total or 1.0, author)


def _rarity(snapshot: Snapshot, count: int) -> float:
    return math.log(1 + (max(0, snapshot.size - count) + _PADDING) / (count + 0.5))


def _weighted(
    snapshot: Snapshot, term: str, importance: float, count: int, guess: tantivy.Query | None = None
) -> WeightedTerm:
    weight = importance * _rarity(snapshot, count)
    certainty = vocabulary.light_terms().get(term, 1.0)  # an everyday word is rare in a store only by chance
    if is_unspaced(term) or (guess and len(term) < _UNMISTAKABLE):
        certainty = _DOUBT
    evidence = certainty * weight / _rarity(snapshot, 1)
    return WeightedTerm(term, guess or match.term(term), weight, evidence, importance, boost=importance)


def _heaviest(terms: list[WeightedTerm], count: int) -> list[WeightedTerm]:
    return sorted(terms, key=lambda term: term.weight)[-count:]


def _is_everywhere(snapshot: Snapshot, count: int) -> bool:
    return count >= max(_EVERYWHERE, _EVERYWHERE_SHARE * snapshot.size)


def _longest_words(terms: Iterable[str], importance: dict[str, float], count: int) -> list[str]:
    words = [term for term in terms if importance[term] == 1 and word_forms.is_word(term)]
    return sorted(words, key=lambda word: (len(word), word))[-count:]


def _guesses(snapshot: Snapshot, parsed: ParsedQuery, unknown: set[str]) -> Iterator[WeightedTerm]:
    """Guess what the words that no passage has stand for."""
    if parsed.unfinished:
        yield from _guessed(snapshot, parsed.unfinished, match.beginning(parsed.unfinished), weights.GUESS)
    most = _MOST_FOREIGN_GUESSES if parsed.foreign else _MOST_GUESSES
    for term in _longest_words(unknown - {parsed.unfinished}, parsed.terms, most):
        found = next(filter(snapshot.count, _other_spellings(snapshot, term, parsed.foreign)), None)
        if found is None:
            continue
        importance = weights.GUESS
        if len(term) >= _UNMISTAKABLE:
            importance = 1.0
        if parsed.foreign and _is_everywhere(snapshot, snapshot.count(found)):
            importance *= weights.FILLER
        yield from _guessed(snapshot, term, found, importance)


def _other_spellings(snapshot: Snapshot, term: str, foreign: bool) -> Iterator[tantivy.Query]:
    """Yield what a word may stand for, the likeliest first."""
    if foreign:
        yield word_forms.with_same_root(snapshot, term)
    yield match.misspelt(term)
    two_words = word_forms.as_two_words(snapshot, term)
    if two_words:
        yield two_words


def _guessed(snapshot: Snapshot, term: str, query: tantivy.Query, importance: float) -> Iterator[WeightedTerm]:
    count = snapshot.count(query)
    if count:
        guess = _weighted(snapshot, term, importance, count, tantivy.Query.const_score_query(query, 1.0))
        yield guess._replace(boost=guess.weight)


def _inflections(snapshot: Snapshot, known: Iterable[str], importance: dict[str, float]) -> Iterator[WeightedTerm]:
    for term in _longest_words(known, importance, _MOST_FOREIGN_GUESSES):
        yield from _guessed(snapshot, term, word_forms.with_other_endings(term), weights.SYNONYM)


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
    terms = [_weighted(snapshot, term, weights.SYNONYM, count) for term, count in counts.items() if count]
    return _heaviest(terms, _MOST_BORROWED)
