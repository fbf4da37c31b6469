"""The numbers and labels under which a project's index knows its conversations. They are derived, like the index."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from memlab.runtime.manifest import TAG_LENGTH, tag_of
from memlab.store.database import Database, run_script
from memlab.store.holders import remove


def first_schema(db: sqlite3.Connection) -> None:
    run_script(
        db,
        """
        CREATE TABLE members (
            number INTEGER PRIMARY KEY AUTOINCREMENT,
            id TEXT NOT NULL UNIQUE,
            origin TEXT NOT NULL UNIQUE,
            indexed_at REAL NOT NULL DEFAULT 0
        )
        """,
    )


class Entry(NamedTuple):
    number: int  # its source in the index
    id: str
    origin: str  # its label in a hit: `Conversation.tag`, made longer in the rare case that another has that
    indexed_at: float  # the index has all that was stored before this time


class Roster:
    def __init__(self, folder: Path) -> None:
        self.db = Database(folder / "roster.db", [first_schema], folder / "roster.lock")

    def find(self, column: Literal["number", "id", "origin"], value: object) -> Entry | None:
        return next(map(Entry._make, self.db.rows(f"SELECT * FROM members WHERE {column} = ?", value)), None)

    def all(self) -> dict[str, Entry]:
        return {entry.id: entry for entry in map(Entry._make, self.db.rows("SELECT * FROM members"))}

    def is_empty(self) -> bool:
        return not self.db.value("SELECT 1 FROM members LIMIT 1")

    def enrol(self, id: str) -> int:
        """Return the conversation's number, giving it one if it has none."""
        length = TAG_LENGTH
        entry = self.find("id", id)
        while entry is None:
            with self.db.write() as db:
                db.execute("INSERT OR IGNORE INTO members (id, origin) VALUES (?, ?)", (id, tag_of(id, length)))
            entry = self.find("id", id)
            length += 2  # if it is still missing, another conversation has that label
        return entry.number

    def set_indexed(self, ids: Iterable[str], at: float) -> None:
        with self.db.write() as db:
            db.executemany("UPDATE members SET indexed_at = ? WHERE id = ?", [(at, id) for id in ids])

    def remove(self, id: str) -> None:
        if self.find("id", id):
            with self.db.write() as db:
                db.execute("DELETE FROM members WHERE id = ?", (id,))

    def discard(self) -> None:
        with self.db.locked():
            self.db.close()
            for path in self.db.path.parent.glob(f"{self.db.path.name}*"):
                remove(path)
