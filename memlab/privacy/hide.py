"""Hiding records and bringing them back. Either can be run again after a crash."""

import json
import time
from collections.abc import Sequence
from typing import Any

from memlab.context.plugin import reissue
from memlab.privacy.select import first_id, raw_text
from memlab.runtime.conversation import Conversation
from memlab.store.changes import EACH
from memlab.store.record import Record
from memlab.store.tombstones import Content


def hide(conversation: Conversation, records: Sequence[Record]) -> None:
    # The tombstones come first: a hidden record without one could return through a fork.
    conversation.home.tombstones.add(_contents(conversation, records))
    mark(conversation, records, "hidden", "forgotten IS NULL")


def drop_older_formats(conversation: Conversation, records: Sequence[Record]) -> None:
    """Going back to a copy from before a migration would bring the records back."""
    from memlab.store import traces  # it loads `subprocess`, which a hook does without

    traces.delete_kept(conversation.folder, [record.ref for record in records], traces.OLDER_FORMATS)


def unhide(conversation: Conversation, records: Sequence[Record]) -> None:
    from memlab.index.upkeep import catch_up

    mark(conversation, records, None, "forgotten = 'hidden'")
    conversation.home.tombstones.remove(_contents(conversation, records))
    catch_up(conversation)
    cascade(conversation, "memlab_recovered", records=records)


def mark(conversation: Conversation, records: Sequence[Record], forgotten: str | None, where: str) -> None:
    """Change how far these records are forgotten, and leave an audit row that has only their ids."""
    seqs = json.dumps([record.seq for record in records])
    with conversation.store.write() as db:
        chosen = f"seq IN {EACH} AND {where}"
        if refs := [ref for (ref,) in db.execute(f"SELECT ref FROM records WHERE {chosen}", (seqs,))]:
            db.execute(f"UPDATE records SET forgotten = ? WHERE {chosen}", (forgotten, seqs))
            entry = (time.time(), forgotten or "undone", " ".join(refs))
            db.execute("INSERT INTO audit (at, action, refs) VALUES (?, ?, ?)", entry)
            reissue(conversation, records)


def cascade(conversation: Conversation, hook: str, **arguments: Any) -> None:
    """Every plugin gets its turn, but a failure of one is the command's failure."""
    conversation.hooks.call(hook, **arguments).require_success()


def _contents(conversation: Conversation, records: Sequence[Record]) -> list[Content]:
    texts = ((record, raw_text(conversation.store, record)) for record in records)
    return [(id, text) for record, text in texts for id in {record.event_id, first_id(record)}]
