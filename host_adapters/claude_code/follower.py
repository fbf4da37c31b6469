"""Follows one conversation's transcript, and matches its rows with what hooks have said ahead of them."""

import math
import re
import time
from itertools import islice
from pathlib import Path
from typing import Any

from host_adapters.claude_code.copies import Copies, comes_with_a_summary, copies_follow, may_be_copy
from host_adapters.claude_code.cursor import Cursor, keep_latest, row_key
from host_adapters.claude_code.forks import Origin, origin_of
from host_adapters.claude_code.messages import Message
from host_adapters.claude_code.titles import Titles
from host_adapters.claude_code.transcript import Boundary, Reader, cleared_by, folder_of
from host_adapters.common.follower import LogFollower
from host_adapters.common.jsonl import Rows, plain_name
from host_adapters.common.values import Json, as_object, text_field
from memlab import Event, Host, Imported, digest

_MOST_HEARD = 32
_QUICKER_UNSTORED = 10  # how many times quicker a transcript is read if nothing is stored
_HEAD = 5000  # rows in which a transcript must show what it is
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Transcript(LogFollower):
    _descendants: tuple[str, ...] = ()  # the forks for whose sake it is being read

    def load_cursor(self, saved: Any) -> None:
        self.cursor = Cursor.load(saved)
        self.offset = as_object(saved).get("place")
        self._begun = bool(saved)
        folder = None
        if self.path and self.agent:
            folder = self.path.parent.parent  # a subagent's spilled output lies in its root conversation's folder
        elif self.path:
            folder = folder_of(self.path)
        self._reader = Reader(self.cursor, folder, self.agent, self.session.has_tombstone)
        self._reader.skipped = self.skipped
        self._titles = Titles()
        self._copies: Copies | None = None
        self._cleared: list[str] = []

    def dump_cursor(self) -> Any:
        """An empty conversation has no cursor, so that it leaves no folder."""
        if self.pending or self.cursor.rows or self.cursor.parent:
            self._begun = True
        if self._begun:
            return {"place": self.offset, **vars(self.cursor)}
        return None

    def restart(self) -> None:
        self.cursor.turns = []
        self.cursor.repeats = {}
        self.cursor.names_turns = False
        self.cursor.copies_until = self.cursor.forked_at

    def events_in(self, row: Json) -> list[Event]:
        self._reader.offset = self.offset[0] if self.offset else 0
        self._titles.read(row)
        if self._is_copy(row):
            self._reader.pass_by()
            return []
        found = self._reader.read(row)
        if isinstance(found, Boundary):
            if self.path and copies_follow(self.path, self.offset):
                self._follow_copies(at_boundary=True)
            else:
                self._boundary(found.kept)
            return []
        cleared = cleared_by(row)
        if cleared and not self.agent:
            self.save()
            self.session.cleared(cleared)
            self._cleared += cleared
        if found and self.cursor.guessed is None:  # otherwise these rows are from before the compaction, and were late
            self.cursor.compacted = False
        for event in found:
            self.cursor.heard.pop(event.id, None)
        return found

    def backlog(self) -> int:
        size = super().backlog()
        if self.cursor.rewritten and self.offset:
            size += self.offset[0] // _QUICKER_UNSTORED  # `Copies` will read it from its top
        if not self.cursor.agents_read:
            size += sum(path.stat().st_size for path in self._agent_files())
        origin = None
        if size <= self.hook_bytes:
            origin = self._origin()
        if origin:
            size += self._parent(origin.path).backlog()
        return size

    def read(self, limit: float = math.inf) -> None:
        """Also read what came before memlab met the conversation: a fork's parent, and earlier subagents."""
        origin = self._origin()
        if origin and self.session.settings.run_switch:
            self.offset = origin.end  # in a run that stores nothing, the parent's past would count as said while off
        elif origin and origin.last_row:
            self.inherit(origin)
        self._cleared = []
        super().read(limit)
        self.cursor.rewritten = False
        if self._cleared:  # the end of the reading has declared all visible that followed a compaction
            self.session.cleared(self._cleared)
        self._give_title()
        if not self.agent and not self.cursor.agents_read and self.path:  # later ones come by their own hooks
            for path in self._agent_files():
                self.read_agent(Transcript(self.host, self.session, path, _agent_of(path)))
            self.cursor.agents_read = not self.lost

    def inherit(self, origin: Origin) -> None:
        """Read the parent to its end, then take over its settings and its records up to the fork."""
        parent = self._parent(origin.path)
        with parent:
            if not parent.behind:
                parent.read()
                parent.save()
        through = origin.last_event
        if origin.last_row and row_key(origin.last_row) in parent.cursor.rows:  # a hook may have given it another id
            through = parent.cursor.rows[row_key(origin.last_row)][-1]
        if self.session.fork_from(parent.session.id, through, origin.at):
            self.cursor.parent = parent.session.id
            if not parent.cursor.names_turns:  # so the copied rows would get other ids
                self.cursor.forked_at = origin.at.timestamp() if origin.at else time.time()
                self.cursor.copies_until = self.cursor.forked_at

    def hear(self, message: Message, turn: str, named: bool) -> Event:
        """Return the event for a hook's message, under the id that the transcript gives it too.

        Unless both have `named` the turn, only the words can show that the row just read is this very message.
        """
        id = message.id(turn)
        last_key, last_id = self.cursor.last or ("", "")
        by_words = not (named and self.cursor.names_turns)
        if last_id == id or (by_words and last_key == message.key):
            id = last_id
        else:
            self.expect(message.key, id)
        self.cursor.last = None
        return message.event(id)

    def expect(self, key: str, id: str) -> None:
        """Note that a hook has brought an event whose row is still to come."""
        if not any(event.id == id for event in self.pending):
            self.cursor.heard[key] = id
            keep_latest(self.cursor.heard, _MOST_HEARD)

    def compacting(self, mid_turn: bool) -> None:
        """A hook reports a compaction. Its row, which names what is kept, is written only after the hook."""
        cursor = self.cursor
        if cursor.compacted or self.behind:  # the background reader, or the next hook, will meet that row
            return
        self.save()
        cursor.guessed = cursor.round if mid_turn and cursor.names_turns else []
        cursor.compacted = True
        self.session.compacted(keep=cursor.guessed)

    def _is_copy(self, row: Json) -> bool:
        if self.path is None or not may_be_copy(row, self.cursor.copies_until):
            return False
        is_known = self._copies and self._copies.position > self._reader.offset
        if not is_known and not comes_with_a_summary(row):
            self._follow_copies()  # the last reading ended among them
        return bool(self._copies and row.get("uuid") in self._copies.uuids)

    def _follow_copies(self, at_boundary: bool = False) -> None:
        """Read ahead through the copies at this place, and tell the store what they keep in context."""
        assert self.path
        if self._copies is None:
            self._copies = Copies(self.path, self.agent)
            parent = self.path.with_name(f"{self.cursor.parent}.jsonl")
            if self.cursor.forked_at and parent.is_file():
                self._copies.read_parent(parent, self.cursor.forked_at)
        copies = self._copies
        copies.read_past(self._reader.offset)
        if self.agent:
            return
        self.save()
        if copies.summarised and at_boundary:
            self._boundary([*copies.whole, *copies.receipts])
        else:
            self.mark_visible_from_here()
            if copies.left and not copies.summarised:
                self.session.compacted(copies.left)
            self.cursor.guessed = None
        self.session.rewritten(copies.whole, copies.receipts)

    def _give_title(self) -> None:
        title = self._titles.best()
        if self.agent or title is None or title.rank < self.cursor.title[0]:
            return
        if digest(title.text, 8) != self.cursor.title[1]:
            self.save()
            self.session.set_title(title.text)
            self.cursor.title = title.rank, digest(title.text, 8)

    def _boundary(self, kept: list[str]) -> None:
        cursor = self.cursor
        if cursor.guessed is None:
            self.compacted([*kept, *cursor.heard.values()])
            cursor.compacted = True
            return
        self.save()
        dropped = set(cursor.guessed) - set(kept)
        if dropped:
            self.session.compacted(dropped)
        self.mark_visible_from_here(kept)
        cursor.guessed = None

    def _origin(self) -> Origin | None:
        """Look for a parent until the first message is read: the host may have written only its preamble so far."""
        if self.path is None or self.agent or self.cursor.rows or self.cursor.parent:
            return None
        origin = origin_of(self.path)
        if origin and origin.path.stem in (self.session.id, *self._descendants):
            return None  # transcripts that name each other as parents
        return origin

    def _parent(self, path: Path) -> "Transcript":
        workspace = None
        if path.is_file():
            workspace = text_field(_first_message(path), "cwd")
        parent = Transcript(self.host, self.host.session(path.stem, workspace), path)
        parent._descendants = (*self._descendants, self.session.id)
        return parent

    def _agent_files(self) -> list[Path]:
        if self.path is None:
            return []
        found = folder_of(self.path).glob("subagents/**/agent-*")
        return sorted(path for path in found if plain_name(path).suffix == ".jsonl")


def import_transcript(host: Host, path: Path) -> Imported | None:
    first = _first_message(path)
    if not first or first.get("agentId") == "model-calls":  # the host's log of its own requests, such as summaries
        return None
    name = folder_of(path).name
    session = host.session(name if _UUID.fullmatch(name) else first["sessionId"], text_field(first, "cwd"))
    session.set_facts(repository=_main_checkout(path))
    log = Transcript(host, session, path)
    if name.startswith("agent-") and first.get("isSidechain"):
        log.read_agent(Transcript(host, session, path, _agent_of(path)))
    else:
        log.cursor.agents_read = False
        log.read()
        log.save()
    return log.imported


def _first_message(path: Path) -> Json:
    for row in islice(Rows(path), _HEAD):
        if row.get("type") in ("user", "assistant") and isinstance(row.get("sessionId"), str) and "message" in row:
            if "parts" in as_object(row["message"]):  # Qwen Code's rows have the same outer fields
                break
            return row
    return {}


def _main_checkout(path: Path) -> str | None:
    """Return the folder from which `--worktree` was started. Its row comes before the first message."""
    for row in islice(Rows(path), _HEAD):
        if row.get("type") == "worktree-state":
            return text_field(as_object(row.get("worktreeSession")), "originalCwd")
        if "message" in row:
            break
    return None


def _agent_of(path: Path) -> str:
    return plain_name(path).stem.removeprefix("agent-")
