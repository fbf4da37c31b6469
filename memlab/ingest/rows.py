"""Turns a host's events into rows for the store, leaving out memlab's own traffic."""

import time
from collections.abc import Sequence
from typing import Any

from memlab.ingest.clean import clean, is_own_tool, own_words, well_formed
from memlab.runtime import clock
from memlab.runtime.conversation import Conversation
from memlab.types import Event

Row = dict[str, Any]
_NAMES = ("tool", "call_id", "agent")
_OWN_CALLS = 200  # how many of our latest tool calls are remembered, to know their results by


def rows_for(conversation: Conversation, events: Sequence[Event]) -> tuple[list[Row], dict[str, Any]]:
    """Return the rows for these new events, and the named values to save with them."""
    own_calls: list[str] = []
    with conversation.faults.guard("store"):  # a damaged store must not stop the events from reaching the spool
        own_calls = conversation.writer.meta("own_calls") or []
    calls = [event.call_id for event in events if event.call_id and is_own_tool(event.tool)]
    values = {"own_calls": list(dict.fromkeys(own_calls + calls))[-_OWN_CALLS:]} if calls else {}
    ours = {*own_calls, *calls}
    return [row for event in events if event.call_id not in ours and (row := row_for(conversation, event))], values


def row_for(conversation: Conversation, event: Event) -> Row | None:
    text = own_words(event)
    # A call without arguments or a result without output still says that the tool ran.
    if (not text or text.isspace()) and (text != event.text or is_own_tool(event.tool) or "tool" not in event.kind):
        return None
    stripped = "" if text == event.text else "cut"
    text, altered = clean(conversation, text)
    names = {name: well_formed(getattr(event, name) or "") or None for name in _NAMES}
    return {
        **names,
        "author": event.author and clean(conversation, event.author).text,
        "event_id": well_formed(event.id),
        "kind": event.kind,
        "at": clock.seconds(event.at) if event.at else time.time(),
        "is_error": bool(event.is_error),
        "altered": "image" if event.image else altered or stripped,
        "state": "agent" if event.agent else "shown",
        "text": text,
    }
