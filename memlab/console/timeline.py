"""Lists a conversation's records a page at a time, each with where it is now."""

from collections.abc import Sequence
from typing import NamedTuple

from memlab.index.passages import readable
from memlab.runtime.calls import target
from memlab.store.record import Record
from memlab.store.records import Records
from memlab.store.timeline import Band

PAGE = 50
PREVIEW = 360  # characters
_BANDS = 120


class Row(NamedTuple):
    record: Record
    place: str  # one of PLACES; empty for a record that is held elsewhere
    text: str = ""
    marks: Sequence[tuple[int, int]] = ()
    ref: str = ""  # as `read` takes it
    page: int = 1  # of `read`, where the text is
    notes: Sequence[str] = ()  # a hit's remarks, such as "file changed since"
    forgotten: str = ""  # hidden, purging or purged


class Page(NamedTuple):
    rows: list[Row]  # newest first
    newer: int | None  # where the neighbouring pages begin
    older: int | None


def place_of(store: Records, record: Record) -> str:
    return store.timeline.place_of(record.seq)


def row(store: Records, record: Record) -> Row:
    is_call = record.kind == "tool_call"
    text = target(store, record) if is_call else ""
    if not text:
        text = readable(store.text(record.seq, 0, 2 * PREVIEW), json=is_call)
    return Row(record, place_of(store, record), shortened(text, PREVIEW), ref=record.ref)


def shortened(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return text[:length] + "…"


def page(store: Records, show: str, start: int | None) -> Page:
    """List the records that pass the filter `show`, backwards from `start` or from the latest."""
    start = start or store.position
    found = store.timeline.back_from(start, PAGE + 1, show)
    rows = []
    for record, forgotten in found[:PAGE]:
        if forgotten:
            rows.append(Row(record, "forgotten", ref=record.ref, forgotten=forgotten))
        else:
            rows.append(row(store, record))
    older = next((record.seq for record, _ in found[PAGE:]), None)
    return Page(rows, store.timeline.ahead_of(start, PAGE, show), older)


def bands(store: Records) -> list[Band]:
    end = store.position
    return store.timeline.bands(min(_BANDS, end), end)
