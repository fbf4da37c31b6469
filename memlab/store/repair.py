"""Replaces a damaged database with a new one that has every row that can still be read."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from memlab.store.database import Database
from memlab.store.files import make_private
from memlab.store.holders import move

_GIVE_UP_AFTER = 5000  # unreadable rows in a row


def is_damaged(database: Database) -> bool:
    database.close()  # an open connection would answer from its cache
    try:
        return database.value("PRAGMA quick_check(1)") not in ("ok", None)
    except sqlite3.DatabaseError as error:
        if not error.sqlite_errorname.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            raise
        return True


def salvage(database: Database, keep_in: Path) -> None:
    """The damaged files move, unchanged, to `keep_in`."""
    with database.locked():
        database.close()
        make_private(keep_in)
        move(database.path, keep_in / database.path.name)  # first: a process that lets go of it may remove its log
        for path in database.path.parent.glob(f"{database.path.name}-*"):
            move(path, keep_in / path.name)
        # Read from a copy: SQLite would fold the log into the file that is being kept.
        with tempfile.TemporaryDirectory(dir=keep_in.parent) as scratch:
            shutil.copytree(keep_in, scratch, dirs_exist_ok=True)
            with closing(sqlite3.connect(Path(scratch, database.path.name))) as old, database.write() as new:
                for (table,) in new.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                    for number, row in enumerate(_readable(old, table)):
                        if number == 0:
                            new.execute(f"DELETE FROM {table}")  # a migration's first values give way to the old ones
                        with suppress(sqlite3.Error):
                            new.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def _readable(db: sqlite3.Connection, table: str) -> Iterator[Any]:
    """A scan stops at the first bad page, so the rest is then asked for row by row. Some rows come twice."""
    with suppress(sqlite3.Error):
        yield from db.execute(f"SELECT * FROM {table}")
        return
    with suppress(sqlite3.Error):  # from the other end, which is all that a table without rowids allows
        yield from db.execute(f"SELECT * FROM {table} ORDER BY 1 DESC")
    rowid, misses = 0, 0
    while misses < _GIVE_UP_AFTER:
        try:
            found = db.execute(
                f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1", (rowid,)
            ).fetchone()
        except sqlite3.Error:
            rowid, misses = rowid + 1, misses + 1
            continue
        if found is None:
            return
        rowid, misses = found[0], 0
        yield found[1:]
