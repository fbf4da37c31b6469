"""What hosts send and log, as JSON of a shape that nothing guarantees."""

import json
from collections.abc import Mapping
from typing import Any

from memlab import MemlabError

Json = Mapping[str, Any]
# What a row of an unexpected shape raises. OSError is for a time out of the system's range.
MALFORMED = (AttributeError, LookupError, OSError, OverflowError, TypeError, ValueError, MemlabError)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def session_id(payload: Json) -> str:
    if isinstance(id := payload.get("session_id"), str) and id:
        return id
    raise MemlabError("bad_payload", "A hook came without a session_id.")
