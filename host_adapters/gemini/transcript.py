"""Reads a chat file. It is a journal: a row repeats to change, and `$patch` and `$rewindTo` rows rewrite the history.

A compression writes its summary, and the messages that it keeps, as new rows that nothing marks as copies. So a user's
row counts as a prompt only once a row of the real model, which names that model, answers it.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from host_adapters.common.jsonl import Rows
from host_adapters.common.values import MALFORMED, Json
from host_adapters.gemini import messages
from memlab import Event, digest

_SHELL = "I ran the following shell command:"  # the user's own `!command`


class Reader:
    """Turns rows into events.

    `state` has `turn` (the row that the next prompt follows), `open` (the calls that wait for their results),
    `rewritten` and `trimmed` (what the store has yet to hear of), and for a copy of another chat its `origin`.
    """

    def __init__(
        self,
        state: dict[str, Any],
        chat: str,
        agent: str | None = None,
        knows: Callable[[str], bool] = lambda id: False,
    ) -> None:
        """`knows` says whether the store has an event with this id."""
        self.state = state
        self.chat = chat
        self.agent = agent
        self.unanswered: Json | None = None
        self._knows = knows

    def prompt_id(self, text: str) -> str:
        """A hook knows this as well as the file does, although the row is written only after the hook."""
        return f"user-{digest(text, 12)}-{self.state.get('turn') or self.agent or self._origin}"

    def open_call(self, tool: str, arguments: object) -> str | None:
        """Find the id of the call that a tool hook, which has none, speaks of."""
        wanted = _signature(tool, arguments)
        return next((id for id, found in self.state.get("open", {}).items() if found == wanted), None)

    def read(self, row: Json) -> Iterator[Event]:
        if "projectHash" in row:  # the top of a file
            self.state.pop("turn", None)
        elif "$rewindTo" in row:
            self.state |= {"rewritten": True, "turn": f"{row['$rewindTo']}-again"}
            self.unanswered = None
        elif "$patch" in row:
            self._patch(row["$patch"])
        elif row.get("type") == "user":
            text = messages.text_of(row["content"])
            self.unanswered = row
            if text.startswith(_SHELL):
                self.unanswered = None
                yield Event(self._shell_id(text), "tool_result", text, _time(row), tool="shell")
        elif row.get("type") == "gemini":
            asked, self.unanswered = self.unanswered, None
            if row.get("model"):
                yield from self._answer(asked, row)

    @property
    def _origin(self) -> str:
        """The chat in which the first message was said. A copy must give its events the ids that they have there."""
        return str(self.state.get("origin") or self.chat)

    def _shell_id(self, text: str) -> str:
        """A compression copies the row under a new id, so the event's id comes from the text and the chat."""
        unscoped = f"shell-{digest(text, 12)}"  # as memlab 0.1.0 stored it
        if self._knows(unscoped):
            return unscoped
        return f"{unscoped}-{self._origin}"

    def _patch(self, patch: Json) -> None:
        for update in patch.get("updates", ()):
            for id in messages.trimmed_in(update.get("content")):
                self.state.setdefault("trimmed", []).append(id)
        if patch.get("removeIds"):
            self.state["rewritten"] = True
            self.unanswered = None

    def _answer(self, asked: Json | None, row: Json) -> Iterator[Event]:
        if asked:
            prompt = messages.text_of(asked["content"])
            yield from messages.prompt_events(self.prompt_id(prompt), prompt, _time(asked), self.agent)
        answer = messages.text_of(row["content"])
        if answer:
            yield Event(f"assistant-{row['id']}", "assistant", answer, _time(row), agent=self.agent)
        calls = row.get("toolCalls", ())
        for call in calls:
            yield messages.call_event(call, _time(row), self.agent)
            for id, text in messages.responses_in(call.get("result")):
                if id == call["id"]:
                    yield messages.result_event(call, text, call["status"] != "success", _time(call), self.agent)
        waiting = {call["id"]: _signature(call["name"], call["args"]) for call in calls if not call.get("result")}
        self.state |= {"turn": row["id"], "open": waiting}


class Replay:
    """Works out, from the top of a file, which events the model still sees. Stores nothing."""

    def __init__(self, path: Path, reader: Reader) -> None:
        self.known: set[str] = set()
        self.by_text: dict[str, set[str]] = {}  # the events of each prompt and answer, by `message_key`
        self.foreign: set[str] = set()  # the keys of messages that were put into the history, not said in this chat
        self._reader = reader
        self._rows: dict[str, set[str]] = {}  # the history, in order: each row's events
        for row in Rows(path):
            with suppress(*MALFORMED):
                self._follow(row)
        self.foreign -= self.by_text.keys()

    @property
    def in_context(self) -> set[str]:
        return set().union(*self._rows.values())

    def _follow(self, row: Json) -> None:
        asked = self._reader.unanswered
        ids = {event.id for event in self._reader.read(row)}
        self.known |= ids
        if "$rewindTo" in row:
            order = list(self._rows)
            kept = order[: order.index(row["$rewindTo"])] if row["$rewindTo"] in self._rows else []
            self._rows = {id: self._rows[id] for id in kept}
        elif "$patch" in row:
            for id in row["$patch"].get("removeIds", ()):
                self._rows.pop(id, None)
        elif row.get("model"):
            prompt = {id for id in ids if id.startswith("user-")}
            if asked and prompt:
                self._rows[asked["id"]] = self.by_text[_key(asked)] = prompt
            self._rows[row["id"]] = (ids - prompt) | set(map(messages.result_id, self._reader.state["open"]))
            self.by_text[_key(row)] = {id for id in ids if id.startswith("assistant-")}
        elif "id" in row:  # perhaps a copy: it shows whatever it repeats
            calls = [part["functionCall"] for part in messages.parts_of(row["content"]) if "functionCall" in part]
            ids |= {messages.call_event(call).id for call in calls}
            ids |= {messages.result_id(id) for id, _ in messages.responses_in(row["content"])}
            self._rows[row["id"]] = ids | self.by_text.get(_key(row), set())
            self.foreign.add(_key(row))


def message_key(speaker: str, content: Any) -> str:
    """Name a message by its words. `speaker` is a row's type: user or gemini."""
    return f"{speaker} {digest(messages.text_of(content), 12)}"


def _key(row: Json) -> str:
    return message_key(row["type"], row["content"])


def _signature(tool: str, arguments: object) -> str:
    """Stored cursors hold these, so the spelling of the JSON cannot change."""
    return digest(json.dumps([tool, arguments], sort_keys=True), 12)


def _time(row: Json) -> datetime:
    return datetime.fromisoformat(row["timestamp"])
