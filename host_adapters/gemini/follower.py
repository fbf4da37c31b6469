"""Follows one chat file, and tells the store what has left the model's context."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from host_adapters.common.follower import LogFollower
from host_adapters.common.forks import inherit
from host_adapters.common.jsonl import first_row
from host_adapters.common.values import Json, time_field
from host_adapters.gemini import forks
from host_adapters.gemini.replay import Replay
from host_adapters.gemini.transcript import Reader
from memlab import Event, tr


class Chat(LogFollower):
    """Beside the reader's keys, `state` has `agents` (the size of each subagent's file when it was last read) and
    `loaded` (the chats whose checkpoints it has loaded).
    """

    def load_cursor(self, saved: Any) -> None:
        super().load_cursor(saved)
        self.reader = Reader(self.state, self.session.id, self.agent, self._knows)
        self.skipped = self.reader.skipped

    def events_in(self, row: Json) -> Iterator[Event]:
        return self.reader.read(row)

    def read(self, limit: float = math.inf) -> None:
        if self.path and self.offset is None and not self.agent:
            self._inherit_from_file(self.path)
        super().read(limit)

    def follow_context(self, *, between_turns: bool) -> None:
        """Read subagents, and tell the store what has left. Trimming, which any step may bring, waits for a turn."""
        if self.path is None:
            return
        self._read_agents(self.path)
        if self.state.get("rewritten"):
            self.save()
            replay = Replay(self.path, self._fresh_reader())
            kept = replay.in_context
            if replay.known - kept:  # a resume removes only the host's own notices
                self.session.compacted(keep=kept)
            self._inherit_from_checkpoint(self.path, replay)
            del self.state["rewritten"]
        if between_turns and self.state.get("trimmed"):
            self.save()
            self.session.compacted(self.state.pop("trimmed"))

    def end_turn(self, *events: Event) -> None:
        """Store all that was read. A prompt that has had no answer by now gets none."""
        self.pending += self.reader.finish()
        self.follow_context(between_turns=True)
        self.save(*events)
        if self.reader.title:
            self.session.set_title(self.reader.title)

    def _knows(self, event_id: str) -> bool:
        return bool(self.session.stored([event_id]))

    def _fresh_reader(self) -> Reader:
        return Reader({"origin": self.state.get("origin")}, self.session.id, knows=self._knows)

    def _read_agents(self, chat: Path) -> None:
        """A subagent's file is in a folder named for its parent, and is whole once the parent's call has returned."""
        for path in sorted((chat.parent / self.session.id).glob("*.jsonl")):
            size = path.stat().st_size
            if self.state.get("agents", {}).get(path.stem) != size:
                self.read_agent(Chat(self.host, self.session, path, path.stem))
                self.state.setdefault("agents", {})[path.stem] = size

    def _inherit_from_file(self, path: Path) -> None:
        ancestors = forks.ancestors(path, Path(self.session.facts.get("workspace") or ""))
        if ancestors:
            self.state["origin"] = ancestors[-1]
            copied = forks.copied_events(path, self._fresh_reader())
            inherit(self.host, self.session, ancestors[0], copied, time_field(first_row(path), "startTime"))

    def _inherit_from_checkpoint(self, path: Path, replay: Replay) -> None:
        """Of several chats that can have saved it none is taken, but memory goes off if it is off in one of them."""
        savers = [one for one in forks.savers_of(path, replay.foreign) if one.chat not in self.state.get("loaded", ())]
        was_on = self.session.settings.enabled
        if len(savers) == 1:
            self.session.fork_from(savers[0].chat, savers[0].last_event)
        elif any(not self.host.session(saver.chat).settings.enabled for saver in savers):
            self.session.command("off")
        if was_on and not self.session.settings.enabled:
            self.session.notify(tr("memlab: memory is now off here, as it is in the chat that you have loaded."))
        for saver in savers:
            self.state.setdefault("loaded", []).append(saver.chat)
