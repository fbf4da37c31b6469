"""Deleting notes for good, and carrying a record's forgetting over to the notes that were made from it."""

import json
import sqlite3
from collections.abc import Sequence

from memlab.notes import export, reading, writing
from memlab.notes.note import Note
from memlab.notes.notebook import Notebook, check_writable
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import NOTES, Home
from memlab.store.changes import EACH
from memlab.store.record import Record

_OF_RECORDS = f"conversation = ? AND record IN {EACH}"


def delete(conversation: Conversation, ref: str, *, rule: bool = False) -> Note:
    """Erase a note with all its revisions, from the bytes of the database too."""
    check_writable(conversation, removing=True)
    notebook = Notebook.of(conversation.home)
    with notebook.write() as db:
        note, aimed = writing.target(conversation, ref, rule)
        writing.check_aim(note, aimed)
        signs = _signs(notebook, [note.id])
        _erase(db, [note.id])
    _scrub(conversation.home, signs)
    return note


def forgotten(conversation: Conversation, records: Sequence[Record], purge: bool, deleted: bool) -> None:
    """A revision goes with any record that it was made from, and a note goes with its present revision."""
    notebook, chosen = Notebook.of(conversation.home), _chosen(conversation, records)
    signs = [record.ref for record in records]  # a note's evidence names them
    if deleted:
        _outlive(conversation)
        signs = [conversation.id]
    elif made := notebook.db.rows(f"SELECT DISTINCT note, revision FROM evidence WHERE {_OF_RECORDS}", *chosen):
        signs += _signs(notebook, [id for id, _ in made])
        with notebook.write() as db:
            db.execute(f"UPDATE evidence SET forgotten = 1 WHERE {_OF_RECORDS}", chosen)
            _erase_revisions(db, made if purge else [])
        export.withdraw(conversation.home)
    if purge:  # also where nothing was found: an earlier attempt may have failed just here
        _scrub(conversation.home, signs)


def touched(conversation: Conversation, records: Sequence[Record], request: str) -> tuple[list[str], list[str]]:
    """For a preview: the ids of the notes made from these records, and of other notes and rules with these words."""
    sql = f"SELECT DISTINCT note FROM evidence WHERE {_OF_RECORDS}"
    made = [id for (id,) in Notebook.of(conversation.home).db.rows(sql, *_chosen(conversation, records))]
    words = request.strip("\"'").casefold().split()
    return made, [
        id
        for id, note in reading.listed(conversation).items()
        if id not in made and any(all(word in one.text.casefold() for word in words) for one in note.revisions)
    ]


def recovered(conversation: Conversation, records: Sequence[Record]) -> None:
    """A forget was undone."""
    notebook, chosen = Notebook.of(conversation.home), _chosen(conversation, records)
    if notebook.db.rows(f"SELECT 1 FROM evidence WHERE forgotten AND {_OF_RECORDS}", *chosen):
        with notebook.write() as db:
            db.execute(f"UPDATE evidence SET forgotten = 0 WHERE {_OF_RECORDS}", chosen)


def _chosen(conversation: Conversation, records: Sequence[Record]) -> tuple[str, str]:
    return conversation.id, json.dumps([record.ref for record in records])


def _outlive(conversation: Conversation) -> None:
    """What the user saved or accepted outlives its conversation, without its source. The rest goes with it."""
    notebook, id = Notebook.of(conversation.home), conversation.id
    with notebook.write() as db:
        hidden = db.execute("SELECT DISTINCT note, revision FROM evidence WHERE forgotten AND conversation = ?", (id,))
        _erase_revisions(db, hidden.fetchall())
        sql = """SELECT id FROM notes WHERE conversation = ?1 AND (place = 'conversation ' || ?1 OR author = 'model'
                 AND NOT EXISTS (SELECT 1 FROM revisions WHERE note = id AND state = 'active'))"""
        _erase(db, [note for (note,) in db.execute(sql, (id,))])
        db.execute("UPDATE evidence SET record = NULL, start = 0, end = 0 WHERE conversation = ?", (id,))


def _signs(notebook: Notebook, ids: Sequence[str]) -> list[str]:
    """What shows that a file holds one of these notes."""
    texts = notebook.db.rows(f"SELECT text FROM revisions WHERE note IN {EACH}", json.dumps(ids))
    return [*ids, *(text for (text,) in texts)]


def _scrub(home: Home, signs: Sequence[str]) -> None:
    """Leave no deleted row in any file: the log, an export, a copy from before a migration or a repair."""
    from memlab.store.traces import delete_kept  # it loads `subprocess`, which a hook does without

    export.withdraw(home)
    delete_kept(home.path / NOTES, signs)
    Notebook.of(home).db.scrub()


def _erase_revisions(db: sqlite3.Connection, revisions: Sequence[tuple[str, int]]) -> None:
    for id, number in sorted(revisions):
        if not db.execute("SELECT 1 FROM revisions WHERE note = ? AND number > ?", (id, number)).fetchone():
            _erase(db, [id])
        db.execute("DELETE FROM revisions WHERE note = ? AND number = ?", (id, number))
        db.execute("DELETE FROM evidence WHERE note = ? AND revision = ?", (id, number))


def _erase(db: sqlite3.Connection, ids: Sequence[str]) -> None:
    columns = [
        ("notes", "id"),
        ("revisions", "note"),
        ("evidence", "note"),
        ("conflicts", "note"),
        ("conflicts", "other"),
    ]
    for table, column in columns:
        db.execute(f"DELETE FROM {table} WHERE {column} IN {EACH}", (json.dumps(ids),))
