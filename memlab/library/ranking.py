"""Ranks the passages of several books as one collection. FTS5 proposes, and the proposals are scored again."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from memlab.library.contents import Terms
from memlab.library.reading import Reader
from memlab.library.updating import discarding_damage
from memlab.recall import vocabulary, weights
from memlab.recall.parsing import ParsedQuery

_POOL = 30  # passages that each book proposes. 120 answered no more questions
_MOST_SCORED = 1200  # passages that FTS5 looks at, unless the weightiest word alone has more. This sets the cost
_MOST_TERMS = 24  # the weightiest of a long prompt
_COMPLETIONS = 5  # of a word that is still being typed
_PRIOR = 200  # passages that are imagined beside the real ones, without which no word of a short book would be rare
_SMALL, _LARGE = 20, 5000  # passages. The fewer a library has, the less it says that it lacks a word
_LEVELLING = 0.6  # the power of a weight that is scored: a question's rarest word is often just not the book's own
_SATURATION, _LENGTH_EFFECT, _USUAL_LENGTH = 1.6, 0.5, 40  # BM25's k1 and b, and a passage's terms
_HEADING = 1.5  # what a word counts in a heading, against once in the text
_NEAR, _SENTENCE = 0.2, 12  # what words add by standing within so many terms
_BESIDE = 0.15  # the share of a neighbouring passage's score that is added


class Form(NamedTuple):
    """A term of the books that is a word of the query, or may stand for one."""

    word: str
    weight: float  # by how much it says and how rare it is: about 1 for a word that one passage has
    points: float  # what it can add to a score
    frequency: int


class Ranked(NamedTuple):
    score: float
    evidence: float  # the weight of the query's words that it holds, with its headings
    match: float  # that, as a share of the query's whole weight
    words: int  # how many words of substance that is
    book: int  # a place in the list of readers
    id: int


def rank(readers: Sequence[Reader], parsed: ParsedQuery, suffices: Callable[[Ranked], bool]) -> list[Ranked]:
    """Return the passages that have a weighty word of the query, best first, unless none can suffice."""
    words, forms = _weigh(readers, parsed)
    total = sum(words.values())
    known = [words[word] for word in {form.word for form in forms.values()}]
    if not known or not suffices(Ranked(0.0, sum(known), sum(known) / total, len(known), 0, 0)):
        return []
    ranked = []
    for number, reader in enumerate(readers):
        proposed = []
        with discarding_damage(reader.conversation, reader.book):
            proposed = reader.contents.best(_leading(forms), forms, _POOL)
        for passage in proposed:
            score, held = _score(forms, passage)
            evidence = sum(held.values())
            substance = sum(parsed.terms[word] > weights.FRAGMENT for word in held)
            ranked.append(Ranked(score, evidence, evidence / total, substance, number, passage.id))
    return sorted(_with_neighbours(ranked), key=lambda one: -one.score)


def _leading(forms: Mapping[str, Form]) -> list[str]:
    """Choose the weightiest terms, of which a passage must have one to be looked at."""
    leading: list[str] = []
    passages = 0
    for term in sorted(forms, key=lambda term: -forms[term].weight):
        if not leading or passages + forms[term].frequency <= _MOST_SCORED:
            leading.append(term)
            passages += forms[term].frequency
    return leading


def _with_neighbours(ranked: Sequence[Ranked]) -> Iterator[Ranked]:
    scores = {(one.book, one.id): one.score for one in ranked}
    for one in ranked:
        beside = max(scores.get((one.book, one.id - 1), 0.0), scores.get((one.book, one.id + 1), 0.0))
        yield one._replace(score=one.score + _BESIDE * beside) if beside else one


def _weigh(readers: Sequence[Reader], parsed: ParsedQuery) -> tuple[dict[str, float], dict[str, Form]]:
    """Return the weight of each word of the query, and the forms that the books have."""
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
    words = {word: says * rarity.get(word, unknown) / math.log(size) for word, says in parsed.terms.items()}
    words = dict(Counter(words).most_common(_MOST_TERMS))
    forms = {}
    for word, weight in words.items():
        for term, share in shares[word].items():
            if term in rarity and (term == word or term not in words):
                own = weight * min(1.0, rarity[term] / rarity.get(word, unknown))
                forms[term] = Form(word, share * own, share * own**_LEVELLING, frequencies[term])
    return words, forms


def _score(forms: Mapping[str, Form], passage: Terms) -> tuple[float, dict[str, float]]:
    """Return a passage's BM25F score with a bonus for nearness, and the weight of each word that it holds."""
    body = passage.body.split()
    heading = forms.keys() & passage.heading.split()
    found = [(at, term) for at, term in enumerate(body) if term in forms]
    length = 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(body) / _USUAL_LENGTH
    strengths = dict.fromkeys(sorted(heading), _HEADING)
    for _, term in found:
        strengths[term] = strengths.get(term, 0.0) + 1 / length
    scores: dict[str, float] = {}
    held: dict[str, float] = {}
    for term, strength in strengths.items():
        word, weight, points, _ = forms[term]
        scores[word] = max(scores.get(word, 0.0), points * strength / (strength + _SATURATION))
        held[word] = max(held.get(word, 0.0), weight)
    return sum(scores.values()) + _NEAR * _nearest(forms, found), held


def _nearest(forms: Mapping[str, Form], found: Sequence[tuple[int, str]]) -> float:
    """Return the most points that the words of one sentence's length have. `found` has the terms with their places."""
    most = 0.0
    latest: dict[str, tuple[int, float]] = {}
    for at, term in found:
        latest[forms[term].word] = at, forms[term].points
        most = max(most, sum([points for place, points in latest.values() if at - place < _SENTENCE]))
    return most
