"""Ranks the passages of several books as one collection. FTS5 proposes, and the proposals are scored again."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
_PRIOR = 200  # passages that are imagined beside the real ones, without which no word of a short book would be rare
_SMALL, _LARGE = 20, 5000  # passages. The fewer a library has, the less it says that it lacks a word
_SATURATION, _LENGTH_EFFECT, _USUAL_LENGTH = 1.2, 0.5, 40  # BM25's k1 and b, and a passage's terms
_HEADING = 1.5  # what a word counts in a heading, against once in the text
_NEAR, _SENTENCE = 0.4, 12  # what words add by standing within so many terms (3 more of 75 questions answered)
_PAIR = 0.15  # and by following each other as in the query
_BESIDE = 0.15  # the share of a neighbouring passage's score that is added (2 more of 115)


class Word(NamedTuple):
    """A term of the query."""

    forms: dict[str, float]  # itself and what may stand for it, each with its share of the weight
    weight: float  # by how much it says and how rare it is: about 1 for a word that one passage has


class Ranked(NamedTuple):
    score: float
    evidence: float  # the weight of the query's words that it holds, with its headings
    match: float  # that, as a share of the query's whole weight
    words: int  # how many words of substance that is
    book: int  # a place in the list of readers
    id: int


def rank(readers: Sequence[Reader], text: str, parsed: ParsedQuery, suffices: Callable[[Ranked], bool]) -> list[Ranked]:
    """Return the passages that have any word of the query, best first, unless none can suffice."""
    words = _weigh(readers, parsed)
    meanings = {form: (term, share * word.weight) for term, word in words.items() for form, share in word.forms.items()}
    meanings |= {term: (term, word.weight) for term, word in words.items() if term in word.forms}
    total = sum(word.weight for word in words.values())
    known = [word.weight for word in words.values() if word.forms]
    if not known or not suffices(Ranked(0.0, sum(known), sum(known) / total, len(known), 0, 0)):
        return []
    pairs = {pair for pair in pairwise(terms(text)) if pair[0] in words and pair[1] in words}
    ranked = []
    for number, reader in enumerate(readers):
        proposed = []
        with discarding_damage(reader.conversation, reader.book):
            proposed = reader.contents.best(meanings, _POOL)
        for passage in proposed:
            score, held = _score(meanings, passage)
            score += _pair_score(words, pairs, passage)
            evidence = sum(held.values())
            substance = sum(parsed.terms[term] > weights.FRAGMENT for term in held)
            ranked.append(Ranked(score, evidence, evidence / total, substance, number, passage.id))
    return sorted(_with_neighbours(ranked), key=lambda one: -one.score)


def _with_neighbours(ranked: Sequence[Ranked]) -> Iterator[Ranked]:
    scores = {(one.book, one.id): one.score for one in ranked}
    for one in ranked:
        beside = max(scores.get((one.book, one.id + step), 0.0) for step in (-1, 1))
        yield one._replace(score=one.score + _BESIDE * beside)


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
    unknown = math.log(size) * min(1.0, math.log(size - _PRIOR + _SMALL) / math.log(_LARGE))
    words = {}
    for term, says in parsed.terms.items():
        own = rarity.get(term, unknown)
        forms = {form: share * min(1.0, rarity[form] / own) for form, share in shares[term].items() if form in rarity}
        words[term] = Word(forms, says * own / math.log(size))
    weightiest = sorted(words, key=lambda term: -words[term].weight)[:_MOST_TERMS]
    return {term: words[term] for term in weightiest}


def _score(meanings: Mapping[str, tuple[str, float]], passage: Terms) -> tuple[float, dict[str, float]]:
    """Return a passage's BM25F score with a bonus for nearness, and the weight of each word that it holds.

    `meanings` has, for each form, the word that it stands for and its weight.
    """
    body, heading = passage.body.split(), set(passage.heading.split())
    found = [(at, form) for at, form in enumerate(body) if form in meanings]
    counts = Counter(form for _, form in found)
    length = 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(body) / _USUAL_LENGTH
    scores: dict[str, float] = {}
    held: dict[str, float] = {}
    for form in sorted(counts.keys() | heading.intersection(meanings)):
        term, weight = meanings[form]
        strength = counts[form] / length + _HEADING * (form in heading)
        scores[term] = max(scores.get(term, 0.0), weight * strength / (strength + _SATURATION))
        held[term] = max(held.get(term, 0.0), weight)
    nearest = 0.0
    for first, (start, _) in enumerate(found):
        near = dict(meanings[form] for at, form in found[first : first + _SENTENCE] if at < start + _SENTENCE)
        nearest = max(nearest, sum(near.values()))
    return sum(scores.values()) + _NEAR * nearest, held


def _pair_score(words: Mapping[str, Word], pairs: Iterable[tuple[str, str]], passage: Terms) -> float:
    text = f" {passage.heading} | {passage.body} "
    together = [pair for pair in pairs if f" {pair[0]} {pair[1]} " in text]
    return _PAIR * sum(min(words[term].weight for term in pair) for pair in together)
