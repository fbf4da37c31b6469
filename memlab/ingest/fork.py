"""A fork starts with its parent's past and controls."""

import math
import time
from itertools import islice

from memlab.ingest.admit import admitted
from memlab.ingest.rows import Row
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation
from memlab.store.record import Record
from memlab.store.records import Store


def fork(child: Conversation, parent: Conversation, through: str | None) -> bool:
    """Copy what is not copied yet. False if nothing is known of the parent."""
    if child.manifest.get("parent") == parent.id:
        return True
    if child.settings.project_off or child.home.environment.values:
        return False
    tombstones = child.home.tombstones  # a parent that only ever ran with MEMLAB=off has pauses, but no folder
    own = {start for start, _ in tombstones.pauses(child.scopes[0])}
    for start, end in tombstones.pauses(parent.scopes[0]):
        if start not in own:
            tombstones.pause(child.scopes[0], start, time.time() if end == math.inf else end)
    if not parent.folder.exists():
        return False
    parent.writer.flush()
    controls = parent.control.layer
    if controls.values or controls.doubted:
        doubt = {"enabled": False} if "enabled" in controls.doubted else {}
        child.set_control({**controls.values, **doubt, **child.control.layer.values})

    last = parent.store.db.value("SELECT seq FROM records WHERE event_id = ?", through) if through else None
    if last or not through:  # otherwise the point of the fork is unknown, and the host's replay brings the past
        records = iter(parent.store.select("seq <= ? ORDER BY seq", last or parent.store.position))
        while batch := list(islice(records, 500)):
            deadline.extend(0.5)
            rows = [_row(parent.store, record) for record in batch]
            rows = admitted(child, rows) if child.settings.records else rows
            position = child.store.position
            child.writer.submit(("add", {"rows": rows}), events=len(rows))
            child.hooks.call("memlab_stored", records=child.store.after(position))
    child.manifest.describe(parent=parent.id)
    child.writer.set_meta({key: parent.store.meta(key) for key in ("continued", "plan")})
    return True


def _row(store: Store, record: Record) -> Row:
    receipts = store.db.rows("SELECT batch, at, size, after_seq, restored_at FROM receipts WHERE seq = ?", record.seq)
    return {**record._asdict(), "text": store.text(record.seq), "receipts": receipts}
