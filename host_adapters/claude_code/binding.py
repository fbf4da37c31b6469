"""Ties the model's calls of our tools to the conversation whose PreToolUse hook announced them."""

import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

from host_adapters.claude_code.cursor import keep_latest
from host_adapters.claude_code.payload import Payload
from host_adapters.common.replies import reply

TOOL_PREFIX = "mcp__plugin_memlab_memlab__"
_READ_ONLY = (f"{TOOL_PREFIX}memory_search", f"{TOOL_PREFIX}memory_read")


class _Call(NamedTuple):
    session: str
    tool: str
    arguments: Any


class Calls:
    def __init__(self) -> None:
        self._announced: dict[str, _Call] = {}
        self._lock = threading.Lock()

    def announce(self, session: str, payload: Payload) -> str:
        name = payload.text("tool_name")
        call = _Call(session, name.rpartition("__")[2], payload.value("tool_input") or {})
        with self._lock:
            self._announced[payload.text("tool_use_id")] = call
            keep_latest(self._announced, 100)
        if name in _READ_ONLY:
            return reply(payload.event, permissionDecision="allow")
        return ""

    def claim(self, tool: str, arguments: Mapping[str, Any], meta: Mapping[str, Any]) -> str | None:
        """An announcement serves once. A client that sends no id must make the very call that one hook announced."""
        named = meta.get("claudecode/toolUseId")
        with self._lock:
            if named:
                ids = [id for id in self._announced if id == named]
            else:
                ids = [id for id, call in self._announced.items() if (call.tool, call.arguments) == (tool, arguments)]
            if len({self._announced[id].session for id in ids}) != 1:
                return None
            return self._announced.pop(ids[0]).session
