"""Stretches of a record's text."""

from collections.abc import Iterable, Mapping, Sequence

from memlab.index.english import STOP_WORDS

Span = tuple[int, int]
Sent = Mapping[tuple[str, int], Sequence[Span]]  # what earlier packets still hold in context, by origin and seq

_PLAIN = bytes(
    48 if chr(b) in "0123456789" else b if b > 127 else b | 32 if chr(b).isalpha() else 32 for b in range(256)
)
_STOP_WORDS = frozenset(map(str.encode, STOP_WORDS))


def plain_words(text: str) -> set[bytes]:
    """For telling repeats: in lower case and with all digits alike, so that the lines of a log look the same."""
    return set(text.encode().translate(_PLAIN).split()) - _STOP_WORDS


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)
