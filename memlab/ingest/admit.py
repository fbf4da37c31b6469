"""Decides which events become records. Every path from a host into a store comes through `ingest`."""

import sqlite3
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.ingest import branches, pauses, placing, tombstones
from memlab.ingest.clean import clean, own_words
from memlab.ingest.rows import Row, rows_for
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation
from memlab.runtime.faults import explain
from memlab.runtime.policy import Write
from memlab.runtime.writer import HOOK_TIMEOUT
from memlab.store.changes import Add, ReleaseIds
from memlab.types import Event, Ingested

_BEFORE_START = 600  # seconds by which a host's run may be older than our process
_SEEN_WHILE_OFF = ("", "each undated event from a time when its project was off has a tombstone")


def ingest(
    conversation: Conversation, events: Sequence[Event], values: Mapping[str, Any], history: bool = False
) -> Ingested:
    """Store the events, and with them the named values (such as a host's cursor). `history`: they may go far back."""
    if not events and not values:
        return Ingested()
    if events and not conversation.manifest.saved:
        placing.join_repository(conversation, [event.branch for event in events])
    settings = conversation.settings
    if settings.held:  # nothing is stored or barred, and the cursor stays: the host catches up once the file is right
        conversation.faults.record("ingest", MemlabError("bad_settings_file", settings.problems[0]), lost=len(events))
        return Ingested(lost=len(events))
    deadline.extend(sum(len(event.text) for event in events) / 5e6 + len(events) / 5e3)

    position, known = _stored_already(conversation, events)
    fresh = _first_of_each_id([event for event in events if event.id not in known])
    duplicate = len(events) - len(fresh)
    rows, more_values = rows_for(conversation, fresh)
    try:
        if conversation.policy.allows(Write.CONTENT):
            rows = _admitted(conversation, fresh, rows, _undated_past(events) if history or known else ())
        else:
            _bar(conversation, fresh, rows, from_log="cursor" in values)
            rows = []
    except (MemlabError, sqlite3.Error, OSError) as error:  # unchecked, a forgotten text could come back
        conversation.faults.record("tombstones", error, lost=len(rows))
        conversation.notices.add(tr("memlab is not recording. {cause}", cause=explain(error)))
        return Ingested(duplicate=duplicate, refused=len(fresh) - len(rows), lost=len(rows))

    counts = {"duplicate": duplicate, "refused": len(fresh) - len(rows)}
    values = {**values, **more_values}
    if rows or values:
        outcome = conversation.writer.set_meta(values, Add(rows), events=len(rows))
        key = "refused" if outcome == "skipped" else outcome
        counts[key] = counts.get(key, 0) + len(rows)
    if counts.get("stored") and position is not None:
        with conversation.faults.guard("store"):
            branches.note_logged(conversation, fresh)
            conversation.hooks.call("memlab_stored", records=conversation.store.after(position))
    return Ingested(**counts)


def _stored_already(conversation: Conversation, events: Sequence[Event]) -> tuple[int | None, set[str]]:
    """Return the latest seq and the ids that are stored. A damaged store must not keep events from the spool."""
    with conversation.faults.guard("store"):
        position = conversation.store.position
        known = conversation.store.known(event.id for event in events)
        return position, known - _release_adopted_ids(conversation, [event for event in events if event.id in known])
    return None, set()


def _first_of_each_id(events: Sequence[Event]) -> list[Event]:
    by_id: dict[str, Event] = {}
    for event in events:
        by_id.setdefault(event.id, event)
    return list(by_id.values())


def _admitted(
    conversation: Conversation, events: Sequence[Event], rows: Sequence[Row], undated_past: Collection[str]
) -> list[Row]:
    """Keep the rows that were neither forgotten nor said while memory was off."""
    rows = pauses.said_while_on(conversation, rows, {event.id for event in events if event.at is None})
    rows = pauses.said_in_open_projects(conversation, rows, {event.id: event.cwd for event in events if event.cwd})
    unsure = [row for row in rows if row["event_id"] in undated_past]
    if unsure and _missed_a_pause(conversation):
        tombstones.add(conversation, _contents(unsure), HOOK_TIMEOUT)
    refused = tombstones.refused(conversation, _contents(rows))
    return [row for row in rows if row["event_id"] not in refused]


def _missed_a_pause(conversation: Conversation) -> bool:
    """Whether its project was off since its last record, and no tombstones say which undated events belong there."""
    latest = conversation.store.latest_time() or 0
    return pauses.project_was_off_since(conversation, latest) and not tombstones.refused(
        conversation, [_SEEN_WHILE_OFF]
    )


def _bar(conversation: Conversation, events: Sequence[Event], rows: Sequence[Row], from_log: bool) -> None:
    """Memory is off, so leave what stops a later catch-up: a pause for dated events, and tombstones for copies."""
    since = pauses.off_since(conversation, rows)
    settings = conversation.settings
    contents = _contents(rows)
    if settings.project_off:  # as little as can be is written. A host's transcript has dates, so the pause suffices
        undated = set() if conversation.policy.runtime.in_host else {one.id for one in events if one.at is None}
        contents = [content for content in contents if content[0] in undated]
        if contents:
            contents.append(_SEEN_WHILE_OFF)
    elif from_log:  # what the log had before was said while memory was on, and may be read again later
        if settings.run_switch:
            since = conversation.home.started - _BEFORE_START
        contents = _contents([row for row in rows if row["at"] >= since])
    if contents:
        tombstones.add(conversation, contents, HOOK_TIMEOUT)


def _contents(rows: Sequence[Row]) -> list[tuple[str, str]]:
    return [(row["event_id"], row["text"]) for row in rows]


def _undated_past(events: Sequence[Event]) -> set[str]:
    """Return the ids of the events without a time that come before the latest prompt and have been answered."""
    asked = max((at for at, event in enumerate(events) if event.kind == "user" and not event.agent), default=0)
    answered = max((at + 1 for at, event in enumerate(events[:asked]) if event.kind != "user"), default=0)
    return {event.id for event in events[:answered] if event.at is None}


def _release_adopted_ids(conversation: Conversation, repeats: Sequence[Event]) -> set[str]:
    """An adopted record gives up its event id when the host uses that id for something else. Return those ids."""
    store = conversation.store
    adopted = store.meta("adopted") if repeats else None
    if not adopted:
        return set()
    ids = set()
    for event in repeats:
        record = store.by_event(event.id)
        if record is None or record.seq > adopted["through"]:
            continue
        if store.text(record.seq) != clean(conversation, own_words(event)).text:
            ids.add(event.id)
    if ids:
        conversation.writer.submit(ReleaseIds(list(ids), adopted["through"]))
    return ids
