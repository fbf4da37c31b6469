"""Queries on the receipts that stand in for archived results."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple

from memlab.store.database import EACH, Database
from memlab.store.lifecycle import NOT_GONE
from memlab.store.record import Record, first_record, select_records

# A result that a pass has chosen gets its row in `receipts` only when the host is given the receipt.
PENDING = f"""{NOT_GONE} AND state = 'archiving'
              AND NOT EXISTS (SELECT 1 FROM receipts WHERE receipts.seq = records.seq AND restored_at IS NULL)"""

# The table holds a result's latest receipt. Those that it had before a restore are a list of rows in `meta`.
_EARLIER = "SELECT value FROM meta WHERE key = 'earlier_receipts'"
_FIELDS = ", ".join(f"json_extract(value, '$[{column}]')" for column in range(6))
EVERY_RECEIPT = f"(SELECT * FROM receipts UNION ALL SELECT {_FIELDS} FROM json_each(({_EARLIER})))"


def keep_earlier_receipts(db: sqlite3.Connection, seqs: Sequence[int]) -> None:
    """Set aside the rows of results that are about to be archived once more."""
    rows = db.execute(f"SELECT * FROM receipts WHERE seq IN {EACH}", (json.dumps(seqs),)).fetchall()
    if rows:
        (earlier,) = db.execute(_EARLIER).fetchone() or ["[]"]
        db.execute("REPLACE INTO meta VALUES ('earlier_receipts', ?)", (json.dumps(json.loads(earlier) + rows),))


class ArchivePass(NamedTuple):
    at: float
    saved: int  # characters
    restored: int  # how many of its results
    refs: list[str]


class Savings(NamedTuple):
    receipts: int  # in the model's context
    characters: int  # that they save in each request
    restoring: int  # results that come back at the next step


class Receipts:
    def __init__(self, db: Database) -> None:
        self._db = db

    def any_shown(self) -> bool:
        """Say whether the model sees a receipt in place of a result."""
        return first_record(self._db, f"{NOT_GONE} AND state IN ('archived', 'restoring')") is not None

    def pending(self) -> list[Record]:
        """List the results that a pass has chosen and that the model still sees whole, oldest first."""
        return select_records(self._db, f"{PENDING} ORDER BY +seq")

    def pending_seqs(self) -> set[int]:
        """Return their seqs, and those of any that were forgotten meanwhile."""
        return {seq for (seq,) in self._db.rows(f"SELECT seq FROM records WHERE {PENDING}")}

    def count(self) -> int:
        """Count the results that have had a receipt at some time."""
        return self._db.value("SELECT count(*) FROM receipts") or 0

    def copy_of(self, seq: int) -> list[Any]:
        """Return a record's receipt, if it has one, as the change `Add` takes it under `receipts`."""
        return self._db.rows("SELECT batch, at, size, after_seq, restored_at FROM receipts WHERE seq = ?", seq)

    def restored_since(self, seq: int) -> set[int]:
        """Return the seqs, from this one on, of the results that were archived and then restored."""
        return {found for (found,) in self._db.rows("SELECT seq FROM receipts WHERE seq >= ? AND restored_at", seq)}

    def restorable(self) -> list[Record]:
        """List the archived results that are neither restored nor about to be, oldest first."""
        return self._restorable("1")

    def restorable_of_last_pass(self) -> list[Record]:
        return self._restorable("batch = (SELECT max(batch) FROM receipts WHERE restored_at IS NULL)")

    def passes(self) -> list[ArchivePass]:
        """List the passes, newest first."""
        rows = self._db.rows(
            f"""SELECT receipts.at, sum(records.size - receipts.size), count(restored_at), group_concat(ref, ' ')
                FROM {EVERY_RECEIPT} AS receipts JOIN records USING (seq)
                WHERE forgotten IS NULL GROUP BY batch ORDER BY batch DESC"""
        )
        return [ArchivePass(at, saved, restored, refs.split()) for at, saved, restored, refs in rows]

    def savings(self) -> Savings:
        rows = self._db.rows(
            """SELECT state, count(*), sum(records.size - receipts.size) FROM receipts JOIN records USING (seq)
               WHERE restored_at IS NULL GROUP BY state"""
        )
        receipts = characters = restoring = 0
        for state, number, saved in rows:
            if state in ("archiving", "archived", "restoring"):
                receipts += number
                characters += saved
            if state in ("restoring", "returning"):
                restoring += number
        return Savings(receipts, characters, restoring)

    def _restorable(self, where: str) -> list[Record]:
        return select_records(
            self._db,
            f"""state IN ('archiving', 'archived', 'gone')
                AND seq IN (SELECT seq FROM receipts WHERE restored_at IS NULL AND {where}) ORDER BY seq""",
        )
