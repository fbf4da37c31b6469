"""How commands print numbers, times, values and records."""

import json
from typing import Any

from memlab.runtime.clock import local
from memlab.store.record import Record


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def moment(at: float) -> str:
    return f"{local(at):%Y-%m-%d %H:%M}"


def shown(value: object) -> str:
    """A setting's value as a person types it."""
    if value is None:
        return "unset"
    if isinstance(value, bool):
        return "on" if value else "off"
    return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)


def listing(lines: list[str], most: int = 20) -> list[str]:
    """The first lines of a long list. The result's data has them all."""
    return lines if len(lines) <= most else [*lines[:most], f"… and {len(lines) - most:,} more"]


def label(record: Record, ref: str = "") -> str:
    """A record without any of its text."""
    return f"{ref or record.ref} · {moment(record.at)} · {record.speaker} · {count(record.size, 'character')}"


def facts(record: Record, ref: str = "") -> dict[str, Any]:
    """The same for a result's data."""
    return {
        "id": ref or record.ref,
        "event_id": record.event_id,
        "kind": record.kind,
        "who": record.speaker,
        "at": record.at,
        "size": record.size,
        "state": record.state,
        "pinned": bool(record.pinned),
    }
