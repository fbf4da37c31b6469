"""Passages in order of how well they answer a question.

BM25 finds the promising places. Every passage around them is then scored with its surroundings, because the words of
a question are often not in the answer itself, but in the call that produced it or the remark that followed.

How strongly each clue is present near a passage is one byte of a large integer, so that adding two integers adds up
all clues at once.
"""

import math
from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache
from itertools import accumulate, groupby
from operator import mul
from typing import NamedTuple

from tantivy import DocAddress, Occur, Query

from memlab.index import snapshot as match
from memlab.index.documents import (
    CALL_SHIFT,
    DAY_SHIFT,
    KINDS,
    NUMBER_BITS,
    ZONE_PASSAGES,
    ZONE_RECORDS,
    Trait,
    passage_zone,
    place_of,
    record_zone,
)
from memlab.index.snapshot import Snapshot
from memlab.recall.clues import Clues
from memlab.recall.corpus import Corpus
from memlab.recall.question import Question
from memlab.recall.weights import W

_WIDE = 6  # records on each side whose words count
_CALL, _RESULT = KINDS.index("tool_call"), KINDS.index("tool_result")
_BITS_TO_BYTES = bytes.maketrans(b"01", b"\0\1")
_SHARE = (3, 3, 3, 2, 2, 1, 1, 1)  # by a record's bulk: a long one has many words by chance


class Ranked(NamedTuple):
    score: float
    place: int
    match: float  # the share of the question that it and its surroundings hold
    flags: int  # the clues in the passage itself
    address: DocAddress


class Ranking(NamedTuple):
    passages: list[Ranked]  # best first
    in_view: float  # how well the model's own context matches, as a multiple of the best that it cannot see


def rank(snapshot: Snapshot, corpus: Corpus, question: Question, clues: Clues, prompt: int | None) -> Ranking:
    seeds, in_view = _seeds(snapshot, corpus, clues, prompt)
    if not seeds:
        return Ranking([], in_view)
    queries = [clues.author or Query.empty_query(), *(clue.query for clue in clues.words)]
    flags, addresses = snapshot.flags(_surroundings(list(seeds)[: W.seeds]), queries, W.most)
    places, traits = snapshot.values("place", addresses), snapshot.values("traits", addresses)
    found = dict(zip(places, flags, strict=True))
    context = _context(found, dict(zip(places, traits, strict=True)))

    size, total = len(queries), clues.total or 1.0
    weights = [0.0, *(clue.weight / 255 / total for clue in clues.words)]
    prior, saturate, visible, days = _priors(question), _saturation(W.k), corpus.visible, clues.days
    best, floor = max(seeds.values()), min(seeds.values()) * 0.8 if len(seeds) > W.seeds else 0.0
    in_period, by_author = math.exp(W.period), math.exp(W.author)
    ranked = []
    for place, own, trait, address in zip(places, flags, traits, addresses, strict=True):
        record = place >> NUMBER_BITS
        if record in visible:
            continue
        near = context[record] + W.own * _bytes(own)
        near += W.before * _bytes(found.get(place - 1, 0)) + W.after * _bytes(found.get(place + 1, 0))
        share = sum(map(mul, weights, near.to_bytes(size, "little").translate(saturate)))
        score = share * (1 + W.bm25 * seeds.get(place, floor) / best)
        if trait >> DAY_SHIFT in days:
            score = (score + 0.01) * in_period
        if own & 1:
            score *= by_author
        if score:
            ranked.append(Ranked(score * prior(trait & Trait.ALL), place, share, own >> 1, address))
    ranked.sort(reverse=True)  # of equals, the newest
    return Ranking(ranked, in_view)


def _seeds(snapshot: Snapshot, corpus: Corpus, clues: Clues, prompt: int | None) -> tuple[dict[int, float], float]:
    """The places that BM25 likes best among those that the model cannot see, with their scores."""
    parts = [Query.boost_query(clue.query, clue.weight / clue.rarity) for clue in clues.words]
    if clues.days:
        parts.append(Query.const_score_query(match.days(clues.days[0], clues.days[-1]), W.seedperiod))
    query = match.any_of(parts)
    if clues.author:
        query = Query.boolean_query([(Occur.Must, query), (Occur.Should, Query.const_score_query(clues.author, 2.0))])
    if corpus.without:
        query = query.and_must_not_match(match.from_sources(corpus.without))

    def best(query: Query) -> dict[int, float]:
        scores, addresses = snapshot.best(query, W.pool)
        return dict(zip(snapshot.values("place", addresses), scores, strict=True))

    found = best(query)
    seeds = {place: score for place, score in found.items() if place >> NUMBER_BITS not in corpus.visible}
    seen = next((s for place, s in found.items() if place not in seeds and place >> NUMBER_BITS != prompt), 0.0)
    if len(found) == W.pool and len(seeds) < W.seeds // 2:
        seeds = best(query.and_must_not_match(_records(corpus.visible)))
    return seeds, seen / max(seeds.values(), default=1.0)


def _records(seqs: Collection[int]) -> Query:
    runs = [[seq for _, seq in run] for _, run in groupby(enumerate(sorted(seqs)), lambda pair: pair[1] - pair[0])]
    return match.any_of(match.between("place", place_of(0, run[0]), place_of(0, run[-1] + 1) - 1) for run in runs)


def _surroundings(places: Sequence[int]) -> Query:
    zones = set()
    for place in places:
        record, number = divmod(place, 1 << NUMBER_BITS)
        zones.update(
            map(record_zone, (*range(max(0, record - W.reach), record + W.reach, ZONE_RECORDS), record + W.reach))
        )
        if number >= ZONE_PASSAGES - 2:
            zones.update(map(passage_zone, (place - 2, place + 2)))
    return match.any_of(map(match.tag, zones))


def _context(flags: dict[int, int], traits: dict[int, int]) -> dict[int, int]:
    """For each record, how strongly each clue is present in it and in the records around it."""
    held: dict[int, int] = {}
    kinds: dict[int, int] = {}
    for place, own in flags.items():
        record = place >> NUMBER_BITS
        held[record] = held.get(record, 0) | own
        kinds[record] = traits[place]
    row: list[int] = []
    spots, calls, previous = {}, {}, -_WIDE - 1
    for record in sorted(held):
        row += [0] * min(_WIDE + 1, record - previous - 1)
        trait, spots[record], previous = kinds[record], len(row), record
        row.append(_bytes(held[record]) * _SHARE[(trait & Trait.BULK) >> Trait.BULK_SHIFT])
        if trait & Trait.KIND == _CALL:
            calls[trait >> CALL_SHIFT & 0xFFFF or -record - 1] = row[-1]
    sums = [0, *accumulate(row := row + [0] * _WIDE)]
    context = {}
    for record, i in spots.items():
        near = W.wide * (sums[i + _WIDE + 1] - sums[i - _WIDE]) + W.rec * row[i]
        near += W.prev * row[i - 1] + W.next * row[i + 1] + W.two * (row[i - 2] + row[i + 2])
        if (trait := kinds[record]) & Trait.KIND == _RESULT:
            near += W.call * calls.get(trait >> CALL_SHIFT & 0xFFFF or -record, 0)
        context[record] = near
    return context


@lru_cache(4096)
def _bytes(flags: int) -> int:
    """Each bit as a byte."""
    return int.from_bytes(f"{flags:b}".encode().translate(_BITS_TO_BYTES))


@cache
def _saturation(k: int) -> bytes:
    """The second sign of a clue says less than the first."""
    return bytes(round(255 * strength / (strength + k) * (255 + k) / 255) for strength in range(256))


def _priors(question: Question) -> Callable[[int], float]:
    by_kind = [
        W.user + W.i_said * question.i_said,
        W.assistant + W.you_said * question.you_said,
        W.tool_call,
        W.tool_result,
        W.note,
    ]

    @cache
    def prior(traits: int) -> float:
        return math.exp(
            by_kind[traits & Trait.KIND]
            + W.bulk * ((traits & Trait.BULK) >> Trait.BULK_SHIFT)
            + W.length * ((traits & Trait.LENGTH) >> Trait.LENGTH_SHIFT)
            + W.listing * bool(traits & Trait.LISTING)
            + W.first * bool(traits & Trait.FIRST)
            + W.last * bool(traits & Trait.LAST)
            + W.failed * bool(traits & Trait.FAILED)
            + W.trouble * bool(question.trouble and traits & (Trait.TROUBLE | Trait.FAILED))
        )

    return prior
