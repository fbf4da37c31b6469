"""The queries that forgetting needs. Unlike those of `Records`, they also return forgotten records and their text."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from memlab.store.changes import ReissueReceipts, SetMeta
from memlab.store.database import EACH, is_disk_full
from memlab.store.lifecycle import Forgotten, Transition, move, move_where
from memlab.store.record import COLUMNS, Record
from memlab.store.records import Records

_BATCH = 400  # records whose texts are read with one query
_SMALL_STEP = 8  # chunks that are deleted in one transaction on a full disk: about 100 kB of log, 300 kB at most
_WITHHELD = "withheld"
_AUDITED = {
    Transition.HIDE: "hidden",
    Transition.UNHIDE: "undone",
    Transition.START_PURGE: "purging",
    Transition.FINISH_PURGE: "purged",
}


class Entry(NamedTuple):
    record: Record
    forgotten: Forgotten | None


class Text(NamedTuple):
    ref: str
    forgotten: Forgotten | None
    author: str | None
    text: str


class Audit(NamedTuple):
    at: float
    action: str
    ids: list[str]


class Summary(NamedTuple):
    records: int = 0  # without the forgotten ones
    latest_event: float | None = None
    adopted_at: float | None = None


# These read through `Database.peek`, which needs no free disk space and leaves the database closed.


def summary(store: Records) -> Summary:
    sql = """SELECT (SELECT count(*) FROM records) - (SELECT count(*) FROM records WHERE forgotten IS NOT NULL),
             (SELECT max(at) FROM records), (SELECT json_extract(value, '$.at') FROM meta WHERE key = 'adopted')"""
    return next(map(Summary._make, store.db.peek(sql)), Summary())


def peek_all(store: Records) -> list[Entry]:
    return _entries(store.db.peek(f"SELECT forgotten, {COLUMNS} FROM records ORDER BY seq"))


def peek_events(store: Records, event_ids: Iterable[str], renamed: bool) -> list[Entry]:
    """List the records with these event ids. `renamed` adds all whose id was changed by `ReleaseIds`."""
    where = f"event_id IN {EACH}"
    if renamed:
        where += " OR event_id LIKE '_____:%'"
    return _entries(store.db.peek(f"SELECT forgotten, {COLUMNS} FROM records WHERE {where}", json.dumps([*event_ids])))


def peek_values(store: Records, but: Sequence[str] = ()) -> list[str]:
    """List the named values as JSON, but for some. They hold names, such as a branch's or a transcript's."""
    values = store.db.peek(f"SELECT value FROM meta WHERE key NOT IN {EACH}", json.dumps(but))
    return [json.dumps(json.loads(value), ensure_ascii=False) for (value,) in values]


def peek_texts(store: Records) -> Iterator[Text]:
    """Yield every text that is stored, oldest first."""
    sql = """SELECT ref, forgotten, author, text, (SELECT max(seq) FROM records) FROM records JOIN chunks USING (seq)
             WHERE seq > ? AND seq <= ? ORDER BY seq, start"""
    start, last = 0, 1
    while start < last:
        rows = store.db.peek(sql, start, start + _BATCH)
        for (ref, forgotten, author), chunks in groupby(rows, key=itemgetter(0, 1, 2)):
            yield Text(ref, forgotten, author, "".join(chunk[3] for chunk in chunks))
        start += _BATCH
        if rows:
            last = rows[0][4]
        else:
            last = max((seq or 0 for (seq,) in store.db.peek("SELECT max(seq) FROM records")), default=0)


# Reading


def by_refs(store: Records, refs: Iterable[str]) -> list[Entry]:
    return _select(store, f"ref IN {EACH}", json.dumps(list(refs)))


def by_event(store: Records, event_id: str) -> list[Entry]:
    return _select(store, "event_id = ?", event_id)


def forgotten(store: Records) -> list[Entry]:
    return _select(store, "forgotten IS NOT NULL")


def purged_ids(store: Records) -> list[str]:
    """List the event ids of the records whose text is erased."""
    return [record.event_id for record, state in forgotten(store) if state != "hidden"]


def with_texts(store: Records, records: Sequence[Record]) -> Iterator[tuple[Record, str]]:
    """Pair each record with its text, which is empty if it was purged."""
    sql = f"SELECT seq, text FROM chunks WHERE seq IN {EACH} ORDER BY seq, start"
    for start in range(0, len(records), _BATCH):
        batch = records[start : start + _BATCH]
        rows = store.db.rows(sql, _seqs(batch))
        texts = {seq: "".join(text for _, text in chunks) for seq, chunks in groupby(rows, key=itemgetter(0))}
        for record in batch:
            yield record, texts.get(record.seq, "")


def withheld(store: Records) -> set[str]:
    """Return the refs of the records that are hidden because another machine hid them. No undo here reaches them."""
    return set(store.meta(_WITHHELD) or ())


def audit(store: Records) -> list[Audit]:
    """List what was hidden, brought back and purged, oldest first."""
    rows = store.db.rows("SELECT at, action, refs FROM audit ORDER BY number")
    return [Audit(at, action, refs.split()) for at, action, refs in rows]


def in_a_text(store: Records, piece: str) -> bool:
    across_two = """SELECT 1 FROM chunks AS a JOIN chunks AS b ON b.seq = a.seq AND b.start = a.start + length(a.text)
                    WHERE instr(substr(a.text, -40) || substr(b.text, 1, 40), ?) LIMIT 1"""
    within_one = "SELECT 1 FROM chunks WHERE instr(text, ?) LIMIT 1"
    return any(store.db.value(sql, piece) for sql in (within_one, across_two))


def in_another_column(store: Records, piece: str) -> bool:
    """Whether the piece is in an id, a path, a named value or the schema."""
    tables = [name for (name,) in store.db.rows("SELECT name FROM sqlite_master WHERE type = 'table'")]
    tables.remove("chunks")
    for table in ["sqlite_master", *tables]:
        for (column,) in store.db.rows("SELECT name FROM pragma_table_info(?) WHERE type = 'TEXT'", table):
            if store.db.value(f"SELECT 1 FROM {table} WHERE instr({column}, ?) LIMIT 1", piece):
                return True
    return False


# Writing


def change(store: Records, transition: Transition, records: Sequence[Record]) -> None:
    """Move those of the records that the transition applies to, and leave an audit row that has only their ids."""
    refs = {record.seq: record.ref for record in records}
    with store.write() as db:
        moved = move(db, transition, refs)
        if moved:
            row = (time.time(), _AUDITED[transition], " ".join(refs[seq] for seq in moved))
            db.execute("INSERT INTO audit (at, action, refs) VALUES (?, ?, ?)", row)
            ReissueReceipts(moved).apply(db)


def withhold(store: Records, refs: Iterable[str]) -> None:
    with store.write():
        store.apply([SetMeta({_WITHHELD: sorted(withheld(store).union(refs))})])


def release(store: Records, refs: Iterable[str]) -> None:
    with store.write():
        store.apply([SetMeta({_WITHHELD: sorted(withheld(store).difference(refs))})])


def hide_all(store: Records) -> None:
    with store.write() as db:
        move_where(db, Transition.HIDE, "forgotten IS NULL")


def start_purge(store: Records, records: Sequence[Record]) -> None:
    """Overwrite the text and the labels of hidden records. Older copies stay in the files until `scrub`."""
    seqs = _seqs(records)
    with store.write() as db:
        db.execute("PRAGMA secure_delete = ON")
        change(store, Transition.START_PURGE, records)
        db.execute(f"DELETE FROM file_versions WHERE seq IN {EACH}", (seqs,))
        db.execute(f"UPDATE records SET author = NULL, tool = NULL, pinned = 0 WHERE seq IN {EACH}", (seqs,))
    try:
        _delete_chunks(store, seqs, -1)
    except sqlite3.OperationalError as error:
        if not is_disk_full(error):
            raise
        _empty_log(store)
        while _delete_chunks(store, seqs, _SMALL_STEP):
            _empty_log(store)


def scrub(store: Records) -> bool:
    """Empty the log, and rewrite the database if the disk has room for a second copy. Says whether it had."""
    try:
        store.db.scrub()
    except sqlite3.OperationalError as error:
        if not is_disk_full(error):
            raise
        _empty_log(store)
        return False
    return True


def _delete_chunks(store: Records, seqs: str, limit: int) -> int:
    with store.write() as db:
        db.execute("PRAGMA secure_delete = ON")
        sql = f"DELETE FROM chunks WHERE rowid IN (SELECT rowid FROM chunks WHERE seq IN {EACH} LIMIT ?)"
        return db.execute(sql, (seqs, limit)).rowcount


def _empty_log(store: Records) -> None:
    with store.db.locked():
        store.db.rows("PRAGMA wal_checkpoint(TRUNCATE)")


def _select(store: Records, where: str, *parameters: object) -> list[Entry]:
    return _entries(store.db.rows(f"SELECT forgotten, {COLUMNS} FROM records WHERE {where} ORDER BY seq", *parameters))


def _entries(rows: Iterable[Sequence[Forgotten | None]]) -> list[Entry]:
    return [Entry(Record._make(columns), state) for state, *columns in rows]


def _seqs(records: Iterable[Record]) -> str:
    return json.dumps([record.seq for record in records])
