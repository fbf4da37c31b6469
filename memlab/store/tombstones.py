"""What must never be stored again, for the whole home: salted hashes and spans of time, with no text.

Nothing could rebuild this file, and losing it would bring forgotten text back, so every write goes to a copy as well.
"""

import hashlib
import json
import math
import sqlite3
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.store.database import EACH, Database, run_script
from memlab.store.files import stat
from memlab.store.locks import TIMEOUT

Content = tuple[str, str]  # an event's id and its redacted text
EVERYWHERE = "everywhere"  # the scope of a pause of the whole home
BEGINNING = -1e12  # seconds since the epoch, before any event's date


class Span(NamedTuple):
    start: float
    end: float  # infinity while it lasts

    @property
    def open(self) -> bool:
        return self.end == math.inf

    def holds(self, at: float) -> bool:
        return self.start <= at < self.end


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
        self._copy = Database(home / "tombstones-copy.db", [first_schema], home / "tombstones-copy.lock")
        self._salt: bytes | None = None  # kept for as long as the file is the same

    def add(self, contents: Iterable[Content], timeout: float = TIMEOUT) -> None:
        self._write("INSERT OR IGNORE INTO events SELECT value FROM json_each(?)", list(contents), timeout=timeout)

    def remove(self, contents: Iterable[Content]) -> None:
        self._write(f"DELETE FROM events WHERE hash IN {EACH}", list(contents))

    def among(self, contents: Sequence[Content]) -> set[Content]:
        """Return those of the contents that have a tombstone."""
        return {content for content, _ in self._read(f"SELECT hash FROM events WHERE hash IN {EACH}", contents)}

    def pauses(self, *scopes: str) -> dict[str, list[Span]]:
        """Return the times when memory was off in each of these scopes."""
        spans: dict[str, list[Span]] = {scope: [] for scope in scopes}
        sql = f"SELECT scope, start, end FROM pauses WHERE scope IN {EACH}"
        for (_, scope), (start, end) in self._read(sql, [("", scope) for scope in spans]):
            spans[scope].append(Span(start, math.inf if end is None else end))
        return spans

    def pause(self, scope: str, start: float, end: float | None = None, timeout: float = TIMEOUT) -> None:
        """Note a pause. Without an end it lasts until `resume`."""
        sql = "INSERT INTO pauses SELECT value, ?2, ?3 FROM json_each(?1)"
        self._write(sql, [("", scope)], start, end, timeout=timeout)

    def resume(self, scope: str, at: float, timeout: float = TIMEOUT) -> None:
        sql = "UPDATE pauses SET end = max(start, ?2) WHERE end IS NULL AND scope IN (SELECT value FROM json_each(?1))"
        self._write(sql, [("", scope)], at, timeout=timeout)

    def repair(self, keep_in: Path) -> Literal["sound", "restored", "incomplete"]:
        """Check both files and repair them. If nothing whole is left, the damaged file moves to `keep_in`.

        All that is dated before now is then refused, since any of it may have been forgotten.
        """
        self._salt = None
        if not self.exists():
            return "sound"
        with self.db.locked():
            if _is_sound(self.db):
                if not _is_sound(self._copy):
                    _replace(self._copy, self.db)
                return "sound"
            if _is_sound(self._copy):
                _replace(self.db, self._copy)
                return "restored"
            _remove(self._copy)
            if stat(self.db.path):
                from memlab.store.repair import salvage

                salvage(self.db, keep_in)
            self.pause(EVERYWHERE, BEGINNING, time.time())
            return "incomplete"

    def exists(self) -> bool:
        return bool(self._salt or stat(self.db.path) or stat(self._copy.path))

    def refresh(self) -> None:
        if self.db.refresh():
            self._salt = None

    def close(self) -> None:
        self._salt = None
        self.db.close()
        self._copy.close()

    def _read(self, sql: str, contents: Sequence[Content]) -> list[tuple[Content, Sequence[Any]]]:
        """Run a query on the contents' hashes. Its first column must be the hash, which comes back as the content."""

        def attempt() -> list[tuple[Content, Sequence[Any]]]:
            by_hash = dict(zip(self._hashes(contents), contents, strict=False))
            rows = self.db.rows(sql, json.dumps(list(by_hash))) if by_hash else []
            return [(by_hash[row[0]], row[1:]) for row in rows]

        try:
            return attempt()
        except sqlite3.DatabaseError:
            self._restore()
            return attempt()

    def _write(self, sql: str, contents: Sequence[Content], *parameters: object, timeout: float = TIMEOUT) -> None:
        """Run a statement on both files. Its first parameter is the JSON list of the contents' hashes."""

        def attempt() -> None:
            self._salt = None
            self._hashes([])  # before the write below creates a file that would pass for the real one
            with self.db.write(timeout) as db:
                values = (json.dumps(self._hashes(contents)), *parameters)
                db.execute(sql, values)
                copied = self._write_copy(sql, values)
            if not copied:
                _replace(self._copy, self.db)

        with self.db.locked(timeout):
            try:
                attempt()
            except sqlite3.DatabaseError:
                self._restore()
                attempt()

    def _write_copy(self, sql: str, values: Sequence[object]) -> bool:
        if not stat(self._copy.path):
            return False
        try:
            with closing(self._copy), self._copy.write() as copy:
                copy.execute(sql, values)
        except sqlite3.DatabaseError:
            return False
        return True

    def _restore(self) -> None:
        """Put the copy in place of a file that is damaged or gone."""
        self._salt = None
        with self.db.locked():
            if _is_sound(self.db):
                return
            if not _is_sound(self._copy):
                message = tr("{path} is damaged. `memlab doctor` repairs it.", path=self.db.path)
                raise MemlabError("store_damaged", message)
            _replace(self.db, self._copy)

    def _hashes(self, contents: Iterable[Content]) -> list[str]:
        """Empty while nothing has been written."""
        salt = self._salt = self._salt or self._read_salt()
        if salt is None:
            return []
        keyed = (f"{name}\0{text}".encode(errors="surrogatepass") for name, text in contents)
        return [hashlib.blake2b(content, key=salt, digest_size=16).hexdigest() for content in keyed]

    def _read_salt(self) -> bytes | None:
        if not _size(self.db):
            if not _size(self._copy):
                return None
            self._restore()
        salt: bytes | None = self.db.value("SELECT value FROM salt")
        return salt


def _size(database: Database) -> int:
    found = stat(database.path)
    return found.st_size if found else 0


def _is_sound(database: Database) -> bool:
    """SQLite takes a file that was emptied for a new database, so that is checked first."""
    from memlab.store.repair import is_damaged  # which a hook does without

    return bool(_size(database)) and not is_damaged(database)


def _remove(database: Database) -> None:
    database.close()
    for path in database.path.parent.glob(f"{database.path.name}*"):
        path.unlink(missing_ok=True)


def _replace(target: Database, source: Database) -> None:
    draft = target.path.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    with closing(sqlite3.connect(source.path)) as original, closing(sqlite3.connect(draft)) as copy:
        original.backup(copy)
    _remove(target)
    draft.replace(target.path)
