"""How commands print numbers, times, values and records."""

import json
from typing import Any

from memlab.i18n import tr, trn
from memlab.runtime.clock import local
from memlab.store.record import Record


def characters(number: int) -> str:
    return trn("{n} character", "{n} characters", number)


def moment(at: float) -> str:
    return f"{local(at):%Y-%m-%d %H:%M}"


def shown(value: object) -> str:
    """Write a setting's value as a person types it."""
    if value is None:
        return "unset"
    if value is True:
        return "on"
    if value is False:
        return "off"
    if isinstance(value, str) and value:
        return value
    return json.dumps(value, ensure_ascii=False)


def listing(lines: list[str], most: int = 20) -> list[str]:
    """Keep the first lines of a long list. The result's data has them all."""
    if len(lines) <= most:
        return lines
    return [*lines[:most], tr("… and {number:,} more", number=len(lines) - most)]


def label(record: Record, ref: str = "") -> str:
    """Describe a record without any of its text."""
    return f"{ref or record.ref} · {moment(record.at)} · {record.speaker} · {characters(record.size)}"


def facts(record: Record, ref: str = "") -> dict[str, Any]:
    """Describe a record without any of its text, for a result's data."""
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
