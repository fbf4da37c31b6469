"""Reads a chat file. It is a journal: a row repeats to change, and other rows rewrite the history.

A compression writes its summary, and the messages that it keeps, as new rows that nothing marks as copies. So a user's
row counts as a prompt only once the next row shows that it is not among such copies. The real model's rows name it.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

from host_adapters.common import skipped
from host_adapters.common.values import Json, as_object, text_field, time_field
from host_adapters.gemini import messages
from memlab import Event, digest

_SHELL = "I ran the following shell command:"  # the user's own `!command`
_NOTICES = ("info", "warning", "error")
_AT_ONCE = 0.1  # seconds within which two rows are written by a program, not typed


class Reader:
    """Turns rows into events.

    `state` has `turn` (the row that the next prompt follows), `open` (the calls that wait for their results),
    `through` (the time and id of the latest answer), `copying` (whether copies are being written),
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
        self.title: str | None = None
        self.skipped: Counter[str] = Counter()
        self._knows = knows

    def prompt_id(self, text: str) -> str:
        """A hook knows this as well as the file does, although the row is written only after the hook."""
        return f"user-{digest(text, 12)}-{self.state.get('turn') or self.agent or self._origin}"

    def open_call(self, tool: str, arguments: object) -> str | None:
        """Find the id of the call that a tool hook, which has none, speaks of."""
        wanted = _signature(tool, arguments)
        return next((id for id, found in self.state.get("open", {}).items() if found == wanted), None)

    def read(self, row: Json) -> Iterator[Event]:
        history = history_in(row)
        if "projectHash" in row:  # the top of a file
            yield from self.finish()
            self.state.pop("turn", None)
        if history is not None:
            yield from self._replace(history)
        elif "$rewindTo" in row:
            yield from self.finish()
            self.state |= {"rewritten": True, "turn": f"{row['$rewindTo']}-again"}
        elif "$patch" in row:
            yield from self._patch(row["$patch"])
        elif "type" in row:
            yield from self._message(row)
        self.title = text_field(as_object(row.get("$set", row)), "summary") or self.title

    def finish(self) -> Iterator[Event]:
        """Yield the prompt that was waiting for an answer, now that none has come."""
        if self.state.get("copying"):
            self._drop_unanswered()
        else:
            yield from self._prompt()

    def unread_in(self, history: list[Json]) -> list[Json]:
        """Pick the messages of a rewritten history that have had no row of their own: those around new answers."""
        time, last = self.state.get("through", ("", ""))
        if "open" in self.state and not last:  # memlab 0.1.0 has read so far
            return []
        answers = [number for number, row in enumerate(history) if row.get("model")]
        old = [number for number in answers if history[number]["timestamp"] < time or history[number]["id"] == last]
        start = max(old, default=-1) + 1
        if not answers or answers[-1] < start:
            return []
        return history[start:]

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

    def _message(self, row: Json) -> Iterator[Event]:
        if row["type"] == "user":
            yield from self._asked(row)
        elif row["type"] == "gemini" and row.get("model"):
            self.state.pop("copying", None)
            yield from self._prompt()
            yield from self._answer(row)
        elif row["type"] == "gemini":
            if self.unanswered:  # a summary and its acknowledgement, or a checkpoint's first exchange
                self.state["copying"] = True
            self._drop_unanswered()
            self.skipped[skipped.COPY] += 1
        else:
            yield from self.finish()
            self.state.pop("copying", None)
            self.skipped[skipped.HOST_TEXT if row["type"] in _NOTICES else skipped.UNKNOWN] += 1

    def _asked(self, row: Json) -> Iterator[Event]:
        text = messages.text_of(row["content"])
        if any(messages.responses_in(row["content"])) and not text:
            self._drop_unanswered()  # results follow a call, so this is in a run of copies
            return
        if self.unanswered and self.unanswered["id"] == row["id"]:
            self.unanswered = None
        elif self.unanswered and _is_at_once(self.unanswered, row):
            self._drop_unanswered()
        yield from self.finish()
        if text.startswith(_SHELL):
            yield Event(self._shell_id(text), "tool_result", text, _time(row), tool="shell")
        else:
            self.unanswered = row

    def _drop_unanswered(self) -> None:
        if self.unanswered:
            text = messages.text_of(self.unanswered["content"])
            self.skipped[messages.written_by_host(text) or skipped.COPY] += 1
        self.unanswered = None

    def _prompt(self) -> Iterator[Event]:
        asked, self.unanswered = self.unanswered, None
        if asked is None:
            return
        text = messages.text_of(asked["content"])
        if not text or messages.written_by_host(text):
            self.skipped[messages.written_by_host(text) or skipped.NO_TEXT] += 1
        else:
            yield from messages.prompt_events(self.prompt_id(text), text, _time(asked), self.agent)

    def _patch(self, patch: Json) -> Iterator[Event]:
        self._note_trimmed(patch.get("updates", ()))
        if patch.get("removeIds"):
            yield from self.finish()
            self.state.pop("copying", None)
            self.state["rewritten"] = True

    def _replace(self, history: list[Json]) -> Iterator[Event]:
        unread = self.unread_in(history)
        if unread and self.unanswered and self.unanswered["id"] == unread[0]["id"]:
            self.unanswered = None
        yield from self.finish()
        for row in unread:
            yield from self._message(row)
        self.state.pop("copying", None)
        self._note_trimmed(history)
        said = [row for row in history if not messages.written_by_host(messages.text_of(row["content"]))]
        if len(said) > len(unread):
            self.skipped[skipped.COPY] += len(said) - len(unread)
        if said or self.state.get("turn"):
            self.state["rewritten"] = True

    def _note_trimmed(self, rows: Iterable[Json]) -> None:
        for row in rows:
            for id in messages.trimmed_in(row.get("content")):
                if id not in self.state.setdefault("trimmed", []):
                    self.state["trimmed"].append(id)

    def _answer(self, row: Json) -> Iterator[Event]:
        answer = messages.text_of(row["content"])
        if answer:
            yield Event(f"assistant-{row['id']}", "assistant", answer, _time(row), agent=self.agent)
        calls = row.get("toolCalls", ())
        for call in calls:
            yield messages.call_event(call, _time(row), self.agent)
            for id, text in messages.responses_in(call.get("result")):
                if id in (call["id"], ""):
                    at = time_field(call, "timestamp") or _time(row)
                    yield messages.result_event(call, text, call["status"] != "success", at, self.agent)
        waiting = {call["id"]: _signature(call["name"], call["args"]) for call in calls if not call.get("result")}
        self.state |= {"turn": row["id"], "open": waiting, "through": [row["timestamp"], row["id"]]}


def history_in(row: Json) -> list[Json] | None:
    """Return the messages of a row that replaces the whole history, as versions without `$patch` write it."""
    history = as_object(row.get("$set", row)).get("messages")
    if isinstance(history, list):
        return history
    return None


def _is_at_once(earlier: Json, later: Json) -> bool:
    return (_time(later) - _time(earlier)).total_seconds() < _AT_ONCE


def _signature(tool: str, arguments: object) -> str:
    """Stored cursors hold these, so the spelling of the JSON cannot change."""
    return digest(json.dumps([tool, arguments], sort_keys=True), 12)


def _time(row: Json) -> datetime:
    return datetime.fromisoformat(row["timestamp"])
