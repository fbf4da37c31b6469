"""Tracks what a conversation has sent to the server and has yet to send. It holds no text."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from memlab.runtime.conversation import Conversation
from memlab.runtime.faults import explain
from memlab.semantic.activation import FOLDER
from memlab.store.changes import SetMeta
from memlab.store.database import EACH, Database, run_script
from memlab.store.files import stat
from memlab.store.holders import remove
from memlab.store.record import Record
from memlab.store.records import Records

_FILE = "ledger.db"
_TRIES = 4


class Owner(Protocol):
    """A conversation, or another of its project."""

    id: str
    folder: Path

    @property
    def store(self) -> Records: ...


class Place(NamedTuple):
    seq: int
    start: int
    end: int


class Passage(NamedTuple):
    text: str
    is_message: bool


class Coverage(NamedTuple):
    records: int  # all that the conversation has
    mirrored: int
    waiting: int
    backfill: int  # of the waiting
    to_delete: int  # forgotten, and perhaps still in the mirror


def first_schema(db: sqlite3.Connection) -> None:
    run_script(
        db,
        """
        CREATE TABLE records (
            seq INTEGER PRIMARY KEY,
            backfill INTEGER NOT NULL,
            reached INTEGER NOT NULL DEFAULT 0,  -- characters
            done INTEGER NOT NULL DEFAULT 0,
            failures INTEGER NOT NULL DEFAULT 0
        );
        CREATE INDEX waiting ON records (failures, backfill, reached, seq DESC) WHERE NOT done;
        CREATE TABLE passages (seq INTEGER, start INTEGER, end INTEGER, PRIMARY KEY (seq, start, end)) WITHOUT ROWID;
        CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID
        """,
    )


def tools_last(db: sqlite3.Connection) -> None:
    run_script(
        db,
        """
        ALTER TABLE records ADD COLUMN of_tool INTEGER NOT NULL DEFAULT 0;
        DROP INDEX waiting;
        CREATE INDEX waiting ON records (failures, of_tool, backfill, reached, seq DESC) WHERE NOT done
        """,
    )


def is_message(record: Record) -> bool:
    return record.kind in ("user", "assistant") and record.agent is None


class MirrorState:
    def __init__(self, conversation: Owner) -> None:
        self.folder = conversation.folder / FOLDER
        self.db = Database(self.folder / _FILE, [first_schema, tools_last], self.folder / "ledger.lock")
        self._owner = conversation

    @classmethod
    @contextmanager
    def of(cls, conversation: Owner) -> Iterator["MirrorState"]:
        """Open it for one piece of work, so that nothing holds on to a conversation that is idle or deleted."""
        state = cls(conversation)
        with closing(state.db):
            yield state

    @property
    def _store(self) -> Records:
        return self._owner.store

    def made_by(self, server: str) -> bool:
        identity = self.get("identity")
        return identity is not None and identity[0] == server

    def get(self, key: str) -> Any:
        return json.loads(self.db.value("SELECT value FROM meta WHERE key = ?", key) or "null")

    def set(self, **values: Any) -> None:
        if any(self.get(key) != value for key, value in values.items()):
            with self.db.write() as db:
                SetMeta(values).apply(db)

    @property
    def data(self) -> Path:
        """The server's folder. Each new start has a new one, so that no server that is still running refills it."""
        return self.folder / f"data-{self.get('edition')}"

    def queue_new(self) -> None:
        last = self._store.position
        cursor = self.get("cursor")
        if last == cursor:
            return
        first = (last if cursor is None else cursor) + 1
        messages = {record.seq for record in self._store.messages(first, last)}
        rows = [(seq, seq not in messages) for seq in range(first, last + 1)]
        with self.db.write() as db:
            db.executemany("INSERT OR IGNORE INTO records (seq, of_tool, backfill) VALUES (?, ?, 0)", rows)
            SetMeta({"cursor": last}).apply(db)

    def queue_older(self, limit: int | None, messages_only: bool = False) -> int:
        """Queue records that are neither mirrored nor queued, the latest messages first. Return how many."""
        self.queue_new()
        messages = {record.seq for record in self._store.messages(1, self._store.position)}
        wanted = messages if messages_only else self._store.kept_seqs()
        with self.db.write() as db:
            older = wanted - {seq for (seq,) in db.execute("SELECT seq FROM records")}
            chosen = sorted(older, key=lambda seq: (seq in messages, seq), reverse=True)[:limit]
            rows = [(seq, seq not in messages) for seq in chosen]
            db.executemany("INSERT INTO records (seq, of_tool, backfill) VALUES (?, ?, 1)", rows)
            if chosen:
                SetMeta({"backfill": self.coverage().backfill}).apply(db)
        return len(chosen)

    def cancel_backfill(self) -> int:
        """Empty the backfill's queue, and return how many records were in it. What was sent stays."""
        left = self.coverage().backfill
        if left:
            with self.db.write() as db:
                db.execute("DELETE FROM records WHERE backfill AND NOT done")
                SetMeta({"backfill": None}).apply(db)
        return left

    def waiting(self, limit: int, messages_only: bool) -> list[tuple[int, int]]:
        """List the next records, and how far each has got. A long one takes turns with those behind it."""
        rows = self.db.rows(
            f"""SELECT seq, reached, failures FROM records WHERE NOT done AND seq NOT IN {EACH} AND NOT (of_tool AND ?)
                ORDER BY failures, of_tool, backfill, reached, seq DESC LIMIT ?""",
            self._forgotten(),
            messages_only,
            limit,
        )
        batch = [row for row in rows if not row[2]] or rows[:1]  # one that has failed goes alone
        return [(seq, reached) for seq, reached, _ in batch]

    def failed(self, seqs: Sequence[int]) -> None:
        """Move records to the back, to be tried one by one and at last left to `t2 backfill`."""
        with self.db.write() as db:
            db.execute(f"UPDATE records SET failures = failures + 1 WHERE seq IN {EACH}", (json.dumps(seqs),))
            db.execute("DELETE FROM records WHERE NOT done AND failures >= ?", (_TRIES,))

    def sending(self, places: Sequence[Place]) -> None:
        """Note passages before the call, since one that fails may have been carried out all the same."""
        with self.db.write() as db:
            db.executemany("INSERT OR IGNORE INTO passages VALUES (?, ?, ?)", places)

    def sent(self, progress: Sequence[tuple[int, bool, int]]) -> None:
        with self.db.write() as db:
            db.executemany("UPDATE records SET reached = ?, done = ? WHERE seq = ?", progress)

    def passages(self, only_forgotten: bool = False) -> list[Place]:
        if only_forgotten:
            rows = self.db.rows(f"SELECT * FROM passages WHERE seq IN {EACH}", self._forgotten())
        else:
            rows = self.db.rows("SELECT * FROM passages")
        return list(map(Place._make, rows))

    def deleting(self, places: Sequence[Place]) -> None:
        """Mark the records as unsent, so that one that comes back is sent again however far the deletion got."""
        self.sent([(0, False, seq) for seq in {place.seq for place in places}])

    def deleted(self, places: Sequence[Place]) -> None:
        with self.db.write() as db:
            db.executemany("DELETE FROM passages WHERE (seq, start, end) = (?, ?, ?)", places)

    def restart(self, **values: Any) -> None:
        """Mark everything as unsent."""
        with self.db.write() as db:
            db.execute("DELETE FROM passages")
            db.execute("UPDATE records SET reached = 0, done = 0")
            SetMeta(values).apply(db)

    def discard(self) -> None:
        self.db.close()
        for path in self.folder.glob(f"{_FILE}*"):
            remove(path)

    def renew_if_damaged(self) -> None:
        """Start afresh if the file is damaged. Nobody knows then what the server holds, so it gets a new folder."""
        try:
            self.get("cursor")
        except sqlite3.DatabaseError as error:
            if explain(error).code != "store_damaged":
                raise
            self.discard()
            self.set(cursor=0)

    def coverage(self) -> Coverage:
        live, cursor = self._store.kept_seqs(), self.get("cursor")
        rows = [row for row in self.db.rows("SELECT seq, done, backfill FROM records") if row[0] in live]
        waiting = [backfill for _, done, backfill in rows if not done]
        new = 0 if cursor is None else sum(seq > cursor for seq in live)
        to_delete = len({place.seq for place in self.passages(only_forgotten=True)})
        return Coverage(len(live), len(rows) - len(waiting), len(waiting) + new, sum(waiting), to_delete)

    def _forgotten(self) -> str:
        return json.dumps(list(self._store.forgotten_seqs()))


def exists(folder: Path) -> bool:
    """Tell whether the conversation in this folder has a mirror."""
    return (folder / FOLDER / _FILE).exists()


def stamp(folder: Path) -> object:
    """Return a value that changes when any process changes the state."""
    found = (stat(folder / FOLDER / name) for name in (_FILE, f"{_FILE}-wal"))
    return [(file.st_mtime_ns, file.st_size) for file in found if file and file.st_size]


def begin(conversation: Conversation, after: int) -> None:
    """Count the records after this seq as new, unless the mirror began earlier."""
    if not exists(conversation.folder):
        with MirrorState.of(conversation) as state:
            state.set(cursor=after)
