"""Turns the rows of a rollout into events.

As a rule a message has two rows, in either order: an event that shows what was said, and a response item that shows
what the model got. The event is the better source, so a response item is stored only if it has none.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from host_adapters.codex import messages
from host_adapters.codex.scripts import Scripts
from host_adapters.codex.tools import Tools
from host_adapters.common import skipped
from host_adapters.common.values import Json, as_object, text_field
from memlab import Event, Kind, digest

_EVENTS: dict[str, Kind] = {"user_message": "user", "agent_message": "assistant"}
_ITEMS: dict[str, Kind] = {"UserMessage": "user", "AgentMessage": "assistant"}
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output")


class _Message(NamedTuple):
    kind: Kind
    text: str
    at: datetime


class Reader:
    """`state` has the current `turn`, its `cwd` and `planning`, the thread's `branch`, `said` (how often each message
    has occurred in the turn), `unpaired` (the messages of which only one row has come) and, for a subagent, `own_from`
    (its first row that is no copy of its parent's).
    """

    def __init__(
        self,
        state: dict[str, Any],
        thread: str,
        agent: str | None = None,
        is_forgotten: Callable[[Event], bool] = lambda event: False,
    ) -> None:
        """`is_forgotten` keeps a prompt that was forgotten with its editor context from coming back without."""
        self.state = state
        self.thread = thread
        self.agent = agent
        self.skipped: Counter[str] = Counter()
        self.tools = Tools(state, thread, agent, self.skipped)
        self._is_forgotten = is_forgotten
        self._held: _Message | None = None  # a response item whose event may be the next row

    def message(self, kind: Kind, text: str, turn: str | None = None, at: datetime | None = None) -> Event:
        """Return the next message of the turn, under the id that both its hook and its row give it."""
        key = message_key(kind, text)
        earlier = self.state.get("said", {}).get(key, 0) if turn in (None, self._turn) else 0
        if kind == "user" and messages.written_by_host(text):
            text = ""
        elif kind == "user":
            text = messages.without_editor_context(text)
        return Event(f"{turn or self._turn}-{key}-{earlier}", kind, text, at, agent=self.agent)

    def read(self, row: Json) -> Iterator[Event]:
        if "payload" not in row:
            row = self._wrapped(row)
        payload, at = row["payload"], datetime.fromisoformat(row["timestamp"])
        if 0 < row.get("ordinal", 0) < self.state.get("own_from", 0):
            if row["type"] == "response_item":
                self.skipped[skipped.COPY] += 1
            return
        match row["type"]:
            case "session_meta":
                self.state["cwd"] = text_field(payload, "cwd")
                self.state["branch"] = text_field(as_object(payload.get("git")), "branch")
                if self.agent and payload.get("subagent_history_start_ordinal"):
                    self.state["own_from"] = payload["subagent_history_start_ordinal"]
            case "turn_context":
                self.state["cwd"] = text_field(payload, "cwd")
            case "compacted":
                self.skipped[skipped.SUMMARY] += 1
                if self._held and self._held.kind == "assistant" and self._held.text in payload.get("message", ""):
                    self._held = None
                yield from self.finish()
            case "event_msg":
                yield from self._event(payload, at)
            case "response_item" if not as_object(row.get("metadata")).get("compaction_output"):
                yield from self._response_item(payload, at)

    def finish(self) -> Iterator[Event]:
        """Yield the message that was waiting for its event, now that none has come."""
        held, self._held = self._held, None
        if held:
            self._unpaired("items").append(message_key(held.kind, held.text))
            yield from self._said(*held)

    @property
    def _turn(self) -> str:
        return str(self.state.get("turn") or self.thread)

    def _wrapped(self, row: Json) -> Json:
        """In the oldest files a row is a bare response item, and only the first has a time."""
        if "instructions" in row:
            self.state["began"] = row["timestamp"]
            return {"type": "session_meta", "timestamp": row["timestamp"], "payload": row}
        return {"type": row.get("record_type", "response_item"), "timestamp": self.state["began"], "payload": row}

    def _event(self, payload: Json, at: datetime) -> Iterator[Event]:
        match payload["type"]:
            case "task_started":
                yield from self.finish()
                self.state |= {"turn": payload.get("turn_id") or at.isoformat(), "said": {}, "workdirs": {}}
                self.state["planning"] = payload.get("collaboration_mode_kind") == "plan"
                self.state.pop("unpaired", None)
                self.tools.scripts = Scripts()
            case "task_complete" | "turn_aborted":
                yield from self.finish()
                self.state["said"] = {}
            case "item_completed":
                yield from self._item(payload["item"], at)
            case name if name in _EVENTS:
                yield from self._shown(_EVENTS[name], payload["message"], at)

    def _item(self, item: Json, at: datetime) -> Iterator[Event]:
        match item["type"]:
            case name if name in _ITEMS:
                yield from self._shown(_ITEMS[name], messages.text_of(item["content"]), at)
            case "Plan":
                yield from self._shown("assistant", item["text"], at)
            case "CommandExecution":
                yield from self.tools.command(item, at)
            case "McpToolCall":
                yield from self.tools.mcp_call(item, at)

    def _response_item(self, item: Json, at: datetime) -> Iterator[Event]:
        match item["type"]:
            case "message" if item["role"] in ("user", "assistant"):
                yield from self._sent(item["role"], item, at)
            case "message":
                self.skipped[skipped.HOST_TEXT] += 1
            case "agent_message":  # from one agent to another: the sender's rollout has it
                self.skipped[skipped.COPY] += 1
            case name if name in _CALLS:
                yield from self.finish()
                yield from self.tools.call(item, at)
            case name if name in _OUTPUTS:
                yield from self.tools.output(item, at)

    def _shown(self, kind: Kind, text: str, at: datetime) -> Iterator[Event]:
        """Read a message's event."""
        if kind == "user" and messages.written_by_host(text):
            self.skipped[skipped.HOST_TEXT] += 1
            return
        key = message_key(kind, text)
        if self._held and self._held.kind == kind:
            self._held = None
        elif key in self._unpaired("items"):
            self._unpaired("items").remove(key)
            return
        else:
            yield from self.finish()
            self._unpaired("events").append(key)
        yield from self._said(kind, text, at)

    def _sent(self, kind: Kind, item: Json, at: datetime) -> Iterator[Event]:
        """Read a message's response item. Its text may differ from the event's, by a plan's tags or an image's."""
        text = self._own_text(kind, item)
        if not text:
            return
        shown = [key for key in self._unpaired("events") if key.startswith(kind)]
        if shown:
            self._unpaired("events").remove(shown[0])
        else:
            yield from self.finish()
            self._held = _Message(kind, text, at)

    def _own_text(self, kind: Kind, item: Json) -> str:
        """Return a response item's text without Codex's own parts, and count the item if nothing is left."""
        content = item["content"]
        if kind == "assistant":
            return messages.text_of(content)
        if isinstance(content, str):
            content = [{"text": content}]
        origins = as_object(item.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds") or ()
        texts, reason = [], skipped.NO_TEXT
        for number, part in enumerate(content):
            by_host = messages.written_by_host(part.get("text", ""))
            if number < len(origins) and not origins[number].startswith(("user.", "unknown")):
                by_host = by_host or skipped.HOST_TEXT
            if by_host:
                reason = by_host
            else:
                texts.append(part.get("text", ""))
        if not any(texts):
            self.skipped[reason] += 1
        return "".join(texts)

    def _unpaired(self, rows: str) -> list[str]:
        keys: list[str] = self.state.setdefault("unpaired", {}).setdefault(rows, [])
        return keys

    def _said(self, kind: Kind, text: str, at: datetime) -> Iterator[Event]:
        event = self.message(kind, text, at=at)
        said, key = self.state.setdefault("said", {}), message_key(kind, text)
        said[key] = said.get(key, 0) + 1
        for unpaired in self.state["unpaired"].values():  # once one side speaks, the other's rows have all come
            unpaired[:] = [other for other in unpaired if other.startswith(kind)]
        if event.text != text:
            self.skipped[skipped.HOST_TEXT] += 1
        if event.text == text or not self._is_forgotten(replace(event, text=text)):
            branch = None
            if kind == "user":
                branch = self.state.get("branch")
            yield replace(event, cwd=self.state.get("cwd"), branch=branch)


def message_key(kind: Kind, text: str) -> str:
    return f"{kind}-{digest(text, 12)}"
