"""Erasing records from every file of a conversation, and looking for them afterwards."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.index.upkeep import emptied
from memlab.privacy.hide import cascade, hide, mark
from memlab.privacy.select import raw_text
from memlab.runtime.conversation import Conversation
from memlab.store.changes import EACH
from memlab.store.record import Record


class Purged(NamedTuple):
    files_checked: int
    deleted: list[Path]  # kept copies and damaged files, which cannot be edited
    shared: bool  # other records hold some of the same text


def purge(conversation: Conversation, records: Sequence[Record]) -> Purged:
    """Raises unless the check finds nothing. The records count as `purging` until then."""
    from memlab.store import traces  # it loads `subprocess`, which a hook does without

    store = conversation.store
    texts = [raw_text(store, record) for record in records]
    seqs = json.dumps([record.seq for record in records])
    interrupted = store.db.value(f"SELECT 1 FROM records WHERE forgotten = 'purging' AND seq IN {EACH}", seqs)
    hide(conversation, records)
    with store.write() as db:
        mark(conversation, records, "purging", "forgotten = 'hidden'")
        for table in ("chunks", "file_versions"):
            db.execute(f"DELETE FROM {table} WHERE seq IN {EACH}", (seqs,))
        db.execute(f"UPDATE records SET author = NULL, tool = NULL, pinned = 0 WHERE seq IN {EACH}", (seqs,))
    cascade(conversation, "memlab_forgotten", records=records, purge=True, deleted=False)
    conversation.faults.drop_messages()
    conversation.home.faults.drop_messages()
    with emptied(conversation):
        with store.db.locked():  # a second try has no text left to look for
            deleted = traces.delete_kept(conversation.folder, None if interrupted else texts)
        store.db.scrub()
        files = [path for path in conversation.folder.rglob("*") if path.is_file() and path.suffix != ".lock"]
        found = traces.holding(files, traces.probes(texts))
        expected = {probe for probe in set().union(*found.values()) if _accounted_for(conversation, probe)}
    if left := [path.name for path, held in found.items() if held - expected]:
        raise MemlabError("incomplete", f"The records are hidden, but text of theirs is still in {', '.join(left)}.")
    mark(conversation, records, "purged", "forgotten = 'purging'")
    shared = any(store.db.value("SELECT 1 FROM chunks WHERE instr(text, ?) LIMIT 1", probe) for probe in expected)
    return Purged(len(files), deleted, shared)


def _accounted_for(conversation: Conversation, probe: str) -> bool:
    """Whether something that stays holds it too: another record, an id, a path or the schema."""
    db = conversation.store.db
    if probe in json.dumps(conversation.manifest, ensure_ascii=False):
        return True
    for table in (
        "sqlite_master",
        *(name for (name,) in db.rows("SELECT name FROM sqlite_master WHERE type = 'table'")),
    ):
        columns = [name for (name,) in db.rows("SELECT name FROM pragma_table_info(?) WHERE type = 'TEXT'", table)]
        if any(db.value(f"SELECT 1 FROM {table} WHERE instr({column}, ?) LIMIT 1", probe) for column in columns):
            return True
    return bool(  # across two chunks
        db.value(
            """SELECT 1 FROM chunks AS a JOIN chunks AS b ON b.seq = a.seq AND b.start = a.start + length(a.text)
               WHERE instr(substr(a.text, -40) || substr(b.text, 1, 40), ?) LIMIT 1""",
            probe,
        )
    )
