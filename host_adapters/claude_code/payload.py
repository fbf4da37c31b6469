"""A hook's input. Through `mcp_tool`, objects come as JSON text and absent fields as ""."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from host_adapters.claude_code.tools import blocks, call_event, rendered, result_event
from host_adapters.claude_code.transcript import folder_of
from memlab import Event, digest


class Payload:
    def __init__(self, fields: Mapping[str, Any]) -> None:
        self.fields = fields
        self.event = self.text("hook_event_name")
        self.agent = self.text("agent_id") or None
        self.transcript = self.path("transcript_path")

    def text(self, name: str) -> str:
        return value if isinstance(value := self.fields.get(name), str) else ""

    def path(self, name: str) -> Path | None:
        return Path(text).expanduser() if (text := self.text(name)) else None

    def value(self, name: str) -> Any:
        value = self.fields.get(name)
        if isinstance(value, str) and value.startswith(("{", "[")):
            try:
                return json.loads(value)
            except (ValueError, RecursionError):
                return value
        return value

    @property
    def planning(self) -> bool | None:
        return mode == "plan" if (mode := self.text("permission_mode")) else None

    def tool_events(self) -> list[Event]:
        """The calls, and then their results."""
        if self.event == "PostToolBatch":
            pairs = [Payload({**self.fields, **call})._pair(None) for call in blocks(self.value("tool_calls") or [])]
        else:
            pairs = [self._pair(self.event == "PostToolUseFailure")]
        return [call for call, _ in pairs] + [result for _, result in pairs]

    def _pair(self, failed: bool | None) -> tuple[Event, Event]:
        tool, arguments = self.text("tool_name") or "tool", self.value("tool_input")
        # In a batch, a response that looks like JSON is the very text that the model got.
        sent = self.fields.get("tool_response")
        response = sent if failed is None else self.value("tool_response")
        if tool.startswith("mcp__") and isinstance(response, dict):  # a server's own JSON, whatever keys it has
            response = json.dumps(response, ensure_ascii=False) if isinstance(sent, dict) else sent
        content = self.text("error") if failed else rendered(response)
        call_id = self.text("tool_use_id") or digest(repr((self.text("prompt_id"), tool, arguments, content)), 20)
        folder = folder_of(self.transcript) if self.transcript and self.transcript.name else None
        result = result_event(call_id, tool, content, folder, details=response, is_error=failed, agent=self.agent)
        return call_event(call_id, tool, arguments, self.agent), result
