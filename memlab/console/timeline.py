"""Lists a conversation's records a page at a time, each with where it is now."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from memlab.finding.excerpts import call_line
from memlab.history.messages import own_words
from memlab.index.passages import readable, without_controls
from memlab.store.record import Record
from memlab.store.records import Records
from memlab.store.timeline import Band

PAGE = 50
PREVIEW = 360  # characters
_BANDS = 120
_MOST_READ = 200_000  # characters of a call or a prompt, to find its target or the user's own words
_ERROR_TAG = re.compile(r"</?tool_use_error>")
_JSON_SYNTAX = re.compile(
    r'(\\.)|(?:[\[{,] ?)*"[\w-]+": ?[\[{]*|"[\]}]*,?'
)  # an escape, which stays, or a name or a quote
_MOST_ROWS = 10 * PAGE  # to which a page grows while it follows a host


class Row(NamedTuple):
    record: Record
    place: str  # one of PLACES; empty for a record that is held elsewhere
    text: str = ""
    marks: Sequence[tuple[int, int]] = ()
    ref: str = ""  # as `read` takes it
    at: int | None = None  # where in the record the text begins, if it is a hit
    notes: Sequence[str] = ()  # a hit's remarks, such as "file changed since"
    forgotten: str = ""  # hidden, purging or purged


class Page(NamedTuple):
    rows: list[Row]  # newest first
    newer: int | None  # where the neighbouring pages begin
    older: int | None


def place_of(store: Records, record: Record) -> str:
    return store.timeline.place_of(record.seq)


def row(store: Records, record: Record, workspace: str = "") -> Row:
    """Paths within `workspace` are shown without it."""
    if record.kind == "tool_call":
        text = call_line(record.tool, store.text(record.seq, 0, _MOST_READ), workspace)
        text = text.removeprefix(f"{record.tool} ")
    elif record.kind == "user":
        whole = store.text(record.seq, 0, _MOST_READ)
        text = one_line((own_words(whole) or whole)[: 2 * PREVIEW], False)
    else:
        text = one_line(store.text(record.seq, 0, 2 * PREVIEW), False)
        if workspace and record.kind == "tool_result":
            text = text.replace(f"{workspace}/", "")
    return Row(record, place_of(store, record), shortened(text, PREVIEW), ref=record.ref)


def one_line(stored: str, is_call: bool) -> str:
    """Give a stretch of a record as its words alone. That of a call may begin and end anywhere in its JSON."""
    if is_call:
        stored = _JSON_SYNTAX.sub(lambda found: found[1] or " ", stored).replace("\\u001b", "\x1b")
    return " ".join(without_controls(readable(_ERROR_TAG.sub("", stored), json=is_call)).split())


def shortened(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return text[:length] + "…"


def page(store: Records, show: str, start: int | None, reach: int | None, workspace: str) -> Page:
    """List the records that pass the filter `show`, backwards from `start` or from the latest.

    `reach` is the oldest record that the browser shows already, which stays on the page when new ones arrive.
    """
    start = start or store.position
    found = store.timeline.back_from(start, (_MOST_ROWS if reach else PAGE) + 1, show)
    length = max(PAGE, sum(record.seq >= (reach or start) for record, _ in found[:_MOST_ROWS]))
    rows = []
    for record, forgotten in found[:length]:
        if forgotten:
            rows.append(Row(record, "forgotten", ref=record.ref, forgotten=forgotten))
        else:
            rows.append(row(store, record, workspace))
    older = next((record.seq for record, _ in found[length:]), None)
    return Page(rows, store.timeline.ahead_of(start, PAGE, show), older)


def start_around(store: Records, seq: int) -> int:
    """Return where the page begins that has this record in its middle."""
    return store.timeline.ahead_of(seq, PAGE // 2, "") or seq


def bands(store: Records) -> list[Band]:
    end = store.position
    return store.timeline.bands(min(_BANDS, end), end)
