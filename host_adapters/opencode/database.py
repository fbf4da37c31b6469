"""Reads OpenCode's own database, and never writes to it.

Version 1 has the tables session, message and part. Version 2 copies them into session_v2 and session_message, and goes
on there. It leaves the originals, which alone say which prompts were synthetic or marked `off`.
"""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from host_adapters.common.values import MALFORMED, Json, as_object, parse_json
from host_adapters.opencode.messages import created
from host_adapters.opencode.version2 import converted

_SQLITE = b"SQLite format 3\0"
_LAYOUTS = ({"session", "message", "part"}, {"session_v2", "session_message"})


def databases(chosen: str | None = None) -> list[Path]:
    """List the user's databases: one for each release channel. `chosen` is OpenCode's value of OPENCODE_DB."""
    folder = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "opencode"
    chosen = chosen or os.environ.get("OPENCODE_DB")
    paths = [folder / chosen] if chosen else sorted(folder.glob("opencode*.db"))
    return [path for path in paths if path.is_file()]


def log_of(database: Path) -> Path:
    return database.with_name(f"{database.name}-wal")


def is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


@contextmanager
def opened(path: Path) -> Iterator["Database"]:
    # Without a log nobody has the file open, and a reader that locks it would leave two new files beside it.
    mode = "mode=ro" if log_of(path).exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        connection.text_factory = lambda text: text.decode(errors="replace")
        yield Database(connection)


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._tables = {row["name"] for row in connection.execute("SELECT name FROM sqlite_master")}

    @property
    def is_opencodes(self) -> bool:
        return any(layout <= self._tables for layout in _LAYOUTS)

    def sessions(self) -> dict[str, Json]:
        """Describe each session as the plugin does, by id. The oldest come first, as a parent does before its forks."""
        checkouts = {row["id"]: row.get("worktree") for row in self._rows("project")}
        rows = [*self._rows("session"), *self._rows("session_v2")]
        return {
            row["id"]: {
                "id": row["id"],
                "parentID": row["parent_id"],
                "directory": row["directory"],
                "checkout": checkouts.get(row["project_id"]),
                "title": row["title"],
                "time": {"created": row["time_created"]},
                "fork": {"sessionID": row.get("fork_session_id")},
                "metadata": _json(row.get("metadata")),
            }
            for row in sorted(rows, key=lambda row: row["time_created"])
        }

    def last_message_time(self) -> int:
        tables = self._tables & {"message", "session_message"}
        times = [self._connection.execute(f"SELECT max(time_created) FROM {table}").fetchone()[0] for table in tables]
        return max(filter(None, times), default=0)

    def has(self, session: str) -> bool:
        return bool(self._rows("session_v2", "id = ?", session))

    def messages(self, session: str, after: int = 0) -> list[Json]:
        """List a session's messages that are newer than a time. One that cannot be read is empty."""
        rows = self._rows(
            "session_message",
            "session_id = ? AND (time_created > ? OR type = 'shell' AND time_updated > ?) ORDER BY seq",
            session,
            after,
            after,
        )
        originals = self._messages_of_version_1(session, after)
        times = {row["time_created"] for row in rows}
        for ancestor in self._ancestors(session):
            originals += [one for one in self._messages_of_version_1(ancestor, after) if one[0] in times]
        taken = {time for time, _ in originals}
        rows = [row for row in rows if row["time_created"] not in taken]
        timed = [(row["time_created"], message) for row in rows for message in self._converted(row)]
        if originals:
            timed = sorted(originals + timed, key=lambda one: one[0])
        return [message for _, message in timed]

    def quoted(self, session: str, first: str) -> list[Json]:
        """List the messages that a summary quotes: from the one with this id up to the latest compaction."""
        rows = self._rows(
            "session_message",
            """session_id = ? AND seq >= (SELECT seq FROM session_message WHERE session_id = ? AND id = ?)
            AND seq < (SELECT max(seq) FROM session_message WHERE session_id = ? AND type = 'compaction')""",
            *(session, session, first, session),
        )
        return [message for row in rows for message in self._converted(row)]

    def _converted(self, row: Json) -> list[Json]:
        message = {**_json(row["data"]), "type": row["type"]}
        parts = self._rows("session_part", "message_id = ? ORDER BY ordinal", row["id"])
        if parts:  # where a message has rows of its own for its content, they are the current ones
            message["content"] = [_json(part["data"]) for part in parts]
        return converted([message])

    def _messages_of_version_1(self, session: str, after: int) -> list[tuple[int, Json]]:
        rows = self._rows("message", "session_id = ? AND time_created > ? ORDER BY time_created, id", session, after)
        if not rows:
            return []
        parts = defaultdict(list)
        for part in self._rows("part", "session_id = ? ORDER BY id", session):
            parts[part["message_id"]].append(_json(part["data"]))
        timed: list[tuple[int, Json]] = []
        for row in rows:
            message = {"info": _json(row["data"]), "parts": parts[row["id"]]}
            try:
                timed.append((created(message), message))
            except MALFORMED:
                timed.append((row["time_created"], {}))
        return timed

    def _ancestors(self, session: str) -> list[str]:
        """List the sessions that this one was forked from in version 2, directly or not."""
        chain = [session]
        while True:
            rows = self._rows("session_v2", "id = ?", chain[-1])
            parent = rows[0].get("fork_session_id") if rows else None
            if parent is None or parent in chain:
                return chain[1:]
            chain.append(parent)

    def _rows(self, table: str, condition: str = "1", *values: object) -> list[dict[str, Any]]:
        if table not in self._tables:
            return []
        return [dict(row) for row in self._connection.execute(f"SELECT * FROM {table} WHERE {condition}", values)]


def _json(text: str | None) -> Json:
    try:
        return as_object(parse_json(text or "{}"))
    except ValueError:
        return {}
