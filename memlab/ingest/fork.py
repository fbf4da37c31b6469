"""A fork starts with its parent's past and settings."""

import time
from datetime import datetime
from itertools import islice

from memlab.ingest import tombstones
from memlab.ingest.pauses import follow_switches
from memlab.ingest.rows import Row
from memlab.runtime import clock, deadline, pauses
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Write
from memlab.store import forgetting
from memlab.store.changes import Add
from memlab.store.record import Record
from memlab.store.records import Records

_BATCH = 500


def fork(child: Conversation, parent: Conversation, through: str | None, at: datetime | None = None) -> bool:
    """Copy what is not copied yet. Return False if nothing is known of the parent."""
    if child.manifest.get("parent") == parent.id:
        return True
    if not child.policy.allows(Write.STATE):
        return False
    forked = clock.seconds(at) if at else time.time()
    _copy_pauses(child, parent, forked)  # a parent that only ever ran with MEMLAB=off has pauses, but no folder
    if not parent.folder.exists():
        return False
    parent.writer.flush()
    _copy_settings(child, parent)
    _copy_records(child, parent, through)
    # The tombstones of release 0.1.0 bar only the very text, and a fork's transcript may hold a preview of it.
    purged = [(id, "") for id in forgetting.purged_ids(parent.store) if tombstones.is_unique_id(id)]
    if purged:
        tombstones.add(child, purged)
    child.manifest.describe(parent=parent.id)
    child.writer.set_meta({key: parent.store.meta(key) for key in ("continued", "plan", "approved_plan")})
    return True


def _copy_pauses(child: Conversation, parent: Conversation, forked: float) -> None:
    own, inherited = pauses.conversation_scope(child.id), pauses.conversation_scope(parent.id)
    spans = child.home.tombstones.pauses(own, inherited)
    copied = {span.start for span in spans[own]}
    for span in spans[inherited]:
        if span.start not in copied:
            child.home.tombstones.pause(own, span.start, max(span.start, forked) if span.open else span.end)


def _copy_settings(child: Conversation, parent: Conversation) -> None:
    control = parent.control.layer
    values = dict(control.values)
    if "enabled" in control.doubted:
        values["enabled"] = False
    elif values.get("enabled") and not parent.settings.enabled:
        del values["enabled"]  # an `on` from before the present wider `off`
    if not values:
        return
    values |= child.control.layer.values
    if values.get("enabled"):
        follow_switches(child)
        pauses.let_in(child.home, pauses.conversation_scope(child.id), child.layers.wider_offs, True, time.time())
    child.control.update(values)
    child.manifest.save()
    follow_switches(child)


def _copy_records(child: Conversation, parent: Conversation, through: str | None) -> None:
    last = parent.store.position
    if through:
        last = parent.store.seq_of(through) or 0
    if not last:  # the point of the fork is unknown, and the host's replay brings the past
        return
    own = pauses.conversation_scope(child.id)
    barred = [span for span in child.home.tombstones.pauses(own)[own] if not span.open]  # it may have been deleted
    records = iter(parent.store.through(last))
    while batch := list(islice(records, _BATCH)):
        deadline.extend(0.5)
        rows = [_row(parent.store, record) for record in batch if not any(span.holds(record.at) for span in barred)]
        refused = tombstones.refused(child, [(row["event_id"], row["text"]) for row in rows], parent.id)
        rows = [row for row in rows if row["event_id"] not in refused]
        position = child.store.position
        child.writer.submit(Add(rows), events=len(rows))
        child.hooks.call("memlab_stored", records=child.store.after(position))


def _row(store: Records, record: Record) -> Row:
    receipts = store.receipts.copy_of(record.seq)
    return {**record._asdict(), "text": store.text(record.seq), "receipts": receipts}
