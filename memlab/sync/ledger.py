"""Keeps what this machine knows of one project's remote: heads, marks, and which pack holds what. It has no text."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from memlab.store.database import Database, run_script
from memlab.sync import format
from memlab.sync.format import Head, Marks, Pack, PackEntry


def first_schema(db: sqlite3.Connection) -> None:
    run_script(
        db,
        """
        CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
        CREATE TABLE logs (machine TEXT PRIMARY KEY, value BLOB NOT NULL);
        CREATE TABLE marks (
            member TEXT NOT NULL,
            key TEXT NOT NULL,
            ref TEXT NOT NULL,
            value INTEGER NOT NULL,
            sent INTEGER NOT NULL,
            followed INTEGER NOT NULL,
            PRIMARY KEY (member, key, ref)
        ) WITHOUT ROWID;
        CREATE INDEX marks_by_key ON marks (key);
        CREATE INDEX unsent ON marks (member) WHERE NOT sent;
        CREATE INDEX unfollowed ON marks (member, key) WHERE NOT followed;
        CREATE TABLE holdings (machine TEXT NOT NULL, first INTEGER NOT NULL, key TEXT NOT NULL, marks BLOB NOT NULL);
        CREATE INDEX holdings_by_key ON holdings (key);
        CREATE INDEX holdings_by_pack ON holdings (machine, first);
        CREATE TABLE conversations (
            id TEXT PRIMARY KEY,
            folder TEXT NOT NULL,
            member TEXT NOT NULL,
            key TEXT NOT NULL,
            shared INTEGER NOT NULL
        );
        CREATE INDEX conversations_by_key ON conversations (key);
        CREATE TABLE hidden_here (holder TEXT PRIMARY KEY, marks BLOB NOT NULL);
        CREATE TABLE revisions (ref TEXT PRIMARY KEY, key TEXT NOT NULL, member TEXT NOT NULL, ancestors BLOB NOT NULL);
        CREATE TABLE stamps (folder TEXT PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID
        """,
    )


@dataclass
class Log:
    """Tells how far this machine has read another's packs. A span is a pack's first and last generation."""

    machine: str
    name: str  # of the head
    head: Head
    unread: list[list[int]] = field(default_factory=list)
    skipped: list[list[int]] = field(default_factory=list)  # only their marks were read, since sync was off
    trusted: bool = True  # not so if two machines have written under its id, and others may have missed a pack

    @property
    def label(self) -> str:
        return f"{self.head['machine']} ({self.head['author']})"

    def wanted(self, content: bool) -> list[PackEntry]:
        spans = self.unread + self.skipped if content else self.unread
        return within(self.head["packs"], spans)


class Holding(NamedTuple):
    """Says what one of this person's packs holds of a conversation or note."""

    machine: str
    first: int  # a generation within the pack
    marks: Marks  # as `format.item_marks` gives them


@dataclass
class Known:
    """Ties a conversation on this machine to its key."""

    id: str
    folder: str
    member: str  # whose it is, if it arrived. Empty if it was recorded here
    key: str  # empty once it is deleted
    shared: bool = False  # the remote has had some of it


class KnownRevision(NamedTuple):
    ref: str
    key: str
    member: str
    ancestors: list[str]


def span(entry: PackEntry) -> list[int]:
    return [entry["first"], entry["last"]]


def within(entries: Iterable[PackEntry], spans: list[list[int]]) -> list[PackEntry]:
    """List the packs that overlap any of the spans."""
    return [one for one in entries if any(first <= one["last"] and one["first"] <= last for first, last in spans)]


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.db = Database(folder / "ledger.db", [first_schema], folder / "ledger.lock")

    def meta(self, key: str) -> Any:
        return json.loads(self.db.value("SELECT value FROM meta WHERE key = ?", key) or "null")

    def set_meta(self, **values: object) -> None:
        changed = [(key, json.dumps(value)) for key, value in values.items() if value != self.meta(key)]
        self._write_many("REPLACE INTO meta VALUES (?, ?)", changed)

    # Machines

    def logs(self) -> dict[str, Log]:
        return {machine: Log(**orjson.loads(value)) for machine, value in self.db.rows("SELECT * FROM logs")}

    def save_log(self, log: Log) -> None:
        self._write("REPLACE INTO logs VALUES (?, ?)", log.machine, orjson.dumps(log))

    def forget_remote(self, member: str) -> None:
        """Have everything read again, and whatever the remote then lacks of this person's sent again."""
        with self.db.write() as db:
            self.set_marks_sent(member, False)
            for table in ("logs", "holdings", "stamps"):
                db.execute(f"DELETE FROM {table}")

    # Marks

    def marks(self, member: str, key: str) -> dict[str, int]:
        return dict(self.db.rows("SELECT ref, value FROM marks WHERE member = ? AND key = ?", member, key))

    def whole_marks(self, key: str) -> dict[str, int]:
        """Return each member's mark on a whole note."""
        return dict(self.db.rows("SELECT member, value FROM marks WHERE key = ? AND ref = ?", key, format.WHOLE))

    def sum_of_marks(self) -> int:
        """Return a number that grows whenever a mark does."""
        return self.db.value("SELECT sum(value) FROM marks") or 0

    def marked_keys(self, member: str) -> list[str]:
        return [key for (key,) in self.db.rows("SELECT DISTINCT key FROM marks WHERE member = ?", member)]

    def hidden_keys(self, member: str) -> dict[str, str]:
        """Map the ref of each item that the member has hidden, and not erased, to its key."""
        sql = "SELECT ref, key FROM marks WHERE member = ? AND ref != ? AND value % 2 AND value < ?"
        return dict(self.db.rows(sql, member, format.WHOLE, format.ERASED))

    def raise_marks(self, member: str, marks: Iterable[tuple[str, str, int]], sent: bool) -> None:
        """Take over those marks that are greater than the known ones. `sent`: they come from the remote."""
        sql = """INSERT INTO marks VALUES (?1, ?2, ?3, ?4, ?5, 0) ON CONFLICT (member, key, ref)
                 DO UPDATE SET value = ?4, sent = ?5, followed = 0 WHERE value < ?4"""
        self._write_many(sql, [(member, key, ref, value, sent) for key, ref, value in marks if value])

    def unsent_marks(self, member: str) -> list[tuple[str, str, int]]:
        return self.db.rows("SELECT key, ref, value FROM marks WHERE NOT sent AND member = ?", member)

    def set_marks_sent(self, member: str, sent: bool) -> None:
        self._write("UPDATE marks SET sent = ?2 WHERE member = ?1 AND sent != ?2", member, sent)

    def unfollowed(self) -> list[tuple[str, str]]:
        """List the members and keys whose marks have not been carried out here."""
        return self.db.rows("SELECT DISTINCT member, key FROM marks WHERE NOT followed")

    def set_followed(self, member: str, key: str, followed: bool) -> None:
        self._write("UPDATE marks SET followed = ? WHERE member = ? AND key = ?", followed, member, key)

    def hidden_here(self, holder: str) -> dict[str, int]:
        """Return the marks that stand for hiding on this machine. `holder` is a conversation's id or a note's key."""
        return dict(orjson.loads(self.db.value("SELECT marks FROM hidden_here WHERE holder = ?", holder) or "{}"))

    def set_hidden_here(self, holder: str, marks: Marks) -> None:
        if marks != self.hidden_here(holder):
            self._write("REPLACE INTO hidden_here VALUES (?, ?)", holder, orjson.dumps(marks))

    # What this person's packs hold

    def holdings(self, key: str) -> list[Holding]:
        rows = self.db.rows("SELECT machine, first, marks FROM holdings WHERE key = ?", key)
        return [Holding(machine, first, orjson.loads(marks)) for machine, first, marks in rows]

    def set_holdings(self, machine: str, entry: PackEntry, pack: Pack) -> None:
        rows = [
            (machine, entry["first"], one["key"], orjson.dumps(format.item_marks(one))) for one in format.parts(pack)
        ]
        with self.db.write() as db:
            db.execute("DELETE FROM holdings WHERE machine = ? AND first BETWEEN ? AND ?", (machine, *span(entry)))
            db.executemany("INSERT INTO holdings VALUES (?, ?, ?, ?)", rows)

    def keep_holdings(self, machine: str, entries: list[PackEntry]) -> None:
        """Drop the holdings of the packs that a machine no longer has."""
        firsts = self.db.rows("SELECT DISTINCT first FROM holdings WHERE machine = ?", machine)
        gone = [(machine, first) for (first,) in firsts if not within(entries, [[first, first]])]
        self._write_many("DELETE FROM holdings WHERE machine = ? AND first = ?", gone)

    # Conversations and notes

    def known(self, id: str) -> Known | None:
        return next(iter(self._known("id = ?", id)), None)

    def known_in(self, folder: str) -> Known | None:
        return next(iter(self._known("folder = ?", folder)), None)

    def with_key(self, key: str) -> list[Known]:
        return self._known("key = ?", key)

    def copies(self) -> list[Known]:
        """List the conversations that have arrived, and have not been deleted."""
        return self._known("member != ?1 AND key != ?1", "")

    def folders_of_others(self, member: str) -> set[str]:
        rows = self.db.rows("SELECT folder FROM conversations WHERE member NOT IN ('', ?)", member)
        return {folder for (folder,) in rows}

    def save_known(self, known: Known) -> None:
        if known != self.known(known.id):
            self._write("REPLACE INTO conversations VALUES (?, ?, ?, ?, ?)", *astuple(known))

    def revisions(self) -> dict[str, KnownRevision]:
        rows = self.db.rows("SELECT * FROM revisions")
        return {ref: KnownRevision(ref, key, member, orjson.loads(ancestors)) for ref, key, member, ancestors in rows}

    def save_revisions(self, revisions: Iterable[KnownRevision]) -> None:
        rows = [(one.ref, one.key, one.member, orjson.dumps(one.ancestors)) for one in revisions]
        self._write_many("INSERT OR IGNORE INTO revisions VALUES (?, ?, ?, ?)", rows)

    # Stamps tell which folders have not changed since all of them was sent.

    def stamps(self) -> dict[str, str]:
        return dict(self.db.rows("SELECT * FROM stamps"))

    def save_stamps(self, stamps: Mapping[str, str]) -> None:
        self._write_many("REPLACE INTO stamps VALUES (?, ?)", list(stamps.items()))

    def drop_stamps(self) -> None:
        self._write("DELETE FROM stamps")

    def _known(self, where: str, value: str) -> list[Known]:
        return [Known(*row) for row in self.db.rows(f"SELECT * FROM conversations WHERE {where}", value)]

    def _write(self, sql: str, *parameters: object) -> None:
        self._write_many(sql, [parameters])

    def _write_many(self, sql: str, rows: list[Any]) -> None:
        if rows:
            with self.db.write() as db:
                db.executemany(sql, rows)
