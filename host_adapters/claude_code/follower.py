"""Keeps one conversation's store level with its transcript, and with what the host has compacted."""

import math
from collections.abc import Iterable
from pathlib import Path

from host_adapters.claude_code.cursor import Cursor, keep_latest
from host_adapters.claude_code.messages import Message
from host_adapters.claude_code.transcript import Boundary, Reader, folder_of
from host_adapters.common.following import BATCH
from host_adapters.common.jsonl import Rows
from host_adapters.common.tally import Tally
from memlab import Event, Session

_MOST_HEARD = 32


class Follower:
    """Lives for one hook or one import. Only one thread at a time may save a conversation's cursor."""

    def __init__(self, session: Session, path: Path | None) -> None:
        self.session = session
        self.path = path if path and path.is_file() else None
        self._saved = session.cursor
        self.cursor = Cursor.load(self._saved)
        self.tally = Tally()
        self.waiting: list[Event] = []  # read, and due to be written with the cursor

    def read(self, most: float = math.inf) -> None:
        """Read on, for about `most` bytes. The last events wait for `take` or `save`: a hook writes only once."""
        if self.path is None:
            return
        cursor, start = self.cursor, self.cursor.offset
        rows, reader = Rows(self.path, cursor.place), Reader(cursor, folder_of(self.path))
        in_context: list[str] | None = None
        for number, row in enumerate(rows):
            if rows.restarted and not number:
                cursor.turns, cursor.repeats, cursor.names_turns, start = [], {}, False, 0
            found = reader.read(row)
            if isinstance(found, Boundary):
                self.save()
                self._boundary(found.kept)
                in_context = []
            elif found:
                self.waiting += found
                cursor.compacted &= cursor.guessed is not None  # else these rows are from before it, and were late
                for event in found:
                    cursor.heard.pop(event.id, None)
                    if in_context is not None and not event.agent:
                        in_context.append(event.id)
            cursor.place = rows.offset
            if len(self.waiting) >= BATCH:
                self.save()
            if self.tally.lost or rows.bytes_read > most:
                break
        cursor.place = rows.offset
        self.tally.unreadable += rows.unreadable + reader.malformed
        if in_context:  # a hook or a fork may have stored them before the boundary was read
            self.session.still_visible(in_context)

    def read_agent(self, path: Path | None, agent: str, also: Iterable[Event] = ()) -> None:
        """A subagent has ended."""
        if path and path.is_file():
            # Its spilled output lies in the root conversation's folder.
            rows, reader = Rows(path), Reader(Cursor(), path.parent.parent, agent)
            events = [event for row in rows if isinstance(found := reader.read(row), list) for event in found]
            for start in range(0, len(events), BATCH):
                self.tally.add(self.session.ingest(events[start : start + BATCH]))
            self.tally.unreadable += rows.unreadable + reader.malformed
        self.tally.add(self.session.ingest(also))
        self.session.agent_ended(agent)

    def hear(self, message: Message, turn: str, named: bool) -> Event:
        """The event for a hook's message, under the id that the transcript gives it too.

        Unless both have `named` the turn, only the words can show that the row just read is this very message.
        """
        cursor, id = self.cursor, message.id(turn)
        key, read = cursor.last or ("", "")
        if read == id or (key == message.key and not (named and cursor.names_turns)):
            id = read
        else:
            self.expect(message.key, id)
        cursor.last = None
        return message.event(id)

    def expect(self, key: str, id: str) -> None:
        if not any(event.id == id for event in self.waiting):
            self.cursor.heard[key] = id
            keep_latest(self.cursor.heard, _MOST_HEARD)

    def compacting(self, mid_turn: bool) -> None:
        """A hook reports a compaction. Its row, which names what is kept, is written only after the hook."""
        cursor = self.cursor
        if not cursor.compacted:
            self.save()
            cursor.guessed = cursor.round if mid_turn and cursor.names_turns else []
            cursor.compacted = True
            self.session.compacted(keep=cursor.guessed)

    def take(self) -> list[Event]:
        events, self.waiting = self.waiting, []
        return events

    def save(self, events: Iterable[Event] = ()) -> None:
        """After a loss the cursor stays where it was, so that the next reading tries again."""
        cursor, events = self.cursor, [*self.take(), *events]
        begun = events or self._saved or cursor.rows or cursor.parent  # an empty conversation leaves no folder
        self._saved = cursor.dump() if begun and not self.tally.lost else None
        self.tally.add(self.session.ingest(events, cursor=self._saved))

    def _boundary(self, kept: list[str]) -> None:
        cursor = self.cursor
        if cursor.guessed is None:
            self.session.compacted(keep=[*kept, *cursor.heard.values()])
            cursor.compacted = True
            return
        if dropped := set(cursor.guessed) - set(kept):
            self.session.compacted(dropped)
        self.session.still_visible(kept)
        cursor.guessed = None
