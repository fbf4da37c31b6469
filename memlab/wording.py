"""How commands print numbers, times, values and records."""

import json
from typing import Any

from memlab.i18n import tr, translatable, trn
from memlab.runtime.clock import local
from memlab.runtime.settings import Settings
from memlab.store.record import Record
from memlab.types import Hit

OWN_SOURCE = "control.json"  # where a conversation's own values come from
_SOURCES = (translatable("default"), translatable("project"), translatable("this host"), translatable("this run"))
_SPEAKERS = {
    "user": translatable("user"),
    "assistant": translatable("assistant"),
    "note": translatable("note"),
    "rule": translatable("rule"),
    "the model's persona": translatable("the model's persona"),
    "model": translatable("model"),
}


def characters(number: int) -> str:
    return trn("{n} character", "{n} characters", number)


def size(number: int) -> str:
    """Write a number of bytes."""
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if number >= scale:
            return f"{number / scale:,.1f} {unit}"
    return trn("{n} byte", "{n} bytes", number)


def moment(at: float) -> str:
    return f"{local(at):%Y-%m-%d %H:%M}"


def shown(value: object) -> str:
    """Write a setting's value as a person types it."""
    if value is None:
        return tr("unset")
    if value is True:
        return "on"
    if value is False:
        return "off"
    if isinstance(value, str) and value:
        return value
    return json.dumps(value, ensure_ascii=False)


def source(name: str) -> str:
    """Say where a setting's value comes from. A variable, and a file that is meant to be edited, keep their names."""
    if name == OWN_SOURCE:
        return tr("this conversation")
    if name == f"mistake in {OWN_SOURCE}":
        return tr("mistake in {source}", source=OWN_SOURCE)
    if name.startswith("mistake in "):
        return tr("mistake in {source}", source=source(name.removeprefix("mistake in ")))
    if name.endswith(" settings form"):
        return tr("{host} settings form", host=name.removesuffix(" settings form"))
    return tr(name) if name in _SOURCES else name


def setting_line(settings: Settings, key: str, understood: str = "") -> str:
    """Write a setting as `limit 5 (project)`. The source is left out if the sentence makes it `understood`."""
    entry = settings.entry(key)
    if entry["source"] == understood:
        return f"{key} {shown(entry['value'])}"
    return f"{key} {shown(entry['value'])} ({source(entry['source'])})"


def speaker(record: Record) -> str:
    """Say who or which tool a record came from: `Record.speaker`, in the user's language."""
    tool = record.tool or tr("tool")
    name = record.author or record.kind
    if record.kind.startswith("tool_") and record.is_error:
        name = tr("{tool} error", tool=tool)
    elif record.kind == "tool_call":
        name = tr("{tool} call", tool=tool)
    elif record.kind == "tool_result":
        name = tr("{tool} result", tool=tool)
    elif record.agent and record.kind == "user":
        name = tr("task")
    elif name in _SPEAKERS:
        name = tr(_SPEAKERS[name])
    if record.agent:
        return tr("subagent {name}", name=name)
    return name


def listing(lines: list[str], most: int = 20) -> list[str]:
    """Keep the first lines of a long list. The result's data has them all."""
    if len(lines) <= most:
        return lines
    return [*lines[:most], tr("… and {number:,} more", number=len(lines) - most)]


def label(record: Record, ref: str = "") -> str:
    """Describe a record without any of its text."""
    return f"{ref or record.ref} · {moment(record.at)} · {speaker(record)} · {characters(record.size)}"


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


def hit_facts(hit: Hit) -> dict[str, Any]:
    return {**facts(hit.record, hit.ref), "text": hit.text, "relevance": hit.relevance, "notes": list(hit.notes)}
