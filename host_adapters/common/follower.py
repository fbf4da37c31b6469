"""Keeps a conversation's store level with a host's log. The host supplies the events of a row."""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

from host_adapters.common import skipped
from host_adapters.common.jsonl import Rows, unread_bytes
from host_adapters.common.values import MALFORMED, Json, as_object, dump_json, parse_json
from memlab import Event, Host, Imported, Ingested, Session, Step

BATCH_EVENTS = 200
BATCH_CHARACTERS = 1_000_000
_POLL_SECONDS = 0.01
# What is read while memory is off may have been said before that. So the cursor keeps, under this key, what it was
# then, and goes back there once memory is on. The engine refuses what was really said in between.
_BEFORE_OFF = "before_off"


@dataclass
class _Access:
    """Decides which thread may move one log's cursor."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    in_background: bool = False
    releases: int = 0


_accesses: WeakKeyDictionary[Host, defaultdict[str, _Access]] = WeakKeyDictionary()


class LogFollower(ABC):
    """Follows one log for the length of one hook or one import.

        with Rollout(host, session, path) as log:  # the lock, and the cursor as it is now
            log.catch_up()  # or `log.take(row)` for each row that the hook has brought
            log.save()  # or `log.step(prompt)`

    Events are written in batches, and the cursor moves only along with them. After a loss it stays where it was, so
    that the next reading tries again. A subagent's log has no saved cursor, and is read from its top.
    """

    hook_bytes: ClassVar[int] = 2**21  # how much of the file a hook has time for; more is read in the background

    def __init__(self, host: Host, session: Session, path: Path | None = None, agent: str | None = None) -> None:
        self.host = host
        self.session = session
        self.path = path if path and path.is_file() else None
        self._expected = path  # a new conversation has no file yet
        self.agent = agent
        self.state: dict[str, Any] = {}  # what later rows depend on. It is saved as the cursor, so it holds no text
        self.offset: list[int] | None = None  # how far the file has been read, as `Rows` counts it
        self.pending: list[Event] = []  # read, and not yet written
        self.stored = 0
        self.lost = 0
        self.unreadable = 0  # lines
        self.skipped = Counter[str]()  # messages left out, by a `translatable` name for their kind. `import` lists them
        self.behind = False  # the log is being read in the background, so this follower has not seen its last rows
        self._owns_cursor = True
        self._pending_characters = 0
        self._since_compaction: list[str] | None = None
        self._access = _accesses.setdefault(host, defaultdict(_Access))[agent or session.id]
        self._before_off: Json | None = None
        self._saved = ""  # the cursor that the store has, as JSON
        self._releases = self._access.releases
        self._load()

    @abstractmethod
    def events_in(self, row: Json) -> Iterable[Event]:
        """Return what this row adds to the conversation. A row that makes it raise is counted as unreadable."""

    def load_cursor(self, saved: Any) -> None:
        """Take over what `dump_cursor` last returned, or None. Override both for a cursor that is not `state`."""
        self.state = dict(as_object(saved))
        self.offset = self.state.pop("place", None)

    def dump_cursor(self) -> Any:
        """Return the JSON value to save, or None for nothing."""
        if self.offset is None:
            return self.state or None
        return {**self.state, "place": self.offset}

    def restart(self) -> None:  # noqa: B027
        """Drop what `state` knows of earlier rows: the file was replaced, and is read from its top."""

    def __enter__(self) -> Self:
        """Wait for other hooks of this log, but never for a long history."""
        self.behind = self._access.in_background
        self._owns_cursor = not self.behind
        if self._owns_cursor:
            self._access.lock.acquire()
            if self._releases != self._access.releases:  # whoever held the lock may have moved the cursor
                self._load()
        return self

    def __exit__(self, *error: object) -> None:
        if self._owns_cursor:
            self._access.releases += 1
            self._access.lock.release()

    @property
    def imported(self) -> Imported:
        return Imported(self.session.id, self.stored, self.unreadable, self.lost, self.skipped)

    def backlog(self) -> int:
        """Count the bytes that `read` would go through."""
        if self.path:
            return unread_bytes(self.path, self.offset)
        return 0

    def catch_up(self, limit: float = math.inf) -> None:
        """Read what is new within a hook. A long history goes to the background or, without one, up to `limit`."""
        if self.behind or self.path is None:
            return
        with self.session.guard("transcript"):
            backlog = self.backlog()
            if backlog > self.hook_bytes and self.host.has_background:
                self._access.in_background = True
                self.behind = True
                self.host.later(self.session, f"history {self.agent}", self._read_in_background)
            elif backlog:
                self.read(limit)

    def read(self, limit: float = math.inf) -> None:
        """Read on in the file, for about `limit` bytes. The last events stay pending, so that a hook writes once."""
        if self.path is None:
            return
        rows = Rows(self.path, self.offset)
        for number, row in enumerate(rows):
            if number == 0 and rows.restarted:
                self.restart()
            self._add(row)
            self.offset = rows.offset
            self._save_full_batch()
            if self.lost or rows.bytes_read > limit:
                break
        self.offset = rows.offset
        self.unreadable += rows.unreadable
        if self._since_compaction:  # a hook or a fork may have stored them before the compaction was read
            self.session.still_visible(self._since_compaction)
        self._since_compaction = None

    def wait_for(self, logged: Callable[[], object]) -> None:
        """Read on until `logged()`, for half the deadline at most. Some hosts write a moment after the hook."""
        give_up = time.monotonic() + self.session.settings.deadline_ms / 2000
        while not self.behind and not logged() and time.monotonic() < give_up:
            time.sleep(_POLL_SECONDS)
            if self._expected and self._expected.is_file():
                self.path = self._expected
                self.read()

    def take(self, row: Json) -> None:
        """Read one row that does not come from the file."""
        self._add(row)
        self._save_full_batch()

    def read_agent(self, log: "LogFollower", *last: Event) -> None:
        """Store the whole log of a subagent that has ended, with any events that its file lacks."""
        assert log.agent
        log.read()
        log.save(*last)
        self.session.agent_ended(log.agent)
        self.stored += log.stored
        self.lost += log.lost
        self.unreadable += log.unreadable
        self.skipped.update(log.skipped)

    def compacted(self, keep: Iterable[str] = (), *, keep_packets: bool = True) -> None:
        """Call it from `events_in` for a row that reports a compaction. Later rows are in the model's context."""
        self.save()
        self.session.compacted(keep=keep, keep_packets=keep_packets)
        self.mark_visible_from_here()

    def mark_visible_from_here(self, earlier: Iterable[str] = ()) -> None:
        """Have `read` end by telling the store that the model sees these events and all that follow."""
        self._since_compaction = list(earlier)

    def save(self, *events: Event) -> None:
        """Write the pending events, then these, and the cursor."""
        self.pending += events
        cursor = self._moved_cursor()
        if not self.pending and cursor is None:
            return
        self._count(self.session.ingest(self._take_pending(), cursor=cursor))

    def step(self, *events: Event, **options: Any) -> Step:
        """Do what `save` does as part of `Session.pre_step`, which takes the options."""
        prompts = [number for number, event in enumerate(self.pending) if event.kind == "user"]
        if prompts:  # they have had their step, and this one would take the last for a new prompt
            earlier = self.pending[: prompts[-1] + 1]
            self._count(self.session.ingest(earlier))
            del self.pending[: len(earlier)]
        self.pending += events
        cursor = self._moved_cursor()
        return self.session.pre_step(self._take_pending(), cursor=cursor, **options)

    def _load(self) -> None:
        """Load the saved cursor, unless it is the one that was loaded last."""
        saved = dump_json(None if self.agent else self.session.cursor)
        if saved != self._saved:
            self._saved = saved
            cursor = parse_json(saved)  # a copy: the engine may hold on to its own
            self._before_off = None
            if isinstance(cursor, dict):
                self._before_off = cursor.pop(_BEFORE_OFF, None)
            if self._before_off is not None and self.session.settings.records:
                cursor = self._before_off
                self._before_off = None
            self.load_cursor(cursor)

    def _moved_cursor(self) -> Any:
        """Return a copy of the cursor if it is to be saved."""
        if self.agent or self.lost or not self._owns_cursor:
            return None
        cursor = self.dump_cursor()
        if isinstance(cursor, dict):
            if self._before_off is None and not self.session.settings.records:
                saved = as_object(parse_json(self._saved))
                self._before_off = saved.get(_BEFORE_OFF, saved)
            if self._before_off is not None:
                cursor = {**cursor, _BEFORE_OFF: self._before_off}
        if cursor is None or dump_json(cursor) == self._saved:
            return None
        self._saved = dump_json(cursor)
        return parse_json(self._saved)

    def _add(self, row: Json) -> None:
        try:
            events = list(self.events_in(row))
        except MALFORMED:
            self.unreadable += 1
            return
        self.pending += events
        self._pending_characters += sum(len(event.text) for event in events)
        if self._since_compaction is not None:
            self._since_compaction += [event.id for event in events if not event.agent]

    def _save_full_batch(self) -> None:
        if len(self.pending) >= BATCH_EVENTS or self._pending_characters >= BATCH_CHARACTERS:
            self.save()

    def _count(self, result: Ingested) -> None:
        self.stored += result.stored + result.spooled
        self.lost += result.lost
        if result.refused and self.session.settings.records:
            self.skipped[skipped.REFUSED] += result.refused

    def _take_pending(self) -> list[Event]:
        events = self.pending
        self.pending = []
        self._pending_characters = 0
        return events

    def _read_in_background(self) -> None:
        try:
            with self._access.lock:
                log = type(self)(self.host, self.session, self.path, self.agent)
                log.read()
                log.save()
        finally:
            self._access.releases += 1
            self._access.in_background = False
