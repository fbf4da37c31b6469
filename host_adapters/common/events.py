"""Builds the events of a tool call, for hosts that give each call an id."""

from typing import Any

from host_adapters.common.values import as_text
from memlab import PACKET_END, PACKET_MARK, Event


def call_event(call_id: str, tool: str, arguments: object, **fields: Any) -> Event:
    return Event(f"call-{call_id}", "tool_call", as_text(arguments), tool=tool, call_id=call_id, **fields)


def result_event(call_id: str, tool: str | None, text: str, failed: bool, **fields: Any) -> Event:
    return Event(result_id(call_id), "tool_result", text, tool=tool, call_id=call_id, is_error=failed, **fields)


def result_id(call_id: str) -> str:
    return f"result-{call_id}"


def without_packet(result: str) -> str:
    """Remove the packet that a hook has appended to a tool's result, after a blank line."""
    start = result.rfind(f"\n\n{PACKET_MARK}")
    if start >= 0 and result.rstrip().rpartition("\n")[2].startswith(PACKET_END):
        return result[:start]
    return result
