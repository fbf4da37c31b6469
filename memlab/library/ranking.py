"""Ranks the passages of several books as one collection. FTS5 proposes, and each proposal is scored in its context."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from memlab.index.terms import terms
from memlab.library.contents import Terms
from memlab.library.reading import Reader
from memlab.library.updating import discarding_damage
from memlab.recall import vocabulary, weights
from memlab.recall.parsing import ParsedQuery

_POOL = 60  # passages that each book proposes
_MOST_TERMS = 24  # the weightiest of a long prompt
_COMPLETIONS = 5  # of a word that is still being typed
_PRIOR = 20  # passages that are imagined beside the real ones, without which no word of a short book would be rare
_SATURATION, _LENGTH_EFFECT, _USUAL_LENGTH = 1.2, 0.5, 50  # BM25's k1 and b, and a passage's terms
_HEADING = 1.5  # what a word counts in a heading, against once in the text
_BESIDE = 0.3  # and in the next passage of the section
_PAIR = 0.3  # what two words add by following each other as in the query


class Word(NamedTuple):
    """A term of the query."""

    forms: dict[str, float]  # itself and what may stand for it, each with its share of the weight
    weight: float  # by how much it says and how rare it is


class Ranked(NamedTuple):
    score: float
    match: float  # the share of the query's weight that it holds, with its headings
    words: int  # how many words of substance that is
    book: int  # a place in the list of readers
    id: int


def rank(readers: Sequence[Reader], text: str, parsed: ParsedQuery) -> list[Ranked]:
    """Return the passages that have any word of the query, best first."""
    words = _weigh(readers, parsed)
    searched = {form for word in words.values() for form in word.forms}
    if not searched:
        return []
    pairs = {pair for pair in pairwise(terms(text)) if pair[0] in words and pair[1] in words}
    ranked = []
    for number, reader in enumerate(readers):
        proposed: list[int] = []
        around: dict[int, Terms] = {}
        with discarding_damage(reader.conversation, reader.book):
            proposed = reader.contents.best(searched, _POOL)
            around = {one.id: one for one in reader.contents.terms_around(proposed)}
        counts = {id: Counter(one.body.split()) for id, one in around.items()}
        for own in filter(None, map(around.get, proposed)):
            beside = [id for id in (own.id - 1, own.id + 1) if id in around and around[id].section == own.section]
            score, held = _score(words, own, counts[own.id], [counts[id] for id in beside])
            score += _pair_score(words, pairs, own)
            match = sum(words[term].weight * share for term, share in held.items()) / _total(words.values())
            substance = sum(parsed.terms.get(term, 1) > weights.FRAGMENT for term in held)
            ranked.append(Ranked(score, match, substance, number, own.id))
    return sorted(ranked, key=lambda one: -one.score)


def _weigh(readers: Sequence[Reader], parsed: ParsedQuery) -> dict[str, Word]:
    synonyms = vocabulary.synonyms()
    shares = {term: {**dict.fromkeys(synonyms.get(term, ()), weights.SYNONYM), term: 1.0} for term in parsed.terms}
    size = _PRIOR
    frequencies: Counter[str] = Counter()
    for reader in readers:
        with discarding_damage(reader.conversation, reader.book):
            if parsed.unfinished and shares:
                for form in reader.contents.beginning(parsed.unfinished, _COMPLETIONS):
                    shares[next(reversed(shares))].setdefault(form, weights.GUESS)
            size += reader.contents.size()
            frequencies.update(reader.contents.frequencies({form for forms in shares.values() for form in forms}))
    rarity = {form: math.log((size + 1) / (frequency + 0.5)) for form, frequency in frequencies.items()}
    words = {}
    for term, says in parsed.terms.items():
        own = rarity.get(term, math.log(size))  # a word that no book has is as rare as can be
        forms = {form: share * min(1.0, rarity[form] / own) for form, share in shares[term].items() if form in rarity}
        words[term] = Word(forms, says * own)
    weightiest = sorted(words, key=lambda term: -words[term].weight)[:_MOST_TERMS]
    return {term: words[term] for term in weightiest}


def _total(words: Iterable[Word]) -> float:
    return sum(word.weight for word in words)


def _score(
    words: Mapping[str, Word], own: Terms, counts: Counter[str], beside: Sequence[Counter[str]]
) -> tuple[float, dict[str, float]]:
    """Return a passage's BM25F score, and the words that it holds, each with the share of its best form."""
    heading = set(own.heading.split())
    length = 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * counts.total() / _USUAL_LENGTH
    score = 0.0
    held: dict[str, float] = {}
    for term, word in words.items():
        best = 0.0
        for form, share in word.forms.items():
            strength = counts.get(form, 0) / length + _HEADING * (form in heading)
            if strength:
                held[term] = max(share, held.get(term, 0.0))
            strength += _BESIDE * any(form in other for other in beside)
            best = max(best, share * strength / (strength + _SATURATION))
        score += word.weight * best
    return score, held


def _pair_score(words: Mapping[str, Word], pairs: Iterable[tuple[str, str]], own: Terms) -> float:
    text = f" {own.heading} | {own.body} "
    together = [pair for pair in pairs if f" {pair[0]} {pair[1]} " in text]
    return _PAIR * sum(min(words[term].weight for term in pair) for pair in together)
