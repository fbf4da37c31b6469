"""What the index holds of a passage: its terms and three packed numbers, but none of its text.

place   source, seq and the passage's number in its record. Neighbouring passages have neighbouring places.
traits  the minute, a hash of the call id, and the bits of `Trait`.
span    a hash of the text, the passage's start in its record, and its length.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from memlab.index import cues
from memlab.index.exits import has_failed, stored_has_failed
from memlab.index.passages import LONGEST, cut, is_json, searchable
from memlab.index.terms import spaced_terms, terms
from memlab.store.record import Record, Source

NUMBER_BITS, SEQ_BITS = 20, 26
MINUTE_SHIFT, CALL_SHIFT = 32, 16
KINDS = ("user", "assistant", "tool_call", "tool_result", "note")
HUGE = 1_000_000  # characters, of a record that takes a noticeable time to index
ZONE_RECORDS, ZONE_HEAD, ZONE_PASSAGES = 4, 8, 8
MESSAGE = "message"  # the tag of every passage that the user or the assistant said
FAILURE = "failure"  # and of every passage of a tool's result that failed

_LENGTH_BITS, _START_BITS, _HASH_BITS = 9, 26, 29  # the parts of `span`, lowest first
_LAST_WITHIN = 3  # characters from the record's end: a passage leaves out white space
_NO_TAG = re.compile(r"[^a-z0-9_]")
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
    RETRACTS = 1 << 9  # a message with a cue that takes something back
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
    """Return a place without its passage number. For source 0 it is the seq."""
    return source << SEQ_BITS | seq


def place_of(source: int, seq: int, number: int = 0) -> int:
    return record_key(source, seq) << NUMBER_BITS | number


def split_place(place: int) -> tuple[int, int, int]:
    """Return the source, the seq and the passage's number."""
    record, number = divmod(place, 1 << NUMBER_BITS)
    return *divmod(record, 1 << SEQ_BITS), number


def split_span(span: int) -> tuple[int, int, int]:
    """Return the hash of the text, the start and the end."""
    rest, length = divmod(span, 1 << _LENGTH_BITS)
    text_hash, start = divmod(rest, 1 << _START_BITS)
    return text_hash, start, start + length


def _pack_span(passage: str, start: int, end: int) -> int:
    text_hash = crc32(passage.strip().encode(errors="replace")) >> (32 - _HASH_BITS)
    return (text_hash << _START_BITS | start) << _LENGTH_BITS | (end - start)


def minute_of(at: float) -> int:
    return max(0, int(at // 60))


def source_tag(source: int) -> str:
    return f"source:{source}"


def kind_tag(kind: str) -> str:
    return f"kind:{kind}"


def tool_tag(tool: str) -> str:
    return f"tool:{_NO_TAG.sub('_', tool.lower())}"


def id_tag(id: str) -> str:
    """Name the tag of the first passage of a record with this short id or event id. Others may have it too."""
    return f"#{crc32(id.encode(errors='replace')):x}"


def author_tag(term: str) -> str:
    return f"by:{term}"


def retraction_tag(term: str) -> str:
    """Name the tag of the messages that have this term and a cue that takes something back."""
    return f"retracts:{term}"


def record_zone(record: int) -> str:
    """Name the tag of the heads and tails of a few neighbouring records. `record` is a `record_key`."""
    return f"{record // ZONE_RECORDS:x}"


def passage_zone(place: int) -> str:
    """Name the tag of a few neighbouring passages in the depth of a long record."""
    return f"{place // ZONE_PASSAGES:x}+"


def documents(
    source: int, store: Source, record: Record, number: int = 0, offset: int = 0, text: str | None = None
) -> Iterator[Document]:
    """Make a record's documents, from the passage that has this number and offset. `text` saves reading it."""
    if text is None:
        text = store.text(record.seq, offset, offset + _WINDOW)
    json = is_json(store.text(record.seq, 0, 3) if offset else text)
    record_traits = _record_traits(record)
    record_tags = _tags(source, KINDS[record_traits & Trait.KIND], record.author, record.tool)
    if _is_failure(store, record, text):
        record_tags += f" {FAILURE}"
    is_message = record_traits & Trait.KIND in (Trait.USER, Trait.ASSISTANT)
    if is_message:
        record_tags += f" {MESSAGE}"
    edge_tags = f"{record_tags} {record_zone(record_key(source, record.seq))}"
    is_short_result = record.kind == "tool_result" and record.size <= LONGEST
    place = place_of(source, record.seq, number)
    for start, end, raw in _passages(store, record, offset, text):
        passage = searchable(raw, json=json)
        words = spaced_terms(passage)
        traits = record_traits
        if number == 0:
            traits |= Trait.FIRST
        if record.size - end < _LAST_WITHIN:
            traits |= Trait.LAST
        if record.is_error and traits & (Trait.FIRST | Trait.LAST):
            words = f"{words} {_FAILED}"
        if is_short_result and "success" in words and _TROUBLE.isdisjoint(words.split()):
            traits |= Trait.DONE
        if number < ZONE_HEAD or record.size - end < LONGEST:
            tags = edge_tags
        else:
            tags = f"{record_tags} {passage_zone(place)}"
        if number == 0:
            tags = f"{tags} {id_tag(record.ref)} {id_tag(record.event_id)}"
        if is_message and cues.RETRACTS.found_in(raw):
            traits |= Trait.RETRACTS
            tags = " ".join([tags, *map(retraction_tag, set(terms(raw)))])
        yield Document(words, tags, place, traits, _pack_span(passage, start, end))
        place += 1
        number += 1


def _passages(store: Source, record: Record, offset: int, window: str) -> Iterator[tuple[int, int, str]]:
    """Give each passage's start, end and text. `window` is the text at `offset`; the rest is read as needed."""
    while window:
        next_offset = offset + len(window)
        last_start = len(window)
        if next_offset < record.size:
            last_start -= 2 * LONGEST  # the end of the window could move a later cut
        for start, end in cut(window):
            if start > last_start:
                next_offset = offset + start
                break
            yield offset + start, offset + end, window[start:end]
        offset = next_offset
        if offset >= record.size:
            return
        window = store.text(record.seq, offset, offset + _WINDOW)


@lru_cache(64)
def _tags(source: int, kind: str, author: str | None, tool: str | None) -> str:
    tags = [source_tag(source), kind_tag(kind), *map(author_tag, terms(author or ""))]
    if tool:
        tags.append(tool_tag(tool))
    return " ".join(tags)


def _is_failure(store: Source, record: Record, text: str) -> bool:
    """`text` is as much of the record as has been read."""
    if record.kind != "tool_result":
        return False
    if len(text) == record.size:
        return has_failed(record, text)
    return stored_has_failed(store, record)


def _record_traits(record: Record) -> int:
    kind = record.kind
    if record.agent and kind == "user":  # a subagent's task is not the human's
        kind = "tool_call"
    elif kind not in KINDS:
        kind = "note"
    bulk = min(7, (record.size // LONGEST).bit_length())
    traits = minute_of(record.at) << MINUTE_SHIFT | bulk << Trait.BULK_SHIFT | KINDS.index(kind)
    if record.call_id:
        call_hash = crc32(record.call_id.encode(errors="replace")) % 0xFFFF + 1  # 0 stands for no call
        traits |= call_hash << CALL_SHIFT
    if record.size > HUGE:
        traits |= Trait.HUGE
    return traits
