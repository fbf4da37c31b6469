"""Keeps a store level with a log that the host has written out by the time it calls a hook."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from host_adapters.jsonl import Rows
from memlab import Event, Imported, MemlabError, Session

Json = dict[str, Any]
MALFORMED = (AttributeError, LookupError, TypeError, ValueError, MemlabError)  # from a row of an unexpected shape
_BATCH = 200  # events in one write


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class Log(ABC):
    """One log file, read on from its conversation's cursor. A subagent's log has no cursor, and starts at the top."""

    def __init__(self, session: Session, path: Path, agent: str | None = None) -> None:
        self.session = session
        self.path = path
        self.agent = agent
        self._saved = None if agent else session.cursor
        self.state: Json = json.loads(json.dumps(self._saved or {}))  # what the reader must remember; never any text
        self.waiting: list[Event] = []
        self.stored = self.unreadable = self.lost = 0

    @abstractmethod
    def events_in(self, row: Json) -> Iterable[Event]:
        """What this row adds to the conversation."""

    @property
    def imported(self) -> Imported:
        return Imported(self.session.id, self.stored, self.unreadable, self.lost)

    def read(self) -> None:
        """The last events wait for `save`, so that a hook can add its own and write once."""
        rows = Rows(self.path, self.state.get("place"))
        for row in rows:
            self.take(row)
            self.state["place"] = rows.place
            if len(self.waiting) >= _BATCH:
                self.save()
        self.unreadable += rows.unreadable

    def take(self, row: Json) -> None:
        try:
            events = list(self.events_in(row))
        except MALFORMED:
            self.unreadable += 1
        else:
            self.waiting += events

    def save(self, *events: Event) -> None:
        """After a loss the cursor stays where it was, so that the next hook tries again."""
        moved = not self.agent and not self.lost and self.state != (self._saved or {})
        if moved:
            self._saved = json.loads(json.dumps(self.state))
        result = self.session.ingest([*self.waiting, *events], cursor=self._saved if moved else None)
        self.waiting = []
        self.stored += result.stored + result.spooled
        self.lost += result.lost
