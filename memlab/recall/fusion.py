"""The hits of several retrievers as one list."""

from collections.abc import Sequence
from dataclasses import replace

from memlab.core.types import Hit
from memlab.recall.spans import Sent, Span, overlaps

_RANK_DAMPING = 20


def unseen(hits: Sequence[Hit], sent: Sent) -> list[Hit]:
    """The hits without what the model still sees, in its context or in an earlier packet."""
    left = []
    for hit in hits:
        held = sent.get((hit.origin, hit.record.seq), ())
        parts = [part for part in zip(hit.spans, hit.passages, strict=True) if not overlaps(part[0], held)]
        if parts and (hit.origin or not hit.record.visible):
            left.append(_with_parts(hit, parts))
    return left


def fuse(lists: Sequence[list[Hit]]) -> list[Hit]:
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
