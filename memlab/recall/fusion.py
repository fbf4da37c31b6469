"""Merges what several retrievers found."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from memlab.recall.selection import Candidate, RecordKey, Sent, Span, overlaps
from memlab.types import Hit

_RANK_DAMPING = 20
_LONG_LIST = 100
_LEAST = 0.15  # of a blended score, where the index's best passage has 1

_Part = tuple[Span, str]


def blend(ranked: Sequence[Candidate], offered: Sequence[Hit]) -> list[Candidate]:
    """Order the passages of one store by two opinions: the index's, and another retriever's.

    Ranks alone would lose how far the index's best passage is ahead of the next, so the scores are added.
    """
    best = max((candidate.score for candidate in ranked), default=1.0)
    blended = {(one.seq, one.span): one._replace(score=one.score / best) for one in ranked}
    for other in _stretched(list(_candidates(offered))):
        key = other.seq, other.span
        own = blended.get(key, other._replace(score=0.0))
        blended[key] = own._replace(
            score=own.score + other.score,
            relevance=max(own.relevance, other.relevance),
            why={**other.why, **own.why},
            notes=other.notes,
        )
    candidates = [candidate for candidate in blended.values() if candidate.score >= _LEAST]
    return sorted(candidates, key=lambda candidate: candidate.score, reverse=True)


def _stretched(candidates: list[Candidate]) -> list[Candidate]:
    """Spread a long list's scores from 0 to its best, as what it leaves out was hardly worse than its last entry.

    Subtracting the last score alone would shrink the best too, and the most in a large store, where many are near.
    """
    scores = [candidate.score for candidate in candidates]
    if len(scores) < _LONG_LIST or min(scores) == max(scores):
        return candidates
    least, best = min(scores), max(scores)
    return [one._replace(score=best * (one.score - least) / (best - least)) for one in candidates]


def _candidates(hits: Sequence[Hit]) -> Iterator[Candidate]:
    for hit in hits:
        is_message = hit.record.kind in ("user", "assistant")
        for span, text in _parts(hit):
            yield Candidate(
                hit.origin,
                hit.record.seq,
                span,
                text,
                score=hit.relevance,
                relevance=hit.relevance,
                why=hit.why,
                is_message=is_message,
                minute=int(hit.record.at // 60),
                notes=hit.notes,
            )


def fuse(rankings: Sequence[list[Hit]]) -> list[Hit]:
    """Merge lists by reciprocal rank, weighted by relevance. A record that is in several becomes one hit."""
    rankings = [hits for hits in rankings if hits]
    if len(rankings) == 1:
        return rankings[0]
    scores: dict[RecordKey, float] = {}
    fused: dict[RecordKey, Hit] = {}
    for hits in rankings:
        for rank, hit in enumerate(hits):
            key = hit.origin, hit.record.seq
            scores[key] = scores.get(key, 0.0) + hit.relevance / (_RANK_DAMPING + rank)
            fused[key] = _merged(fused[key], hit) if key in fused else hit
    return [fused[key] for key in sorted(scores, key=scores.__getitem__, reverse=True)]


def unseen(hits: Sequence[Hit], sent: Sent) -> list[Hit]:
    """Return the hits without what an earlier packet still holds in the model's context."""
    left = []
    for hit in hits:
        parts = _parts(hit, outside=sent.get((hit.origin, hit.record.seq), ()))
        if parts:
            left.append(_with_parts(hit, parts))
    return left


def _merged(hit: Hit, other: Hit) -> Hit:
    parts = sorted(_parts(hit) + _parts(other, outside=hit.spans))
    return replace(
        _with_parts(hit, parts),
        relevance=max(hit.relevance, other.relevance),
        notes=tuple(dict.fromkeys(hit.notes + other.notes)),
        why={**other.why, **hit.why},
    )


def _parts(hit: Hit, outside: Sequence[Span] = ()) -> list[_Part]:
    return [(span, text) for span, text in zip(hit.spans, hit.passages, strict=True) if not overlaps(span, outside)]


def _with_parts(hit: Hit, parts: Sequence[_Part]) -> Hit:
    return replace(hit, spans=tuple(span for span, _ in parts), passages=tuple(text for _, text in parts))
