"""Entries of a DSH session log as events. The plugin's batches and the files on disk both come through here."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple, Self

from host_adapters.common.values import Json
from host_adapters.dsh.spill import unseen_parts
from memlab import Event, Session

# DSH also files its own notices, summaries and our packets as user messages, each under a kind of its own.
_HUMAN = ("user", "user-question-reply")


class Speaker(NamedTuple):
    """Whose log it is."""

    session: str
    agent: str | None  # the same, for a subagent

    @classmethod
    def of(cls, header: Json) -> Self:
        return cls(header["id"], header["id"] if header.get("origin") == "subagent" else None)


def call_event_id(message_id: str, call_id: str) -> str:
    """Some providers number their calls from 0 in every answer, so a call's own id is not enough."""
    return f"{message_id}/{call_id}"


def message_of(entry: Json) -> Json:
    message: Json = entry["data"] if entry["type"] == "user/message" else entry["data"]["message"]
    return message


def is_compaction(entry: Json) -> bool:
    return bool(entry["type"] == "user/message" and entry["surfaceOp"] != "append")


def events_in(entry: Json, speaker: Speaker) -> list[Event]:
    """A replacement, be it ours or DSH's, has the type of what it replaces, and is no event."""
    if entry.get("surfaceOp") != "append":
        return []
    at = datetime.fromtimestamp(entry["time"] / 1000, UTC)
    return [replace(event, at=at) for event in events_of(message_of(entry), speaker)]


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
            is_error=bool(message.get("isError")),
            agent=speaker.agent,
            image=any(block["type"] != "text" for block in blocks),
        )
        yield result
        for name, part in unseen_parts(text, speaker.session):
            yield replace(result, id=f"{id}/{name}", text=part, image=False)


def first_unread(session: Session, header: Json, inherited: int, last_inherited: str | None) -> int:
    """The seq at which to go on reading this log. A fork, met for the first time, takes over its parent's past."""
    if Speaker.of(header).agent:
        return inherited  # what a forked subagent copied is its root's already
    cursor: int | None = session.cursor
    if cursor is None and last_inherited and header.get("parentSession"):
        session.fork_from(header["parentSession"], through=last_inherited)
    return cursor or 0
