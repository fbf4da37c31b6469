"""Queries on the log of a conversation's recalls."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from memlab.store.database import EACH, Database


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


class PacketState(NamedTuple):
    number: int
    packet_id: str | None
    live: bool


class RecallLog:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._spans: dict[str, list[Any]] = {}  # of the live packets, by their ids. A logged packet never changes

    def latest(self, with_packet: bool = False) -> Recall | None:
        return next(iter(self.back_from(None, 1, with_packet)), None)

    def back_from(self, number: int | None, limit: int, with_packet: bool = False) -> list[Recall]:
        """List the recalls from this one (None: the latest) backwards."""
        return self._select(with_packet, "number <= ? ORDER BY number DESC LIMIT ?", number or 2**62, limit)

    def after(self, number: int, limit: int = -1, with_packet: bool = False) -> list[Recall]:
        return self._select(with_packet, "number > ? ORDER BY number LIMIT ?", number, limit)

    def tried(self, prompt_id: str) -> bool:
        """Say whether this prompt has had its recall."""
        return bool(self._db.rows("SELECT 1 FROM recalls WHERE prompt = ?", prompt_id))

    def packets_of(self, ids: Iterable[str]) -> list[int]:
        """Find the numbers of the recalls that sent a packet, by the packet's id or its prompt's."""
        listed = json.dumps(list(ids))
        sql = f"SELECT number FROM recalls WHERE packet_id IN {EACH} OR (packet_id NOT NULL AND prompt IN {EACH})"
        return [number for (number,) in self._db.rows(sql, listed, listed)]

    def live_and_latest(self) -> list[PacketState]:
        rows = self._db.rows(
            """SELECT number, packet_id, live FROM recalls WHERE live
               UNION SELECT * FROM (SELECT number, packet_id, live FROM recalls ORDER BY number DESC LIMIT 1)"""
        )
        return list(map(PacketState._make, rows))

    def live_count(self) -> int:
        return self._db.value("SELECT count(*) FROM recalls WHERE live") or 0

    def live_size(self) -> int:
        return self._db.value("SELECT sum(size) FROM recalls WHERE live") or 0

    def live_spans(self) -> dict[tuple[str, int], list[tuple[int, int]]]:
        """Return the spans that packets still hold in context, by (origin, seq)."""
        spans: dict[tuple[str, int], list[tuple[int, int]]] = {}
        live = self._db.rows("SELECT number, packet_id FROM recalls WHERE live")
        self._spans = by_packet = {id: self._spans.get(id) or self._spans_of(number) for number, id in live}
        for held in by_packet.values():
            for origin, seq, start, end in held:
                spans.setdefault((origin, seq), []).append((start, end))
        return spans

    def outcomes(self) -> dict[str, int]:
        """Count the recalls by their outcome."""
        return dict(self._db.rows("SELECT outcome, count(*) FROM recalls GROUP BY outcome"))

    def characters_sent(self) -> int:
        return self._db.value("SELECT sum(size) FROM recalls") or 0

    def _spans_of(self, number: int) -> list[Any]:
        held = self._db.value("SELECT json_extract(contents, '$.spans') FROM recalls WHERE number = ?", number)
        return list(json.loads(held or "[]"))

    def _select(self, with_packet: bool, where: str, *parameters: object) -> list[Recall]:
        if with_packet:
            where = f"packet_id NOT NULL AND {where}"
        rows = map(Recall._make, self._db.rows(f"SELECT * FROM recalls WHERE {where}", *parameters))
        return [row._replace(contents=json.loads(row.contents)) for row in rows]
