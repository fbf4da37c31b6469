"""The writes to a conversation's database.

Each change holds plain JSON values, so that it can wait in the spool, and applying it twice does no harm.
"""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from memlab.store.database import EACH
from memlab.store.lifecycle import NOT_GONE, Transition, move, move_where
from memlab.store.receipts import PENDING, keep_earlier_receipts
from memlab.store.record import make_ref
from memlab.store.schema import CHUNK, LAST_SEQ


class Change(Protocol):
    def apply(self, db: sqlite3.Connection) -> None: ...
    def _asdict(self) -> dict[str, Any]: ...


class Add(NamedTuple):
    """Stores the events that are not stored yet. A row has the fields of `Record` from `event_id` on, and `text`."""

    rows: Sequence[Mapping[str, Any]]

    def apply(self, db: sqlite3.Connection) -> None:
        for row in self.rows:
            if not db.execute("SELECT 1 FROM records WHERE event_id = ?", (row["event_id"],)).fetchone():
                _insert(db, row)


def _insert(db: sqlite3.Connection, row: Mapping[str, Any]) -> None:
    text = row["text"]
    ref = row.get("ref") or make_ref(row["event_id"] + text[:200])
    while db.execute("SELECT 1 FROM records WHERE ref = ?", (ref,)).fetchone():
        ref = make_ref(ref + row["event_id"])
    seq = db.execute(
        """INSERT INTO records
           (ref, event_id, kind, at, author, tool, call_id, is_error, agent, size, altered, state, pinned)
           VALUES (:ref, :event_id, :kind, :at, :author,
                   coalesce(:tool, (SELECT tool FROM records WHERE call_id = :call_id ORDER BY seq DESC)),
                   :call_id, :is_error, :agent, :size, :altered, :state, :pinned)""",
        {"pinned": False, **row, "ref": ref, "size": len(text)},
    ).lastrowid
    chunks = ((seq, start, text[start : start + CHUNK]) for start in range(0, len(text), CHUNK))
    db.executemany("INSERT INTO chunks VALUES (?, ?, ?)", chunks)
    for receipt in row.get("receipts", ()):  # a fork's record may be archived already
        db.execute("INSERT INTO receipts VALUES (?, ?, ?, ?, ?, ?)", (seq, *receipt))


class ReleaseIds(NamedTuple):
    """Frees the event ids of adopted records, up to the seq `through`, for the host's own events."""

    ids: Sequence[str]
    through: int

    def apply(self, db: sqlite3.Connection) -> None:
        sql = f"UPDATE records SET event_id = ref || ':' || event_id WHERE event_id IN {EACH} AND seq <= ?"
        db.execute(sql, (json.dumps(self.ids), self.through))


class SetMeta(NamedTuple):
    values: Mapping[str, Any]

    def apply(self, db: sqlite3.Connection) -> None:
        rows = [(key, json.dumps(value)) for key, value in self.values.items()]
        db.executemany("REPLACE INTO meta VALUES (?, ?)", rows)


class Move(NamedTuple):
    """Changes the state of those records that the transition applies to."""

    transition: Transition
    seqs: Sequence[int]

    def apply(self, db: sqlite3.Connection) -> None:
        move(db, self.transition, self.seqs)


class Leave(NamedTuple):
    """Notes that these events and packets (None: all) have left the model's context, but for those to keep."""

    ids: Sequence[str] | None
    keep: Sequence[str] = ()
    keep_packets: bool = True

    def apply(self, db: sqlite3.Connection) -> None:
        where = f"{NOT_GONE} AND event_id NOT IN {EACH}"
        parameters = [json.dumps(self.keep)]
        if self.ids is not None:
            where += f" AND event_id IN {EACH}"
            parameters.append(json.dumps(self.ids))
        left = move_where(db, Transition.LEAVE, where, *parameters)
        db.execute(f"REPLACE INTO departures SELECT value, {LAST_SEQ} FROM json_each(?)", (json.dumps(left),))
        self._drop_packets(db)

    def _drop_packets(self, db: sqlite3.Connection) -> None:
        """A packet goes by its own id, and by that of its prompt."""
        leaving = set(self.ids or ())
        kept = set(self.keep)
        for number, *names in db.execute("SELECT number, packet_id, prompt FROM recalls WHERE live").fetchall():
            if self.keep_packets and kept.intersection(names):
                continue
            if self.ids is None or leaving.intersection(names):
                db.execute("UPDATE recalls SET live = 0 WHERE number = ?", (number,))


class EndAgent(NamedTuple):
    agent: str

    def apply(self, db: sqlite3.Connection) -> None:
        move_where(db, Transition.END_AGENT, f"{NOT_GONE} AND state = 'agent' AND agent = ?", self.agent)


class Pin(NamedTuple):
    seqs: Sequence[int]
    pinned: bool = True

    def apply(self, db: sqlite3.Connection) -> None:
        db.execute(f"UPDATE records SET pinned = ? WHERE seq IN {EACH}", (self.pinned, json.dumps(self.seqs)))


class MarkRead(NamedTuple):
    """Notes that the model has just read a record back."""

    seq: int

    def apply(self, db: sqlite3.Connection) -> None:
        db.execute(f"UPDATE records SET read_at = {LAST_SEQ} WHERE seq = ?", (self.seq,))


class LogRecall(NamedTuple):
    """Notes one attempt to recall. `contents` points at what its packet held, and has none of the text."""

    at: float
    prompt: str | None
    outcome: str
    packet_id: str | None = None
    size: int = 0
    contents: Any = None

    def apply(self, db: sqlite3.Connection) -> None:
        db.execute(
            f"""INSERT INTO recalls (at, prompt, outcome, packet_id, size, contents, live, after_seq)
                SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?4 IS NOT NULL, {LAST_SEQ}
                WHERE NOT EXISTS (SELECT 1 FROM recalls WHERE prompt IS ?2 AND at = ?1)""",
            (self.at, self.prompt, self.outcome, self.packet_id, self.size, json.dumps(self.contents)),
        )


class SetPackets(NamedTuple):
    """Says whether the packets of these recalls are in the model's context."""

    numbers: Sequence[int]
    live: bool

    def apply(self, db: sqlite3.Connection) -> None:
        db.execute(f"UPDATE recalls SET live = ? WHERE number IN {EACH}", (self.live, json.dumps(self.numbers)))


class Archive(NamedTuple):
    """Notes one batch of receipts as the host is given them. Each is given as (seq of the result, size)."""

    at: float
    sizes: Sequence[tuple[int, int]]

    def apply(self, db: sqlite3.Connection) -> None:
        sizes = dict(self.sizes)
        move(db, Transition.ARCHIVE, sizes)
        sql = f"SELECT seq FROM records WHERE {PENDING} AND seq IN {EACH}"
        seqs = [seq for (seq,) in db.execute(sql, (json.dumps(list(sizes)),))]
        keep_earlier_receipts(db, seqs)
        (batch,) = db.execute("SELECT coalesce(max(batch), 0) + 1 FROM receipts").fetchone()
        rows = [(seq, batch, self.at, sizes[seq]) for seq in seqs]
        db.executemany(f"REPLACE INTO receipts VALUES (?, ?, ?, ?, {LAST_SEQ}, NULL)", rows)


class Restore(NamedTuple):
    """Notes that the host has been given these originals."""

    seqs: Sequence[int]

    def apply(self, db: sqlite3.Connection) -> None:
        restored = move(db, Transition.RESTORE, self.seqs)
        db.execute(f"UPDATE receipts SET restored_at = {LAST_SEQ} WHERE seq IN {EACH}", (json.dumps(restored),))


class ReissueReceipts(NamedTuple):
    """Has the host replace the receipts that quote these records: a result's own, and that of a call's result."""

    seqs: Sequence[int]

    def apply(self, db: sqlite3.Connection) -> None:
        seqs = json.dumps(self.seqs)
        quoting = f"seq IN {EACH} OR call_id IN (SELECT call_id FROM records WHERE seq IN {EACH})"
        move_where(db, Transition.REISSUE_RECEIPT, f"{NOT_GONE} AND state = 'archived' AND ({quoting})", seqs, seqs)


class AddFileVersions(NamedTuple):
    rows: Sequence[Sequence[Any]]  # each a `FileVersion`

    def apply(self, db: sqlite3.Connection) -> None:
        db.executemany("INSERT OR IGNORE INTO file_versions VALUES (?, ?, ?, ?, ?)", self.rows)


class DropFileVersions(NamedTuple):
    """Deletes the paths that these tool calls and their results named."""

    call_ids: Sequence[str]

    def apply(self, db: sqlite3.Connection) -> None:
        sql = f"DELETE FROM file_versions WHERE seq IN (SELECT seq FROM records WHERE call_id IN {EACH})"
        db.execute(sql, (json.dumps(self.call_ids),))


class DropIncomplete(NamedTuple):
    """After a repair, deletes the records that lost part of their text, and has every index start anew."""

    def apply(self, db: sqlite3.Connection) -> None:
        db.execute(
            """DELETE FROM records WHERE coalesce(forgotten, 'hidden') = 'hidden' AND size > (SELECT
               coalesce(sum(length(CAST(text AS BLOB))), 0) FROM chunks WHERE chunks.seq = records.seq)"""
        )
        for table in ("chunks", "receipts", "departures", "file_versions"):  # a new record may get the seq
            db.execute(f"DELETE FROM {table} WHERE seq NOT IN (SELECT seq FROM records)")
        db.execute("REPLACE INTO meta VALUES ('uid', json_quote(hex(randomblob(8))))")
