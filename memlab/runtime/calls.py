"""What a tool was asked to do, read from its stored call."""

import json
from contextlib import suppress
from typing import Any

from memlab.store.record import Record
from memlab.store.records import Records

PATH_KEYS = ("file_path", "filePath", "absolute_path", "notebook_path", "path")
_TARGET_KEYS = ("command", "cmd", "pattern", *PATH_KEYS, "url", "query", "description")
_MOST_READ = 2**20


def arguments(store: Records, record: Record) -> dict[str, Any]:
    """The arguments of a call, or of a result's call. Ones that are not a JSON object come under the key ""."""
    call = record if record.kind == "tool_call" else store.call_of(record)
    text = store.text(call.seq, 0, _MOST_READ) if call else ""
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text), dict):
            return parsed
    return {"": text} if text else {}


def target(store: Records, record: Record) -> str:
    """The command, file or address that it was aimed at; empty if unknown."""
    given = arguments(store, record)
    return next((value for key in (*_TARGET_KEYS, *given) if isinstance(value := given.get(key), str) and value), "")
