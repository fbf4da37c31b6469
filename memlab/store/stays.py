"""Queries on when records, receipts and packets entered the model's context and left it."""

from typing import NamedTuple

from memlab.store.database import Database
from memlab.store.receipts import EVERY_RECEIPT

_LEFT = "state IN ('gone', 'returning')"
_LEFT_AFTER = f"CASE WHEN {_LEFT} THEN departures.after_seq END"  # a departure may have been taken back


class RecordStay(NamedTuple):
    seq: int
    size: int
    left_after: int | None  # the seq after which it left the context


class ReceiptStay(NamedTuple):
    seq: int  # of its result
    saved: int
    since: int
    restored_at: int | None
    left_after: int | None


class PacketStay(NamedTuple):
    size: int
    since: int
    live: bool
    prompt: str | None
    prompt_left_after: int | None
    next_recall: int | None  # the seq at which the following recall ran


class Stays:
    def __init__(self, db: Database) -> None:
        self._db = db

    def compactions(self) -> list[int]:
        """List the seqs after which something left the context."""
        return [seq for (seq,) in self._db.rows("SELECT DISTINCT after_seq FROM departures ORDER BY 1")]

    def of_records(self) -> list[RecordStay]:
        """Leaves out what never was in this context: a subagent's records, and those adopted or inherited as gone."""
        rows = self._db.rows(
            f"""SELECT seq, size, {_LEFT_AFTER} FROM records LEFT JOIN departures USING (seq)
                WHERE agent IS NULL AND (after_seq NOT NULL OR NOT {_LEFT})"""
        )
        return list(map(RecordStay._make, rows))

    def of_receipts(self) -> list[ReceiptStay]:
        rows = self._db.rows(
            f"""SELECT seq, records.size - receipts.size, receipts.after_seq, restored_at, {_LEFT_AFTER}
                FROM {EVERY_RECEIPT} AS receipts JOIN records USING (seq) LEFT JOIN departures USING (seq)
                WHERE departures.after_seq NOT NULL OR NOT {_LEFT}"""
        )
        return list(map(ReceiptStay._make, rows))

    def of_packets(self) -> list[PacketStay]:
        rows = self._db.rows(
            f"""SELECT recalls.size, recalls.after_seq, live, prompt, {_LEFT_AFTER},
                       lead(recalls.after_seq) OVER (ORDER BY number)
                FROM recalls LEFT JOIN records ON event_id = prompt LEFT JOIN departures USING (seq)"""
        )
        return list(map(PacketStay._make, rows))
