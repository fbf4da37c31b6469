"""Follows a chat file. Its messages are lists of parts, in the form of Google's API."""

import math
import re
from collections.abc import Iterator
from typing import Any

from host_adapters.common import skipped
from host_adapters.common.events import call_event, result_event, result_id, without_packet
from host_adapters.common.follower import LogFollower
from host_adapters.common.forks import inherit
from host_adapters.common.jsonl import Rows
from host_adapters.common.spill import spilled
from host_adapters.common.values import Json, as_text, time_field
from memlab import Event, digest

_FROM_HOOKS = "<qwen:user-prompt-submit-context>"
_ATTACHED = "--- Content from referenced files ---"
_NO_ANSWER = "[no response text]"
_CLEARED = {"output": "[Old tool result content cleared]"}
_SPILLED = re.compile(r"Tool output was too large.*\n.* saved to: (.+[/\\]tmp[/\\][0-9a-f]{64}[/\\][\w-]+\.output)\n")
_SHELL = re.compile(r"Command: .*?\nDirectory: [^\n]*\nOutput: (.*)\nError: (.*)\n(Exit Code: [^\n]*)\nSignal: ", re.S)


class Chat(LogFollower):
    """`state` has `prompts` (how many the file holds), `turn` and `heard` (the latest prompt hook's id and
    number) and `unanswered` (the ids since the model last spoke, which outlast a compression).
    """

    def read(self, limit: float = math.inf) -> None:
        if self.path and self.offset is None and not self.agent:
            self._find_parent(Rows(self.path))
        super().read(limit)

    def events_in(self, row: Json) -> list[Event]:
        fields: dict[str, Any] = {"at": time_field(row, "timestamp"), "agent": self.agent}
        events: list[Event] = []
        match row["type"], row.get("subtype"):
            case "user", None | "mid_turn_user_message":
                events = list(self._prompt(row, **fields))
            case "tool_result", _:
                events = list(_results(row["message"]["parts"], **fields))
            case "assistant", _:
                parts = row["message"]["parts"]
                calls = [part["functionCall"] for part in parts if "functionCall" in part]
                self.state["unanswered"] = []
                id = row["uuid"] if calls else _answer_id(self.agent or self.state.get("prompts", 0), _text(parts))
                said = Event(id, "assistant", _text(parts), **fields)
                return [said, *(call_event(call["id"], call["name"], call["args"], **fields) for call in calls)]
            case "user", _:
                self.skipped[skipped.HOST_TEXT] += 1
            case "system", "chat_compression" if not self.agent:
                self._compressed(row["systemPayload"].get("compressedHistory", []))
            case "system", "custom_title":
                self.save()
                self.session.set_title(row["systemPayload"]["customTitle"])
        if events:
            self.state.setdefault("unanswered", []).extend(event.id for event in events)
        return events

    def begins_turn(self, payload: Json) -> bool:
        """The prompt's hook also runs after each round of tools, and for what a Stop hook sends."""
        continues = "prompt_id" in payload and payload["prompt_id"] == self.state.get("turn")
        self.state["turn"] = payload.get("prompt_id")
        return bool(payload["prompt"]) and ("submitted_prompt" in payload or not continues)

    def hear(self, prompt: str) -> list[Event]:
        """Return a hook's prompt with the id that its row will get. That is unknown until the file has been read."""
        if self.behind:
            return []
        self.state["heard"] = self.state.get("prompts", 0) + 1
        return list(_prompt_events(f"prompt-{self.state['heard']}", prompt))

    def hear_answer(self, text: str) -> list[Event]:
        """Do the same for a turn's final answer, whose row may be written seconds after the hook."""
        if self.behind or text == _NO_ANSWER:
            return []
        prompts = max(self.state.get("heard", 0), self.state.get("prompts", 0))
        return [Event(_answer_id(prompts, text.strip()), "assistant", text.strip())]

    def read_subagent(self, agent: str, answer: str) -> None:
        if self.path:
            path = self.path.parents[1] / "subagents" / self.session.id / f"agent-{agent}.jsonl"
            log = Chat(self.host, self.session, path, agent)
            self.save()
            self.read_agent(log, Event(_answer_id(agent, answer), "assistant", answer, agent=agent))

    def _prompt(self, row: Json, **fields: Any) -> Iterator[Event]:
        id = row["uuid"]
        if not self.agent and "subtype" not in row:
            self.state["prompts"] = self.state.get("prompts", 0) + 1
            id = f"prompt-{self.state['prompts']}"
        text = _text(row["message"]["parts"])
        if not text:
            self.skipped[skipped.NO_TEXT] += 1
        return _prompt_events(id, text, branch=row.get("gitBranch"), **fields)

    def _compressed(self, history: list[Json]) -> None:
        """A summary keeps the round that is running. `/compress-fast` only clears old results."""
        parts = [part for message in history for part in message["parts"]]
        results = [part["functionResponse"] for part in parts if "functionResponse" in part]
        cleared = [result_id(result["id"]) for result in results if result["response"] == _CLEARED]
        if cleared:
            self.save()
            self.session.cleared(cleared)
        else:
            self.skipped[skipped.SUMMARY] += 1
            calls = [f"call-{part['functionCall']['id']}" for part in parts if "functionCall" in part]
            self.compacted([*calls, *self.state.get("unanswered", [])])

    def _find_parent(self, rows: Rows) -> None:
        """A fork begins with copies of its parent's rows, each marked as such."""
        parent = None
        prompts = 0
        answers = []
        for row in rows:
            if "forkedFrom" in row:
                parent = row["forkedFrom"]["sessionId"]
                prompts += row["type"] == "user" and "subtype" not in row
                if row["type"] == "assistant":
                    answers.append(_answer_id(prompts, _text(row["message"]["parts"])))
            elif "message" in row:
                break
        if parent:
            inherit(self.host, self.session, parent, answers)


def batch_events(calls: list[Json], agent: str | None = None) -> Iterator[Event]:
    for call in calls:
        yield call_event(call["tool_use_id"], call["tool_name"], call["tool_input"], agent=agent)
        yield from _results(call.get("tool_response", {}).get("response_parts", []), agent=agent)


def _text(parts: list[Json]) -> str:
    texts = [part["text"] for part in parts if "text" in part and not part.get("thought")]
    return "".join(text for text in texts if not text.startswith(_FROM_HOOKS)).strip()


def _answer_id(turn: int | str, text: str) -> str:
    """A turn is named by its prompt's number, or by its subagent."""
    return f"answer-{turn}-{digest(text, 4)}"


def _prompt_events(number: str, text: str, **fields: Any) -> Iterator[Event]:
    """The checksum tells a prompt from one that another hook refused. Attached files are not the user's words."""
    typed, _, attached = text.partition(_ATTACHED)
    id = f"{number}-{digest(typed.strip(), 4)}"
    yield Event(id, "user", typed.strip(), **fields)
    if attached:
        yield Event(f"{id}-files", "tool_result", attached.strip(), tool="read_many_files", **fields)


def _results(parts: list[Json], **fields: Any) -> Iterator[Event]:
    for result in (part["functionResponse"] for part in parts if "functionResponse" in part):
        response = result["response"]
        text = without_packet(as_text(response.get("output", response.get("error", response))))
        text = spilled(text, _SPILLED) or text
        shell = _SHELL.match(text) if result["name"] == "run_shell_command" else None
        if shell:  # without its labels, an error reads as it does in other hosts
            text = "\n".join(part for part in shell.groups() if part not in ("(none)", "(empty)"))
        yield result_event(result["id"], result["name"], text, "error" in response, **fields)
