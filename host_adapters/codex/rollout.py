"""Reads a rollout file. Every row but the prompt's is on disk by the time of its hook, with more than the hook has."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from host_adapters.common.following import Log
from host_adapters.common.jsonl import Rows
from host_adapters.common.values import Json, as_text
from memlab import Event, Kind, Session, digest

_THREAD = re.compile(r"[\w-]{1,100}")
_OLD_ROWS: dict[str, Kind] = {"user_message": "user", "agent_message": "assistant"}
_ITEMS: dict[str, Kind] = {"UserMessage": "user", "AgentMessage": "assistant"}


def header_of(path: Path) -> Json:
    """Empty if the file is not a rollout."""
    row = next(islice(Rows(path), 1), {})
    header = row.get("payload") if row.get("type") == "session_meta" else None
    return header if isinstance(header, dict) and isinstance(header.get("id"), str) else {}


def agent_of(header: Json) -> str | None:
    return header["id"] if header.get("session_id", header["id"]) != header["id"] else None


class Rollout(Log):
    """`state` has `turn`, `planning`, and `said`: how often each message has occurred in that turn."""

    def __init__(self, session: Session, path: Path, agent: str | None = None) -> None:
        super().__init__(session, path, agent)
        self._since_compaction: list[str] | None = None

    @property
    def mid_turn(self) -> bool:
        """Codex also compacts at a turn's start, before it has taken the prompt."""
        return bool(self.state.get("said"))

    def message(self, kind: Kind, text: str, turn: str | None = None, at: datetime | None = None) -> Event:
        """The next message of the turn, under the id that both its hook and its row give it."""
        current = self.state.get("turn") or self.session.id
        key = _key(kind, text)
        earlier = self.state.get("said", {}).get(key, 0) if turn in (None, current) else 0
        return Event(f"{turn or current}-{key}-{earlier}", kind, text, at, agent=self.agent)

    def tool(self, kind: Kind, call_id: str, text: str, **more: Any) -> Event:
        """Some providers number their calls anew in each turn."""
        call = f"{self.state.get('turn') or self.session.id}-{call_id}"
        return Event(f"{call}-{kind}", kind, text, call_id=call, agent=self.agent, **more)

    def read(self) -> None:
        if "place" not in self.state and not self.agent:
            self._inherit(header_of(self.path))
        super().read()
        if self._since_compaction:  # a fork or a hook may have stored them before the compaction was read
            self.save()
            self.session.still_visible(self._since_compaction)
        self._since_compaction = None

    def events_in(self, row: Json) -> Iterator[Event]:
        payload, at = row["payload"], datetime.fromisoformat(row["timestamp"])
        if row["type"] == "compacted" and not self.agent:
            self._compacted(payload.get("replacement_history") or [])
        elif row["type"] in ("event_msg", "response_item"):
            for event in self._events(payload, at):
                if self._since_compaction is not None:
                    self._since_compaction.append(event.id)
                yield event

    def _events(self, payload: Json, at: datetime) -> Iterator[Event]:
        match payload["type"]:
            case "task_started":
                self.state |= {"turn": payload.get("turn_id") or at.isoformat(), "said": {}}
                self.state["planning"] = payload.get("collaboration_mode_kind") == "plan"
            case "task_complete" | "turn_aborted":
                self.state["said"] = {}
            case "item_completed":
                yield from self._item(payload["item"], at)
            case name if name in _OLD_ROWS:
                yield self._said(_OLD_ROWS[name], payload["message"], at)
            case "function_call" | "custom_tool_call":
                name = "__".join(filter(None, (payload.get("namespace"), payload["name"])))
                arguments = as_text(payload.get("arguments", payload.get("input")))
                yield self.tool("tool_call", payload["call_id"], arguments, at=at, tool=name)
            case "function_call_output" | "custom_tool_call_output":
                yield self.tool("tool_result", payload["call_id"], _text(payload["output"], "\n"), at=at)

    def _item(self, item: Json, at: datetime) -> Iterator[Event]:
        """A tool's item comes before the output that the model gets, and so takes its id. It is less cut."""
        match item["type"]:
            case name if name in _ITEMS:
                yield self._said(_ITEMS[name], _text(item["content"]), at)
            case "Plan":
                yield self._said("assistant", item["text"], at)
            case "CommandExecution":
                # The user's own `!command`, and a command run from code mode, have no call of their own.
                yield self.tool("tool_call", item["id"], as_text({"cmd": item["command"][-1]}), at=at, tool="shell")
                output, code = item.get("aggregated_output") or "", item.get("exit_code")
                text = f"{output.rstrip()}\nProcess exited with code {code}".lstrip("\n") if code else output
                yield self.tool("tool_result", item["id"], text, at=at, is_error=item["status"] != "completed")

    def _said(self, kind: Kind, text: str, at: datetime) -> Event:
        event, key = self.message(kind, text, at=at), _key(kind, text)
        said = self.state.setdefault("said", {})
        said[key] = said.get(key, 0) + 1
        return event

    def _compacted(self, history: list[Json]) -> None:
        """Codex keeps the latest prompts, but not the packets that went with them."""
        kept = []
        for item in history:
            turn = item.get("internal_chat_message_metadata_passthrough", {}).get("turn_id")
            if item.get("role") == "user" and turn:
                kept.append(f"{turn}-{_key('user', _text(item['content']))}-0")
        self.save()
        self.session.compacted(keep=kept, keep_packets=False)
        self._since_compaction = []

    def _inherit(self, header: Json) -> None:
        """A fork's file holds no copy of its past, only the place in its parent's file where it branched off."""
        if not (parent := header.get("forked_from_id")):
            return
        past = list(_past(self.path, header))
        reader = Rollout(self.session, self.path, self.session.id)
        for row in past:
            reader.take(row)
        self.session.fork_from(parent, reader.waiting[-1].id if reader.waiting else "none")
        for row in past:  # for what the parent's store lacks, and for what the model sees of it
            self.take(row)
        if self._since_compaction is None:  # the parent's compactions came after the fork
            self._since_compaction = [event.id for event in reader.waiting]


def _past(path: Path, header: Json, children: tuple[Path, ...] = ()) -> Iterator[Json]:
    """The rows that come before this file's own."""
    base = header.get("history_base") or {}
    codex = next((folder.parent for folder in path.parents if folder.name.endswith("sessions")), None)
    if _THREAD.fullmatch(base.get("thread_id", "")):
        name = f"rollout-*{base['thread_id']}.jsonl*"
        found = codex.glob(f"*sessions/**/{name}") if codex else path.parent.glob(name)
        if (parent := next(found, None)) and parent not in children:
            yield from _past(parent, header_of(parent), (*children, path))
            yield from (row for row in Rows(parent) if row.get("ordinal", 0) < base["end_ordinal_exclusive"])


def _key(kind: Kind, text: str) -> str:
    return f"{kind}-{digest(text, 12)}"


def _text(content: str | list[Json], between: str = "") -> str:
    return content if isinstance(content, str) else between.join(part["text"] for part in content if "text" in part)
