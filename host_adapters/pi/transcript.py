"""Turns the entries of pi's session file into events. The file is a tree, and all its branches are stored."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from host_adapters.common import skipped
from host_adapters.common.attachments import without_attachments
from host_adapters.common.follower import LogFollower
from host_adapters.common.rewriting import cut_from, message_id, time_of, tool_call, tool_result
from host_adapters.common.values import Json, as_object
from memlab import Event

_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]+">\n.*?\n</skill>(?:\n\n|\Z)', re.DOTALL)
_SAVED_OUTPUT = re.compile(r"pi-\w+-[\w-]+\.log")
_LEFT_OUT = {  # by an entry's type, or a message's role
    **dict.fromkeys(("compaction", "branch_summary", "compactionSummary", "branchSummary"), skipped.SUMMARY),
    **dict.fromkeys(("system", "custom_message", "custom", "hookMessage"), skipped.HOST_TEXT),
}


class Transcript(LogFollower):
    _title: str | None = None

    def events_in(self, row: Json) -> Iterable[Event]:
        kind = row["type"]
        if kind == "message":
            return Messages(self.state, self.skipped).events_in(row["message"])
        if kind == "session_info":
            self._title = row.get("name")
        if kind == "compaction":
            self.save()
            self.session.compacted([])  # the next step says what has left
        if kind in _LEFT_OUT and kind != "custom":  # an entry of that type is an extension's state
            self.skipped[_LEFT_OUT[kind]] += 1
        return ()

    def read(self, *limit: float) -> None:
        super().read(*limit)
        if self._title:
            self.save()
            self.session.set_title(self._title)


class Messages:
    """Reads messages in order. `state` holds what later ones depend on."""

    def __init__(self, state: dict[str, Any], left_out: Counter[str] | None = None) -> None:
        self._state = state
        self._left_out = Counter[str]() if left_out is None else left_out

    def events_in(self, message: Json) -> list[Event]:
        match message["role"]:
            case "user":
                return list(self._prompt(message))
            case "assistant":
                return list(self._answer(message))
            case "toolResult":
                return self._result(message)
            case "bashExecution" if not message.get("excludeFromContext"):
                return _shell_command(message)
            case "bashExecution":  # `!!command`, which the user keeps from the model
                self._left_out[skipped.LOCAL_COMMAND] += 1
            case role:
                self._left_out[_LEFT_OUT.get(role, skipped.UNKNOWN)] += 1
        return []

    def _prompt(self, message: Json) -> Iterator[Event]:
        time, whole = message["timestamp"], _text(message)
        earlier, repeats = self._state.get("prompt", (None, 0))
        repeats = repeats + 1 if earlier == time else 0
        self._state["prompt"] = [time, repeats]
        if message.get("memlab") == "extension":  # marked so by our own
            self._left_out[skipped.HOST_TEXT] += 1
            return
        text = without_attachments(whole)
        if text != whole:
            self._left_out[skipped.ATTACHMENT] += 1
        skill = _SKILL.match(text)
        if skill:
            text = f"/skill:{skill[1]} {text[skill.end() :]}".strip()
            self._left_out[skipped.HOST_TEXT] += 1
        if text.strip():
            yield Event(message_id("user", time, repeats), "user", text, time_of(time))
        else:
            self._left_out[skipped.NO_TEXT] += 1

    def _answer(self, message: Json) -> Iterator[Event]:
        time, text = message["timestamp"], _text(message)
        self._state["called"] = time
        if text:
            yield Event(message_id("assistant", time), "assistant", text, time_of(time))
        for block in _blocks(message, "toolCall"):
            yield tool_call(f"{time}-{block['id']}", block["name"], block["arguments"], time_of(time))

    def _result(self, message: Json) -> list[Event]:
        result = tool_result(
            f"{self._state.get('called')}-{message['toolCallId']}",
            message["toolName"],
            _text(message),
            time_of(message["timestamp"]),
            is_error=bool(message.get("isError")),
            image=bool(_blocks(message, "image")),
        )
        return _with_cut_text(result, as_object(message.get("details")))


def prompt_events(prompt: Json | None) -> list[Event]:
    return Messages({}).events_in(prompt) if prompt else []


def _shell_command(message: Json) -> list[Event]:
    key, at = f"{message['timestamp']}-shell", time_of(message["timestamp"])
    result = tool_result(key, "bash", message["output"], at, is_error=message.get("exitCode") != 0)
    return [tool_call(key, "bash", {"command": message["command"]}, at), *_with_cut_text(result, message)]


def _with_cut_text(result: Event, details: Json) -> list[Event]:
    saved = Path(details.get("fullOutputPath") or "")
    if _SAVED_OUTPUT.fullmatch(saved.name):
        return [result, *cut_from(result, saved)]
    return [result]


def _blocks(message: Json, kind: str) -> list[Json]:
    if isinstance(message["content"], str):
        return []
    return [block for block in message["content"] if block["type"] == kind]


def _text(message: Json) -> str:
    if isinstance(message["content"], str):
        return message["content"]
    return "\n\n".join(block["text"] for block in _blocks(message, "text"))
