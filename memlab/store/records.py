"""One conversation's records. No method returns a forgotten one."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from memlab.store.changes import BY_NAME, CHUNK, EACH, POSITION, Change
from memlab.store.database import Database
from memlab.store.files import retry
from memlab.store.locks import TIMEOUT
from memlab.store.record import Record
from memlab.store.schema import MIGRATIONS
from memlab.store.spool import Spool

COLUMNS = ", ".join(Record._fields)
# SQLite uses the partial index on `state` only for a query that repeats its condition, `state != 'gone'`.
VISIBLE = "state != 'gone' AND state IN ('shown', 'agent')"


class Recall(NamedTuple):
    """One attempt to recall, as logged."""

    number: int
    at: float
    prompt: str | None  # event id of the human's prompt; None for the task in hand after a compaction
    outcome: str  # injected, or why not
    packet_id: str | None
    size: int
    contents: Any  # references to what the packet held
    live: bool  # the packet is still in the model's context
    after_seq: int


class Store:
    def __init__(self, folder: Path) -> None:
        self.db = Database(folder / "records.db", MIGRATIONS, folder / "write.lock")
        self.spool = Spool(folder / "spool")

    @contextmanager
    def write(self, timeout: float = TIMEOUT) -> Iterator[sqlite3.Connection]:
        """A transaction that starts after everything in the spool."""
        with self.db.locked(timeout):
            # Not inside another transaction, which may yet be rolled back after the files are gone.
            for path in [] if self.db.writing else self.spool.waiting():
                try:
                    with self.db.write() as db:
                        self._run(db, self.spool.read(path))
                except (ValueError, TypeError, KeyError, sqlite3.IntegrityError, sqlite3.ProgrammingError):
                    self.spool.set_aside(path)  # torn by a power cut, say: it must not hold up all that follows
                else:
                    retry(path.unlink)
            with self.db.write() as db:
                yield db

    def apply(self, changes: Sequence[Change], timeout: float = TIMEOUT) -> None:
        with self.write(timeout) as db:
            self._run(db, changes)

    def select(self, where: str, *parameters: object) -> list[Record]:
        """Records by a SQL condition, which may end in ORDER BY and LIMIT."""
        sql = f"SELECT {COLUMNS} FROM records WHERE forgotten IS NULL AND {where}"
        return list(map(Record._make, self.db.rows(sql, *parameters)))

    def first(self, where: str, *parameters: object) -> Record | None:
        return next(iter(self.select(f"{where} LIMIT 1", *parameters)), None)

    def get(self, seq: int) -> Record | None:
        return self.first("seq = ?", seq)

    def by_ref(self, ref: str) -> Record | None:
        """By short id, or else by the host's event id."""
        return self.first("ref = ?", ref.lower()) or self.first("event_id = ?", ref)

    def many(self, seqs: Iterable[int]) -> dict[int, Record]:
        return {record.seq: record for record in self.select(f"seq IN {EACH}", json.dumps(list(seqs)))}

    def after(self, seq: int, limit: int = -1) -> list[Record]:
        return self.select("seq > ? ORDER BY seq LIMIT ?", seq, limit)

    def prompts(self, limit: int) -> list[Record]:
        """The human's latest messages, newest first."""
        return self.select("kind = 'user' AND agent IS NULL ORDER BY seq DESC LIMIT ?", limit)

    def call_of(self, result: Record) -> Record | None:
        return self.first("call_id = ? AND kind = 'tool_call' ORDER BY seq > ?, seq DESC", result.call_id, result.seq)

    def known(self, event_ids: Iterable[str]) -> set[str]:
        """Those of the ids that were ever stored, forgotten or not."""
        rows = self.db.rows(f"SELECT event_id FROM records WHERE event_id IN {EACH}", json.dumps(list(event_ids)))
        return {event_id for (event_id,) in rows}

    def text(self, seq: int, start: int = 0, end: int | None = None) -> str:
        """`text[start:end]` of a record, at a cost that does not depend on its size."""
        base = start - start % CHUNK
        rows = self.db.rows(
            """SELECT text FROM chunks JOIN records USING (seq)
               WHERE seq = ? AND forgotten IS NULL AND start >= ? AND start < ? ORDER BY start""",
            *(seq, base, 2**62 if end is None else end),
        )
        return "".join(text for (text,) in rows)[start - base : None if end is None else end - base]

    @property
    def position(self) -> int:
        """The seq of the latest record; 0 when there is none."""
        return self.db.value(f"SELECT {POSITION}") or 0

    def newest_hidden(self) -> int:
        """The seq of the latest record that the model cannot see; 0 when it sees everything."""
        return (
            self.db.value("SELECT seq FROM records WHERE state NOT IN ('shown', 'agent') ORDER BY seq DESC LIMIT 1")
            or 0
        )

    def visible(self) -> set[int]:
        """The seqs of records that automatic recall leaves alone."""
        rows = self.db.rows(f"SELECT seq FROM records WHERE {VISIBLE}")
        return {seq for (seq,) in rows}

    def recalls(self, where: str, *parameters: object) -> list[Recall]:
        rows = map(Recall._make, self.db.rows(f"SELECT * FROM recalls WHERE {where}", *parameters))
        return [row._replace(contents=json.loads(row.contents)) for row in rows]

    def last_recall(self, with_packet: bool = False) -> Recall | None:
        which = "packet_id NOT NULL" if with_packet else "1"
        return next(iter(self.recalls(f"{which} ORDER BY number DESC LIMIT 1")), None)

    def sent(self) -> dict[tuple[str, int], list[tuple[int, int]]]:
        """The spans that packets still hold in context, by (origin, seq)."""
        spans: dict[tuple[str, int], list[tuple[int, int]]] = {}
        for (held,) in self.db.rows("SELECT json_extract(contents, '$.spans') FROM recalls WHERE live"):
            for origin, seq, start, end in json.loads(held):
                spans.setdefault((origin, seq), []).append((start, end))
        return spans

    def meta(self, key: str) -> Any:
        """A saved value, or None. `uid` names this database: an index made from another one is stale."""
        return json.loads(self.db.value("SELECT value FROM meta WHERE key = ?", key) or "null")

    @staticmethod
    def _run(db: sqlite3.Connection, changes: Sequence[Change]) -> None:
        for name, arguments in changes:
            BY_NAME[name](db, **arguments)
