"""What the index holds of a passage: its terms and three packed numbers, but none of its text.

place   source, seq and the passage's number in its record. Neighbouring passages have neighbouring places.
traits  the minute, a hash of the call id, and the bits of `Trait`.
span    a hash of the text, the passage's start in its record, and its length.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from memlab.index.passages import LONGEST, cut, is_json, searchable
from memlab.index.terms import spaced_terms, terms
from memlab.store.record import Record, Source

NUMBER_BITS, SEQ_BITS = 20, 26
MINUTE_SHIFT, CALL_SHIFT = 32, 16
KINDS = ("user", "assistant", "tool_call", "tool_result", "note")
HUGE = 1_000_000  # characters, of a record that takes a noticeable time to index
ZONE_RECORDS, ZONE_HEAD, ZONE_PASSAGES = 4, 8, 8
MESSAGE = "message"  # the tag of every passage that the user or the assistant said

_WINDOW = 65_536  # characters read from the store at a time
_FAILED = spaced_terms("error failed")  # what people call a failure that does not say so itself
_TROUBLE = frozenset(terms("error fail panic exception traceback fatal warning cannot undefined denied")) | {
    "错误",
    "失败",
    "报错",
}


class Trait:
    KIND = 0b111  # position in KINDS
    USER, ASSISTANT, CALL, RESULT = range(4)
    BULK_SHIFT, BULK = 3, 0b111 << 3  # the record has about 2**n passages
    FIRST = 1 << 7
    LAST = 1 << 8
    HUGE = 1 << 10
    DONE = 1 << 11  # a tool only reports success
    ALL = (1 << CALL_SHIFT) - 1


class Document(NamedTuple):
    terms: str
    tags: str
    place: int
    traits: int
    span: int


def record_key(source: int, seq: int) -> int:
    """A place without its passage number. For source 0 it is the seq."""
    return source << SEQ_BITS | seq


def place_of(source: int, seq: int, number: int = 0) -> int:
    return record_key(source, seq) << NUMBER_BITS | number


def split_place(place: int) -> tuple[int, int, int]:
    """The source, seq and passage number."""
    record, number = divmod(place, 1 << NUMBER_BITS)
    return *divmod(record, 1 << SEQ_BITS), number


def split_span(span: int) -> tuple[int, int, int]:
    """The hash of the text, the start and the end."""
    start = span >> 9 & (1 << 26) - 1
    return span >> 35, start, start + (span & 511)


def minute_of(at: float) -> int:
    return max(0, int(at // 60))


def source_tag(source: int) -> str:
    return f"source:{source}"


def author_tag(term: str) -> str:
    return f"by:{term}"


def record_zone(record: int) -> str:
    """The tag of the heads and tails of a few neighbouring records. `record` is a `record_key`."""
    return f"{record // ZONE_RECORDS:x}"


def passage_zone(place: int) -> str:
    """The tag of a few neighbouring passages in the depth of a long record."""
    return f"{place // ZONE_PASSAGES:x}+"


def documents(
    source: int, store: Source, record: Record, number: int = 0, offset: int = 0, text: str | None = None
) -> Iterator[Document]:
    """The documents of a record, from the passage that has this number and offset. `text` saves reading it."""
    text = store.text(record.seq, offset, offset + _WINDOW) if text is None else text
    head = store.text(record.seq, 0, 40) if offset else text
    json, place = is_json(head), place_of(source, record.seq, number)
    tags = _tags(source, record.author)
    near = f"{tags} {record_zone(place >> NUMBER_BITS)}"
    shared = _record_traits(record)
    while text:
        base, offset = offset, offset + len(text)
        edge = len(text) - 2 * LONGEST if offset < record.size else len(text)
        for start, end in cut(text):
            if start > edge:  # the end of the window could have moved this cut
                offset = base + start
                break
            passage = searchable(text[start:end], json=json)
            words = spaced_terms(passage)
            left = record.size - base - end
            traits = shared | Trait.FIRST * (not number) | Trait.LAST * (left < 3)
            if record.is_error and traits & (Trait.FIRST | Trait.LAST):
                words = f"{words} {_FAILED}"
            is_short_result = record.kind == "tool_result" and record.size <= LONGEST
            if is_short_result and "success" in words and _TROUBLE.isdisjoint(words.split()):
                traits |= Trait.DONE
            zone = near if number < ZONE_HEAD or left < LONGEST else f"{tags} {passage_zone(place)}"
            if shared & Trait.KIND in (Trait.USER, Trait.ASSISTANT):
                zone = f"{zone} {MESSAGE}"
            span = (crc32(passage.strip().encode(errors="replace")) >> 3 << 26 | base + start) << 9 | end - start
            yield Document(words, zone, place, traits, span)
            place, number = place + 1, number + 1
        text = store.text(record.seq, offset, offset + _WINDOW) if offset < record.size else ""


@lru_cache(64)
def _tags(source: int, author: str | None) -> str:
    return " ".join([source_tag(source), *map(author_tag, terms(author or ""))])


def _record_traits(record: Record) -> int:
    kind = (
        "tool_call" if record.agent and record.kind == "user" else record.kind
    )  # a subagent's task is not the human's
    call = crc32(record.call_id.encode(errors="replace")) % 0xFFFF + 1 if record.call_id else 0
    return (
        minute_of(record.at) << MINUTE_SHIFT
        | call << CALL_SHIFT
        | Trait.HUGE * (record.size > HUGE)
        | min(7, (record.size // LONGEST).bit_length()) << Trait.BULK_SHIFT
        | KINDS.index(kind if kind in KINDS else "note")
    )
