"""Reads what a tool was asked to do from its stored call."""

import json
from contextlib import suppress
from typing import Any

from memlab.store.record import Record
from memlab.store.records import Records

SHELLS = {
    *("bash", "pwsh", "powershell", "shell", "shell_command", "local_shell", "exec_command", "run_shell_command"),
    "runcommand",  # TRAE
}
PATH_KEYS = ("file_path", "filePath", "absolute_path", "notebook_path", "path")
_TARGET_KEYS = ("command", "cmd", "pattern", *PATH_KEYS, "url", "query", "description")
_MOST_READ = 2**20


def arguments(store: Records, record: Record) -> dict[str, Any]:
    """Return the arguments of a call, or of a result's call. Ones that are not a JSON object come under the key ""."""
    call = record if record.kind == "tool_call" else store.call_of(record)
    text = store.text(call.seq, 0, _MOST_READ) if call else ""
    with suppress(ValueError, RecursionError):
        parsed = json.loads(text)
        if isinstance(parsed, dict):
            return parsed
    return {"": text} if text else {}


def target(store: Records, record: Record) -> str:
    """Return the command, file or address that the call was aimed at; empty if unknown."""
    given = arguments(store, record)
    values = (given.get(key) for key in (*_TARGET_KEYS, *given))
    return next((value for value in values if isinstance(value, str) and value), "")
