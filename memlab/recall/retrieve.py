"""Everything that a conversation may recall: its own past, what it continues, and what other retrievers offer."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from memlab.core.conversation import Conversation
from memlab.core.types import Hit
from memlab.index import cover, index_of, repair
from memlab.recall.query import Query
from memlab.recall.spans import Sent, Span, overlaps

_RANK_DAMPING = 20


def find(conversation: Conversation, query: Query) -> list[Hit]:
    """The hits for a query, best first. Empty when recall should stay quiet."""
    store = conversation.store
    sent = {} if query.explicit else store.sent()
    lists = []
    if needed := store.position if query.explicit else store.newest_hidden():
        # A hook does not wait for what the model still sees. Other callers do, so that their result is repeatable.
        needed = needed if query.prompt else store.position
        lists.append(_search(conversation, "", query, needed, () if query.explicit else store.visible(), sent))
    for other in conversation.continued():
        lists.append(_search(other, other.tag, replace(query, prompt=None), other.store.position, (), sent))
    for hits in conversation.ask("memlab_retrieve", query=query):
        lists.append(list(hits) if query.explicit else _unseen(hits, sent))
    if hits := _fuse(lists):
        conversation.ask("memlab_review", hits=hits)
    return hits


def _search(
    conversation: Conversation, origin: str, query: Query, needed: int, visible: Collection[int], sent: Sent
) -> list[Hit]:
    from memlab.index.index import DamagedIndex
    from memlab.recall.corpus import Corpus
    from memlab.recall.search import search

    corpus = Corpus(index_of(conversation), lambda _: origin, lambda _: conversation.store, visible=visible)
    cover(conversation, needed)
    try:
        return search(corpus, query, sent)
    except DamagedIndex as damage:
        repair(conversation, damage)
        cover(conversation, needed)
        return search(corpus, query, sent)


def _unseen(hits: Sequence[Hit], sent: Sent) -> list[Hit]:
    """The hits without what the model still sees, in its context or in an earlier packet."""
    unseen = []
    for hit in hits:
        held = sent.get((hit.origin, hit.record.seq), ())
        parts = [part for part in zip(hit.spans, hit.passages, strict=True) if not overlaps(part[0], held)]
        if parts and (hit.origin or not hit.record.visible):
            unseen.append(_with_parts(hit, parts))
    return unseen


def _fuse(lists: Sequence[list[Hit]]) -> list[Hit]:
    """Reciprocal rank fusion, weighted by relevance. A record that several retrievers found becomes one hit."""
    if len(lists := [hits for hits in lists if hits]) == 1:
        return lists[0]
    scores: dict[tuple[str, int], float] = {}
    fused: dict[tuple[str, int], Hit] = {}
    for hits in lists:
        for rank, hit in enumerate(hits):
            key = hit.origin, hit.record.seq
            scores[key] = scores.get(key, 0.0) + hit.relevance / (_RANK_DAMPING + rank)
            fused[key] = _merged(fused[key], hit) if key in fused else hit
    return [fused[key] for key in sorted(scores, key=scores.__getitem__, reverse=True)]


def _merged(hit: Hit, other: Hit) -> Hit:
    more = [part for part in zip(other.spans, other.passages, strict=True) if not overlaps(part[0], hit.spans)]
    return replace(
        _with_parts(hit, sorted([*zip(hit.spans, hit.passages, strict=True), *more])),
        relevance=max(hit.relevance, other.relevance),
        notes=tuple(dict.fromkeys(hit.notes + other.notes)),
        why={**other.why, **hit.why},
    )


def _with_parts(hit: Hit, parts: Sequence[tuple[Span, str]]) -> Hit:
    return replace(hit, spans=tuple(span for span, _ in parts), passages=tuple(passage for _, passage in parts))
