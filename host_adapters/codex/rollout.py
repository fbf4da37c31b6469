"""Follows a rollout. Every row but the prompt's is on disk by the time of its hook, with more than the hook has."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from host_adapters.codex.messages import text_of
from host_adapters.codex.reader import Reader, message_key
from host_adapters.codex.threads import header_of, home_of
from host_adapters.common.follower import LogFollower
from host_adapters.common.forks import inherit
from host_adapters.common.jsonl import Rows
from host_adapters.common.values import MALFORMED, Json, time_field
from memlab import Event

_THREAD = re.compile(r"[\w-]{1,100}")


class Rollout(LogFollower):
    """Beside the reader's keys, `state` has `scripts_from`: where the first script that still runs is in the file."""

    hook_bytes = 2**23

    def load_cursor(self, saved: Any) -> None:
        super().load_cursor(saved)
        self.reader = Reader(self.state, self.session.id, self.agent, self.session.has_tombstone)
        self.skipped = self.reader.skipped

    @property
    def mid_turn(self) -> bool:
        """Codex also compacts at a turn's start, before it has taken the prompt."""
        return bool(self.state.get("said"))

    def read(self, limit: float = math.inf) -> None:
        if self.path and self.offset is None and not self.agent:
            self._inherit(self.path)
        if self.path and "scripts_from" in self.state and not self.reader.tools.scripts.running:
            self._reread_scripts(self.path)
        super().read(limit)

    def read_to_end(self) -> None:
        """Read and store a file to which no more rows are coming."""
        self.read()
        self.save(*self.reader.finish())

    def events_in(self, row: Json) -> Iterator[Event]:
        if row.get("type") == "compacted" and not self.agent:
            self.compacted(_kept_prompts(row["payload"].get("replacement_history") or []), keep_packets=False)
        yield from self.reader.read(row)
        if not self.reader.tools.scripts.running:
            self.state.pop("scripts_from", None)
        elif self.offset:
            self.state.setdefault("scripts_from", self.offset)

    def _reread_scripts(self, path: Path) -> None:
        """Hooks come while a script runs, and the cursor holds no text, so its rows so far are read again."""
        reader, rows = Reader({}, self.session.id), Rows(path, self.state["scripts_from"])
        for row in rows:
            if self.offset is None or rows.offset[0] > self.offset[0]:
                break
            with suppress(*MALFORMED):
                list(reader.read(row))
        self.reader.tools.scripts = reader.tools.scripts

    def _inherit(self, path: Path) -> None:
        """A fork's file holds no copy of its past, only the place in its parent's file where it branched off."""
        header = header_of(path)
        if not header.get("forked_from_id"):
            return
        past = list(_past(path, header))
        reader, copied = Reader({}, self.session.id), []
        for row in past:
            with suppress(*MALFORMED):
                copied += [event.id for event in reader.read(row)]
        inherit(self.host, self.session, header["forked_from_id"], copied, time_field(header, "timestamp"))
        self.mark_visible_from_here()  # the parent may have compacted after the fork
        for row in past:  # for what the parent's store lacks, and for what the model sees of it
            self.take(row)


def _kept_prompts(history: list[Json]) -> list[str]:
    """A compaction keeps the latest prompts, but not the packets that went with them."""
    kept = []
    for item in history:
        turn = item.get("internal_chat_message_metadata_passthrough", {}).get("turn_id")
        if item.get("role") == "user" and turn:
            kept.append(f"{turn}-{message_key('user', text_of(item['content']))}-0")
    return kept


def _past(path: Path, header: Json, children: tuple[Path, ...] = ()) -> Iterator[Json]:
    """Yield the rows that come before this file's own."""
    base = header.get("history_base") or {}
    if not _THREAD.fullmatch(base.get("thread_id", "")):
        return
    name = f"rollout-*{base['thread_id']}.jsonl*"
    codex = home_of(path)
    found = codex.glob(f"*sessions/**/{name}") if codex else path.parent.glob(name)
    parent = next(found, None)
    if parent and parent not in children:
        yield from _past(parent, header_of(parent), (*children, path))
        yield from (row for row in Rows(parent) if row.get("ordinal", 0) < base["end_ordinal_exclusive"])
