"""Turns a host's events into rows for the store, leaving out memlab's own traffic and never-stored files."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from memlab.ingest.clean import clean, is_own_tool, own_words, well_formed
from memlab.ingest.never_store import NOTICE_START, NeverStore, notice
from memlab.runtime import clock
from memlab.runtime.conversation import Conversation
from memlab.types import Event

Row = dict[str, Any]
_NAMES = ("tool", "call_id", "agent")
_REMEMBERED = 200  # how many ids of memlab's own latest calls and events are kept
_UNCHECKED = f"{NOTICE_START}its call could not be checked against never_store]"


def rows_for(conversation: Conversation, events: Sequence[Event]) -> tuple[list[Row], dict[str, Any]]:
    """Return the rows for these new events, and the named values to save with them."""
    own = _OwnTraffic(conversation)
    events = [event for event in events if not own.was_seen(event)]
    rows = []
    for event, call in zip(events, calls_of(events), strict=True):
        if own.includes(event, call):
            continue
        row = row_for(conversation, event, call)
        if row:
            rows.append(row)
    return rows, own.changed_values()


def row_for(conversation: Conversation, event: Event, call: Event | None) -> Row | None:
    """Return the row for one event, or None if nothing of it is worth storing. `call` is from `calls_of`."""
    text = _storable_text(conversation, event, call)
    if text == event.text:
        return _row(conversation, event)
    row = _row(conversation, replace(event, text=text))
    if row:
        row["altered"] = "redacted"  # which also keeps archiving from offering it as the original
    return row


def _row(conversation: Conversation, event: Event) -> Row | None:
    words = own_words(event)
    if not words or words.isspace():
        # A call without arguments or a result without output still says that the tool ran.
        tool_ran = event.kind.startswith("tool_") and words == event.text and not is_own_tool(event.tool)
        if not tool_ran:
            return None
    text, altered = clean(conversation, words)
    if event.image:
        altered = "image"
    elif not altered and words != event.text:
        altered = "cut"
    row: Row = {name: well_formed(getattr(event, name) or "") or None for name in _NAMES}
    row["author"] = None
    if event.author:
        row["author"] = clean(conversation, event.author).text
    return row | {
        "event_id": well_formed(event.id),
        "kind": event.kind,
        "at": clock.seconds(event.at) if event.at else time.time(),
        "is_error": bool(event.is_error),
        "altered": altered,
        "state": "agent" if event.agent else "shown",
        "text": text,
    }


def calls_of(events: Sequence[Event]) -> list[Event | None]:
    """For each event that is a result, find its call among the events before it.

    Some providers give every call the same id. Calls that share one are answered in order, and if results are
    missing, the oldest calls are the unanswered ones.
    """
    results_left = Counter(event.call_id for event in events if event.kind == "tool_result")
    waiting: dict[str, list[Event]] = {}
    calls: list[Event | None] = []
    for event in events:
        call = None
        if event.call_id and event.kind == "tool_call":
            waiting.setdefault(event.call_id, []).append(event)
        elif event.call_id and event.kind == "tool_result":
            queue = waiting.get(event.call_id, [])
            while len(queue) > 1 and _is_unanswered(queue, event, results_left[event.call_id]):
                queue.pop(0)
            if queue:
                call = queue.pop(0)
            results_left[event.call_id] -= 1
        calls.append(call)
    return calls


def _is_unanswered(queue: list[Event], result: Event, results_left: int) -> bool:
    """Whether the oldest waiting call is not this result's."""
    if result.tool:
        return queue[0].tool != result.tool
    return len(queue) > results_left


class _OwnTraffic:
    """Tells the calls of memlab's tools, and their results, from all others. Many hosts name no tool on a result."""

    def __init__(self, conversation: Conversation) -> None:
        self._saved: dict[str, list[str]] = {"own_calls": [], "own_events": []}
        with conversation.faults.guard("store"):  # a damaged store must not stop the events from reaching the spool
            self._saved = {key: conversation.writer.meta(key) or [] for key in self._saved}
        self._call_ids = dict.fromkeys(self._saved["own_calls"])  # those whose latest call is ours
        self._event_ids = dict.fromkeys(self._saved["own_events"])

    def was_seen(self, event: Event) -> bool:
        """Whether the host is repeating one of our events, which must not take its call id back from a later call."""
        return well_formed(event.id) in self._event_ids and (not event.tool or is_own_tool(event.tool))

    def includes(self, event: Event, call: Event | None) -> bool:
        """Whether the event is ours. Call it for each event, in order."""
        call_id = well_formed(event.call_id or "")
        if event.tool or event.kind != "tool_result":
            ours = is_own_tool(event.tool)
        elif call:
            ours = is_own_tool(call.tool)
        else:
            ours = call_id in self._call_ids
        if call_id and event.kind == "tool_call":
            self._call_ids.pop(call_id, None)
            if ours:
                self._call_ids[call_id] = None
        if call_id and ours:
            self._event_ids[well_formed(event.id)] = None
        return ours

    def changed_values(self) -> dict[str, Any]:
        now = {"own_calls": list(self._call_ids), "own_events": list(self._event_ids)}
        return {key: ids[-_REMEMBERED:] for key, ids in now.items() if ids != self._saved[key]}


def _storable_text(conversation: Conversation, event: Event, call: Event | None) -> str:
    """Return the event's text without the content of any file that `never_store` lists."""
    patterns = conversation.settings.never_store
    if not patterns or not event.kind.startswith("tool_"):
        return event.text
    call_text = _call_text(conversation, event, call)
    if call_text is None:
        return _UNCHECKED
    if call_text.startswith(NOTICE_START):
        return call_text
    paths = NeverStore(patterns, conversation.workspace, event.cwd, call_text)
    pattern = paths.named_by_call()
    if pattern:
        return notice(pattern)
    if event.kind == "tool_result":
        return paths.without_quoted_lines(event.text)
    return event.text


def _call_text(conversation: Conversation, event: Event, call: Event | None) -> str | None:
    """Return the arguments of the call that the event is or answers. None if they are out of reach for now."""
    if event.kind == "tool_call":
        return event.text
    if call:
        return call.text
    if not event.call_id and event.tool == "shell":
        # The output of a command that the user typed has no call. It opens with the command, in a code block.
        return event.text.partition("```")[2].partition("```")[0]
    if not event.call_id:
        return ""
    store = conversation.store
    with conversation.faults.guard("store"):  # an earlier hook, perhaps in another process, stored the call
        conversation.writer.flush()
        if not store.spool.waiting():
            stored = store.latest_call(well_formed(event.call_id))
            return store.text(stored.seq) if stored else ""
    return None
