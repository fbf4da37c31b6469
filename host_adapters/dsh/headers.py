"""Reads the first line of a session log, which names the session, its folder and its parent."""

import glob
from collections.abc import Iterator
from pathlib import Path

from host_adapters.common.jsonl import first_row
from host_adapters.common.values import Json, text_field

VERSION = 4
LOG_NAME = f"session.v{VERSION}.jsonl*"


def read_header(path: Path) -> Json | None:
    """Return None if the file is no DSH log."""
    row = first_row(path)
    if row.get("type") != "session" or "createdAt" not in row:
        return None
    if not isinstance(row.get("id"), str) or not isinstance(row.get("version"), int):
        return None
    return row


def find_header(sessions: Path, id: str) -> Json | None:
    """Look for a session in DSH's `sessions` folder, under any project."""
    logs = sessions.glob(f"*/{glob.escape(Path(id).name)}/{LOG_NAME}")
    return next(filter(None, map(read_header, logs)), None)


def ancestors(sessions: Path, header: Json) -> Iterator[Json]:
    """Yield the header of the session that this one was forked from or started by, then that one's, and so on."""
    seen = set()
    parent = text_field(header, "parentSession")
    while parent and parent not in seen:
        seen.add(parent)
        header = find_header(sessions, parent) or {"id": parent}
        yield header
        parent = text_field(header, "parentSession")


def root_header(sessions: Path, header: Json) -> Json:
    """Find the conversation that a session belongs to: its own, unless it is a subagent."""
    parents = ancestors(sessions, header)
    while header.get("origin") == "subagent":
        parent = next(parents, None)
        if parent is None:
            break
        header = parent
    return header
