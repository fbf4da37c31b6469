"""One corpus searched: from a query to the hits of a packet."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import NamedTuple

from memlab.index.documents import NUMBER_BITS, Trait, split_place, split_span
from memlab.index.slices import slices
from memlab.index.snapshot import Snapshot
from memlab.recall import weights
from memlab.recall.corpus import Corpus
from memlab.recall.corrections import correction_of
from memlab.recall.gate import FULL, room_for, smallness
from memlab.recall.packet import FRAME, LABEL, PASSED_OVER
from memlab.recall.parsing import parse_query
from memlab.recall.query import Query
from memlab.recall.ranking import Ranked, rank
from memlab.recall.spans import Sent, Span, overlaps, plain_words
from memlab.recall.weighting import weigh_terms
from memlab.types import Hit

_CONSIDERED = 80
_MISFITS = 6  # passages too long for the room that is left, before the search for a shorter one ends
_BATCH = 16
_CHECKED = 3  # of the best passages, for a later correction


class Quote(NamedTuple):
    ranked: Ranked
    source: int
    seq: int
    span: Span
    text: str


def search_index(corpus: Corpus, query: Query, sent: Sent | None = None) -> list[Hit]:
    """The hits of one packet, best first; none if recall should stay quiet. Raises DamagedIndex."""
    if (snapshot := corpus.index.snapshot()) is None:
        return []
    question = parse_query(query)
    with corpus.index.reading():
        clues = weigh_terms(snapshot, question)
        ranked = rank(snapshot, corpus.left_out, question, clues, max(_CONSIDERED, (query.room or 0) // 80))
        if not (room := room_for(query, question, clues, ranked, snapshot.size)):
            return []
        if room < FULL or smallness(snapshot.size):
            ranked = _without_bystanders(ranked)
        chosen = _choose(corpus, _corrected(snapshot, corpus, ranked), room - FRAME, sent or {}, query.explicit)
    if hits := _hits(corpus, [group for group in chosen.values() if group]):
        floor = weights.FLOOR * ranked[0].score
        matching = {split_place(passage.place)[:2] for passage in ranked if passage.flags and passage.score >= floor}
        hits[0] = replace(hits[0], why={**hits[0].why, PASSED_OVER: len(matching - chosen.keys())})
    return hits


def passages(corpus: Corpus, query: Query) -> list[Hit]:
    """The best passages, a hit for each and however weak, for fusing with another retriever's."""
    if (snapshot := corpus.index.snapshot()) is None:
        return []
    question = parse_query(query)
    with corpus.index.reading():
        ranked = rank(snapshot, corpus.left_out, question, weigh_terms(snapshot, question), _CONSIDERED)
        if smallness(snapshot.size):
            ranked = _without_bystanders(ranked)
        return _hits(corpus, [[quote] for quote in _corrected(snapshot, corpus, ranked)])


def _without_bystanders(ranked: list[Ranked]) -> list[Ranked]:
    """Only the passages with a word of the question, those beside them, and the replies to them.

    For a small store, where everything is near a match, and for a short packet.
    """
    near: set[int] = set()
    replies: set[tuple[int, int]] = set()
    for passage in ranked:
        if passage.flags:
            record = passage.place >> NUMBER_BITS
            near.update(range(passage.place - 1, passage.place + 3))
            replies.add((record + 1, Trait.ASSISTANT))
            if passage.kind == Trait.CALL:
                replies.update((record + distance, Trait.RESULT) for distance in range(1, 2 * weights.REACH + 1))
    return [one for one in ranked if one.place in near or (one.place >> NUMBER_BITS, one.kind) in replies] or ranked


def _corrected(snapshot: Snapshot, corpus: Corpus, ranked: Sequence[Ranked]) -> Iterator[Quote]:
    """The quotes. Each of the best that somebody said is followed by its correction, and that by its own."""
    quoted: set[int] = set()
    for at, first in enumerate(_quotes(snapshot, corpus, ranked)):
        quote: Quote | None = first
        while quote and quote.ranked.place not in quoted:
            quoted.add(quote.ranked.place)
            yield quote
            passage, checked = quote.ranked, at < _CHECKED and first.ranked.kind in (Trait.USER, Trait.ASSISTANT)
            found = checked and correction_of(snapshot, corpus.left_out, passage.address, quote.text)
            later = [passage._replace(place=found[0], address=found[1], kind=Trait.USER)] if found else []
            quote = next(_quotes(snapshot, corpus, later), None) if later else None


def _quotes(snapshot: Snapshot, corpus: Corpus, ranked: Sequence[Ranked]) -> Iterator[Quote]:
    """The passages that can be read, read a few at a time. What was said twice comes once."""
    distinct: dict[int, tuple[Ranked, int, int, Span]] = {}
    for passage, packed in zip(ranked, snapshot.values("span", [passage.address for passage in ranked]), strict=True):
        text, start, end = split_span(packed)
        source, seq, _ = split_place(passage.place)
        first = distinct.setdefault(text, (passage, source, seq, (start, end)))[0]
        if first.kind == passage.kind == Trait.USER and passage.place > first.place:
            # Under its latest date, or a decision that the user went back to would look overruled.
            distinct[text] = first._replace(place=passage.place), source, seq, (start, end)
    store_of, waiting = cache(corpus.store), iter(distinct.values())
    while batch := list(islice(waiting, _BATCH)):
        texts: dict[int, str] = {}
        for source in {source for _, source, _, _ in batch}:
            if store := store_of(source):
                own = [entry for entry in batch if entry[1] == source]
                found = slices(store, [(seq, *span) for _, _, seq, span in own])
                texts.update(zip([passage.place for passage, *_ in own], found, strict=True))
        yield from (Quote(*entry, quoted) for entry in batch if (quoted := texts.get(entry[0].place)))


def _choose(
    corpus: Corpus, quotes: Iterator[Quote], room: int, sent: Sent, explicit: bool
) -> dict[tuple[int, int], list[Quote]]:
    """The best passages that fit and say something new, by source and seq. Those sent before are not listed."""
    chosen: dict[tuple[int, int], list[Quote]] = {}
    best, covered, repeats, misfits = 0.0, 0, 0, 0
    words: set[bytes] = set()
    for quote in quotes:
        score, flags, record = quote.ranked.score, quote.ranked.flags, (quote.source, quote.seq)
        best = max(best, score)
        if score < weights.FLOOR * best:
            break
        own = plain_words(quote.text)
        if len(own - words) < weights.NEW_WORDS * len(own) and not flags & ~covered:
            # Matching messages that differ in a number are all worth showing, and so is all that a search finds.
            wanted = flags and (explicit or quote.ranked.kind in (Trait.USER, Trait.ASSISTANT))
            if record in chosen or (not wanted and (repeats := repeats + 1) > weights.REPEATS):
                continue
        cost = len(quote.text) + (2 if chosen.get(record) else LABEL)
        if cost > room:
            if (misfits := misfits + 1) > _MISFITS:
                break
            continue
        room, covered = room - cost, covered | flags
        words |= own
        group = chosen.setdefault(record, [])
        # One that an earlier packet still holds takes its room too: no lesser passage is sent in its place.
        if not overlaps(quote.span, sent.get((corpus.origin(quote.source), quote.seq), ())):
            group.append(quote)
    return chosen


def _hits(corpus: Corpus, groups: list[list[Quote]]) -> list[Hit]:
    stores = {source: store for source in {group[0].source for group in groups} if (store := corpus.store(source))}
    records = {
        (source, seq): record
        for source, store in stores.items()
        for seq, record in store.many(group[0].seq for group in groups if group[0].source == source).items()
    }
    hits = []
    for group in groups:
        best, source, seq, *_ = group[0]
        if record := records.get((source, seq)):
            texts = {quote.span: quote.text for quote in group}
            spans = _joined(group)
            quoted = tuple(texts.get(span) or stores[source].text(seq, *span) for span in spans)
            why = {"score": round(best.score, 3), "match": round(best.match, 2)}
            hits.append(Hit(record, spans, quoted, best.relevance, corpus.origin(source), why=why))
    return hits


def _joined(group: list[Quote]) -> tuple[Span, ...]:
    """The spans in the record's order, with neighbouring passages as one unless much white space parts them."""
    spans: list[Span] = []
    previous = -2
    for place, (start, end) in sorted((quote.ranked.place, quote.span) for quote in group):
        spans.append((spans.pop()[0] if place == previous + 1 and start - spans[-1][1] < 40 else start, end))
        previous = place
    return tuple(spans)
