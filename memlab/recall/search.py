"""One corpus searched: from a query to the hits of a packet."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from memlab.core.types import Hit
from memlab.index.documents import split_place, split_span
from memlab.index.snapshot import Snapshot
from memlab.index.terms import spaced_terms
from memlab.recall import weights
from memlab.recall.clues import gather
from memlab.recall.corpus import Corpus
from memlab.recall.gate import room_for, smallness
from memlab.recall.packet import FRAME, LABEL
from memlab.recall.query import Query
from memlab.recall.question import read
from memlab.recall.rank import Ranked, rank
from memlab.recall.spans import Sent, Span, overlaps

_CONSIDERED = 100
_EVEN = 0.4  # the score whose relevance is one half
_NO_DIGITS = bytes.maketrans(b"0123456789", b"0" * 10)


class Quote(NamedTuple):
    ranked: Ranked
    source: int
    seq: int
    span: Span
    text: str


def search(corpus: Corpus, query: Query, sent: Sent | None = None) -> list[Hit]:
    """The hits of one packet, best first; none if recall should stay quiet. Raises DamagedIndex."""
    if (snapshot := corpus.index.snapshot()) is None:
        return []
    question = read(query)
    with corpus.index.reading():
        clues = gather(snapshot, question)
        ranked = rank(snapshot, corpus, question, clues, max(_CONSIDERED, (query.room or 0) // 80))
        if not (room := room_for(query, question, clues, ranked, snapshot.size)):
            return []
        floor = weights.FLOOR + weights.SMALL_FLOOR * smallness(snapshot.size)
        quotes = _quotes(snapshot, corpus, ranked)
        return _hits(corpus, _choose(corpus, quotes, room - FRAME, floor, sent or {}))


def passages(corpus: Corpus, query: Query) -> list[Hit]:
    """The best passages, a hit for each and however weak, for fusing with another retriever's."""
    if (snapshot := corpus.index.snapshot()) is None:
        return []
    question = read(query)
    with corpus.index.reading():
        ranked = rank(snapshot, corpus, question, gather(snapshot, question), _CONSIDERED)
        return _hits(corpus, [[quote] for quote in _quotes(snapshot, corpus, ranked)])


def _quotes(snapshot: Snapshot, corpus: Corpus, ranked: Sequence[Ranked]) -> Iterator[Quote]:
    """The passages that can be read, each read only when it is asked for. What was said twice comes once."""
    store_of, said = cache(corpus.store), set()
    for passage, packed in zip(ranked, snapshot.values("span", [passage.address for passage in ranked]), strict=True):
        words, start, end = split_span(packed)
        source, seq, _ = split_place(passage.place)
        if words not in said and (store := store_of(source)) and (text := store.text(seq, start, end)):
            said.add(words)
            yield Quote(passage, source, seq, (start, end), text)


def _choose(corpus: Corpus, quotes: Iterator[Quote], room: int, floor: float, sent: Sent) -> list[list[Quote]]:
    """The best passages that fit and say something new, grouped by record."""
    chosen: dict[tuple[int, int], list[Quote]] = {}
    best, covered, repeats, misfits = 0.0, 0, 0, 0
    words: set[bytes] = set()
    for quote in quotes:
        score, flags, record = quote.ranked.score, quote.ranked.flags, (quote.source, quote.seq)
        best = max(best, score)
        if score < floor * best and not flags & ~covered:
            if score < weights.FLOOR * best:
                break
            continue
        own = set(spaced_terms(quote.text).encode().translate(_NO_DIGITS).split())
        if len(own - words) < weights.NEW_WORDS * len(own) and not flags & ~covered:
            repeats += 1
            if repeats > weights.REPEATS or record in chosen:
                continue
        cost = len(quote.text) + (2 if record in chosen else LABEL)
        if cost > room:
            if (misfits := misfits + 1) > 3:
                break
            continue
        room, covered = room - cost, covered | flags
        words |= own
        # One that an earlier packet still holds takes its room too: no lesser passage is sent in its place.
        if not overlaps(quote.span, sent.get((corpus.origin(quote.source), quote.seq), ())):
            chosen.setdefault(record, []).append(quote)
    return list(chosen.values())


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
            relevance = round(best.score / (best.score + _EVEN), 3)
            hits.append(Hit(record, spans, quoted, relevance, corpus.origin(source), why=why))
    return hits


def _joined(group: list[Quote]) -> tuple[Span, ...]:
    """The spans in the record's order, with neighbouring passages as one unless much white space parts them."""
    spans: list[Span] = []
    previous = -2
    for place, (start, end) in sorted((quote.ranked.place, quote.span) for quote in group):
        spans.append((spans.pop()[0] if place == previous + 1 and start - spans[-1][1] < 40 else start, end))
        previous = place
    return tuple(spans)
