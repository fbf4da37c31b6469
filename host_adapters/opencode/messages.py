"""OpenCode's messages as events. A fork gives its copies new ids but the same times, so times name the events."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from host_adapters.common.spill import unseen
from host_adapters.common.values import Json, as_text
from memlab import Event

RESULT = "result-"  # then the plugin's key for the call


def created(message: Json) -> int:
    return int(message["info"]["time"]["created"])


def finished(message: Json) -> bool:
    return "completed" in message["info"]["time"]


def is_summary(message: Json) -> bool:
    return message["info"].get("summary") is True


def events_in(message: Json, agent: str | None = None) -> Iterator[Event]:
    """What is final in the message. Synthetic text is the host's or a plugin's, and ignored text is only displayed."""
    role, parts = message["info"]["role"], message["parts"]
    key, at = f"{agent}-{created(message)}" if agent else str(created(message)), _time(created(message))
    texts = [part for part in parts if part["type"] == "text" and not (part.get("synthetic") or part.get("ignored"))]
    if texts and (role == "user" or finished(message)) and not is_summary(message):
        yield Event(f"{role}-{key}", role, "\n\n".join(part["text"] for part in texts), at, agent=agent)
    tools = [part for part in parts if part["type"] == "tool" and part["state"]["status"] in ("completed", "error")]
    events = [event for part in tools for event in _tool(part, f"{key}-{part['callID']}", agent)]
    yield from sorted(events, key=lambda event: event.kind != "tool_call")  # a step's calls come before its results


def shown_ids(outline: Sequence[Sequence[Any]]) -> Iterator[str]:
    for time, role, calls in outline:
        yield f"{role}-{time}"
        for call, whole in calls:
            yield f"call-{time}-{call}"
            if whole:
                yield f"{RESULT}{time}-{call}"


def _tool(part: Json, key: str, agent: str | None) -> Iterator[Event]:
    state, metadata = part["state"], part["state"].get("metadata") or {}
    start, end = _time(state["time"]["start"]), _time(state["time"]["end"])
    call = Event(
        f"call-{key}", "tool_call", as_text(state["input"]), start, tool=part["tool"], call_id=key, agent=agent
    )
    failed = state["status"] == "error"
    text = state["error" if failed else "output"]
    result = replace(call, id=RESULT + key, kind="tool_result", text=text, at=end, image=bool(state.get("attachments")))
    yield call
    yield (result := replace(result, is_error=failed or bool(metadata.get("exit"))))
    # What OpenCode cut from a long result is an event of its own, since the model has never seen it.
    if (path := Path(metadata.get("outputPath") or "")).match("opencode/tool-output/tool_*"):
        with suppress(OSError):
            whole = path.read_text("utf-8", errors="replace")
            yield replace(result, id=f"cut-{key}", text=unseen(whole, set(text.splitlines())), image=False)


def _time(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)
