"""Reads a chat file. It is a journal: a row repeats to change, and `$patch` and `$rewindTo` rows rewrite the history.

A compression writes its summary, and the messages that it keeps, as new rows that nothing marks as copies. So a user's
row counts as a prompt only once a row of the real model, which names that model, answers it.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from host_adapters.common.following import Log
from host_adapters.common.jsonl import Rows
from host_adapters.common.values import MALFORMED, Json
from host_adapters.gemini import messages
from memlab import Event, Session, digest

_SHELL = "I ran the following shell command:"  # the user's own `!command`


def signature(tool: str, arguments: object) -> str:
    return digest(json.dumps([tool, arguments], sort_keys=True), 12)


class Transcript(Log):
    """`state` has: `turn`, the row that the next prompt follows; `open`, the calls that wait for their results;
    `rewritten` and `trimmed`, what the store has yet to hear of; and `agents`, the size of each subagent's file.
    """

    def __init__(self, session: Session, path: Path, agent: str | None = None) -> None:
        super().__init__(session, path, agent)
        self._unanswered: Json | None = None

    def prompt_id(self, text: str) -> str:
        """A hook knows this as well as the file does, although the row is written only after the hook."""
        return f"user-{digest(text, 12)}-{self.state.get('turn') or self.agent or self.session.id}"

    def open_call(self, tool: str, arguments: object) -> str | None:
        """The id of the call that a tool hook, which has none, speaks of."""
        wanted = signature(tool, arguments)
        return next((id for id, found in self.state.get("open", {}).items() if found == wanted), None)

    def events_in(self, row: Json) -> Iterator[Event]:
        if "projectHash" in row:  # the top of a file
            self.state.pop("turn", None)
        elif "$rewindTo" in row:
            self.state |= {"rewritten": True, "turn": f"{row['$rewindTo']}-again"}
            self._unanswered = None
        elif patch := row.get("$patch"):
            for update in patch.get("updates", ()):
                if trimmed := messages.trimmed_in(update.get("content")):
                    self.state["trimmed"] = self.state.get("trimmed", []) + trimmed
            if patch.get("removeIds"):
                self.state["rewritten"], self._unanswered = True, None
        elif row.get("type") == "user":
            text = messages.text_of(row["content"])
            self._unanswered = row
            if text.startswith(_SHELL):
                self._unanswered = None
                yield Event(f"shell-{digest(text, 12)}", "tool_result", text, _time(row), tool="shell")
        elif row.get("type") == "gemini":
            asked, self._unanswered = self._unanswered, None
            if row.get("model"):
                yield from self._answer(asked, row)

    def read_agents(self) -> None:
        """A subagent's file is in a folder named for its parent, and is whole once the parent's call has returned."""
        for path in sorted((self.path.parent / self.session.id).glob("*.jsonl")):
            if self.state.get("agents", {}).get(path.stem) != (size := path.stat().st_size):
                log = Transcript(self.session, path, path.stem)
                log.tally = self.tally
                log.read()
                log.save()
                self.session.agent_ended(path.stem)
                self.state.setdefault("agents", {})[path.stem] = size

    def follow_context(self, *, between_turns: bool) -> None:
        """Tell the store what has left. Trimming, which may come at every step, waits for the end of the turn."""
        if self.state.get("rewritten"):
            self.save()
            replay = _Replay(self.session, self.path, self.session.id)
            for row in Rows(self.path):
                with suppress(*MALFORMED):
                    replay.follow(row)
            if replay.known - (kept := replay.in_context):  # a resume removes only the host's own notices
                self.session.compacted(keep=kept)
            del self.state["rewritten"]
        if between_turns and self.state.get("trimmed"):
            self.save()
            self.session.compacted(self.state.pop("trimmed"))

    def _answer(self, asked: Json | None, row: Json) -> Iterator[Event]:
        if asked:
            text = messages.text_of(asked["content"])
            yield from messages.prompt_events(self.prompt_id(text), text, _time(asked), self.agent)
        if text := messages.text_of(row["content"]):
            yield Event(f"assistant-{row['id']}", "assistant", text, _time(row), agent=self.agent)
        calls = row.get("toolCalls", ())
        for call in calls:
            yield messages.call_event(call, _time(row), self.agent)
            for id, text in messages.responses_in(call.get("result")):
                if id == call["id"]:
                    yield messages.result_event(call, text, call["status"] != "success", _time(call), self.agent)
        waiting = {call["id"]: signature(call["name"], call["args"]) for call in calls if not call.get("result")}
        self.state |= {"turn": row["id"], "open": waiting}


class _Replay(Transcript):
    """Works out, from the top of the file, which events the model still sees. Stores nothing."""

    def __init__(self, session: Session, path: Path, agent: str) -> None:
        super().__init__(session, path, agent)
        self.known: set[str] = set()
        self._rows: dict[str, set[str]] = {}  # the history, in order: each row's events
        self._by_text: dict[str, set[str]] = {}

    @property
    def in_context(self) -> set[str]:
        return set().union(*self._rows.values())

    def follow(self, row: Json) -> None:
        asked = self._unanswered
        ids = {event.id for event in self.events_in(row)}
        self.known |= ids
        if "$rewindTo" in row:
            order = list(self._rows)
            kept = order[: order.index(row["$rewindTo"])] if row["$rewindTo"] in self._rows else []
            self._rows = {id: self._rows[id] for id in kept}
        elif "$patch" in row:
            for id in row["$patch"].get("removeIds", ()):
                self._rows.pop(id, None)
        elif row.get("model"):
            if asked and (prompt := {id for id in ids if id.startswith("user-")}):
                self._rows[asked["id"]] = self._by_text[_key(asked)] = prompt
                ids -= prompt
            self._rows[row["id"]] = ids | set(map(messages.result_id, self.state["open"]))
            self._by_text[_key(row)] = {id for id in ids if id.startswith("assistant-")}
        elif "id" in row:  # perhaps a copy: it shows whatever it repeats
            calls = [part["functionCall"] for part in messages.parts_of(row["content"]) if "functionCall" in part]
            ids |= {messages.call_event(call).id for call in calls}
            ids |= {messages.result_id(id) for id, _ in messages.responses_in(row["content"])}
            self._rows[row["id"]] = ids | self._by_text.get(_key(row), set())


def _key(row: Json) -> str:
    return f"{row['type']} {digest(messages.text_of(row['content']), 12)}"


def _time(row: Json) -> datetime:
    return datetime.fromisoformat(row["timestamp"])
