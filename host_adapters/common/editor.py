"""An editor whose hooks are all that memlab hears of a conversation. There is no log to follow or import."""

import os
from contextlib import suppress
from typing import Any

from host_adapters.common.events import call_event, result_event
from host_adapters.common.hook_host import HookHost
from host_adapters.common.values import Json, as_text, parse_json, text_field
from memlab import Check, Event, Kind, tr

_OUTPUT_KEYS = ("output", "stdout", "stderr")


class EditorHost(HookHost):
    def install(self) -> list[str]:
        return [*super().install(), self._not_run()]

    def obstacles(self) -> list[Check]:
        return [Check(True, self._not_run(), warning=True)]

    def _not_run(self) -> str:
        return tr("memlab has never been run in {host}: it was built from the documentation alone.", host=self.title)


def message_event(kind: Kind, text: str, id: str | None = None) -> Event:
    return Event(f"{kind}-{id or os.urandom(8).hex()}", kind, text)


def tool_events(payload: Json, tool: str, response: object, failed: bool = False) -> list[Event]:
    """Return a call and its result. A command's result is its output and exit code, and not their JSON."""
    call_id = text_field(payload, "tool_use_id") or os.urandom(8).hex()
    fields = unquoted(response)
    text = as_text(response or "")
    if isinstance(fields, dict) and any(isinstance(fields.get(key), str) for key in _OUTPUT_KEYS):
        lines = [as_text(fields[key]) for key in _OUTPUT_KEYS if fields.get(key)]
        code = fields.get("exitCode", fields.get("exit_code"))
        if code is not None:
            text = "\n".join([*lines, f"Exit code: {code}"])
            failed = failed or code != 0
    return [call_event(call_id, tool, payload.get("tool_input", {})), result_event(call_id, tool, text, failed)]


def unquoted(value: Any) -> Any:
    """Return the object that a field holds, which some hooks send as JSON text."""
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError):
            return parse_json(value)
    return value
