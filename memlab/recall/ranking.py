"""Orders passages by how well they answer a query.

BM25 proposes seeds. Every passage around them is then scored with its surroundings, because the words of a question
are often not in the answer itself, but in the call that produced it or in the remark that followed.
"""

import math
from collections.abc import Callable, Collection, Iterable
from functools import cache
from itertools import islice
from typing import NamedTuple

import tantivy

from memlab.index import snapshot as match
from memlab.index.documents import (
    MINUTE_SHIFT,
    NUMBER_BITS,
    ZONE_HEAD,
    ZONE_RECORDS,
    Trait,
    passage_zone,
    place_of,
    record_zone,
)
from memlab.index.snapshot import Snapshot
from memlab.recall import weights
from memlab.recall.corpus import LeftOut
from memlab.recall.parsing import ParsedQuery
from memlab.recall.proximity import coverage
from memlab.recall.weighting import WeightedQuery

_FEW = 8  # passages
_DAY = 24 * 60  # minutes
# The best score whose relevance is one half. On coding, 35% of the hits above hold the answer, and 6% below.
_HALF_RELEVANT = 0.4
_DATE_ONLY = 0.02  # the coverage that a passage gets when only its date speaks for it


class Ranked(NamedTuple):
    score: float
    relevance: float  # from 0 to 1. From one half on, the score is both high and close to the best
    place: int
    match: float  # the share of the query that it and its surroundings hold
    terms: int  # a bit for each of the query's terms that the passage itself holds
    traits: int
    address: tantivy.DocAddress

    @property
    def kind(self) -> int:
        return self.traits & Trait.KIND

    @property
    def minute(self) -> int:
        return self.traits >> MINUTE_SHIFT

    @property
    def is_message(self) -> bool:
        return self.kind in (Trait.USER, Trait.ASSISTANT)


class _Seed(NamedTuple):
    place: int
    bm25: float
    traits: int


class _Passages(NamedTuple):
    """The passages to score, as parallel lists."""

    addresses: list[tantivy.DocAddress]
    places: list[int]
    traits: list[int]
    terms: list[int]
    by_author: list[int]  # 1 if the query names its author


def rank(
    snapshot: Snapshot, left_out: LeftOut, parsed: ParsedQuery, weighted: WeightedQuery, limit: int
) -> list[Ranked]:
    """Return the best passages of those that the model cannot see, best first."""
    barred = left_out.visible
    if left_out.forgotten:
        barred = {*left_out.visible, *left_out.forgotten}
    near_period = _widened(parsed.period)
    seeds = _seeds(snapshot, _seed_query(weighted, near_period, left_out), barred)
    if not seeds:
        return []
    passages = _fetch(snapshot, _around(snapshot, seeds[: weights.SEEDS]), weighted, left_out)
    addresses, places, traits, terms, _ = passages
    matches = coverage(places, terms, traits, [term.weight / weighted.total for term in weighted.terms])
    scores = _scores(parsed, seeds, passages, matches)

    newest_first = sorted(range(len(places)), key=places.__getitem__, reverse=True)  # this decides between equals
    best_first = sorted(newest_first, key=scores.__getitem__, reverse=True)
    allowed = (i for i in best_first if places[i] >> NUMBER_BITS not in barred)
    matching = (i for i in allowed if matches[i] or traits[i] >> MINUTE_SHIFT in near_period)
    best = list(islice(matching, limit))
    scale = max((scores[i] for i in best), default=0) + _HALF_RELEVANT
    return [
        Ranked(scores[i], round(scores[i] / scale, 3), places[i], matches[i], terms[i], traits[i], addresses[i])
        for i in best
    ]


def best_record(snapshot: Snapshot, left_out: LeftOut, weighted: WeightedQuery, but: int | None) -> int | None:
    """Return the record that BM25 likes best, whether or not the model sees it, other than this one."""
    query = _seed_query(weighted, range(0), left_out)
    _, addresses = snapshot.best(query, _FEW)
    records = (place >> NUMBER_BITS for place in snapshot.values("place", addresses))
    return next((record for record in records if record != but and record not in left_out.forgotten), None)


def _widened(period: range) -> range:
    """Widen a period, as people plan a day on the day before and tell of it on the days after."""
    if not period:
        return period
    return range(max(0, period.start - _DAY), period.stop + 3 * _DAY)


def _seed_query(weighted: WeightedQuery, period: range, left_out: LeftOut) -> tantivy.Query:
    parts = [tantivy.Query.boost_query(term.query, term.boost) for term in weighted.terms]
    if period:
        parts.append(tantivy.Query.const_score_query(match.during(period), weights.PERIOD_SEED))
    query = match.any_of(parts)
    if weighted.author:
        by_author = tantivy.Query.const_score_query(weighted.author, weights.AUTHOR_SEED)
        query = tantivy.Query.boolean_query([(tantivy.Occur.Must, query), (tantivy.Occur.Should, by_author)])
    if left_out.within:
        query = match.all_of([query, tantivy.Query.const_score_query(left_out.within, 0)])
    if left_out.sources:
        query = query.and_must_not_match(match.from_sources(left_out.sources))
    return query


def _seeds(snapshot: Snapshot, query: tantivy.Query, barred: Collection[int]) -> list[_Seed]:
    """Return the places that BM25 likes best outside the barred records, best first."""
    found = _best(snapshot, query)
    seeds = [seed for seed in found if seed.place >> NUMBER_BITS not in barred]
    if len(found) == weights.POOL and len(seeds) < weights.SEEDS // 2:  # rare, and dearer than filtering afterwards
        return _best(snapshot, query.and_must_not_match(_in_records(barred)))
    return seeds


def _best(snapshot: Snapshot, query: tantivy.Query) -> list[_Seed]:
    scores, addresses = snapshot.best(query, weights.POOL)
    return list(map(_Seed, snapshot.values("place", addresses), scores, snapshot.values("traits", addresses)))


def _in_records(seqs: Collection[int]) -> tantivy.Query:
    """Match these records, with one range for each run of consecutive ones."""
    seqs = set(seqs)
    starts = sorted(seq for seq in seqs if seq - 1 not in seqs)
    ends = sorted(seq + 1 for seq in seqs if seq + 1 not in seqs)
    runs = zip(starts, ends, strict=True)
    return match.any_of(match.between("place", place_of(0, start), place_of(0, end) - 1) for start, end in runs)


def _around(snapshot: Snapshot, seeds: Iterable[_Seed]) -> tantivy.Query:
    """Match the surroundings of the first seeds, until they hold as many passages as there is time to score."""
    zones: set[str] = set()
    size = 0
    for place, _, traits in seeds:
        record, number = divmod(place, 1 << NUMBER_BITS)
        first = max(0, record - weights.REACH)
        last = record + weights.REACH
        if traits & Trait.KIND == Trait.CALL:  # its result may come after those of other calls
            last += weights.REACH
        near = set(map(record_zone, [*range(first, last, ZONE_RECORDS), last]))
        if number >= ZONE_HEAD - 2:
            near.update([passage_zone(place - 2), passage_zone(place + 2)])
        size += sum(map(snapshot.tagged, near - zones))
        zones |= near
        if size >= weights.SCORED:
            break
    return match.any_of(map(match.tag, zones))


def _fetch(snapshot: Snapshot, within: tantivy.Query, weighted: WeightedQuery, left_out: LeftOut) -> _Passages:
    queries = [weighted.author or tantivy.Query.empty_query(), *(term.query for term in weighted.terms)]
    flags, addresses = snapshot.flags(within, queries, 2 * weights.SCORED)
    places = snapshot.values("place", addresses)
    if left_out.forgotten:
        for i, place in enumerate(places):
            if place >> NUMBER_BITS in left_out.forgotten:
                flags[i] = 0
    terms = [bits >> 1 for bits in flags]
    by_author = [bits & 1 for bits in flags]
    return _Passages(addresses, places, snapshot.values("traits", addresses), terms, by_author)


def _scores(parsed: ParsedQuery, seeds: list[_Seed], passages: _Passages, matches: list[float]) -> list[float]:
    """Multiply each passage's coverage by what else speaks for it."""
    seed_factors = {seed.place: math.exp(weights.BM25 * seed.bm25 / seeds[0].bm25) for seed in seeds}
    no_seed = 1.0
    if len(seeds) > weights.SEEDS:  # a passage that just missed the list was hardly worse than its last entry
        no_seed = seed_factors[seeds[-1].place] ** 0.8
    prior = _priors(parsed.i_said, parsed.you_said)
    author_factor = math.exp(weights.SPEAKER)
    no_word_factor = math.exp(weights.NO_OWN_WORD)
    period_factor = math.exp(weights.PERIOD)
    near_period = _widened(parsed.period)
    scores = []
    _, places, all_traits, all_terms, authors = passages
    for place, traits, terms, by_author, share in zip(places, all_traits, all_terms, authors, matches, strict=True):
        score = (share + _DATE_ONLY) * seed_factors.get(place, no_seed) * prior(traits & Trait.ALL)
        if by_author:
            score *= author_factor
        if not terms:
            score *= no_word_factor
        if near_period and traits >> MINUTE_SHIFT in near_period:
            score *= period_factor
            if traits >> MINUTE_SHIFT in parsed.period:
                score *= period_factor
        scores.append(score)
    return scores


@cache
def _priors(i_said: bool, you_said: bool) -> Callable[[int], float]:
    """Return a function that says how likely a passage with some traits is to answer a query with these cues."""

    @cache
    def prior(traits: int) -> float:
        kind = traits & Trait.KIND
        bulk = (traits & Trait.BULK) >> Trait.BULK_SHIFT
        signals = [
            (traits & Trait.DONE, weights.DONE),
            (traits & Trait.FIRST, weights.END),
            (traits & Trait.LAST, weights.END),
            (kind not in (Trait.ASSISTANT, Trait.CALL), weights.SOURCE_OF_FACTS),
            (i_said and kind == Trait.USER, weights.SPEAKER),
            (you_said and kind == Trait.ASSISTANT, weights.SPEAKER),
        ]
        bonus = sum(weight for applies, weight in signals if applies)
        return math.exp(weights.BULK * bulk + bonus)

    return prior
