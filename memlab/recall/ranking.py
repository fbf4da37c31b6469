"""Passages in order of how well they answer a question.

BM25 finds the promising places. Every passage around them is then scored with its surroundings, because the words of
a question are often not in the answer itself, but in the call that produced it or in the remark that followed.
"""

import math
from collections.abc import Callable, Collection, Iterable
from functools import cache
from itertools import groupby, islice
from typing import NamedTuple

from tantivy import DocAddress, Occur, Query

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
from memlab.recall.proximity import shares
from memlab.recall.weighting import WeightedQuery

_Seed = tuple[int, float, int]  # a place, its BM25 score and its traits

_DAY = 24 * 60
_EVEN = 0.4  # the score whose relevance is one half
_LEAST = 0.02  # the share of a passage that only its date speaks for


class Ranked(NamedTuple):
    score: float
    place: int
    match: float  # the share of the question that it and its surroundings hold
    flags: int  # a bit for each clue in the passage itself
    kind: int  # of its record, as in Trait
    address: DocAddress

    @property
    def relevance(self) -> float:
        """From 0 to 1, and comparable between indexes."""
        return round(self.score / (self.score + _EVEN), 3)


def rank(
    snapshot: Snapshot, left_out: LeftOut, question: ParsedQuery, clues: WeightedQuery, limit: int
) -> list[Ranked]:
    """The best passages of those that the model cannot see, best first."""
    period = question.period
    barred = {*left_out.visible, *left_out.forgotten} if left_out.forgotten else left_out.visible
    # People plan a day on the day before, and tell of it on the days after.
    about = range(max(0, period.start - _DAY), period.stop + 3 * _DAY) if period else period
    if not (seeds := _seeds(snapshot, left_out, clues, about, barred)):
        return []
    queries = [clues.author or Query.empty_query(), *(clue.query for clue in clues.words)]
    flags, addresses = snapshot.flags(_around(snapshot, seeds[: weights.SEEDS]), queries, 2 * weights.SCORED)
    places, traits = snapshot.values("place", addresses), snapshot.values("traits", addresses)
    if left_out.forgotten:
        flags = [
            own * (place >> NUMBER_BITS not in left_out.forgotten) for place, own in zip(places, flags, strict=True)
        ]
    matches = shares(places, flags, traits, [0.0, *(clue.weight / clues.total for clue in clues.words)])

    scores = _scores(question, seeds, places, matches, flags, traits)
    if about:
        near, within = math.exp(weights.NEAR_PERIOD), math.exp(weights.IN_PERIOD)
        for i, trait in enumerate(traits):
            if (minute := trait >> MINUTE_SHIFT) in about:
                scores[i] *= within if minute in period else near
    newest_first = sorted(range(len(places)), key=places.__getitem__, reverse=True)  # which decides between equals
    order = (
        i
        for i in sorted(newest_first, key=scores.__getitem__, reverse=True)
        if places[i] >> NUMBER_BITS not in barred and (matches[i] or traits[i] >> MINUTE_SHIFT in about)
    )
    return [
        Ranked(scores[i], places[i], matches[i], flags[i] >> 1, traits[i] & Trait.KIND, addresses[i])
        for i in islice(order, limit)
    ]


def _scores(
    question: ParsedQuery,
    seeds: list[_Seed],
    places: list[int],
    matches: list[float],
    flags: list[int],
    traits: list[int],
) -> list[float]:
    favour = {place: math.exp(weights.BM25 * score / seeds[0][1]) for place, score, _ in seeds}
    unfavoured = favour[seeds[-1][0]] ** 0.8 if len(seeds) > weights.SEEDS else 1.0
    prior, mask = _priors(question.i_said, question.you_said, question.trouble), Trait.ALL
    # Two things in its flags count: whether it is by the named author, and whether it has any word itself.
    by_flags = [math.exp(weights.AUTHOR * author + weights.NO_OWN_WORD * bare) for bare in (1, 0) for author in (0, 1)]
    return [
        (share + _LEAST)
        * favour.get(place, unfavoured)
        * prior(trait & mask)
        * by_flags[own if own < 2 else own & 1 | 2]
        for place, share, own, trait in zip(places, matches, flags, traits, strict=True)
    ]


def _seeds(
    snapshot: Snapshot, left_out: LeftOut, clues: WeightedQuery, about: range, barred: Collection[int]
) -> list[_Seed]:
    """The places that BM25 likes best outside the barred records, best first."""
    parts = [Query.boost_query(clue.query, clue.boost) for clue in clues.words]
    if about:
        parts.append(Query.const_score_query(match.during(about), weights.PERIOD_SEED))
    query = match.any_of(parts)
    if clues.author:
        by_author = Query.const_score_query(clues.author, weights.AUTHOR_SEED)
        query = Query.boolean_query([(Occur.Must, query), (Occur.Should, by_author)])
    if left_out.sources:
        query = query.and_must_not_match(match.from_sources(left_out.sources))

    def best(query: Query) -> list[_Seed]:
        scores, addresses = snapshot.best(query, weights.POOL)
        return list(zip(snapshot.values("place", addresses), scores, snapshot.values("traits", addresses), strict=True))

    found = best(query)
    seeds = [seed for seed in found if seed[0] >> NUMBER_BITS not in barred]
    if len(found) == weights.POOL and len(seeds) < weights.SEEDS // 2:  # rare, and dearer than sifting afterwards
        return best(query.and_must_not_match(_records(barred)))
    return seeds


def _records(seqs: Collection[int]) -> Query:
    runs = [[seq for _, seq in run] for _, run in groupby(enumerate(sorted(seqs)), lambda pair: pair[1] - pair[0])]
    return match.any_of(match.between("place", place_of(0, run[0]), place_of(0, run[-1] + 1) - 1) for run in runs)


def _around(snapshot: Snapshot, seeds: Iterable[_Seed]) -> Query:
    """The surroundings of the first places, until they hold as many passages as there is time to score."""
    zones: set[str] = set()
    size = 0
    for place, _, traits in seeds:
        record, number = divmod(place, 1 << NUMBER_BITS)
        first, last = max(0, record - weights.REACH), record + weights.REACH
        if traits & Trait.KIND == Trait.CALL:  # its result may come after those of other calls
            last += weights.REACH
        near = {*map(record_zone, (*range(first, last, ZONE_RECORDS), last))}
        if number >= ZONE_HEAD - 2:
            near.update(map(passage_zone, (place - 2, place + 2)))
        size += sum(map(snapshot.tagged, near - zones))
        zones |= near
        if size >= weights.SCORED:
            break
    return match.any_of(map(match.tag, zones))


@cache
def _priors(i_said: bool, you_said: bool, trouble: bool) -> Callable[[int], float]:
    """How likely a passage with these traits is to hold the answer to a question with these hints."""

    @cache
    def prior(traits: int) -> float:
        kind = traits & Trait.KIND
        return math.exp(
            weights.KIND[kind]
            + weights.BULK[kind] * ((traits & Trait.BULK) >> Trait.BULK_SHIFT)
            + weights.LISTING * bool(traits & Trait.LISTING)
            + weights.DONE * bool(traits & Trait.DONE)
            + weights.FIRST * bool(traits & Trait.FIRST)
            + weights.LAST * bool(traits & Trait.LAST)
            + weights.I_SAID * (i_said and kind == Trait.USER)
            + weights.YOU_SAID * (you_said and kind == Trait.ASSISTANT)
            + weights.TROUBLE * bool(trouble and traits & Trait.TROUBLE)
        )

    return prior
