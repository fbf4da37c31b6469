"""A conversation's records, a page at a time, each with where it is now."""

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
    text = target(store, record) if record.kind == "tool_call" else ""
    text = text or readable(store.text(record.seq, 0, 2 * PREVIEW), json=record.kind == "tool_call")
    return Row(record, place_of(store, record), text[:PREVIEW] + "…" * (len(text) > PREVIEW), ref=record.ref)


def page(store: Records, show: str, start: int | None) -> Page:
    """The records from `start` (by default the latest) backwards that pass the filter `show`."""
    start = start or store.position
    found = store.timeline.back_from(start, PAGE + 1, show)
    rows = []
    for record, forgotten in found[:PAGE]:
        rows.append(Row(record, "forgotten", ref=record.ref, forgotten=forgotten) if forgotten else row(store, record))
    older = next((record.seq for record, _ in found[PAGE:]), None)
    return Page(rows, store.timeline.ahead_of(start, PAGE, show), older)


def bands(store: Records) -> list[Band]:
    end = store.position
    return store.timeline.bands(min(_BANDS, end), end)
