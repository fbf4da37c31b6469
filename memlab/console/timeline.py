"""A conversation's records, a page at a time, each with where it is now."""

from collections.abc import Sequence
from typing import NamedTuple

from memlab.index.passages import readable
from memlab.runtime.calls import target
from memlab.store.record import Record
from memlab.store.records import COLUMNS, Store

PAGE = 50
PREVIEW = 360  # characters
_BANDS = 120
_KEPT = "forgotten IS NULL AND "
PLACES = {
    "context": _KEPT + "state IN ('shown', 'archiving', 'agent')",
    "archived": _KEPT + "state IN ('archived', 'restoring')",
    "compacted": _KEPT + "state IN ('gone', 'returning')",
    "forgotten": "forgotten IS NOT NULL",
}
FILTERS = {**PLACES, "pinned": _KEPT + "pinned", "messages": _KEPT + "kind IN ('user', 'assistant') AND agent IS NULL"}
_PLACE = f"CASE {' '.join(f'WHEN {test} THEN {name!r}' for name, test in PLACES.items())} END"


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


class Band(NamedTuple):
    """A stretch of the conversation, and how many of its records are in each place."""

    first: int
    last: int
    counts: dict[str, int]


def place_of(store: Store, record: Record) -> str:
    return str(store.db.value(f"SELECT {_PLACE} FROM records WHERE seq = ?", record.seq))


def row(store: Store, record: Record) -> Row:
    text = target(store, record) if record.kind == "tool_call" else ""
    text = text or readable(store.text(record.seq, 0, 2 * PREVIEW), json=record.kind == "tool_call")
    return Row(record, place_of(store, record), text[:PREVIEW] + "…" * (len(text) > PREVIEW), ref=record.ref)


def page(store: Store, show: str, start: int | None) -> Page:
    """The records from `start` (by default the latest) backwards that pass the filter `show`."""
    where, start = FILTERS.get(show, "1"), start or store.position
    found = store.db.rows(
        f"SELECT forgotten, {COLUMNS} FROM records WHERE seq <= ? AND {where} ORDER BY seq DESC LIMIT ?",
        *(start, PAGE + 1),
    )
    rows = []
    for forgotten, *columns in found[:PAGE]:
        record = Record._make(columns)
        rows.append(Row(record, "forgotten", ref=record.ref, forgotten=forgotten) if forgotten else row(store, record))
    newer = f"SELECT max(seq) FROM (SELECT seq FROM records WHERE seq > ? AND {where} ORDER BY seq LIMIT ?)"
    return Page(rows, store.db.value(newer, start, PAGE), found[PAGE][1] if found[PAGE:] else None)


def bands(store: Store) -> list[Band]:
    """The whole conversation. Most of a long one is compacted, so only the rest is read, through its indexes."""
    end = store.position
    number = min(_BANDS, end)
    found = []
    for band in range(number):
        first, last = band * end // number + 1, (band + 1) * end // number
        size = store.db.value("SELECT count(*) FROM records WHERE seq BETWEEN ? AND ?", first, last)
        found.append(Band(first, last, dict.fromkeys(PLACES, 0) | {"compacted": size}))
    for band, place, size in store.db.rows(
        f"""SELECT (seq * ?1 - 1) / ?2, {_PLACE}, count(*) FROM records WHERE seq <= ?2 AND seq IN
            (SELECT seq FROM records WHERE state != 'gone' UNION ALL SELECT seq FROM records WHERE forgotten NOT NULL)
            GROUP BY 1, 2""",
        *(number, end),
    ):
        found[band].counts["compacted"] -= size
        found[band].counts[place] += size
    return found
