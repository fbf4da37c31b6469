"""What must never be stored again, for the whole home: salted hashes and spans of time, with no text."""

import hashlib
import json
import math
import sqlite3
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from memlab.store.changes import EACH
from memlab.store.database import Database, run_script
from memlab.store.locks import TIMEOUT

Content = tuple[str, str]  # an event's id and its redacted text


def first_schema(db: sqlite3.Connection) -> None:
    run_script(
        db,
        """
        CREATE TABLE salt (value BLOB NOT NULL);
        INSERT INTO salt VALUES (randomblob(32));
        CREATE TABLE events (hash TEXT PRIMARY KEY) WITHOUT ROWID;
        CREATE TABLE pauses (scope TEXT NOT NULL, start REAL NOT NULL, end REAL);
        CREATE INDEX pauses_by_scope ON pauses (scope)
        """,
    )


class Tombstones:
    def __init__(self, home: Path) -> None:
        self.db = Database(home / "tombstones.db", [first_schema], home / "tombstones.lock")

    def add(self, contents: Iterable[Content], timeout: float = TIMEOUT) -> None:
        with self.db.write(timeout) as db:
            db.execute("INSERT OR IGNORE INTO events SELECT value FROM json_each(?)", (self._json(contents),))

    def remove(self, contents: Iterable[Content]) -> None:
        with self.db.write() as db:
            db.execute(f"DELETE FROM events WHERE hash IN {EACH}", (self._json(contents),))

    def buried(self, contents: Sequence[Content]) -> set[str]:
        """The ids of those events that have a tombstone."""
        ids = {value: event_id for value, (event_id, _) in zip(self._hashes(contents), contents, strict=False)}
        rows = self.db.rows(f"SELECT hash FROM events WHERE hash IN {EACH}", json.dumps(list(ids))) if ids else []
        return {ids[value] for (value,) in rows}

    def pauses(self, *scopes: str) -> list[tuple[float, float]]:
        """When memory was off for these conversations or projects. A pause that is still open ends at infinity."""
        rows = self.db.rows(f"SELECT start, end FROM pauses WHERE scope IN {EACH}", self._scopes(scopes))
        return [(start, math.inf if end is None else end) for start, end in rows]

    def pause(self, scope: str, start: float | None = None, end: float | None = None, timeout: float = TIMEOUT) -> None:
        """Note a pause, from now unless told. Writes nothing to open one that is open already."""
        if end is None and self._open(scope):
            return
        with self.db.write(timeout) as db:
            db.execute(
                "INSERT INTO pauses SELECT value, ?, ? FROM json_each(?)",
                (time.time() if start is None else start, end, self._scopes([scope])),
            )

    def resume(self, scope: str, at: float, timeout: float = TIMEOUT) -> None:
        if self._open(scope):
            with self.db.write(timeout) as db:
                sql = f"UPDATE pauses SET end = max(start, ?) WHERE end IS NULL AND scope IN {EACH}"
                db.execute(sql, (at, self._scopes([scope])))

    def _open(self, scope: str) -> bool:
        return any(end == math.inf for _, end in self.pauses(scope))

    def _scopes(self, scopes: Iterable[str]) -> str:
        return self._json(("", scope) for scope in scopes)

    def _json(self, contents: Iterable[Content]) -> str:
        return json.dumps(self._hashes(contents))

    def _hashes(self, contents: Iterable[Content]) -> list[str]:
        """Empty while the file does not exist."""
        if (salt := self.db.value("SELECT value FROM salt")) is None:
            return []
        keyed = (f"{event_id}\0{text}".encode(errors="surrogatepass") for event_id, text in contents)
        return [hashlib.blake2b(content, key=salt, digest_size=16).hexdigest() for content in keyed]
