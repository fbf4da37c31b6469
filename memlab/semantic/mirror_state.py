"""What a conversation has sent to T2 and has yet to send. It holds no text, and every process reads the same."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from memlab.runtime.conversation import Conversation
from memlab.runtime.faults import explain
from memlab.semantic.plugin import FOLDER
from memlab.store.changes import EACH, set_meta
from memlab.store.database import Database, run_script
from memlab.store.files import stat
from memlab.store.holders import remove
from memlab.store.records import Store

_FILE = "ledger.db"
_TRIES = 4


class Owner(Protocol):
    """A conversation, or what the bank knows of one."""

    id: str
    folder: Path

    @property
    def store(self) -> Store: ...


class Place(NamedTuple):
    seq: int
    start: int
    end: int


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


class MirrorState:
    def __init__(self, conversation: Owner) -> None:
        self.folder = conversation.folder / FOLDER
        self.db = Database(self.folder / _FILE, [first_schema], self.folder / "ledger.lock")
        self._store = conversation.store

    @classmethod
    @contextmanager
    def of(cls, conversation: Owner) -> Iterator["MirrorState"]:
        """Open for one piece of work, so that nothing holds on to a conversation that is idle or deleted."""
        state = cls(conversation)
        with closing(state.db):
            yield state

    def get(self, key: str) -> Any:
        return json.loads(self.db.value("SELECT value FROM meta WHERE key = ?", key) or "null")

    def set(self, **values: Any) -> None:
        if any(self.get(key) != value for key, value in values.items()):
            with self.db.write() as db:
                set_meta(db, values)

    @property
    def data(self) -> Path:
        """The server's folder. Each new start has a new one, so that no server that is still running refills it."""
        return self.folder / f"data-{self.get('edition')}"

    def enrol_new(self) -> None:
        position, cursor = self._store.position, self.get("cursor")
        if position != cursor:
            new = range((position if cursor is None else cursor) + 1, position + 1)
            with self.db.write() as db:
                db.executemany("INSERT OR IGNORE INTO records (seq, backfill) VALUES (?, 0)", zip(new))
                set_meta(db, {"cursor": position})

    def enrol_older(self, limit: int | None) -> int:
        """Queue the latest records that are neither mirrored nor queued. Says how many there were."""
        self.enrol_new()
        with self.db.write() as db:
            older = self._seqs("forgotten IS NULL") - {seq for (seq,) in db.execute("SELECT seq FROM records")}
            chosen = sorted(older, reverse=True)[:limit]
            db.executemany("INSERT INTO records (seq, backfill) VALUES (?, 1)", zip(chosen))
            if chosen:
                set_meta(db, {"backfill": self.coverage().backfill})
        return len(chosen)

    def cancel_backfill(self) -> int:
        """What was sent stays. Says how many records left the queue."""
        if left := self.coverage().backfill:
            with self.db.write() as db:
                db.execute("DELETE FROM records WHERE backfill AND NOT done")
                set_meta(db, {"backfill": None})
        return left

    def waiting(self, limit: int) -> list[tuple[int, int]]:
        """The next records, and how far each has got. A long one takes turns with those behind it."""
        sql = f"SELECT seq, reached, failures FROM records WHERE NOT done AND seq NOT IN {EACH}"
        rows = self.db.rows(f"{sql} ORDER BY failures, backfill, reached, seq DESC LIMIT ?", self._forgotten(), limit)
        return [(seq, reached) for rank, (seq, reached, failures) in enumerate(rows) if not (rank and failures)]

    def failed(self, seqs: Sequence[int]) -> None:
        """These go to the back, to be tried one by one and at last left to `t2 backfill`: one must not hold up all."""
        with self.db.write() as db:
            db.execute(f"UPDATE records SET failures = failures + 1 WHERE seq IN {EACH}", (json.dumps(seqs),))
            db.execute("DELETE FROM records WHERE NOT done AND failures >= ?", (_TRIES,))

    def sending(self, places: Sequence[Place]) -> None:
        """Noted before the call, since one that fails may have been carried out all the same."""
        with self.db.write() as db:
            db.executemany("INSERT OR IGNORE INTO passages VALUES (?, ?, ?)", places)

    def sent(self, progress: Sequence[tuple[int, bool, int]]) -> None:
        with self.db.write() as db:
            db.executemany("UPDATE records SET reached = ?, done = ? WHERE seq = ?", progress)

    def passages(self, only_forgotten: bool = False) -> list[Place]:
        where = (f"SELECT * FROM passages WHERE seq IN {EACH}", self._forgotten())
        return list(map(Place._make, self.db.rows(*where if only_forgotten else ("SELECT * FROM passages",))))

    def deleting(self, places: Sequence[Place]) -> None:
        """A record that comes back is sent again, however far the deletion got."""
        self.sent([(0, False, seq) for seq in {place.seq for place in places}])

    def deleted(self, places: Sequence[Place]) -> None:
        with self.db.write() as db:
            db.executemany("DELETE FROM passages WHERE (seq, start, end) = (?, ?, ?)", places)

    def restart(self, **values: Any) -> None:
        """Everything has to be sent again."""
        with self.db.write() as db:
            db.execute("DELETE FROM passages")
            db.execute("UPDATE records SET reached = 0, done = 0")
            set_meta(db, values)

    def discard(self) -> None:
        self.db.close()
        for path in self.folder.glob(f"{_FILE}*"):
            remove(path)

    def renew_if_damaged(self) -> None:
        """Without it nobody knows what the server holds, so all is sent again, to a new folder."""
        try:
            self.get("cursor")
        except sqlite3.DatabaseError as error:
            if explain(error).code != "store_damaged":
                raise
            self.discard()
            self.set(cursor=0)

    def coverage(self) -> Coverage:
        live, cursor = self._seqs("forgotten IS NULL"), self.get("cursor")
        rows = [row for row in self.db.rows("SELECT seq, done, backfill FROM records") if row[0] in live]
        waiting = [backfill for _, done, backfill in rows if not done]
        new = 0 if cursor is None else sum(seq > cursor for seq in live)
        to_delete = len({place.seq for place in self.passages(only_forgotten=True)})
        return Coverage(len(live), len(rows) - len(waiting), len(waiting) + new, sum(waiting), to_delete)

    def _seqs(self, where: str) -> frozenset[int]:
        return frozenset(seq for (seq,) in self._store.db.rows(f"SELECT seq FROM records WHERE {where}"))

    def _forgotten(self) -> str:
        return json.dumps(list(self._seqs("forgotten IS NOT NULL")))


def exists(folder: Path) -> bool:
    """Whether the conversation in this folder has a mirror."""
    return (folder / FOLDER / _FILE).exists()


def stamp(folder: Path) -> object:
    """Changes when any process changes the state."""
    found = (stat(folder / FOLDER / name) for name in (_FILE, f"{_FILE}-wal"))
    return [(file.st_mtime_ns, file.st_size) for file in found if file and file.st_size]


def begin(conversation: Conversation, position: int) -> None:
    """Records after this position are new, unless the mirror began earlier."""
    if not exists(conversation.folder):
        with MirrorState.of(conversation) as state:
            state.set(cursor=position)
