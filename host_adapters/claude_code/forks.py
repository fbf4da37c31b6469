"""Finds the conversation that a fork was copied from. No hook names it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from host_adapters.claude_code.cursor import Cursor
from host_adapters.claude_code.transcript import Reader, copied_from
from host_adapters.common.jsonl import Rows
from host_adapters.common.values import MALFORMED, time_field

_ID = re.compile(r"[\w-]{1,100}")
_TAIL = 2**21  # bytes in which to look for a transcript's last answer


class Origin(NamedTuple):
    path: Path  # the parent's transcript
    end: list[int] | None = None  # the offset in the fork's transcript at which the copied rows end
    last_row: str | None = None  # the uuid of the last copied row that has events. By default the parent's last
    last_event: str | None = None
    at: datetime | None = None  # of the fork's own first prompt, once that is answered


def origin_of(transcript: Path) -> Origin | None:
    """Read the marks on the rows that a fork's transcript begins with."""
    rows = Rows(transcript)
    reader = Reader(Cursor(), None)
    origin = None
    last_row = last_event = asked = None
    for row in rows:
        events: object = []
        with suppress(*MALFORMED):
            events = reader.read(row)
        parent = copied_from(row)
        if parent and _ID.fullmatch(parent):
            if isinstance(events, list) and events:
                last_row, last_event = str(row.get("uuid")), events[-1].id
            origin = Origin(transcript.with_name(f"{parent}.jsonl"), rows.offset, last_row, last_event)
        elif row.get("type") == "user":
            asked = time_field(row, "timestamp")
        elif row.get("type") == "assistant":
            if origin:
                return origin._replace(at=asked)
            return None
    return origin


def possible_parents(transcript: Path, uuids: Sequence[str], arguments: Sequence[str]) -> list[Path]:
    """List the transcripts that end with these rows, for a fork that has no transcript of its own yet.

    An earlier fork that has said nothing since ends with them too. Then only the host's `arguments` can tell.
    """
    others = [path for path in transcript.parent.glob("*.jsonl") if path != transcript]
    named = [path for path in others if any(argument.endswith((path.stem, path.name)) for argument in arguments)]
    if not uuids:  # older versions do not tell the mod a row's uuid
        if {"--continue", "-c"}.intersection(arguments):
            return sorted(others, key=lambda path: path.stat().st_mtime)[-1:]
        return named
    marks = [f'"uuid":"{uuid}"'.encode() for uuid in uuids]
    return [path for path in named if _ends_with(path, marks)] or [path for path in others if _ends_with(path, marks)]


def _ends_with(path: Path, marks: Sequence[bytes]) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL))
        tail = file.read()
    end = max((tail.rfind(mark) for mark in marks), default=-1)
    later_rows = tail[end:].partition(b"\n")[2]
    return end >= 0 and b'"type":"assistant"' not in later_rows
