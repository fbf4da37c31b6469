"""Works out, from the top of a chat file, which events the model still sees. Stores nothing."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from host_adapters.common.jsonl import Rows
from host_adapters.common.values import MALFORMED, Json
from host_adapters.gemini import messages
from host_adapters.gemini.transcript import Reader, history_in
from memlab import digest


class Replay:
    def __init__(self, path: Path, reader: Reader) -> None:
        self.known: set[str] = set()
        self.by_text: dict[str, set[str]] = {}  # the events of each prompt and answer, by `message_key`
        self.foreign: set[str] = set()  # the keys of messages that were put into the history, not said in this chat
        self._reader = reader
        self._events: dict[str, set[str]] = {}  # that each row shows
        self._history: dict[str, None] = {}  # the ids of its rows, in order
        for row in Rows(path):
            with suppress(*MALFORMED):
                self._follow(row)
        self.foreign -= self.by_text.keys()

    @property
    def in_context(self) -> set[str]:
        return set().union(*(self._events[id] for id in self._history))

    def _follow(self, row: Json) -> None:
        history = history_in(row)
        if history is None:
            self._read(row)
        else:
            self._replace(history)
        if "$rewindTo" in row:
            order = list(self._history)
            kept = order[: order.index(row["$rewindTo"])] if row["$rewindTo"] in order else []
            self._history = dict.fromkeys(kept)
        elif "$patch" in row:
            for id in row["$patch"].get("removeIds", ()):
                self._history.pop(id, None)

    def _replace(self, history: list[Json]) -> None:
        for row in self._reader.unread_in(history):
            self._read(row)
        for row in history:
            if row["id"] not in self._events:
                self._note_copy(row, set())
        self._history = dict.fromkeys(row["id"] for row in history)

    def _read(self, row: Json) -> None:
        asked = self._reader.unanswered
        ids = {event.id for event in self._reader.read(row)}
        self.known |= ids
        prompt = {id for id in ids if id.startswith("user-")}
        if asked and prompt:
            self._events[asked["id"]] = self.by_text[_key(asked)] = prompt
        if row.get("model"):
            self._events[row["id"]] = (ids - prompt) | set(map(messages.result_id, self._reader.state["open"]))
            self.by_text[_key(row)] = {id for id in ids if id.startswith("assistant-")}
        elif "id" in row:
            self._note_copy(row, ids - prompt)
        if "id" in row:
            self._history[row["id"]] = None

    def _note_copy(self, row: Json, own_events: set[str]) -> None:
        """A row that is not the model's may be a copy, which shows whatever it repeats."""
        calls = [part["functionCall"] for part in messages.parts_of(row["content"]) if "functionCall" in part]
        ids = own_events | {messages.call_event(call).id for call in calls}
        ids |= {messages.result_id(id) for id, _ in messages.responses_in(row["content"])}
        self._events[row["id"]] = ids | self.by_text.get(_key(row), set())
        self.foreign.add(_key(row))


def message_key(speaker: str, content: Any) -> str:
    """Name a message by its words. `speaker` is a row's type: user or gemini."""
    return f"{speaker} {digest(messages.text_of(content), 12)}"


def _key(row: Json) -> str:
    return message_key(row["type"], row["content"])
