"""A hook's input. Through `mcp_tool`, objects come as JSON text and absent fields as ""."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from host_adapters.claude_code.tools import blocks, call_event, rendered, result_event
from host_adapters.claude_code.transcript import folder_of
from host_adapters.common.values import as_text, parse_json, text_field
from memlab import Event, digest


class Payload:
    def __init__(self, fields: Mapping[str, Any]) -> None:
        self.fields = fields
        self.event = self.text("hook_event_name")
        self.agent = self.text("agent_id") or None
        self.transcript = self.path("transcript_path")

    def text(self, name: str) -> str:
        return text_field(self.fields, name) or ""

    def path(self, name: str) -> Path | None:
        text = self.text(name)
        if text:
            return Path(text).expanduser()
        return None

    def value(self, name: str) -> Any:
        value = self.fields.get(name)
        if isinstance(value, str) and value.startswith(("{", "[")):
            try:
                return parse_json(value)
            except ValueError:
                return value
        return value

    @property
    def planning(self) -> bool | None:
        mode = self.text("permission_mode")
        if mode:
            return mode == "plan"
        return None

    def tool_events(self) -> list[Event]:
        """List the calls, and then their results."""
        if self.event == "PostToolBatch":
            pairs = [Payload({**self.fields, **call})._pair(None) for call in blocks(self.value("tool_calls") or [])]
        else:
            pairs = [self._pair(self.event == "PostToolUseFailure")]
        return [call for call, _ in pairs] + [result for _, result in pairs]

    def _pair(self, failed: bool | None) -> tuple[Event, Event]:
        """Return a call and its result. `failed` is None in a batch, which does not say."""
        tool, arguments = self.text("tool_name") or "tool", self.value("tool_input")
        # In a batch, a response that looks like JSON is the very text that the model got.
        sent = self.fields.get("tool_response")
        response = sent if failed is None else self.value("tool_response")
        if tool.startswith("mcp__") and isinstance(response, dict):  # a server's own JSON, whatever keys it has
            response = as_text(sent)
        content = self.text("error") if failed else rendered(response)
        call_id = self.text("tool_use_id") or digest(repr((self.text("prompt_id"), tool, arguments, content)), 20)
        folder = None
        if self.transcript and self.transcript.name:
            folder = folder_of(self.transcript)
        result = result_event(call_id, tool, content, folder, details=response, is_error=failed, agent=self.agent)
        return call_event(call_id, tool, arguments, self.agent), result
