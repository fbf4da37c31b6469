"""Recognises the rows that Claude Code writes a second time, under new uuids.

When a mod answers a compaction, the boundary is followed by a copy of each row that it kept, with the original's time,
and by the rows that it rebuilt. Older versions mark neither, nor the rows that a fork begins with.
"""

from collections import defaultdict
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from host_adapters.claude_code.cursor import Cursor
from host_adapters.claude_code.messages import LOCAL_COMMAND
from host_adapters.claude_code.tools import blocks, call_event_id, result_event_id, result_text, text_of
from host_adapters.claude_code.transcript import Boundary, Reader, is_boundary, seconds_of
from host_adapters.common.jsonl import Rows
from host_adapters.common.values import MALFORMED, Json, as_object
from memlab import RECEIPT_MARK, Event


class _Original(NamedTuple):
    at: object  # the row's timestamp
    ids: list[str]


def may_be_copy(row: Json, until: float) -> bool:
    """`until` is the time of the latest compaction or fork. Whatever is said after that is new."""
    return ("copyOf" in row or 0 < seconds_of(row) <= until) and bool(_content(row))


def copies_follow(path: Path, offset: list[int] | None) -> bool:
    """Whether there may be copies after the boundary at this offset. It spares a summary the reading of `Copies`."""
    rows = iter(Rows(path, offset))
    until = seconds_of(next(rows, {}))
    return any(may_be_copy(row, until) and not comes_with_a_summary(row) for row in islice(rows, 50))


class Copies:
    """Reads a transcript from its top, since the cursor cannot hold all that a compaction may copy."""

    def __init__(self, path: Path, agent: str | None) -> None:
        self._path = path
        self._offset = [0, 0, 0]
        self._reader = Reader(Cursor(), None, agent)
        self._messages: dict[tuple[str, str], list[_Original]] = defaultdict(list)  # by the row's type and text
        self._tool_events: dict[str, int] = {}  # the hash of each one's text, by its id
        self._before: set[str] = set()
        self.uuids: set[str] = set()  # of all copies so far
        # What the model has seen since the latest boundary:
        self.whole: set[str] = set()
        self.receipts: set[str] = set()
        self.summarised = False

    @property
    def position(self) -> int:
        return self._offset[0]

    @property
    def left(self) -> set[str]:
        """The events that the latest compaction dropped, or replaced by something other than a receipt."""
        return self._before - self.whole - self.receipts

    def read_parent(self, path: Path, forked: float) -> None:
        for row in Rows(path):
            self._take(row)
        self._begin([])
        self._before = set()
        self._reader = Reader(Cursor(copies_until=forked, forked_at=forked), None)

    def read_past(self, position: int) -> None:
        """Read through the row at this byte, and on to the end of the copies there."""
        rows = Rows(self._path, self._offset)
        for row in rows:
            is_new = _content(row) and not may_be_copy(row, self._reader.cursor.copies_until)
            if self.position > position and (is_boundary(row) or (is_new and not comes_with_a_summary(row))):
                return
            self._reader.offset = self.position
            self._take(row)
            self._offset = rows.offset

    def _take(self, row: Json) -> None:
        with suppress(*MALFORMED):
            if may_be_copy(row, self._reader.cursor.copies_until) and self._take_copy(row):
                self.uuids.add(row["uuid"])
                self._reader.pass_by()
                return
            found = self._reader.read(row)
            if isinstance(found, Boundary):
                self._begin(found.kept)
            elif _content(row):
                self._note(row, found)

    def _begin(self, kept: list[str]) -> None:
        self._before = self.whole | self.receipts
        self.whole = set(kept)
        self.receipts = set()
        self.summarised = False

    def _note(self, row: Json, events: list[Event]) -> None:
        if row.get("isCompactSummary"):
            self.summarised = True
        ids = []
        for event in events:
            if event.call_id and event.text.startswith(RECEIPT_MARK):  # a fork's transcript lacks the original
                self.receipts.add(event.id)
                continue
            self.whole.add(event.id)
            if event.call_id:
                self._tool_events.setdefault(event.id, hash(event.text))
            if event.call_id not in _tool_ids(row):
                ids.append(event.id)
        self._messages[_words(row)].append(_Original(row.get("timestamp"), ids))

    def _take_copy(self, row: Json) -> bool:
        """Note what the row keeps in context, if all of it has been read before."""
        if any(call_event_id(id) not in self._tool_events for id in _tool_ids(row)):
            return False
        original = self._original_of(row)
        results = [block for block in _content(row) if block.get("type") == "tool_result"]
        if original is None and (text_of(_content(row)) or not _tool_ids(row)):
            return False
        if any(result_event_id(block["tool_use_id"]) not in self._tool_events for block in results):
            return False
        if original:
            self.whole.update(original.ids)
        self.whole.update(call_event_id(id) for id in _tool_ids(row))
        for block in results:
            id, text = result_event_id(block["tool_use_id"]), result_text(block.get("content"))
            if text.startswith(RECEIPT_MARK):
                self.receipts.add(id)
            elif hash(text) == self._tool_events[id]:
                self.whole.add(id)
        return True

    def _original_of(self, row: Json) -> _Original | None:
        alike = self._messages.get(_words(row), [])
        exact = [original for original in alike if original.at == row.get("timestamp")]
        if exact:
            return _Original(row.get("timestamp"), [id for original in exact for id in original.ids])
        # A row that a mod has rebuilt from its text has a time of its own.
        is_rebuilt = row.get("rowSource") == "hook" or not (self.summarised or "promptSource" in row)
        if is_rebuilt and alike and text_of(_content(row)):
            ids = [id for original in alike for id in original.ids if id in self._before]
            return _Original(row.get("timestamp"), ids)
        return None


def _content(row: Json) -> list[dict[str, Any]]:
    if row.get("type") == "attachment":
        return blocks(as_object(row.get("attachment")).get("prompt"))
    return blocks(as_object(row.get("message")).get("content"))


def _words(row: Json) -> tuple[str, str]:
    return row["type"], text_of(_content(row))


def _tool_ids(row: Json) -> list[str]:
    named = (block.get("tool_use_id") or block.get("id") for block in _content(row))
    return [id for id in named if isinstance(id, str)]


def comes_with_a_summary(row: Json) -> bool:
    """The summary and the rows of `/compact` itself are older than their boundary too."""
    return bool(row.get("isCompactSummary") or row.get("isMeta") or LOCAL_COMMAND.match(text_of(_content(row))))
