"""Turns the rows of a transcript into events. Rows of other types, such as copies of whole requests, are passed by."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from host_adapters.claude_code import messages
from host_adapters.claude_code.cursor import Cursor, keep_latest, row_key
from host_adapters.claude_code.messages import Message, tagged
from host_adapters.claude_code.tools import blocks, call_event, result_event, result_event_id, text_of
from host_adapters.common import skipped
from host_adapters.common.jsonl import plain_name
from host_adapters.common.values import Json, as_object, text_field, time_field
from memlab import Event, digest

_ROWS_KEPT = 32  # a longer preserved tail is recallable though the model sees it
_TURNS_KEPT = 4
_REPEATS_KEPT = 20
_OWN_AGENTS = ("acompact-", "aprompt_suggestion-")  # how the ids of the host's own helpers begin
_WARMUP = "Warmup"  # the task with which version 2.0 starts each kind of subagent ahead of time


class Boundary(NamedTuple):
    """A compaction."""

    kept: list[str]  # ids of the events in its preserved tail


def folder_of(transcript: Path) -> Path:
    """Return the folder where the host keeps a conversation's spilled output and subagents."""
    return plain_name(transcript).with_suffix("")


def is_boundary(row: Json) -> bool:
    return row.get("subtype") == "compact_boundary"


def seconds_of(row: Json) -> float:
    """Return the row's time, or 0 if it has none."""
    at = time_field(row, "timestamp")
    return at.timestamp() if at else 0


def cleared_by(row: Json) -> list[str]:
    """List the results that the host has emptied or cut short since the model first saw them, if the row says so."""
    calls: list[object] = []
    if row.get("subtype") == "microcompact_boundary":
        calls = as_object(row.get("microcompactMetadata")).get("compactedToolIds") or []
    elif row.get("type") == "content-replacement":
        calls = [replacement.get("toolUseId") for replacement in blocks(row.get("replacements"))]
    return [result_event_id(call) for call in calls if isinstance(call, str)]


def copied_from(row: Json) -> str | None:
    """Return the parent, if a fork copied this row. /branch marks every row, and --fork-session only the model's."""
    parent = as_object(row.get("forkedFrom")).get("sessionId") or row.get("requestSessionId")
    if isinstance(parent, str) and parent != row.get("sessionId"):
        return parent
    return None


class Reader:
    """Takes the rows in order, and keeps in the cursor what later rows depend on."""

    def __init__(
        self,
        cursor: Cursor,
        folder: Path | None,
        agent: str | None = None,
        is_forgotten: Callable[[Event], bool] = lambda event: False,
    ) -> None:
        """`is_forgotten` keeps a part of a forgotten text from coming back as an event of its own."""
        self.cursor = cursor
        self.folder = folder
        self.agent = agent
        self.offset = 0  # of the next row. It names a turn that has no id
        self.skipped = Counter[str]()
        self._is_forgotten = is_forgotten
        self._warming_up: set[str] = set()  # subagents
        self._queue: deque[str] = deque()
        self._delivered: list[str] = []
        self._command: tuple[Message, Json] | None = None  # it is a prompt only if the model answers it

    def read(self, row: Json) -> list[Event] | Boundary:
        agent = self.agent
        if not agent and row.get("isSidechain"):
            agent = str(row.get("agentId") or "sidechain")
        if is_boundary(row):
            self.cursor.copies_until = max(seconds_of(row), self.cursor.forked_at)
        if is_boundary(row) and not agent:
            self._command = None
            return Boundary(self._preserved(row))
        if agent and self._is_own_request(row, agent):
            self.skipped[skipped.OWN_REQUEST] += 1
            return []
        events = [_located(event, row) for event in self._events(row, agent)]
        if events and not agent:
            self.cursor.rows[row_key(row.get("uuid"))] = [event.id for event in events]
            keep_latest(self.cursor.rows, _ROWS_KEPT)
        return events

    def pass_by(self) -> None:
        """Call it in place of `read` for a copy of an earlier row."""
        self._command = None
        self.skipped[skipped.COPY] += 1

    def _is_own_request(self, row: Json, agent: str) -> bool:
        if "message" not in row:
            return False
        text = text_of(as_object(row["message"]).get("content"))
        if row.get("type") == "user" and text == _WARMUP and not row.get("parentUuid"):
            self._warming_up.add(agent)
        elif row.get("type") == "user" and text:  # the oldest versions give their subagents no ids
            self._warming_up.discard(agent)
        return agent in self._warming_up or agent.startswith(_OWN_AGENTS)

    def _preserved(self, boundary: Json) -> list[str]:
        uuids = as_object(as_object(boundary.get("compactMetadata")).get("preservedMessages")).get("uuids")
        if not isinstance(uuids, list):
            return []
        return [id for uuid in uuids for id in self.cursor.rows.get(row_key(uuid), ())]

    def _events(self, row: Json, agent: str | None) -> Iterator[Event]:
        match row.get("type"):
            case "assistant":
                yield from self._assistant(row, agent)
            case "user":
                yield from self._user(row, agent)
            case "attachment":
                yield from self._attachment(row, agent)
            case "queue-operation" if not self.cursor.names_turns:
                yield from self._queued(row, agent)
            case "system" if row.get("subtype") == "local_command":
                self._command = None
                self.skipped[skipped.LOCAL_COMMAND] += 1
            case _ if isinstance(row.get("message"), dict):
                self.skipped[skipped.UNKNOWN] += 1

    def _assistant(self, row: Json, agent: str | None) -> Iterator[Event]:
        if row.get("isApiErrorMessage") or as_object(row["message"]).get("model") == "<synthetic>":
            self.skipped[skipped.HOST_TEXT] += 1
            return
        if self._command:
            command, typed_row = self._command
            self._command = None
            self.skipped[skipped.LOCAL_COMMAND] -= 1
            yield from self._message(command, self._turn_named_by(typed_row), typed_row, agent)
        # A fork of a compacted conversation opens with an answer whose turn only the parent knows.
        inherited = self.cursor.parent and not self.cursor.turns and copied_from(row)
        for block in blocks(row["message"]["content"]):
            if block.get("type") == "tool_use":
                yield call_event(block["id"], block["name"], block.get("input"), agent, _time(row))
            elif block.get("type") == "text" and inherited:
                self.skipped[skipped.COPY] += 1
            elif block.get("type") == "text":
                yield from self._message(messages.answer(text_of([block])), self._turn(), row, agent)
            elif block.get("type") not in ("thinking", "redacted_thinking"):
                self.skipped[skipped.UNKNOWN] += 1

    def _user(self, row: Json, agent: str | None) -> Iterator[Event]:
        content = blocks(row["message"]["content"])
        results = [block for block in content if block.get("type") == "tool_result"]
        for block in results:
            yield from self._result(block, row, agent)
        text = ""
        if not row.get("isMeta") and not row.get("isCompactSummary"):
            text = text_of(content)
            command = messages.command(text)
            self._command = (command, row) if command else None
        is_shell = text.startswith(("<bash-input>", "<bash-stdout>", "<bash-stderr>"))
        message = None if is_shell else messages.prompt(text, _by_human(row))
        if not (message or is_shell or results):
            self.skipped[_kind_left_out(row, text_of(content))] += 1
        # The hook of a prompt that waited in the queue named the turn during which it was typed.
        typed_in = None
        if row.get("promptSource") == "queued":
            typed_in = self._turn(_sent(row))
        if not agent and (row.get("turnPromptId") or (message and not results)):
            self._begin_turn(row)
        if is_shell:
            yield _shell_event(row, text, agent)
        yield from self._message(message, typed_in or self._turn(), row, agent)

    def _result(self, block: Json, row: Json, agent: str | None) -> Iterator[Event]:
        result = result_event(
            block["tool_use_id"],
            None,  # the store takes the tool's name from the call
            block.get("content"),
            self.folder,
            details=row.get("toolUseResult"),
            is_error=bool(block.get("is_error")),
            agent=agent,
            at=_time(row),
        )
        yield result
        # Only the row says that the call failed. In a hook, a file that the model read could hold the same words.
        typed: str | None = messages.typed_answers(as_object(row.get("toolUseResult")))
        if result.is_error:
            typed = messages.typed_refusal(result.text)
        if typed and not self._is_forgotten(result):
            yield Event(f"refusal:{result.call_id}", "user", typed, result.at, agent=agent)

    def _attachment(self, row: Json, agent: str | None) -> Iterator[Event]:
        attachment = as_object(row.get("attachment"))
        if attachment.get("type") != "queued_command":
            return
        message = messages.prompt(text_of(attachment.get("prompt")), _by_human(attachment))
        if message is None:
            self.skipped[_kind_left_out(attachment, text_of(attachment.get("prompt")))] += 1
        elif message.key in self._delivered:
            self._delivered.remove(message.key)
        else:
            yield from self._message(message, self._turn(_time(attachment)), row, agent)

    def _queued(self, row: Json, agent: str | None) -> Iterator[Event]:
        """In older versions, the queue's log is the only trace of what was typed and delivered in mid-turn."""
        operation = row.get("operation")
        if operation == "enqueue":
            self._queue.append(text_of(row.get("content")))
        elif operation == "popAll":  # taken back into the editor
            self._queue.clear()
        elif self._queue:
            text = self._queue.popleft()
            message = messages.prompt(text)
            if message and operation == "remove" and not text.startswith("/"):
                self._delivered.append(message.key)
                yield from self._message(message, self._turn(), row, agent)

    def _begin_turn(self, row: Json) -> None:
        cursor = self.cursor
        if "turnPromptId" in row:
            cursor.names_turns = True
        turn, at = self._turn_named_by(row), _time(row)
        if turn != self._turn():
            cursor.turns = [*cursor.turns, (at.timestamp() if at else 0, turn)][-_TURNS_KEPT:]
            cursor.repeats = {key: count for key, count in cursor.repeats.items() if not key.startswith("a")}
            keep_latest(cursor.repeats, _REPEATS_KEPT)

    def _turn_named_by(self, row: Json) -> str:
        """A fork rewrites promptId in the rows that it copies, and leaves turnPromptId."""
        return str(row.get("turnPromptId") or row.get("promptId") or row.get("uuid") or self.offset)

    def _turn(self, at: datetime | None = None) -> str:
        """Return the latest turn, or the one that was running at that time."""
        for start, turn in reversed(self.cursor.turns):
            if at is None or start <= at.timestamp():
                return turn
        return ""

    def _message(self, message: Message | None, turn: str, row: Json, agent: str | None) -> Iterator[Event]:
        if message is None:
            return
        cursor, key, turn = self.cursor, message.key, agent or turn
        counted = key[0] + digest(f"{turn} {key}", 8)
        occurrence = cursor.repeats.get(counted, 0)
        cursor.repeats[counted] = occurrence + 1
        id = message.id(turn, occurrence)
        if not agent:
            id = cursor.heard.pop(key, id)  # differs only where a hook or the transcript has no prompt id
            cursor.last = key, id
        event = message.event(id, agent, _time(row))
        if event.text == message.text or not self._is_forgotten(replace(event, text=message.text)):
            yield event


def _shell_event(row: Json, text: str, agent: str | None) -> Event:
    """Read a command that the user ran with `!`, or its output."""
    if text.startswith("<bash-input>"):
        return call_event(row["uuid"], "Bash", {"command": tagged(text, "bash-input")}, agent, _time(row))
    output = f"{tagged(text, 'bash-stdout')}\n{tagged(text, 'bash-stderr')}".strip()
    call_id = row.get("parentUuid") or row["uuid"]
    return result_event(call_id, "Bash", output, None, is_error=False, agent=agent, at=_time(row))


def _by_human(row: Json) -> bool:
    if row.get("promptSource") == "system" or row.get("isMeta") or row.get("sourceToolUseID"):
        return False
    if row.get("rowSource") == "hook" and "promptSource" not in row:  # a mod wrote it at a compaction
        return False
    return as_object(row.get("origin")).get("kind", "human") in ("human", "sdk")


def _kind_left_out(row: Json, text: str) -> str:
    if row.get("isCompactSummary") or text.startswith(messages.SUMMARY):
        return skipped.SUMMARY
    if not row.get("isMeta") and (messages.command(text) or messages.LOCAL_COMMAND.match(text)):
        return skipped.LOCAL_COMMAND
    if text.strip():
        return skipped.HOST_TEXT
    return skipped.NO_TEXT


def _located(event: Event, row: Json) -> Event:
    """Add the row's folder and, to a prompt, its branch."""
    branch = text_field(row, "gitBranch")
    if event.kind != "user" or branch == "HEAD":
        branch = None
    return replace(event, cwd=text_field(row, "cwd"), branch=branch)


def _time(row: Json) -> datetime | None:
    if row.get("timestamp"):
        return datetime.fromisoformat(row["timestamp"])
    return None


def _sent(row: Json) -> datetime | None:
    if row.get("sentAtMs"):
        return datetime.fromtimestamp(row["sentAtMs"] / 1000).astimezone()
    return None
