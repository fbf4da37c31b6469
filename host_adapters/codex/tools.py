"""Turns the tool calls and results of a rollout into events."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from host_adapters.codex import messages, scripts
from host_adapters.codex.scripts import Outcome, Scripts
from host_adapters.common import skipped
from host_adapters.common.values import Json, as_object, as_text, parse_json, text_field
from memlab import Event, Kind, digest

_FILE_SCHEME = re.compile(r"^file://(?:/(?=[A-Za-z]:))?")


class Tools:
    """Of the reader's `state`, it keeps `workdirs` (the folders of the turn's calls that run elsewhere) and `printed`
    (how much is stored of each process that still runs).
    """

    def __init__(self, state: dict[str, Any], thread: str, agent: str | None, left_out: Counter[str]) -> None:
        self.scripts = Scripts()
        self._state = state
        self._thread = thread
        self._agent = agent
        self._skipped = left_out

    def event(self, kind: Kind, call_id: str, text: str, **more: Any) -> Event:
        """Some providers number their calls anew in each turn, so the id names the turn too."""
        call = f"{self._state.get('turn') or self._thread}-{call_id}"
        cwd = self._state.get("workdirs", {}).get(call_id) or self._state.get("cwd")
        return Event(f"{call}-{kind}", kind, text, call_id=call, agent=self._agent, cwd=cwd, **more)

    def call(self, call: Json, at: datetime) -> Iterator[Event]:
        id = call["call_id"]
        name = "__".join(filter(None, (call.get("namespace"), call.get("name", "local_shell"))))
        arguments = as_text(call.get("arguments", call.get("input", call.get("action"))))
        if name == "exec" and call["type"] == "custom_tool_call":
            self.scripts.started(id, arguments)
            self._note_workdirs(id, scripts.workdirs_in(arguments))
            if scripts.only_relays(arguments):
                return  # it is stored only if it prints something of its own
        elif name == "wait" and self.scripts.awaited(id, str(_argument(arguments, "cell_id"))):
            return
        elif '"workdir"' in arguments:
            self._note_workdirs(id, [_argument(arguments, "workdir")])
        yield self.event("tool_call", id, arguments, at=at, tool=name)

    def output(self, output: Json, at: datetime) -> Iterator[Event]:
        id = output["call_id"]
        text, failed = messages.result_of(output["output"])
        outcome = self.scripts.answered(id, text)
        if outcome is None:
            yield self.event("tool_result", id, text, at=at, is_error=failed)
        else:
            scripts.note_unfinished(self._state, text)
            yield from self._script(id, outcome, at)

    def command(self, item: Json, at: datetime) -> Iterator[Event]:
        """The item of a direct call comes before the output that the model gets, and so takes its id. It is less cut.

        The user's own `!command`, and a command that a script runs, have no call of their own.
        """
        id, output = item["id"], item.get("aggregated_output") or ""
        self.scripts.returned(output)
        self._note_workdirs(id, [unquote(_FILE_SCHEME.sub("", item.get("cwd") or ""))])
        yield self.event("tool_call", id, as_text({"cmd": item["command"][-1]}), at=at, tool="shell")
        output = scripts.not_yet_stored(self._state, item.get("process_id"), output)
        text = messages.command_output(output, item.get("exit_code"))
        yield self.event("tool_result", id, text, at=at, is_error=item["status"] != "completed")

    def mcp_call(self, item: Json, at: datetime) -> Iterator[Event]:
        """Only a script's call needs its item. Under its tool's name, the engine knows a call of memlab's own."""
        if not self.scripts.running:
            return
        result, name = as_object(item.get("result")), f"mcp__{item['server']}__{item['tool']}"
        text = messages.text_of(result.get("content") or [], "\n")
        text = text or as_text(result.get("structuredContent") or as_object(item.get("error")).get("message", ""))
        self.scripts.returned(text)
        yield self.event("tool_call", item["id"], as_text(item.get("arguments")), at=at, tool=name)
        yield self.event("tool_result", item["id"], text, at=at, tool=name, is_error=item["status"] != "completed")

    def _script(self, id: str, outcome: Outcome, at: datetime) -> Iterator[Event]:
        """The script goes with its own lines, also after a `wait`, since `never_store` judges a result by its call."""
        if outcome.own_lines:
            self._note_workdirs(id, scripts.workdirs_in(outcome.source))
            yield self.event("tool_call", id, outcome.source, at=at, tool="exec")
        elif scripts.only_relays(outcome.source):
            self._skipped[skipped.COPY] += 1
            return
        text = outcome.own_lines or outcome.status
        result = self.event("tool_result", id, text, at=at, tool="exec", is_error=outcome.failed)
        if not outcome.status:
            result = replace(result, id=f"{result.id}-{digest(text, 12)}")
        yield result

    def _note_workdirs(self, call_id: str, folders: Iterable[str | None]) -> None:
        cwd = self._state.get("cwd") or ""
        for folder in folders:
            if folder and Path(cwd, folder) != Path(cwd):
                self._state.setdefault("workdirs", {})[call_id] = str(Path(cwd, folder))


def _argument(arguments: str, name: str) -> str | None:
    with suppress(ValueError):
        return text_field(as_object(parse_json(arguments)), name)
    return None
