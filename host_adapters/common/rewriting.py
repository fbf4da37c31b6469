"""A host that builds each request anew from its own originals, and whose shim uses hooks/shared/rewriting.js.

Such a host copies a message's time into a fork, and shows it in each request. So times name the events.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from host_adapters.common.loader import LoaderHost
from host_adapters.common.spill import unseen
from host_adapters.common.values import Json, as_text
from memlab import Event, Host, Session, Step, Usage

_RESULT = "result-"  # then the shim's key for the call


class RewritingHost(LoaderHost):
    archives = True
    keeps_receipts = False


def time_of(milliseconds: float) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


def message_id(role: str, time: object, repeats: int = 0) -> str:
    """Name a message's text. Queued prompts can share a millisecond: `repeats` counts those before this one."""
    if repeats:
        return f"{role}-{time}-{repeats}"
    return f"{role}-{time}"


def tool_call(key: str, tool: str, arguments: object, at: datetime, agent: str | None = None) -> Event:
    """`key` is the time of the message that made the call, a dash, and the call's id."""
    return Event(f"call-{key}", "tool_call", as_text(arguments), at, tool=tool, call_id=key, agent=agent)


def tool_result(key: str, tool: str, text: str, at: datetime, **more: Any) -> Event:
    return Event(f"{_RESULT}{key}", "tool_result", text, at, tool=tool, call_id=key, **more)


def cut_from(result: Event, saved: Path) -> list[Event]:
    """Return what the host cut from a long result, as an event of its own, since the model has never seen it."""
    try:
        whole = saved.read_text("utf-8", errors="replace")
    except OSError:  # hosts delete these files after a while
        return []
    text = unseen(whole, set(result.text.splitlines()))
    return [replace(result, id=f"cut-{result.call_id}", text=text, image=False)]


def fork(host: Host, session: Session, parent: str, inherited: Sequence[str], at: datetime) -> None:
    """Copy the parent's records up to the last inherited event that it has. Later ones may have been said while off."""
    stored = host.lab.session(parent).stored(inherited) or set()
    last = next((id for id in reversed(inherited) if id in stored), "none")
    session.fork_from(parent, last, at=at)


def step_options(payload: Json, also_visible: Iterable[str] = ()) -> dict[str, Any]:
    """Turn a shim's account of a request into the options of `Session.pre_step`."""
    return {
        "visible": [*_shown_ids(payload["shown"]), *also_visible],
        "planning": payload.get("planning"),
        "usage": Usage(payload.get("contextTokens"), payload.get("contextWindow")),
    }


def step_reply(step: Step) -> dict[str, Any]:
    # Each request starts from the originals, so a result comes back by getting no receipt.
    receipts = {id.removeprefix(_RESULT): text for id, text in step.replacements.items() if id not in step.restored}
    return {
        "packet": step.packet.text if step.packet else None,
        "receipts": receipts,
        "restored": step.messages,
        "notice": step.notice,
    }


def _shown_ids(outline: Sequence[Sequence[Any]]) -> Iterator[str]:
    seen = Counter[tuple[str, int]]()
    for time, role, calls in outline:
        yield message_id(role, time, seen[role, time])
        seen[role, time] += 1
        for call, whole in calls:
            yield f"call-{time}-{call}"
            if whole:
                yield f"{_RESULT}{time}-{call}"
