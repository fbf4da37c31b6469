"""Erasing records from every file of a conversation, and looking for them afterwards."""

import json
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from memlab.core.conversation import Conversation
from memlab.errors import MemlabError
from memlab.forget.hide import cascade, hide, mark
from memlab.forget.scan import holding
from memlab.forget.select import raw_text
from memlab.store.changes import EACH
from memlab.store.record import Record

_MOST_PROBES = 60
# Pieces that look the same in SQLite, JSON and Markdown: runs of words, and single terms that are likely to be rare.
_PHRASE = re.compile(r"\w[\w ,.:=/-]{7,39}")
_RARE = re.compile(r"\b(?=[\w-]{0,39}\d)[^\W\d][\w-]{5,39}")


class Purged(NamedTuple):
    files_checked: int
    deleted: list[Path]  # kept copies and damaged files, which cannot be edited
    shared: bool  # other records hold some of the same text


def purge(conversation: Conversation, records: Sequence[Record]) -> Purged:
    """Raises unless the check finds nothing. The records count as `purging` until then."""
    from memlab.index import leftovers, rebuild
    from memlab.index.passages import is_json, searchable

    store = conversation.store
    texts = [raw_text(store, record) for record in records]
    probes = _probes(texts)
    seqs = json.dumps([record.seq for record in records])
    interrupted = store.db.value(f"SELECT 1 FROM records WHERE forgotten = 'purging' AND seq IN {EACH}", seqs)
    hide(conversation, records)
    with store.write() as db:
        mark(conversation, records, "purging", "forgotten = 'hidden'")
        for table in ("chunks", "file_versions"):
            db.execute(f"DELETE FROM {table} WHERE seq IN {EACH}", (seqs,))
        db.execute(f"UPDATE records SET author = NULL, tool = NULL, pinned = 0 WHERE seq IN {EACH}", (seqs,))
    cascade(conversation, "memlab_forgotten", records=records, purge=True, deleted=False)
    rebuild(conversation)
    conversation.faults.drop_messages()
    conversation.home.faults.drop_messages()
    with store.db.locked():
        kept = _kept_files(conversation.folder)
        pieces = {piece for text in texts if text for piece in _probes([text]) or [text]}
        deleted = kept if interrupted else list(holding(kept, pieces))  # a second try has no text left to look for
        for path in deleted:
            path.unlink()
    store.db.scrub()

    files = [path for path in conversation.folder.rglob("*") if path.is_file() and path.suffix != ".lock"]
    with store.db.locked():  # a mapped file must not shrink meanwhile
        found = holding(files, probes)
    expected = {probe for probe in set().union(*found.values()) if _accounted_for(conversation, probe)}
    left = [path.name for path, held in found.items() if held - expected]
    words = "".join(f"\n{searchable(text, json=is_json(text))}" for text in texts)  # each check reads the whole store
    left += ["the index"] if leftovers(conversation, words) else []
    if left:
        raise MemlabError("incomplete", f"The records are hidden, but text of theirs is still in {', '.join(left)}.")
    mark(conversation, records, "purged", "forgotten = 'purging'")
    shared = any(store.db.value("SELECT 1 FROM chunks WHERE instr(text, ?)", probe) for probe in expected)
    return Purged(len(files), deleted, shared)


def _probes(texts: Sequence[str]) -> set[str]:
    """A sample from the start, middle and end of each text."""
    probes: dict[str, None] = {}
    for text in texts:
        for pattern in (_RARE, _PHRASE):
            for start in {0, len(text) // 2, max(0, len(text) - 200)}:
                probes |= dict.fromkeys(found[0] for found in islice(pattern.finditer(text, start, start + 2000), 3))
    return set(list(probes)[:: len(probes) // _MOST_PROBES + 1])


def _kept_files(folder: Path) -> list[Path]:
    """Copies from before a migration, files that `doctor` set aside, and drafts that a crash left."""
    patterns = ("*.kept*", "damaged/**/*", "spool/*.damaged", "spool/.*.tmp", "exports/.*.tmp")
    return [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]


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
