"""Keeps a store level with a log that the host has written out by the time it calls a hook."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from host_adapters.common.jsonl import Rows, unread_bytes
from host_adapters.common.tally import Tally
from host_adapters.common.values import MALFORMED, Json
from memlab import Event, Imported, Session

BATCH = 200  # events in one write


class Log(ABC):
    """One log file, read on from its conversation's cursor. A subagent's log has no cursor, and starts at the top."""

    def __init__(self, session: Session, path: Path, agent: str | None = None) -> None:
        self.session = session
        self.path = path
        self.agent = agent
        self._saved = None if agent else session.cursor
        self.state: dict[str, Any] = json.loads(json.dumps(self._saved or {}))  # what to remember; never any text
        self.waiting: list[Event] = []
        self.tally = Tally()

    @abstractmethod
    def events_in(self, row: Json) -> Iterable[Event]:
        """What this row adds to the conversation."""

    @property
    def imported(self) -> Imported:
        return self.tally.imported(self.session.id)

    @property
    def unread(self) -> int:
        return unread_bytes(self.path, self.state.get("place"))

    def read(self) -> None:
        """The last events wait for `save`, so that a hook can add its own and write once."""
        rows = Rows(self.path, self.state.get("place"))
        for row in rows:
            self.take(row)
            self.state["place"] = rows.offset
            if len(self.waiting) >= BATCH:
                self.save()
        self.tally.unreadable += rows.unreadable

    def take(self, row: Json) -> None:
        try:
            events = list(self.events_in(row))
        except MALFORMED:
            self.tally.unreadable += 1
        else:
            self.waiting += events

    def save(self, *events: Event) -> None:
        """After a loss the cursor stays where it was, so that the next hook tries again."""
        moved = not self.agent and not self.tally.lost and self.state != (self._saved or {})
        if moved:
            self._saved = json.loads(json.dumps(self.state))
        self.tally.add(self.session.ingest([*self.waiting, *events], cursor=self._saved if moved else None))
        self.waiting = []
