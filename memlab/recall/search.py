"""One corpus searched: whether to speak at all, how much to say, and which passages."""

from collections.abc import Mapping

from memlab.core.types import Hit
from memlab.index.documents import split_place, split_span
from memlab.index.snapshot import Snapshot
from memlab.recall.clues import gather
from memlab.recall.corpus import Corpus
from memlab.recall.packet import FRAME, LABEL
from memlab.recall.query import Query
from memlab.recall.question import Question, read
from memlab.recall.rank import Ranked, Ranking, rank
from memlab.recall.spans import Sent, Span, overlaps
from memlab.recall.weights import W

ROOM = 4000
_CONSIDERED = 120


def search(corpus: Corpus, query: Query, sent: Sent | None = None, question: Question | None = None) -> list[Hit]:
    """The hits of one packet, best first; none if recall should stay quiet. Raises DamagedIndex."""
    if (snapshot := corpus.index.snapshot()) is None:
        return []
    question = question or read(query)
    with corpus.index.reading():
        ranking = rank(snapshot, corpus, question, gather(snapshot, question), query.prompt)
        room = _room(query, question, ranking) if ranking.passages else 0
        chosen = _choose(snapshot, corpus, ranking.passages[:_CONSIDERED], room, sent or {}) if room else {}
    return _hits(corpus, chosen)


def _room(query: Query, question: Question, ranking: Ranking) -> int:
    """How many characters the match deserves."""
    if query.explicit or query.task:
        return ROOM
    match = max(passage.match for passage in ranking.passages[:10])
    if question.looks_back or question.period:
        return ROOM if match >= W.gate_back or question.period else 0
    if question.personal:
        return ROOM if match >= W.gate_asks else 0
    return ROOM if match >= W.gate else 0


def _choose(
    snapshot: Snapshot, corpus: Corpus, passages: list[Ranked], room: int, sent: Sent
) -> dict[tuple[int, int], list[tuple[Ranked, Span]]]:
    """The best passages that fit, by source and seq. A text that was said before is said once."""
    chosen: dict[tuple[int, int], list[tuple[Ranked, Span]]] = {}
    said, left, floor = set(), room - FRAME, W.floor * passages[0].score
    spans = snapshot.values("span", [passage.address for passage in passages])
    for passage, packed in zip(passages, spans, strict=True):
        if passage.score < floor or left < LABEL:
            break
        words, start, end = split_span(packed)
        if words in said:
            continue
        said.add(words)
        source, seq, _ = split_place(passage.place)
        cost = end - start + (2 if (source, seq) in chosen else LABEL)
        if sent and overlaps((start, end), sent.get((corpus.origin(source), seq), ())):
            left -= cost  # it is in the model's context, and needs no lesser passage in its place
        elif cost <= left or not chosen:
            left -= cost
            chosen.setdefault((source, seq), []).append((passage, (start, end)))
    return chosen


def _hits(corpus: Corpus, chosen: Mapping[tuple[int, int], list[tuple[Ranked, Span]]]) -> list[Hit]:
    stores = {source: corpus.store(source) for source in {source for source, _ in chosen}}
    records = {
        source: store.many(seq for owner, seq in chosen if owner == source) for source, store in stores.items() if store
    }
    hits = []
    for (source, seq), parts in chosen.items():
        if (store := stores[source]) and (record := records[source].get(seq)):
            best, spans = parts[0][0], _joined(parts)
            passages = tuple(store.text(seq, *span) for span in spans)
            why = {"match": round(best.match, 2), "boost": round(best.score / (best.match or 1), 2)}
            relevance = round(best.score / (best.score + 0.4), 3)
            hits.append(Hit(record, spans, passages, relevance, corpus.origin(source), why=why))
    return hits


def _joined(parts: list[tuple[Ranked, Span]]) -> tuple[Span, ...]:
    """The spans in the record's order, with neighbouring passages as one."""
    spans: list[Span] = []
    previous = -2
    for place, (start, end) in sorted((passage.place, span) for passage, span in parts):
        spans.append((spans.pop()[0] if place == previous + 1 and start - spans[-1][1] < 40 else start, end))
        previous = place
    return tuple(spans)
