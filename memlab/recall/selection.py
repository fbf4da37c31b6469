"""Chooses the passages of a packet: the best that fit and say something new."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from memlab.index.english import STOP_WORDS
from memlab.recall import weights
from memlab.recall.packet import LABEL
from memlab.store.records import Records
from memlab.types import Hit

Span = tuple[int, int]
RecordKey = tuple[str, int]  # an origin and a seq
Sent = Mapping[RecordKey, Sequence[Span]]  # what earlier packets still hold in the model's context

_MOST_MISFITS = 6  # passages too long for the room that is left, before the search for a shorter one ends
_SEPARATOR = 2  # characters between two passages of one record
_LARGEST_GAP = 40  # characters of white space across which two passages are quoted as one
_STOP_WORDS = frozenset(word.encode() for word in STOP_WORDS)


class Candidate(NamedTuple):
    """A passage that may go into a packet."""

    origin: str
    seq: int
    span: Span
    text: str
    score: float
    relevance: float
    why: Mapping[str, float]
    is_message: bool
    minute: int  # when it was said
    source: int = 0  # the number that its origin has in the index
    terms: int = 0  # a bit for each of the query's terms that it holds
    notes: tuple[str, ...] = ()

    @property
    def record(self) -> RecordKey:
        return self.origin, self.seq

    def is_same(self, other: "Candidate") -> bool:
        return self.record == other.record and overlaps(self.span, [other.span])


Selection = dict[RecordKey, list[Candidate]]


def select(
    candidates: Iterable[Candidate],
    room: int,
    sent: Sent,
    explicit: bool,
    revisions_of: Callable[[Candidate], list[Candidate]],
) -> Selection:
    """Take candidates, which come best first, until the room is used. A message comes with its revisions or not at all.

    A passage that an earlier packet still holds takes its room but is not listed, so that no lesser one replaces it.
    """
    taken: Selection = {}
    repeats = _RepeatFilter(explicit)
    best = 0.0
    misfits = 0
    for candidate in candidates:
        best = max(best, candidate.score)
        if candidate.score < weights.FLOOR * best or misfits > _MOST_MISFITS:
            break
        if _is_taken(candidate, taken) or repeats.rejects(candidate, record_chosen=candidate.record in taken):
            continue
        group = [candidate]
        if candidate.is_message and _cost(group, taken) <= room:
            group += [revision for revision in revisions_of(candidate) if not _is_taken(revision, taken)]
        cost = _cost(group, taken)
        if cost > room:
            misfits += 1
            continue
        room -= cost
        for passage in group:
            repeats.add(passage)
            taken.setdefault(passage.record, []).append(passage)
    return {
        record: [passage for passage in passages if not overlaps(passage.span, sent.get(record, ()))]
        for record, passages in taken.items()
    }


def _is_taken(candidate: Candidate, taken: Selection) -> bool:
    return any(map(candidate.is_same, taken.get(candidate.record, ())))


def _cost(group: Sequence[Candidate], taken: Selection) -> int:
    return sum(len(passage.text) + (_SEPARATOR if passage.record in taken else LABEL) for passage in group)


class _RepeatFilter:
    """Knows what the chosen passages say, and rejects those that add too little."""

    def __init__(self, explicit: bool) -> None:
        self._explicit = explicit
        self._words: set[bytes] = set()
        self._terms = 0
        self._repeats = 0

    def add(self, candidate: Candidate) -> None:
        self._words |= _plain_words(candidate.text)
        self._terms |= candidate.terms

    def rejects(self, candidate: Candidate, record_chosen: bool) -> bool:
        words = _plain_words(candidate.text)
        has_new_words = len(words - self._words) >= weights.NEW_WORDS * len(words)
        if has_new_words or candidate.terms & ~self._terms:
            return False
        if record_chosen:
            return True
        # Matching messages that differ in a number are all worth showing, and so is all that a search finds.
        if candidate.terms and (self._explicit or candidate.is_message):
            return False
        self._repeats += 1
        return self._repeats > weights.REPEATS


def _plain_byte(byte: int) -> int:
    character = chr(byte)
    if byte > 127:
        return byte
    if character.isdigit():
        return ord("0")
    if character.isalpha():
        return ord(character.lower())
    return ord(" ")


_PLAIN_BYTES = bytes(map(_plain_byte, range(256)))


def _plain_words(text: str) -> set[bytes]:
    """Return the words in lower case and with all digits alike, so that the lines of a log look the same."""
    return set(text.encode().translate(_PLAIN_BYTES).split()) - _STOP_WORDS


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


def to_hits(chosen: Selection, store_of: Callable[[int], Records | None]) -> list[Hit]:
    """Make one hit of each record's passages. A record that was forgotten meanwhile gives none."""
    groups = {key: passages for key, passages in chosen.items() if passages}
    hits: dict[RecordKey, Hit] = {}
    for origin, source in {(passages[0].origin, passages[0].source) for passages in groups.values()}:
        store = store_of(source)
        if store is None:
            continue
        for seq, record in store.many(seq for other, seq in groups if other == origin).items():
            passages = groups[origin, seq]
            texts = {passage.span: passage.text for passage in passages}
            spans = _joined(texts)
            quoted = tuple(texts.get(span) or store.text(seq, *span) for span in spans)
            best = passages[0]
            hits[origin, seq] = Hit(record, spans, quoted, best.relevance, origin, best.notes, best.why)
    return [hits[key] for key in groups if key in hits]


def _joined(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Put the spans in the record's order, with neighbours as one."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start - joined[-1][1] < _LARGEST_GAP:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return tuple(joined)
