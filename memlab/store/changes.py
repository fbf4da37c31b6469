"""The writes that a hook makes. Each takes plain JSON values, so that it can wait in the spool and be run twice."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from typing import Any

CHUNK = 8192  # characters a row, so that a slice of a huge text costs one or two rows
POSITION = "(SELECT coalesce(max(seq), 0) FROM records)"
EACH = "(SELECT value FROM json_each(?))"
_LETTERS, _DIGITS = "abcdefghjkmnpqrstuvwxyz", "23456789"

Change = tuple[str, Mapping[str, Any]]


def make_ref(seed: str) -> str:
    """A short id that is never a word or a number. It follows from the event, so a fork gives the same one."""
    alphabets = (_LETTERS, _DIGITS, *[_LETTERS + _DIGITS] * 3)
    noise = hashlib.sha256(seed.encode()).digest()
    return "".join(alphabet[byte % len(alphabet)] for alphabet, byte in zip(alphabets, noise, strict=False))


def add(db: sqlite3.Connection, rows: Sequence[Mapping[str, Any]]) -> None:
    """Store events that are not stored yet. A row has the fields of `Record` from `event_id` on, and `text`."""
    for row in rows:
        if db.execute("SELECT 1 FROM records WHERE event_id = ?", (row["event_id"],)).fetchone():
            continue
        text = row["text"]
        ref = row.get("ref") or make_ref(row["event_id"] + text[:200])
        while db.execute("SELECT 1 FROM records WHERE ref = ?", (ref,)).fetchone():
            ref = make_ref(ref + row["event_id"])
        seq = db.execute(
            """INSERT INTO records
               (ref, event_id, kind, at, author, tool, call_id, is_error, agent, size, altered, state, pinned)
               VALUES (:ref, :event_id, :kind, :at, :author,
                       coalesce(:tool, (SELECT tool FROM records WHERE call_id = :call_id ORDER BY seq DESC)),
                       :call_id, :is_error, :agent, :size, :altered, :state, :pinned)""",
            {"pinned": False, **row, "ref": ref, "size": len(text)},
        ).lastrowid
        chunks = ((seq, start, text[start : start + CHUNK]) for start in range(0, len(text), CHUNK))
        db.executemany("INSERT INTO chunks VALUES (?, ?, ?)", chunks)
        for receipt in row.get("receipts", ()):  # a fork's record may be archived already
            db.execute("INSERT INTO receipts VALUES (?, ?, ?, ?, ?, ?)", (seq, *receipt))


def release_ids(db: sqlite3.Connection, ids: Sequence[str], through: int) -> None:
    sql = f"UPDATE records SET event_id = ref || ':' || event_id WHERE event_id IN {EACH} AND seq <= ?"
    db.execute(sql, (json.dumps(ids), through))


def set_meta(db: sqlite3.Connection, values: Mapping[str, Any]) -> None:
    db.executemany("REPLACE INTO meta VALUES (?, ?)", [(key, json.dumps(value)) for key, value in values.items()])


def leave(
    db: sqlite3.Connection, ids: Sequence[str] | None, keep: Sequence[str] = (), keep_packets: bool = True
) -> None:
    """These events and packets (None: all of them) have left the model's context, but for those to keep."""
    chosen = ("1", ()) if ids is None else (f"event_id IN {EACH}", (json.dumps(ids),))
    where = f"state != 'gone' AND state != 'returning' AND {chosen[0]} AND event_id NOT IN {EACH}"
    parameters = (*chosen[1], json.dumps(keep))
    db.execute(f"REPLACE INTO departures SELECT seq, {POSITION} FROM records WHERE {where}", parameters)
    state = "CASE state WHEN 'restoring' THEN 'returning' ELSE 'gone' END"
    db.execute(f"UPDATE records SET state = {state} WHERE {where}", parameters)
    leaving, kept = set(ids or ()), set(keep if keep_packets else ())
    for number, *names in db.execute("SELECT number, packet_id, prompt FROM recalls WHERE live").fetchall():
        if (ids is None or leaving.intersection(names)) and not kept.intersection(names):
            db.execute("UPDATE recalls SET live = 0 WHERE number = ?", (number,))


def set_state(db: sqlite3.Connection, seqs: Sequence[int], state: str) -> None:
    db.execute(f"UPDATE records SET state = ? WHERE seq IN {EACH}", (state, json.dumps(seqs)))


def pin(db: sqlite3.Connection, seqs: Sequence[int], pinned: bool) -> None:
    db.execute(f"UPDATE records SET pinned = ? WHERE seq IN {EACH}", (pinned, json.dumps(seqs)))


def end_agent(db: sqlite3.Connection, agent: str) -> None:
    db.execute("UPDATE records SET state = 'gone' WHERE state != 'gone' AND state = 'agent' AND agent = ?", (agent,))


def mark_read(db: sqlite3.Connection, seq: int) -> None:
    db.execute(f"UPDATE records SET read_at = {POSITION} WHERE seq = ?", (seq,))


def log_recall(
    db: sqlite3.Connection, at: float, prompt: str | None, outcome: str, packet_id: str | None, size: int, contents: Any
) -> None:
    """Note one recall. `contents` points at what its packet held, and has none of the text."""
    db.execute(
        f"""INSERT INTO recalls (at, prompt, outcome, packet_id, size, contents, live, after_seq)
            SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?4 IS NOT NULL, {POSITION}
            WHERE NOT EXISTS (SELECT 1 FROM recalls WHERE prompt IS ?2 AND at = ?1)""",
        (at, prompt, outcome, packet_id, size, json.dumps(contents)),
    )


def set_packets(db: sqlite3.Connection, numbers: Sequence[int], live: bool) -> None:
    db.execute(f"UPDATE recalls SET live = ? WHERE number IN {EACH}", (live, json.dumps(numbers)))


def archive(db: sqlite3.Connection, at: float, sizes: Sequence[tuple[int, int]]) -> None:
    """One batch of results, each as (seq, size of its receipt), is due to be replaced."""
    batch = db.execute("SELECT coalesce(max(batch), 0) + 1 FROM receipts").fetchone()[0]
    db.executemany(
        f"REPLACE INTO receipts VALUES (?, ?, ?, ?, {POSITION}, NULL)", [(seq, batch, at, size) for seq, size in sizes]
    )
    set_state(db, [seq for seq, _ in sizes], "archiving")


def restore(db: sqlite3.Connection, seqs: Sequence[int], state: str) -> None:
    db.execute(f"UPDATE receipts SET restored_at = {POSITION} WHERE seq IN {EACH}", (json.dumps(seqs),))
    set_state(db, seqs, state)


def add_file_versions(db: sqlite3.Connection, rows: Sequence[Sequence[Any]]) -> None:
    db.executemany("INSERT OR IGNORE INTO file_versions VALUES (?, ?, ?, ?, ?)", rows)


_ALL: list[Callable[..., None]] = [
    add, set_meta, leave, set_state, pin, end_agent, mark_read, log_recall, set_packets, archive, restore,
    add_file_versions, release_ids,
]  # fmt: skip
BY_NAME = {change.__name__: change for change in _ALL}
