"""Searches one index: parses the query, ranks passages, asks the gate for room, and selects the hits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from memlab.index.documents import NUMBER_BITS, Trait, split_place, split_span
from memlab.index.snapshot import Snapshot
from memlab.recall import weights
from memlab.recall.corpus import Corpus
from memlab.recall.fusion import blend
from memlab.recall.gate import is_hopeless, room_for, smallness
from memlab.recall.packet import FRAME, FULL, PASSED_OVER
from memlab.recall.parsing import parse_query
from memlab.recall.query import Query
from memlab.recall.ranking import Ranked, rank
from memlab.recall.revisions import Revisions
from memlab.recall.selection import Candidate, Sent, Span, select, to_hits
from memlab.recall.weighting import weigh_terms
from memlab.types import Hit

_CONSIDERED = 80  # passages, for a packet of the usual size
_SHORT_PASSAGE = 80  # characters
_BATCH = 16  # passages whose text is read at a time


def search_index(corpus: Corpus, query: Query, sent: Sent | None = None) -> list[Hit]:
    """Return the hits of one packet, best first, or none if recall should stay quiet. Raises DamagedIndex."""
    snapshot = corpus.index.snapshot()
    if snapshot is None:
        return []
    corpus = replace(corpus, store=cache(corpus.store))
    parsed = parse_query(query)
    with corpus.index.reading():
        weighted = weigh_terms(snapshot, parsed)
        if is_hopeless(query, parsed, weighted, snapshot, corpus.left_out):
            return []
        ranked = rank(snapshot, corpus.left_out, parsed, weighted, _limit(query))
        room = room_for(query, parsed, weighted, ranked, snapshot.size)
        if not room:
            return []
        if room < FULL or smallness(snapshot.size):
            ranked = _close_to_a_match(ranked)
        candidates = _PassageReader(snapshot, corpus).candidates(ranked)
        chosen = select(candidates, room - FRAME, sent or {}, query.explicit, Revisions(snapshot, corpus).of)
    hits = to_hits(chosen, corpus.store)
    if hits:
        passed_over = _matching_records(corpus, ranked) - chosen.keys()
        hits[0] = replace(hits[0], why={**hits[0].why, PASSED_OVER: len(passed_over)})
    return hits


def search_blended(corpus: Corpus, query: Query, sent: Sent, offered: Sequence[Hit], room: int) -> list[Hit]:
    """Select a packet from another retriever's passages and, if the index has answered too, from its best ones."""
    snapshot = corpus.index.snapshot()
    if snapshot is None:
        return to_hits(select(blend([], offered), room - FRAME, sent, query.explicit, lambda _: []), corpus.store)
    with corpus.index.reading():
        ranked = []
        if query.answered:
            parsed = parse_query(query)
            ranked = rank(snapshot, corpus.left_out, parsed, weigh_terms(snapshot, parsed), _limit(query))
        if smallness(snapshot.size):
            ranked = _close_to_a_match(ranked)
        candidates = blend(list(_PassageReader(snapshot, corpus).candidates(ranked)), offered)
        chosen = select(candidates, room - FRAME, sent, query.explicit, Revisions(snapshot, corpus).of)
    return to_hits(chosen, corpus.store)


def _limit(query: Query) -> int:
    return max(_CONSIDERED, (query.room or 0) // _SHORT_PASSAGE)


def _matching_records(corpus: Corpus, ranked: Sequence[Ranked]) -> set[tuple[str, int]]:
    floor = weights.FLOOR * ranked[0].score
    records = {split_place(passage.place)[:2] for passage in ranked if passage.terms and passage.score >= floor}
    return {(corpus.origin(source), seq) for source, seq in records}


def _close_to_a_match(ranked: list[Ranked]) -> list[Ranked]:
    """Keep only the passages with a word of the query, those beside them, and the replies to them.

    This is for a short packet, and for a small store, where everything is near a match.
    """
    near: set[int] = set()
    replies: set[tuple[int, int]] = set()
    for passage in ranked:
        if not passage.terms:
            continue
        record = passage.place >> NUMBER_BITS
        near.update(range(passage.place - 1, passage.place + 3))
        replies.add((record + 1, Trait.ASSISTANT))
        if passage.kind == Trait.CALL:
            replies.update((record + distance, Trait.RESULT) for distance in range(1, 2 * weights.REACH + 1))
    kept = [one for one in ranked if one.place in near or (one.place >> NUMBER_BITS, one.kind) in replies]
    return kept or ranked


class _Located(NamedTuple):
    ranked: Ranked
    source: int
    seq: int
    span: Span


class _PassageReader:
    """Reads the text of ranked passages from their stores, a few at a time, since most are never needed."""

    def __init__(self, snapshot: Snapshot, corpus: Corpus) -> None:
        self._snapshot = snapshot
        self._corpus = corpus

    def candidates(self, ranked: Sequence[Ranked]) -> Iterator[Candidate]:
        located = self._distinct(ranked)
        for start in range(0, len(located), _BATCH):
            batch = located[start : start + _BATCH]
            texts = self._texts(batch)
            for passage, source, seq, span in batch:
                if texts.get(passage.place):
                    yield Candidate(
                        self._corpus.origin(source),
                        seq,
                        span,
                        texts[passage.place],
                        score=passage.score,
                        relevance=passage.relevance,
                        why={"score": round(passage.score, 3), "match": round(passage.match, 2)},
                        is_message=passage.is_message,
                        minute=passage.minute,
                        source=source,
                        terms=passage.terms,
                    )

    def _distinct(self, ranked: Sequence[Ranked]) -> list[_Located]:
        """Locate the passages in their stores. What was said twice comes once."""
        by_text: dict[int, _Located] = {}
        spans = self._snapshot.values("span", [passage.address for passage in ranked])
        for passage, span in zip(ranked, spans, strict=True):
            text_hash, start, end = split_span(span)
            source, seq, _ = split_place(passage.place)
            first = by_text.setdefault(text_hash, _Located(passage, source, seq, (start, end))).ranked
            if first.kind == passage.kind == Trait.USER and passage.place > first.place:
                # It stands under its latest date, or a decision that the user went back to would look overruled.
                latest = first._replace(place=passage.place, traits=passage.traits)
                by_text[text_hash] = _Located(latest, source, seq, (start, end))
        return list(by_text.values())

    def _texts(self, batch: Sequence[_Located]) -> dict[int, str]:
        """Return the text at each place that may be read."""
        texts: dict[int, str] = {}
        for source in {entry.source for entry in batch}:
            store = self._corpus.store(source)
            if store is None:
                continue
            entries = [entry for entry in batch if entry.source == source]
            found = store.slices([(entry.seq, *entry.span) for entry in entries])
            texts.update(zip([entry.ranked.place for entry in entries], found, strict=True))
        return texts
