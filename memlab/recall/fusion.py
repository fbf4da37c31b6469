"""The hits of several retrievers as one list."""

from collections.abc import Sequence
from dataclasses import replace

from memlab.recall import weights
from memlab.recall.packet import FRAME, LABEL
from memlab.recall.spans import Sent, Span, overlaps, plain_words
from memlab.types import Hit

_RANK_DAMPING = 20
_LONG_LIST = 100
_LEAST = 0.15  # of a blended score, where the index's best passage has 1


def unseen(hits: Sequence[Hit], sent: Sent) -> list[Hit]:
    """The hits without what an earlier packet still holds in the model's context."""
    left = []
    for hit in hits:
        held = sent.get((hit.origin, hit.record.seq), ())
        parts = [part for part in zip(hit.spans, hit.passages, strict=True) if not overlaps(part[0], held)]
        if parts:
            left.append(_with_parts(hit, parts))
    return left


def blend(ranked: Sequence[Hit], offered: Sequence[Hit], sent: Sent, room: int) -> list[Hit]:
    """One packet's hits from two opinions on the passages of one store, each passage a hit of its own.

    Ranks alone would lose how far the index's best passage is ahead of the next, so the scores are added.
    """
    passages = {(hit.record.seq, hit.spans): hit for hit in ranked}
    best = max((hit.why["score"] for hit in ranked), default=1.0)
    scores = {key: hit.why["score"] / best for key, hit in passages.items()}
    # What a long list leaves out was hardly worse than its last entry.
    unlisted = min(hit.relevance for hit in offered) if len(offered) >= _LONG_LIST else 0.0
    for hit in offered:
        key = hit.record.seq, hit.spans
        scores[key] = scores.get(key, 0.0) + hit.relevance - unlisted
        passages[key] = _merged(passages[key], hit) if key in passages else hit
    good = [key for key, score in scores.items() if score + unlisted >= _LEAST]
    good.sort(key=scores.__getitem__, reverse=True)
    return _fitting([passages[key] for key in good], sent, room - FRAME)


def _fitting(passages: Sequence[Hit], sent: Sent, room: int) -> list[Hit]:
    """Those that fit and say something new, as one hit for each record."""
    chosen: dict[int, Hit] = {}
    said: set[str] = set()
    words: set[bytes] = set()
    repeats = 0
    for hit in passages:
        seq, text = hit.record.seq, " ".join(hit.text.split())
        cost = len(text) + (3 if seq in chosen else LABEL + 3)
        if text in said or (cost > room and said):
            continue
        said.add(text)
        own = plain_words(text)
        if len(own - words) < weights.NEW_WORDS * len(own):
            repeats += 1
            if repeats > weights.REPEATS or seq in chosen:
                continue
        words |= own
        if not any(overlaps(span, sent.get((hit.origin, seq), ())) for span in hit.spans):
            room -= cost
            chosen[seq] = _merged(chosen[seq], hit) if seq in chosen else hit
    return list(chosen.values())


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
