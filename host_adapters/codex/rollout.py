"""Reads a rollout file. Every row but the prompt's is on disk by the time of its hook, with more than the hook has."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from host_adapters.common.follower import LogFollower
from host_adapters.common.jsonl import Rows, first_row
from host_adapters.common.values import MALFORMED, Json, as_object, as_text, parse_json, text_field, time_field
from memlab import Event, Kind, digest

_THREAD = re.compile(r"[\w-]{1,100}")
_OLD_ROWS: dict[str, Kind] = {"user_message": "user", "agent_message": "assistant"}
_ITEMS: dict[str, Kind] = {"UserMessage": "user", "AgentMessage": "assistant"}
# The editor and the desktop app put open tabs, selections and attachments under headings before the request.
_EDITOR_CONTEXT = re.compile(r"\s*# .*?^## My request(?: for Codex)?:\s*", re.DOTALL | re.MULTILINE)
_FAILED = re.compile(r"(?:(?:Chunk ID|Wall time): .*\n)*(?:Process exited with code|Exit code:) -?[1-9]")


def header_of(path: Path) -> Json:
    """Return the file's first row, or an empty one if the file is not a rollout."""
    row = first_row(path)
    header = as_object(row.get("payload"))
    if row.get("type") == "session_meta" and isinstance(header.get("id"), str):
        return header
    return {}


def agent_of(header: Json) -> str | None:
    """Return the thread's id if it is a subagent's."""
    if header.get("session_id") in (None, header.get("id")):
        return None
    return str(header["id"])


class Reader:
    """Turns rows into events.

    `state` has the current `turn`, its `cwd` and `planning`, the thread's `branch`, `said` (how often each message
    has occurred in the turn) and `workdirs` (the folders of its calls that run elsewhere).
    """

    def __init__(
        self,
        state: dict[str, Any],
        thread: str,
        agent: str | None = None,
        is_forgotten: Callable[[Event], bool] = lambda event: False,
    ) -> None:
        """`is_forgotten` keeps a prompt that was forgotten with its editor context from coming back without."""
        self._is_forgotten = is_forgotten
        self.state = state
        self.thread = thread
        self.agent = agent

    def message(self, kind: Kind, text: str, turn: str | None = None, at: datetime | None = None) -> Event:
        """Return the next message of the turn, under the id that both its hook and its row give it."""
        key = _key(kind, text)
        earlier = self.state.get("said", {}).get(key, 0) if turn in (None, self._turn) else 0
        context = None
        if kind == "user":
            context = _EDITOR_CONTEXT.match(text)
        if context:
            text = text[context.end() :]
        return Event(f"{turn or self._turn}-{key}-{earlier}", kind, text, at, agent=self.agent)

    def tool(self, kind: Kind, call_id: str, text: str, **more: Any) -> Event:
        """Some providers number their calls anew in each turn, so the id names the turn too."""
        call = f"{self._turn}-{call_id}"
        cwd = self.state.get("workdirs", {}).get(call_id) or self.state.get("cwd")
        return Event(f"{call}-{kind}", kind, text, call_id=call, agent=self.agent, cwd=cwd, **more)

    def read(self, row: Json) -> Iterator[Event]:
        payload, at = row["payload"], datetime.fromisoformat(row["timestamp"])
        if row["type"] in ("session_meta", "turn_context"):
            self.state["cwd"] = text_field(payload, "cwd")
        if row["type"] == "session_meta":
            self.state["branch"] = text_field(as_object(payload.get("git")), "branch")
        elif row["type"] in ("event_msg", "response_item"):
            yield from self._events(payload, at)

    @property
    def _turn(self) -> str:
        return str(self.state.get("turn") or self.thread)

    def _events(self, payload: Json, at: datetime) -> Iterator[Event]:
        match payload["type"]:
            case "task_started":
                self.state |= {"turn": payload.get("turn_id") or at.isoformat(), "said": {}, "workdirs": {}}
                self.state["planning"] = payload.get("collaboration_mode_kind") == "plan"
            case "task_complete" | "turn_aborted":
                self.state["said"] = {}
            case "item_completed":
                yield from self._item(payload["item"], at)
            case name if name in _OLD_ROWS:
                yield from self._said(_OLD_ROWS[name], payload["message"], at)
            case "function_call" | "custom_tool_call":
                name = "__".join(filter(None, (payload.get("namespace"), payload["name"])))
                arguments = as_text(payload.get("arguments", payload.get("input")))
                self._note_workdir(payload["call_id"], arguments)
                yield self.tool("tool_call", payload["call_id"], arguments, at=at, tool=name)
            case "function_call_output" | "custom_tool_call_output":
                text = _text(payload["output"], "\n")
                yield self.tool("tool_result", payload["call_id"], text, at=at, is_error=bool(_FAILED.match(text)))

    def _item(self, item: Json, at: datetime) -> Iterator[Event]:
        """A tool's item comes before the output that the model gets, and so takes its id. It is less cut."""
        match item["type"]:
            case name if name in _ITEMS:
                yield from self._said(_ITEMS[name], _text(item["content"]), at)
            case "Plan":
                yield from self._said("assistant", item["text"], at)
            case "CommandExecution":
                # The user's own `!command`, and a command run from code mode, have no call of their own.
                yield self.tool("tool_call", item["id"], as_text({"cmd": item["command"][-1]}), at=at, tool="shell")
                text = item.get("aggregated_output") or ""
                if item.get("exit_code"):
                    text = f"{text.rstrip()}\nProcess exited with code {item['exit_code']}".lstrip("\n")
                yield self.tool("tool_result", item["id"], text, at=at, is_error=item["status"] != "completed")

    def _said(self, kind: Kind, text: str, at: datetime) -> Iterator[Event]:
        event = self.message(kind, text, at=at)
        said, key = self.state.setdefault("said", {}), _key(kind, text)
        said[key] = said.get(key, 0) + 1
        if event.text == text or not self._is_forgotten(replace(event, text=text)):
            branch = None
            if kind == "user":
                branch = self.state.get("branch")
            yield replace(event, cwd=self.state.get("cwd"), branch=branch)

    def _note_workdir(self, call_id: str, arguments: str) -> None:
        if '"workdir"' not in arguments:
            return
        with suppress(ValueError):
            workdir = text_field(as_object(parse_json(arguments)), "workdir")
            if workdir and workdir != self.state.get("cwd"):
                self.state.setdefault("workdirs", {})[call_id] = str(Path(self.state.get("cwd") or "", workdir))


class Rollout(LogFollower):
    hook_bytes = 2**23

    def load_cursor(self, saved: Any) -> None:
        super().load_cursor(saved)
        self.reader = Reader(self.state, self.session.id, self.agent, self.session.has_tombstone)

    @property
    def mid_turn(self) -> bool:
        """Codex also compacts at a turn's start, before it has taken the prompt."""
        return bool(self.state.get("said"))

    def read(self, limit: float = math.inf) -> None:
        if self.path and self.offset is None and not self.agent:
            self._inherit(self.path)
        super().read(limit)

    def events_in(self, row: Json) -> Iterator[Event]:
        if row["type"] == "compacted" and not self.agent:
            self.compacted(_kept_prompts(row["payload"].get("replacement_history") or []), keep_packets=False)
        return self.reader.read(row)

    def _inherit(self, path: Path) -> None:
        """A fork's file holds no copy of its past, only the place in its parent's file where it branched off."""
        header = header_of(path)
        if not header.get("forked_from_id"):
            return
        past = list(_past(path, header))
        reader, last = Reader({}, self.session.id), "none"
        for row in past:
            with suppress(*MALFORMED):
                for event in reader.read(row):
                    last = event.id
        self.session.fork_from(header["forked_from_id"], last, time_field(header, "timestamp"))
        self.mark_visible_from_here()  # the parent may have compacted after the fork
        for row in past:  # for what the parent's store lacks, and for what the model sees of it
            self.take(row)


def _kept_prompts(history: list[Json]) -> list[str]:
    """A compaction keeps the latest prompts, but not the packets that went with them."""
    kept = []
    for item in history:
        turn = item.get("internal_chat_message_metadata_passthrough", {}).get("turn_id")
        if item.get("role") == "user" and turn:
            kept.append(f"{turn}-{_key('user', _text(item['content']))}-0")
    return kept


def _past(path: Path, header: Json, children: tuple[Path, ...] = ()) -> Iterator[Json]:
    """Yield the rows that come before this file's own."""
    base = header.get("history_base") or {}
    if not _THREAD.fullmatch(base.get("thread_id", "")):
        return
    name = f"rollout-*{base['thread_id']}.jsonl*"
    codex = next((folder.parent for folder in path.parents if folder.name.endswith("sessions")), None)
    found = codex.glob(f"*sessions/**/{name}") if codex else path.parent.glob(name)
    parent = next(found, None)
    if parent and parent not in children:
        yield from _past(parent, header_of(parent), (*children, path))
        yield from (row for row in Rows(parent) if row.get("ordinal", 0) < base["end_ordinal_exclusive"])


def _key(kind: Kind, text: str) -> str:
    return f"{kind}-{digest(text, 12)}"


def _text(content: str | list[Json], between: str = "") -> str:
    if isinstance(content, str):
        return content
    return between.join(part["text"] for part in content if "text" in part)
