"""Turns OpenCode's messages into events. They have the shape of version 1, into which `version2` brings the others."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from host_adapters.common import skipped
from host_adapters.common.attachments import without_attachments
from host_adapters.common.follower import LogFollower
from host_adapters.common.rewriting import cut_from, message_id, time_of, tool_call, tool_result
from host_adapters.common.values import MALFORMED, Json, as_object
from memlab import Event, Host, Session

_SHELL_COMMAND = "The following tool was executed by the user"  # the whole text of a `!command` message
_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-\d\d-\d\dT")
_SAVED_OUTPUTS = ("opencode/tool-output/tool_*", "opencode/shell/*/sh_*.out")
# OpenCode saves the prompts of its own commands as if they had been typed. They begin like this.
_TEMPLATES = {
    "Create or update `AGENTS.md` for this repository.\n": "/init",
    "You are a code reviewer. Your job is to review code changes": "/review",
}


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
        self._last_finished = 0
        self._seen = Counter[tuple[str, int]]()
        super().__init__(host, session, agent=agent)

    def load_cursor(self, saved: Any) -> None:
        self._cursor = saved

    def dump_cursor(self) -> int | None:
        return self._cursor

    def store(self, messages: Sequence[Json], title: object = None) -> None:
        for message in messages:
            with suppress(*MALFORMED):  # counted by `take`
                if finished(message):
                    self._last_finished = created(message)
        for message in messages:
            self.take(message)
        self.save()
        if isinstance(title, str) and not _UNTITLED.match(title):
            self.session.set_title(title)

    def events_in(self, row: Json) -> list[Event]:
        role, time = row["info"]["role"], created(row)
        if role == "shell":  # it belongs to no turn, and the plugin bars it by its time
            return list(events_in(row, self.agent))
        if role == "user":
            self._take_switch(row)
        if finished(row):
            self.reached = max(self.reached, time)
            self.run_switch_there = self.run_switch
            self.summarized |= is_summary(row)
        repeats = self._seen[role, time]
        if _typed(row):
            self._seen[role, time] += 1
        if self.run_switch:
            self.skipped[skipped.WHILE_OFF] += 1
            return []
        abandoned = time < self._last_finished  # as by a crash, so it will never be finished
        events = list(events_in(row, self.agent, repeats, abandoned))
        self.skipped.update(_left_out(row, abandoned))
        if finished(row):
            self._cursor = self.reached
        return events

    def _take_switch(self, message: Json) -> None:
        """A message that OpenCode itself adds, as for a compaction, belongs to the turn before it."""
        marks = [as_object(part.get("metadata")).get("memlab") for part in _parts(message, "text")]
        if any(marks):
            self.run_switch = str(next(filter(None, marks)))
            end = time_of(created(message) + 0.5)  # a pause also keeps out a title that was made from this prompt
            if _is_shell_command(message):  # its mark is not saved in OpenCode
                end = datetime.now(UTC)
            self.session.exclude(time_of(created(message)), end)
        elif _is_shell_command(message) or _typed(message):
            self.run_switch = ""


def created(message: Json) -> int:
    return int(message["info"]["time"]["created"])


def finished(message: Json) -> bool:
    return "completed" in message["info"]["time"]


def is_summary(message: Json) -> bool:
    return message["info"].get("summary") is True


def events_in(message: Json, agent: str | None = None, repeats: int = 0, abandoned: bool = False) -> Iterator[Event]:
    """Yield what is final in the message."""
    role = message["info"]["role"]
    key = str(created(message))
    if agent:
        key = f"{agent}-{key}"
    text = "\n\n".join(_typed(message))
    if role == "user":
        text = _command_of(text) or without_attachments(text)
    answered = role == "assistant" and (finished(message) or abandoned) and not is_summary(message)
    if text and (role == "user" or answered):
        yield Event(message_id(role, key, repeats), role, text, time_of(created(message)), agent=agent)
    events: list[Event] = []
    for part in _parts(message, "tool"):
        if _has_ended(part):
            events += _tool(part, f"{key}-{part['callID']}", agent)
    yield from sorted(events, key=lambda event: event.kind != "tool_call")  # a step's calls come before its results


def _left_out(message: Json, abandoned: bool) -> Iterator[str]:
    """Name each kind of thing in the message that gives no event."""
    role, text = message["info"]["role"], "\n\n".join(_typed(message))
    if role == "assistant":
        growing = text and not (finished(message) or abandoned)
        if is_summary(message):
            yield skipped.SUMMARY
        elif growing or not all(map(_has_ended, _parts(message, "tool"))):
            yield skipped.UNFINISHED
    elif role != "user":
        yield skipped.UNKNOWN
    elif _command_of(text) or (_parts(message, "text") and not _typed(message)):
        yield skipped.HOST_TEXT
    elif without_attachments(text) != text:
        yield skipped.ATTACHMENT
    elif not text and not _parts(message, "compaction"):
        yield skipped.NO_TEXT


def _parts(message: Json, kind: str) -> list[Json]:
    return [part for part in message["parts"] if part["type"] == kind]


def _typed(message: Json) -> list[str]:
    """List the message's texts. Synthetic text is the host's or a plugin's, and ignored text is only displayed."""
    return [part["text"] for part in _parts(message, "text") if not part.get("synthetic") and not part.get("ignored")]


def _command_of(prompt: str) -> str | None:
    return next((command for start, command in _TEMPLATES.items() if prompt.startswith(start)), None)


def _is_shell_command(message: Json) -> bool:
    return any(part.get("synthetic") and part["text"] == _SHELL_COMMAND for part in _parts(message, "text"))


def _has_ended(part: Json) -> bool:
    return part["state"]["status"] in ("completed", "error")


def _tool(part: Json, key: str, agent: str | None) -> Iterator[Event]:
    state = part["state"]
    metadata = state.get("metadata") or {}
    failed = state["status"] == "error"
    yield tool_call(key, part["tool"], state["input"], time_of(state["time"]["start"]), agent)
    result = tool_result(
        key,
        part["tool"],
        state["error" if failed else "output"],
        time_of(state["time"]["end"]),
        agent=agent,
        is_error=failed or metadata.get("exit", 0) != 0,  # a command that was killed has the exit null
        image=bool(state.get("attachments")),
    )
    yield result
    saved = Path(metadata.get("outputPath") or "")
    if any(map(saved.match, _SAVED_OUTPUTS)):
        yield from cut_from(result, saved)
