"""One folder's vectors: a database without any text, and a copy in memory to search."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memlab.store.database import EACH, Database, run_script
from memlab.store.files import stat

Vector = NDArray[np.float32]
Embed = Callable[[str], Vector]
_BLOCK = 512  # rows that are widened from 8 bits at a time, so that they stay in the processor's cache


def first_schema(db: sqlite3.Connection) -> None:
    run_script(
        db,
        """
        CREATE TABLE passages (
            number INTEGER PRIMARY KEY AUTOINCREMENT,
            id TEXT NOT NULL UNIQUE,
            record INTEGER NOT NULL,
            start INTEGER NOT NULL,
            digest INTEGER NOT NULL,
            vector BLOB NOT NULL
        );
        CREATE INDEX repeats ON passages (digest);
        CREATE TABLE edition (value BLOB NOT NULL);
        INSERT INTO edition VALUES (randomblob(8))
        """,
    )


def mark_messages(db: sqlite3.Connection) -> None:
    """What was embedded before counts as a message. The client drops the hits that are none."""
    db.execute("ALTER TABLE passages ADD COLUMN is_message INTEGER NOT NULL DEFAULT 1")


def _open(folder: Path) -> closing[Database]:
    """Open the database for one call only, as other processes search, rewrite and delete these files."""
    return closing(Database(folder / "vectors.db", [first_schema, mark_messages], folder / "vectors.lock"))


def write(folder: Path, passages: Sequence[Mapping[str, Any]], embed: Embed) -> None:
    """Store passages. A text that the folder has met before is not embedded again."""
    rows, made = [], {}
    with _open(folder) as db:
        for passage in passages:
            digest = int.from_bytes(hashlib.blake2b(passage["text"].encode(), digest_size=8).digest(), signed=True)
            if digest not in made:
                known = db.value("SELECT vector FROM passages WHERE digest = ? LIMIT 1", digest)
                made[digest] = known or _packed(embed(passage["text"]))
            rows.append(
                (passage["id"], passage["record"], passage["start"], digest, made[digest], passage["is_message"])
            )
        if folder.is_dir():  # else the conversation was deleted meanwhile
            with db.write() as connection:
                connection.executemany("INSERT OR IGNORE INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)


def delete(folder: Path, ids: Sequence[str]) -> None:
    """Erase passages. A vector tells much about its text, so none of its bytes may stay."""
    with _open(folder) as db:
        with db.write() as connection:
            connection.execute(f"DELETE FROM passages WHERE id IN {EACH}", (json.dumps(ids),))
            connection.execute("UPDATE edition SET value = randomblob(8)")
        db.scrub()


def _stamp(folder: Path) -> object:
    """Return a value that changes when any process changes the database."""
    found = (stat(f"{folder}/{name}") for name in ("vectors.db", "vectors.db-wal"))
    return [(file.st_ino, file.st_mtime_ns, file.st_size) for file in found if file and file.st_size]


def _packed(vector: Vector) -> bytes:
    return bytes(np.round(vector * (127 / np.abs(vector).max())).astype(np.int8))


class _Block(NamedTuple):
    rows: NDArray[np.int8]
    lengths: Vector
    total: Vector


class Vectors:
    def __init__(self, folder: Path, messages_only: bool = False) -> None:
        self._folder = folder
        self._messages_only = messages_only
        self._stamp: object = None
        self._clear(None)

    def _clear(self, edition: bytes | None) -> None:
        self._edition, self._last = edition, 0
        self.ids: list[str] = []
        self.places: NDArray[np.int64] = np.empty((0, 3), np.int64)  # record, start and digest
        self._blocks: list[_Block] = []

    def refresh(self) -> None:
        """Read what was added since, or everything after a deletion."""
        stamp = _stamp(self._folder)
        if stamp == self._stamp:
            return
        with _open(self._folder) as db:
            edition = db.value("SELECT value FROM edition")
            if edition != self._edition:
                self._clear(edition)
            sql = "SELECT * FROM passages WHERE number > ? AND (is_message OR NOT ?) ORDER BY number"
            rows = db.rows(sql, self._last, self._messages_only)
        self._stamp = stamp
        if not rows:
            return
        self._last = rows[-1][0]
        self.ids += [row[1] for row in rows]
        self.places = np.concatenate([self.places, np.array([row[2:5] for row in rows], np.int64)])
        added = np.frombuffer(b"".join(row[5] for row in rows), np.int8).reshape(len(rows), -1)
        if self._blocks:
            added = np.concatenate([self._blocks.pop().rows, added])
        for start in range(0, len(added), _BLOCK):
            rows_of_block = added[start : start + _BLOCK]
            wide = rows_of_block.astype(np.float32)
            lengths = np.linalg.norm(wide, axis=1, keepdims=True)
            self._blocks.append(_Block(rows_of_block, lengths, (wide / lengths).sum(axis=0)))

    def total(self) -> Vector:
        """Add up all vectors."""
        total: Vector = np.sum([block.total for block in self._blocks], axis=0)
        return total

    def cosines(self, columns: Vector) -> Vector:
        return np.concatenate([block.rows.astype(np.float32) @ columns / block.lengths for block in self._blocks])
