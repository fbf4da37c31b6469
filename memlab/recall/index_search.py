"""Searches one index: parses the query, ranks passages, asks the gate for room, and selects the hits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from memlab.index.documents import NUMBER_BITS, Trait, split_place, split_span
from memlab.index.snapshot import Snapshot
from memlab.recall import weights
from memlab.recall.corpus import Corpus
from memlab.recall.corrections import correction_of
from memlab.recall.gate import room_for, smallness
from memlab.recall.packet import FRAME, FULL, PASSED_OVER
from memlab.recall.parsing import parse_query
from memlab.recall.query import Query
from memlab.recall.ranking import Ranked, rank
from memlab.recall.selection import Candidate, Sent, Span, select, to_hits
from memlab.recall.weighting import weigh_terms
from memlab.store.records import Records
from memlab.types import Hit

_CONSIDERED = 80  # passages, for a packet of the usual size
_SHORT_PASSAGE = 80  # characters
_BATCH = 16  # passages whose text is read at a time
_CHECKED = 3  # of the best passages, for a later correction


def search_index(corpus: Corpus, query: Query, sent: Sent | None = None) -> list[Hit]:
    """Return the hits of one packet, best first, or none if recall should stay quiet. Raises DamagedIndex."""
    snapshot = corpus.index.snapshot()
    if snapshot is None:
        return []
    parsed = parse_query(query)
    reader = _PassageReader(snapshot, corpus)
    limit = max(_CONSIDERED, (query.room or 0) // _SHORT_PASSAGE)
    with corpus.index.reading():
        weighted = weigh_terms(snapshot, parsed)
        ranked = rank(snapshot, corpus.left_out, parsed, weighted, limit)
        room = room_for(query, parsed, weighted, ranked, snapshot.size)
        if not room:
            return []
        if room < FULL or smallness(snapshot.size):
            ranked = _close_to_a_match(ranked)
        chosen = select(reader.candidates(ranked), room - FRAME, sent or {}, query.explicit)
    hits = to_hits(chosen, reader.stores.get)
    if hits:
        passed_over = _matching_records(corpus, ranked) - chosen.keys()
        hits[0] = replace(hits[0], why={**hits[0].why, PASSED_OVER: len(passed_over)})
    return hits


def best_passages(corpus: Corpus, query: Query) -> list[Candidate]:
    """Return the best passages however weak they are, to be blended with another retriever's."""
    snapshot = corpus.index.snapshot()
    if snapshot is None:
        return []
    parsed = parse_query(query)
    with corpus.index.reading():
        ranked = rank(snapshot, corpus.left_out, parsed, weigh_terms(snapshot, parsed), _CONSIDERED)
        if smallness(snapshot.size):
            ranked = _close_to_a_match(ranked)
        return list(_PassageReader(snapshot, corpus).candidates(ranked))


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
        self.stores: dict[str, Records] = {}  # those that were read, by origin
        self._snapshot = snapshot
        self._corpus = corpus
        self._store_of = cache(corpus.store)

    def candidates(self, ranked: Sequence[Ranked]) -> Iterator[Candidate]:
        """Yield the passages. Each of the best messages is followed by its correction, and that by its own."""
        quoted: set[int] = set()
        for rank_of_first, (passage, candidate) in enumerate(self._read(ranked)):
            checked = rank_of_first < _CHECKED and candidate.is_message
            while passage.place not in quoted:
                quoted.add(passage.place)
                yield candidate
                if checked:
                    passage, candidate = self._correction(passage, candidate) or (passage, candidate)

    def _correction(self, passage: Ranked, candidate: Candidate) -> tuple[Ranked, Candidate] | None:
        found = correction_of(self._snapshot, self._corpus.left_out, passage.address, candidate.text)
        if found is None:
            return None
        return next(self._read([passage._replace(place=found[0], address=found[1], kind=Trait.USER)]), None)

    def _read(self, ranked: Sequence[Ranked]) -> Iterator[tuple[Ranked, Candidate]]:
        located = self._distinct(ranked)
        for start in range(0, len(located), _BATCH):
            batch = located[start : start + _BATCH]
            texts = self._texts(batch)
            for passage, source, seq, span in batch:
                text = texts.get(passage.place)
                if not text:
                    continue
                why = {"score": round(passage.score, 3), "match": round(passage.match, 2)}
                origin = self._corpus.origin(source)
                candidate = Candidate(
                    origin, seq, span, text, passage.score, passage.relevance, why, passage.is_message, passage.terms
                )
                yield passage, candidate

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
                by_text[text_hash] = _Located(first._replace(place=passage.place), source, seq, (start, end))
        return list(by_text.values())

    def _texts(self, batch: Sequence[_Located]) -> dict[int, str]:
        """Return the text at each place that may be read."""
        texts: dict[int, str] = {}
        for source in {entry.source for entry in batch}:
            store = self._store_of(source)
            if store is None:
                continue
            self.stores[self._corpus.origin(source)] = store
            entries = [entry for entry in batch if entry.source == source]
            found = store.slices([(entry.seq, *entry.span) for entry in entries])
            texts.update(zip([entry.ranked.place for entry in entries], found, strict=True))
        return texts
