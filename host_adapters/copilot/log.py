"""Follows a session's events.jsonl, which Copilot CLI writes once it has been quiet for 100 ms."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from host_adapters.common import skipped
from host_adapters.common.events import call_event, result_event
from host_adapters.common.follower import LogFollower
from host_adapters.common.forks import inherit
from host_adapters.common.jsonl import Rows
from host_adapters.common.spill import spilled
from host_adapters.common.values import Json, as_object, time_field
from memlab import Event, command_in, digest

_FAILED = re.compile(r"with exit code -?[1-9]\d*>\s*\Z")
_SPILLED = re.compile(r"Output too large to read at once .*? Saved to: (.+[/\\]\d+-copilot-tool-output-[\w-]+\.txt)\n")
_FROM_HOOKS = re.compile(r'\n\nTool "[^"\n]+" succeeded\. Additional guidance from postToolUse hooks:\n')
_FORKED = re.compile(r"Forked from .*\(([\w-]{36})\) as .*\(([\w-]{36})\)", re.DOTALL)
_USER_NAMED = re.compile(r"""^name: (["']?)(?![|>])(.+)\1\nuser_named: true$""", re.MULTILINE)


def prompt_id(hook_input: Json) -> str:
    """The log has each hook's input, so both can name a prompt by its hook's time."""
    return f"prompt-at-{hook_input['timestamp']}"


class EventLog(LogFollower):
    """`state` has `calls` (the tool and checksum of each that has no result yet), `prompt` (the id for the next one),
    `command` (the next answer is memlab's own), `stopped` and `awaited` (the times of the last stop hook in the log,
    and of the last one that ran), `branch` and, during a
    compaction, `kept`.
    """

    def read(self, limit: float = math.inf) -> None:
        if self.path and self.offset is None:
            self._find_parent(Rows(self.path))
        super().read(limit)

    def restart(self) -> None:
        """A rewind cuts the file. What is left in it is in context."""
        self.state.clear()
        self.compacted()

    def events_in(self, row: Json) -> list[Event]:
        data = as_object(row.get("data"))
        events = list(
            self._messages(row["type"], row["id"], data, at=time_field(row, "timestamp"), agent=row.get("agentId"))
        )
        if row["type"] in ("subagent.completed", "subagent.failed") and "agentId" in row:
            self.save()
            self.session.agent_ended(row["agentId"])
        if "agentId" not in row:
            self._follow(row["type"], data)
            self.state.get("kept", []).extend(event.id for event in events)
        return events

    def urgent_result(self, payload: Json, text: str) -> list[Event]:
        """Return a hook's result if it cannot wait for the log: a failed command's, or one whose file will go."""
        if not _FAILED.search(text[-80:]) and not _SPILLED.match(text[:2000]):
            return []
        wanted = [payload["toolName"], _checksum(payload["toolArgs"])]
        self.wait_for(lambda: wanted in self.state.get("calls", {}).values())
        ids = [id for id, call in self.state.get("calls", {}).items() if call == wanted]
        if len(ids) != 1:
            return []
        return [_result(ids[0], payload["toolName"], text, False, agent=payload.get("agentId"))]

    def note_title(self) -> None:
        """A name that the user did not give is only the first prompt."""
        if self.path and self.path.with_name("workspace.yaml").is_file():
            named = _USER_NAMED.search(self.path.with_name("workspace.yaml").read_text("utf-8", errors="replace"))
            if named:
                self.session.set_title(named[2])

    def _messages(self, kind: str, id: str, data: Json, **fields: Any) -> Iterator[Event]:
        calls = self.state.setdefault("calls", {})
        match kind:
            case "user.message" if fields["agent"]:
                yield Event(id, "user", data["content"], **fields)
            case "user.message":
                yield from self._prompt(self.state.pop("prompt", id), data, **fields)
            case "assistant.message" if self.state.pop("command", False):
                self.skipped[skipped.LOCAL_COMMAND] += 1
            case "assistant.message" if data["content"]:
                yield Event(data["messageId"], "assistant", data["content"], **fields)
            case "tool.execution_start" | "tool.user_requested":
                calls[data["toolCallId"]] = [data["toolName"], _checksum(data.get("arguments"))]
                yield call_event(data["toolCallId"], data["toolName"], data.get("arguments", {}), **fields)
            case "tool.execution_complete":
                tool, _ = calls.pop(data["toolCallId"], (None, None))
                text = as_object(data.get("result")).get("content") or as_object(data.get("error")).get("message", "")
                yield _result(data["toolCallId"], tool, _FROM_HOOKS.split(text)[0], not data["success"], **fields)
            case "system.notification":
                self.skipped[skipped.HOST_TEXT] += 1

    def _prompt(self, id: str, data: Json, **fields: Any) -> Iterator[Event]:
        self.state["command"] = self.state.pop("handled", False)
        if command_in(data["content"]) is not None:
            self.skipped[skipped.LOCAL_COMMAND] += 1
        elif data.get("source", "user") != "user" or data.get("isAutopilotContinuation"):
            self.skipped[skipped.HOST_TEXT] += 1
        elif not data["content"]:
            self.skipped[skipped.NO_TEXT] += 1
        else:
            yield Event(id, "user", data["content"], branch=self.state.get("branch"), **fields)

    def _follow(self, kind: str, data: Json) -> None:
        """Note what a row of the main agent says about its hooks and its context."""
        match kind, data:
            case "hook.start", {"hookType": "userPromptSubmitted"}:
                self.state["prompt"] = prompt_id(data["input"])
            case "hook.start", {"hookType": "agentStop"}:
                self.state["stopped"] = data["input"]["timestamp"]
            case "hook.end", {"output": {"handled": True}}:
                self.state["handled"] = True
            case (_, {"context": {"branch": branch}}) | ("session.context_changed", {"branch": branch}):
                self.state["branch"] = branch
            case "session.compaction_start", _:  # the agent goes on meanwhile, and those steps stay
                self.state["kept"] = [self.state["prompt"]] if "prompt" in self.state else []
            case ("session.compaction_complete", {"success": True}) | ("session.context_cleared", _):
                self.skipped[skipped.SUMMARY] += 1
                self.compacted(self.state.pop("kept", ()))
            case "session.compaction_complete", _:
                self.state.pop("kept", None)

    def _find_parent(self, rows: Rows) -> None:
        """A fork names its parent only after the rows that it has copied."""
        answers = []
        for row in rows:
            match row:
                case {"type": "assistant.message", "data": {"messageId": str(id)}}:
                    answers.append(id)
                case {"type": "session.info", "data": {"infoType": "fork", "message": str(message)}}:
                    forked = _FORKED.match(message)
                    if forked and forked[2] == self.session.id:
                        inherit(self.host, self.session, forked[1], answers, time_field(row, "timestamp"))
                        return


def _checksum(arguments: object) -> str:
    return digest(json.dumps(arguments, sort_keys=True), 8)


def _result(call_id: str, tool: str | None, text: str, failed: bool, **fields: Any) -> Event:
    """A command that exits with an error counts as a success to the host."""
    failed = failed or _FAILED.search(text[-80:]) is not None
    return result_event(call_id, tool, spilled(text, _SPILLED) or text, failed, **fields)
