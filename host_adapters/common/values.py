"""Reads and writes the JSON that hosts send and log. Nothing guarantees its shape."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import orjson

from memlab import MemlabError, tr

Json = Mapping[str, Any]
# What a row of an unexpected shape raises. OSError is for a time out of the system's range.
MALFORMED = (AttributeError, LookupError, OSError, OverflowError, TypeError, ValueError, MemlabError)


def parse_json(content: bytes | str) -> Any:
    """Parse JSON, or raise ValueError. Half a surrogate pair, as a JavaScript host's cut leaves, becomes U+FFFD."""
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError:
        pass  # orjson also refuses a byte order mark and NaN, which the standard library takes
    try:
        return json.loads(_repaired_json(json.loads(content)))
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def dump_json(value: object) -> str:
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:  # Python spells a file name that is not UTF-8 with half surrogates
        return _repaired_json(value)


def as_text(value: object) -> str:
    """Spell a value as a record's text. Tombstones hash that text, so its spacing must never change."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)


def as_object(value: object) -> Json:
    """Return the value if it is a JSON object, and otherwise an empty one."""
    if isinstance(value, dict):
        return value
    return {}


def text_field(row: Json, name: str) -> str | None:
    """Return a field's text, or None if it is absent, empty or no text."""
    value = row.get(name)
    if isinstance(value, str) and value:
        return value
    return None


def time_field(row: Json, name: str) -> datetime | None:
    """Return a field's ISO time, or None if it is absent or no such time."""
    try:
        return datetime.fromisoformat(row[name])
    except (KeyError, TypeError, ValueError):
        return None


def session_id(payload: Json) -> str:
    id = text_field(payload, "session_id")
    if id is None:
        raise MemlabError("bad_payload", tr("A hook came without a session_id."))
    return id


def _repaired_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
