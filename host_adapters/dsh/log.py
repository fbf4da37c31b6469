"""Turns the entries of a DSH session log into events. The plugin's batches and the files on disk both come here."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from host_adapters.common import skipped
from host_adapters.common.follower import LogFollower
from host_adapters.common.values import Json
from host_adapters.dsh.spill import unseen_parts
from host_adapters.dsh.watched import Watched
from memlab import Event, Host, Session

# DSH also files its own notices, summaries and our packets as user messages, each under a kind of its own.
_HUMAN = ("user", "user-question-reply")
# DSH reports a command that failed as a success, and says so in its last line. A cut result has a notice after it.
_FAILED_COMMAND = re.compile(
    r"^\[((exit code:|Command finished with exit code) -?[1-9]\d*|killed by signal: \w+|timed out after \d+ms)\]"
    r"\s*(\(Omitted .*)?\s*\Z",
    re.MULTILINE,
)


class Speaker(NamedTuple):
    """Says whose log it is."""

    session: str
    agent: str | None  # the same, for a subagent

    @classmethod
    def of(cls, header: Json) -> Self:
        if header.get("origin") == "subagent":
            return cls(header["id"], agent=header["id"])
        return cls(header["id"], agent=None)


class SessionLog(LogFollower):
    """Follows one session's log. Its cursor is the seq of the first entry that has not been read."""

    def __init__(self, host: Host, session: Session, header: Json, watched: Watched, path: Path | None = None) -> None:
        self.speaker = Speaker.of(header)
        self.watched = watched
        self.next_seq: int | None = None
        self.cwd: str | None = None  # the folder that the agent has moved to
        self.approved_plans: set[str] = set()  # the ids of their calls
        self._title: Json | None = None
        self._prompt_ids: dict[int, str] = {}  # by seq
        super().__init__(host, session, path, self.speaker.agent)

    def load_cursor(self, saved: Any) -> None:
        self.next_seq = saved

    def dump_cursor(self) -> int | None:
        return self.next_seq

    def events_in(self, row: Json) -> list[Event]:
        if row["type"] == "working-directory/change":
            self.cwd = row["data"]["cwd"]
        if row["type"] == "user/message":
            self._prompt_ids[row["seq"]] = message_of(row)["id"]
        # DSH's fallback is the first prompt cut short, and memlab makes a better title of that itself.
        if row["type"] == "session/title" and row["data"]["source"]["kind"] != "fallback":
            sources = row.get("sources") or [self._prompt_ids.get(seq, "") for seq in row["data"]["messageSeqs"]]
            self._title = {"text": str(row["data"]["title"]), "sources": set(sources)}
        if is_withheld(row, self.watched):
            return []
        events = events_in(row, self.speaker, self.cwd)
        for event in events:
            if event.kind == "tool_result" and event.call_id and event.text.startswith("Plan approved"):
                self.approved_plans.add(event.call_id)
        return events

    def note_title(self) -> None:
        """Hand on the latest title that was read, unless it was made of a withheld prompt. Call it after `save`."""
        title = self._title
        if title and not self.agent and self.session.stored(title["sources"]) == title["sources"]:
            self.session.set_title(title["text"])


def kind_skipped(entry: Json, watched: Watched) -> str:
    """Name the kind of a message that gave nothing to store."""
    if is_withheld(entry, watched):
        return skipped.WHILE_OFF
    if is_compaction(entry):
        return skipped.SUMMARY
    if entry["surfaceOp"] != "append":
        return skipped.COPY
    message = message_of(entry)
    if message["role"] == "user" and message["source"]["kind"] in _HUMAN:
        return skipped.NO_TEXT
    if message["role"] in ("user", "system"):
        return skipped.HOST_TEXT
    if message["role"] in ("assistant", "tool"):
        return skipped.NO_TEXT
    return skipped.UNKNOWN


def call_event_id(message_id: str, call_id: str) -> str:
    """Some providers number their calls from 0 in every answer, so a call's own id is not enough."""
    return f"{message_id}/{call_id}"


def message_of(entry: Json) -> Json:
    message: Json = entry["data"]
    if entry["type"] != "user/message":
        message = message["message"]
    return message


def is_compaction(entry: Json) -> bool:
    return bool(entry["type"] == "user/message" and entry["surfaceOp"] != "append")


def time_of(milliseconds: float) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


def is_withheld(entry: Json, watched: Watched) -> bool:
    return entry.get("surfaceOp") == "append" and not watched.may_store(message_of(entry)["id"], entry["time"])


def events_in(entry: Json, speaker: Speaker, cwd: str | None) -> list[Event]:
    """A replacement, be it ours or DSH's, has the type of what it replaces, and is no event."""
    if entry.get("surfaceOp") != "append":
        return []
    at = time_of(entry["time"])
    return [replace(event, at=at, cwd=cwd) for event in events_of(message_of(entry), speaker)]


def events_of(message: Json, speaker: Speaker) -> Iterator[Event]:
    id, blocks, role = message["id"], message["content"], message["role"]
    text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
    if role == "user" and message["source"]["kind"] in _HUMAN:
        yield Event(id, "user", text, agent=speaker.agent)
    elif role == "assistant":
        yield Event(id, "assistant", text, agent=speaker.agent)
        for call in (block for block in blocks if block["type"] == "tool-call"):
            event_id = call_event_id(id, call["id"])
            yield Event(
                event_id, "tool_call", call["arguments"], tool=call["name"], call_id=call["id"], agent=speaker.agent
            )
    elif role == "tool":
        result = Event(
            id,
            "tool_result",
            text,
            call_id=message["toolCallId"],
            is_error=bool(message.get("isError") or _FAILED_COMMAND.search(text[-2000:])),
            agent=speaker.agent,
            image=any(block["type"] != "text" for block in blocks),
        )
        yield result
        for name, part in unseen_parts(text, speaker.session):
            yield replace(result, id=f"{id}/{name}", text=part, image=False)


def first_unread(session: Session, header: Json, inherited: int, last_inherited: str | None) -> int:
    """Return the seq at which to go on reading. A fork, met for the first time, takes over its parent's past."""
    if Speaker.of(header).agent:
        return inherited  # what a forked subagent copied is its root's already
    cursor: int | None = session.cursor
    if cursor is None and last_inherited and header.get("parentSession"):
        session.fork_from(header["parentSession"], through=last_inherited, at=time_of(header["createdAt"]))
    return cursor or 0
