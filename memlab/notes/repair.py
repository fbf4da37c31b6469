"""Makes the rows that were saved from a damaged notes.db agree with each other."""

import sqlite3

from memlab.notes.comparing import classify
from memlab.notes.model import PERSONA
from memlab.store.repair import Loss, Salvaged, count


def finish_notes(db: sqlite3.Connection, salvaged: Salvaged) -> Loss:
    """Drop the notes whose words are lost. Rebuild those whose own row is lost, but never as rules."""
    known = {id for (id,) in db.execute("SELECT id FROM notes UNION SELECT note FROM revisions")}
    rebuilt = 0
    for rowid, trace in salvaged.traces["notes"].items():
        id, place = trace.values.get("id"), trace.values.get("place")
        known.add(id)
        text = db.execute("SELECT text FROM revisions WHERE note = ? ORDER BY number DESC", (id,)).fetchone()
        source = db.execute("SELECT who, conversation FROM evidence WHERE note = ? ORDER BY rowid", (id,)).fetchone()
        if text and place:
            sql = "INSERT OR IGNORE INTO notes (rowid, id, kind, place, author, conversation) VALUES (?, ?, ?, ?, ?, ?)"
            rebuilt += db.execute(sql, (rowid, id, classify(text[0]), place, *(source or ("user", "")))).rowcount
    db.execute("UPDATE notes SET kind = ?1 WHERE place = ?1", (PERSONA,))
    db.execute("DELETE FROM notes WHERE id NOT IN (SELECT note FROM revisions)")
    for table, column in (("revisions", "note"), ("evidence", "note"), ("conflicts", "note"), ("conflicts", "other")):
        db.execute(f"DELETE FROM {table} WHERE {column} NOT IN (SELECT id FROM notes)")
    db.execute("UPDATE version SET value = random()")
    saved = count(db, "notes")
    tables = salvaged.incomplete - {"version", "sqlite_sequence"}  # both are made again
    return Loss(saved, len(known - {None}) - saved, rebuilt, tuple(sorted(tables)))
