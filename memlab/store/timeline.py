"""Queries on a whole conversation, for the console. They list forgotten records too, but never a text."""

from typing import NamedTuple

from memlab.store.database import Database
from memlab.store.lifecycle import NOT_GONE, Forgotten
from memlab.store.record import COLUMNS, Record, first_record

_LEFT = "state IN ('gone', 'returning')"
_KEPT = "forgotten IS NULL"
PLACES = {
    "context": f"{_KEPT} AND state IN ('shown', 'archiving', 'agent')",
    "archived": f"{_KEPT} AND state IN ('archived', 'restoring')",
    "compacted": f"{_KEPT} AND {_LEFT}",
    "forgotten": "forgotten IS NOT NULL",
}
FILTERS = {
    **PLACES,
    "pinned": f"{_KEPT} AND pinned",
    "messages": f"{_KEPT} AND kind IN ('user', 'assistant') AND agent IS NULL",
}
_PLACE = "CASE " + " ".join(f"WHEN {test} THEN '{name}'" for name, test in PLACES.items()) + " END"


class Band(NamedTuple):
    """A stretch of the conversation, and how many of its records are in each place."""

    first: int
    last: int
    counts: dict[str, int]


class Timeline:
    def __init__(self, db: Database) -> None:
        self._db = db

    def place_of(self, seq: int) -> str:
        """Name the one of PLACES that holds the record."""
        return str(self._db.value(f"SELECT {_PLACE} FROM records WHERE seq = ?", seq))

    def back_from(self, seq: int, limit: int, only: str) -> list[tuple[Record, Forgotten | None]]:
        """List the records from this one backwards. `only` names one of FILTERS; any other word lets all pass."""
        where = FILTERS.get(only, "1")
        sql = f"SELECT forgotten, {COLUMNS} FROM records WHERE seq <= ? AND {where} ORDER BY seq DESC LIMIT ?"
        return [(Record._make(columns), forgotten) for forgotten, *columns in self._db.rows(sql, seq, limit)]

    def ahead_of(self, seq: int, steps: int, only: str) -> int | None:
        """Return the seq that many records later, or of the last one. None if no record follows."""
        where = FILTERS.get(only, "1")
        sql = f"SELECT max(seq) FROM (SELECT seq FROM records WHERE seq > ? AND {where} ORDER BY seq LIMIT ?)"
        found: int | None = self._db.value(sql, seq, steps)
        return found

    def outside(self, only: str) -> set[int]:
        """Return the seqs of the records that do not pass a filter."""
        if only not in FILTERS:
            return set()
        return {seq for (seq,) in self._db.rows(f"SELECT seq FROM records WHERE NOT ({FILTERS[only]})")}

    def neighbours(self, seq: int) -> tuple[Record | None, Record | None]:
        """Find the records before and after this one, passing over those that are forgotten."""
        earlier = first_record(self._db, "seq < ? ORDER BY seq DESC", seq)
        return earlier, first_record(self._db, "seq > ? ORDER BY seq", seq)

    def bands(self, number: int, end: int) -> list[Band]:
        """Divide the records up to `end` evenly. Most of a long conversation is compacted, so only the rest is read."""
        bands = []
        for band in range(number):
            first = band * end // number + 1
            last = (band + 1) * end // number
            size = self._db.value("SELECT count(*) FROM records WHERE seq BETWEEN ? AND ?", first, last)
            bands.append(Band(first, last, dict.fromkeys(PLACES, 0) | {"compacted": size}))
        sql = f"""SELECT (seq * ?1 - 1) / ?2, {_PLACE}, count(*) FROM records WHERE seq <= ?2 AND seq IN
                  (SELECT seq FROM records WHERE {NOT_GONE} UNION ALL SELECT seq FROM records WHERE forgotten NOT NULL)
                  GROUP BY 1, 2"""
        for band, place, size in self._db.rows(sql, number, end):
            bands[band].counts["compacted"] -= size
            bands[band].counts[place] += size
        return bands
