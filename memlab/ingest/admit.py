"""Which events become records. Every path into a store comes through `ingest`."""

import math
import sqlite3
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from memlab.errors import MemlabError
from memlab.ingest.clean import clean, own_words
from memlab.ingest.rows import Row, rows_for
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation
from memlab.runtime.writer import HOOK_TIMEOUT
from memlab.types import Event, Ingested

_BEFORE_START = 600  # seconds by which a host's run may be older than our process


def ingest(
    conversation: Conversation, events: Sequence[Event], values: Mapping[str, Any], history: bool = False
) -> Ingested:
    """Store the events, and with them the named values (such as a host's cursor). `history`: they may go far back."""
    settings = conversation.settings
    if not events and not values:
        return Ingested()
    if settings.held:  # neither stored nor buried, and the cursor stays: a host catches up once the file is mended
        conversation.faults.record("ingest", MemlabError("bad_settings_file", settings.problems[0]), lost=len(events))
        return Ingested(lost=len(events))
    deadline.extend(sum(len(event.text) for event in events) / 5e6 + len(events) / 5e3)
    if settings.project_off:
        with conversation.faults.guard("pause"):
            conversation.home.tombstones.pause(conversation.scopes[1], timeout=HOOK_TIMEOUT)
        conversation.writer.set_meta(values)
        return Ingested(refused=len(events))

    known: set[str] = set()
    position = None
    with conversation.faults.guard("store"):  # a damaged store must not stop the events from reaching the spool
        position = conversation.store.position
        known = conversation.store.known(event.id for event in events)
        known -= _make_room(conversation, [event for event in events if event.id in known])
    fresh = list({event.id: event for event in reversed(events) if event.id not in known}.values())[::-1]
    rows, more_values = rows_for(conversation, fresh)
    values = {**values, **more_values}

    counts = {"duplicate": len(events) - len(fresh)}
    try:
        if settings.records:
            rows = admitted(conversation, rows, _undated_past(events) if history or known else ())
        else:
            rows = _buried(conversation, rows, "cursor" in values)
    except (MemlabError, sqlite3.Error, OSError) as error:  # unchecked, a forgotten text could come back
        conversation.faults.record("tombstones", error, lost=len(rows))
        return Ingested(**counts, refused=len(fresh) - len(rows), lost=len(rows))
    counts["refused"] = len(fresh) - len(rows)
    if rows or values:
        outcome = conversation.writer.set_meta(values, ("add", {"rows": rows}), events=len(rows))
        if rows:
            counts["refused" if outcome == "skipped" else outcome] = len(rows)
    if counts.get("stored") and position is not None:
        with conversation.faults.guard("store"):
            conversation.hooks.call("memlab_stored", records=conversation.store.after(position))
    return Ingested(**counts)


def admitted(conversation: Conversation, rows: Sequence[Row], undated: Collection[str] = ()) -> list[Row]:
    """The rows that were neither forgotten nor said while memory was off.

    A project that is off leaves no tombstones. If it was since the last record, `undated` events count as said then.
    """
    home = conversation.home
    pauses = home.tombstones.pauses(*conversation.scopes)
    if any(end == math.inf for _, end in pauses):
        # Memory is on again though no command said so: a file was edited, or a run with MEMLAB=off has ended.
        own, *project = conversation.scopes
        home.tombstones.resume(own, max(home.started, home.config.modified, conversation.control.modified))
        for scope in project:
            home.tombstones.resume(scope, home.config.modified)
        pauses = home.tombstones.pauses(*conversation.scopes)
    if pauses and (unsure := [row for row in rows if row["event_id"] in undated]):
        latest = conversation.store.db.value("SELECT at FROM records ORDER BY seq DESC LIMIT 1") or 0
        if any(end > latest for _, end in home.tombstones.pauses(*conversation.scopes[1:])):
            home.tombstones.add([(row["event_id"], row["text"]) for row in unsure], HOOK_TIMEOUT)
    buried = home.tombstones.buried([(row["event_id"], row["text"]) for row in rows])
    return [
        row
        for row in rows
        if row["event_id"] not in buried and not any(start <= row["at"] < end for start, end in pauses)
    ]


def _undated_past(events: Sequence[Event]) -> set[str]:
    """The ids of those without a time that come before the latest prompt and have been answered."""
    asked = max((at for at, event in enumerate(events) if event.kind == "user" and not event.agent), default=0)
    answered = max((at + 1 for at, event in enumerate(events[:asked]) if event.kind != "user"), default=0)
    return {event.id for event in events[:answered] if event.at is None}


def _make_room(conversation: Conversation, repeats: Sequence[Event]) -> set[str]:
    """An adopted record gives up its event id when the host uses that id for something else."""
    store = conversation.store
    if not repeats or not (adopted := store.meta("adopted")):
        return set()
    ids = {
        event.id
        for event in repeats
        if (record := store.first("event_id = ? AND seq <= ?", event.id, adopted["through"]))
        and store.text(record.seq) != clean(conversation, own_words(event)).text
    }
    if ids:
        conversation.writer.submit(("release_ids", {"ids": list(ids), "through": adopted["through"]}))
    return ids


def _buried(conversation: Conversation, rows: Sequence[Row], from_log: bool) -> list[Row]:
    """Memory is off: leave what stops a later catch-up, and admit nothing."""
    tombstones = conversation.home.tombstones
    tombstones.pause(conversation.scopes[0], timeout=HOOK_TIMEOUT)
    if from_log and conversation.home.environment.values:  # what the log had before this run was not said in it
        rows = [row for row in rows if row["at"] > conversation.home.started - _BEFORE_START]
    if rows:
        tombstones.add([(row["event_id"], row["text"]) for row in rows], HOOK_TIMEOUT)
    return []
