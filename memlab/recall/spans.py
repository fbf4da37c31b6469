"""Stretches of a record's text."""

from collections.abc import Iterable, Mapping, Sequence

Span = tuple[int, int]
Sent = Mapping[tuple[str, int], Sequence[Span]]  # what earlier packets still hold in context, by origin and seq


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)
