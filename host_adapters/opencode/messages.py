"""Turns OpenCode's messages into events. A fork's copies have new ids but the same times, so times name the events."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from host_adapters.common.follower import LogFollower
from host_adapters.common.spill import unseen
from host_adapters.common.values import Json, as_object, as_text
from memlab import Event, Host, Session

RESULT = "result-"  # then the plugin's key for the call
_SHELL_COMMAND = "The following tool was executed by the user"  # the whole text of a `!command` message


class Messages(LogFollower):
    """Follows one session's messages. Its cursor is the time of the last finished one.

    A prompt that the plugin has marked `off` or `no-store` is left out, with all that follows up to the next prompt.
    The saved cursor stays before such a turn, so that the next process meets the mark again.
    """

    def __init__(self, host: Host, session: Session, agent: str | None, cursor: int = 0, run_switch: str = "") -> None:
        self.reached = cursor  # how far the plugin need not send again
        self.run_switch_there = run_switch
        self.run_switch = run_switch  # that of the last message read
        self.summarized = False
        self._cursor: int | None = None
        super().__init__(host, session, agent=agent)

    def load_cursor(self, saved: Any) -> None:
        self._cursor = saved

    def dump_cursor(self) -> int | None:
        return self._cursor

    def events_in(self, row: Json) -> list[Event]:
        if row["info"]["role"] == "user":
            self._take_switch(row)
        if finished(row):
            self.reached = max(self.reached, created(row))
            self.run_switch_there = self.run_switch
            self.summarized |= is_summary(row)
        if self.run_switch:
            return []
        events = list(events_in(row, self.agent))
        if finished(row):
            self._cursor = self.reached
        return events

    def _take_switch(self, message: Json) -> None:
        """A message that OpenCode itself adds, as for a compaction, belongs to the turn before it."""
        texts = [part for part in message["parts"] if part["type"] == "text"]
        marks = [as_object(part.get("metadata")).get("memlab") for part in texts]
        is_shell = any(part.get("synthetic") and part["text"] == _SHELL_COMMAND for part in texts)
        if any(marks):
            self.run_switch = str(next(filter(None, marks)))
            if is_shell:  # its mark is not saved in OpenCode
                self.session.exclude(time_of(created(message)), datetime.now(UTC))
        elif is_shell or _spoken(message):
            self.run_switch = ""


def created(message: Json) -> int:
    return int(message["info"]["time"]["created"])


def finished(message: Json) -> bool:
    return "completed" in message["info"]["time"]


def is_summary(message: Json) -> bool:
    return message["info"].get("summary") is True


def events_in(message: Json, agent: str | None = None) -> Iterator[Event]:
    """Yield what is final in the message."""
    role = message["info"]["role"]
    key = str(created(message))
    if agent:
        key = f"{agent}-{key}"
    texts = _spoken(message)
    if texts and (role == "user" or finished(message)) and not is_summary(message):
        yield Event(f"{role}-{key}", role, "\n\n".join(texts), time_of(created(message)), agent=agent)
    events: list[Event] = []
    for part in message["parts"]:
        if part["type"] == "tool" and part["state"]["status"] in ("completed", "error"):
            events += _tool(part, f"{key}-{part['callID']}", agent)
    yield from sorted(events, key=lambda event: event.kind != "tool_call")  # a step's calls come before its results


def _spoken(message: Json) -> list[str]:
    """List the message's texts. Synthetic text is the host's or a plugin's, and ignored text is only displayed."""
    texts = [part for part in message["parts"] if part["type"] == "text"]
    return [part["text"] for part in texts if not part.get("synthetic") and not part.get("ignored")]


def shown_ids(outline: Sequence[Sequence[Any]]) -> Iterator[str]:
    for time, role, calls in outline:
        yield f"{role}-{time}"
        for call, whole in calls:
            yield f"call-{time}-{call}"
            if whole:
                yield f"{RESULT}{time}-{call}"


def _tool(part: Json, key: str, agent: str | None) -> Iterator[Event]:
    state = part["state"]
    metadata = state.get("metadata") or {}
    start = time_of(state["time"]["start"])
    call = Event(
        f"call-{key}", "tool_call", as_text(state["input"]), start, tool=part["tool"], call_id=key, agent=agent
    )
    failed = state["status"] == "error"
    text = state["error" if failed else "output"]
    result = replace(
        call,
        id=RESULT + key,
        kind="tool_result",
        text=text,
        at=time_of(state["time"]["end"]),
        is_error=failed or metadata.get("exit", 0) != 0,  # a command that was killed has the exit null
        image=bool(state.get("attachments")),
    )
    yield call
    yield result
    # What OpenCode cut from a long result is an event of its own, since the model has never seen it.
    path = Path(metadata.get("outputPath") or "")
    if path.match("opencode/tool-output/tool_*"):
        with suppress(OSError):
            whole = path.read_text("utf-8", errors="replace")
            yield replace(result, id=f"cut-{key}", text=unseen(whole, set(text.splitlines())), image=False)


def time_of(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)
