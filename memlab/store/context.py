"""Queries on what the model sees of a conversation. They read the small index of records that are in context."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from memlab.store.database import EACH, Database
from memlab.store.lifecycle import NOT_GONE, State
from memlab.store.record import Record, select_records

_VISIBLE = f"{NOT_GONE} AND state IN ('shown', 'agent')"


class Placed(NamedTuple):
    """Names a record and its state. The record may be forgotten: the host shows it all the same."""

    seq: int
    event_id: str
    state: State


class Context:
    """A `+` before a column keeps SQLite from choosing that column's index."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def visible_seqs(self) -> set[int]:
        """Return the seqs of the records that automatic recall leaves alone."""
        return {seq for (seq,) in self._db.rows(f"SELECT seq FROM records WHERE {_VISIBLE}")}

    def visible_count(self) -> int:
        return self._db.value(f"SELECT count(*) FROM records WHERE {_VISIBLE} AND forgotten IS NULL") or 0

    def newest_unseen(self) -> int:
        """Return the seq of the latest record that the model cannot see, or 0 if it sees them all."""
        sql = "SELECT seq FROM records WHERE state NOT IN ('shown', 'agent') ORDER BY seq DESC LIMIT 1"
        return self._db.value(sql) or 0

    def states(self) -> dict[str, State]:
        """Map the event id of each record that is not gone to its state."""
        return dict(self._db.rows(f"SELECT event_id, state FROM records WHERE {NOT_GONE}"))

    def placed(self, states: Iterable[State]) -> list[Placed]:
        """List in order what is in these states, none of which may be `gone`."""
        sql = f"SELECT seq, event_id, state FROM records WHERE {NOT_GONE} AND state IN {EACH} ORDER BY +seq"
        return list(map(Placed._make, self._db.rows(sql, json.dumps(list(states)))))

    def among(self, event_ids: Iterable[str], state: State) -> list[Record]:
        """Find those of the events that are in this state."""
        return select_records(self._db, f"event_id IN {EACH} AND +state = ?", json.dumps(list(event_ids)), state)

    def records(self) -> list[Record]:
        """List what the main agent sees, whole or as a receipt."""
        return select_records(self._db, f"{NOT_GONE} AND state NOT IN ('agent', 'returning')")

    def shown_results(self, least_size: int) -> list[Record]:
        where = f"{NOT_GONE} AND state = 'shown' AND kind = 'tool_result' AND size >= ? ORDER BY +seq"
        return select_records(self._db, where, least_size)

    def shown_size(self, after: int = 0) -> int:
        """Count the characters that the model sees whole, past a seq."""
        return self._size("state = 'shown'", after)

    def full_size(self) -> int:
        """Count the characters of all that the main agent sees. An archived result counts with its full size."""
        return self._size("state NOT IN ('agent', 'returning')", 0)

    def results_size(self, after: int) -> int:
        """Count the characters of the tool results past a seq. An archived one counts with its full size."""
        return self._size("state IN ('shown', 'archived') AND kind = 'tool_result'", after)

    def nth_latest_result(self, n: int) -> int:
        """Return the seq of the main agent's nth latest tool result, counted from 1, or 0 if it has fewer."""
        return self._latest("+kind = 'tool_result'", skip=n - 1)

    def latest_non_result(self) -> int:
        return self._latest("+kind != 'tool_result'")

    def latest_message(self, after: int) -> int:
        return self._latest("seq > ? AND +kind IN ('user', 'assistant')", after)

    def _latest(self, where: str, *parameters: object, skip: int = 0) -> int:
        sql = f"SELECT seq FROM records WHERE +agent IS NULL AND {where} ORDER BY seq DESC LIMIT 1 OFFSET ?"
        return self._db.value(sql, *parameters, skip) or 0

    def _size(self, where: str, after: int) -> int:
        return self._db.value(f"SELECT sum(size) FROM records WHERE {NOT_GONE} AND {where} AND +seq > ?", after) or 0
