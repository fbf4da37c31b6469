"""Hides and erases notes: those that the user names, and those that were made from a forgotten record."""

import json
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from memlab.notes import editing, exchange, export, persona, visibility
from memlab.notes.model import BECAUSE, PERSONA, Note
from memlab.notes.notebook import Notebook, places
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import NOTES, Home
from memlab.runtime.policy import Write
from memlab.store.database import EACH
from memlab.store.record import Record
from memlab.store.traces import OLDER_FORMATS, delete_kept

_OF_RECORDS = f"conversation = ? AND record IN {EACH}"
# A revision is hidden while any of its evidence is forgotten. Hiding it by itself adds such a row, with this as `who`.
_BY_REQUEST = "forget"

Revisions = Collection[tuple[str, int]]  # each a note's id and a revision's number


class Saved(NamedTuple):
    """A revision as it is stored, hidden or not."""

    note: str
    number: int
    text: str  # and after it the reason, if that is in the model's words
    kind: str
    place: str
    author: str
    hidden: bool

    @property
    def parts(self) -> list[str]:
        """The text and the model's reason, each as a file holds it."""
        return self.text.split(f"\n{BECAUSE}")


def all_revisions(home: Home) -> list[Saved]:
    """List the revisions of every note and rule, each note's in order."""
    sql = """SELECT note, number, CASE WHEN instr(reason, ?) = 1 THEN text || char(10) || reason ELSE text END,
             kind, place, author, EXISTS (
                 SELECT 1 FROM evidence WHERE evidence.note = id AND revision = number AND forgotten
             ) FROM revisions JOIN notes ON id = note ORDER BY notes.rowid, number"""
    database = Notebook.of(home).db
    database.refresh()
    return list(map(Saved._make, database.rows(sql, BECAUSE)))


def ids_here(conversation: Conversation) -> set[str]:
    """Return the ids of the notes and rules that this conversation lists, and of the hidden ones of its places."""
    notebook = Notebook.of(conversation.home)
    here = [*places(conversation), PERSONA]
    hidden = {one.note for one in all_revisions(conversation.home) if one.place in here} - notebook.notes().keys()
    return hidden | visibility.listed(conversation).keys()


def made_from(home: Home, records: Iterable[tuple[str, str]]) -> set[tuple[str, int]]:
    """Find the revisions that were made from these records, each given as its conversation and short id."""
    wanted = set(records)
    rows = Notebook.of(home).db.rows("SELECT conversation, record, note, revision FROM evidence WHERE record NOT NULL")
    return {(note, number) for conversation, ref, note, number in rows if (conversation, ref) in wanted}


def hidden_by(conversation: Conversation) -> set[tuple[str, int]]:
    """Find the revisions that `hide` has hidden for this conversation."""
    sql = "SELECT note, revision FROM evidence WHERE who = ? AND conversation = ?"
    return set(Notebook.of(conversation.home).db.rows(sql, _BY_REQUEST, conversation.id))


def exports_holding(home: Home, revisions: Revisions) -> list[Path]:
    return export.holding(home, _staying(home, revisions))


def delete(conversation: Conversation, ref: str, *, rule: bool = False) -> Note:
    """Erase a note with all its revisions, from the bytes of the database too."""
    conversation.policy.require(Write.CONTROL)
    editing.target(conversation, ref, rule)  # a bad id must not leave a lock file where there are no notes
    with Notebook.of(conversation.home).db.locked():
        note, aimed = editing.target(conversation, ref, rule)
        editing.check_aim(note, aimed)
        purge(conversation.home, [(note.id, note.now.number)])
    return note


def hide(conversation: Conversation, revisions: Revisions) -> None:
    """Hide these revisions. A note is hidden whole while its latest revision is."""
    home = conversation.home
    shown = [(one.note, one.number) for one in _saved(home, revisions) if not one.hidden]
    if shown:
        rows = [(id, number, _BY_REQUEST, time.time(), conversation.id) for id, number in shown]
        sql = """INSERT INTO evidence (note, revision, who, at, conversation, start, end, forgotten)
                 VALUES (?, ?, ?, ?, ?, 0, 0, 1)"""
        with Notebook.of(home).write() as db:
            db.executemany(sql, rows)
    withdraw(home, revisions)


def unhide(home: Home, revisions: Revisions) -> None:
    """Take back `hide`. A revision that was made from a hidden record stays hidden."""
    if revisions:
        rows = [(id, number, _BY_REQUEST) for id, number in revisions]
        with Notebook.of(home).write() as db:
            db.executemany("DELETE FROM evidence WHERE note = ? AND revision = ? AND who = ?", rows)


def purge(home: Home, revisions: Revisions, also: Sequence[str] = ()) -> None:
    """Erase these revisions from every file. `also` are further texts for which a kept copy is deleted."""
    exchange.leave_tombstones(home, revisions)
    _erase(home, revisions, also, _erase_revisions)


def remove(home: Home, revisions: Revisions) -> None:
    """Erase revisions singly, as when their author has taken them back. A note that has others stays."""
    _erase(home, revisions, (), _remove_revisions)


def _erase(
    home: Home, revisions: Revisions, also: Sequence[str], delete_rows: Callable[[sqlite3.Connection, Revisions], None]
) -> None:
    notebook = Notebook.of(home)
    # The other files come first: once the rows are gone, a second try would not know what to look for.
    staying = _staying(home, revisions)
    if staying:
        export.withdraw(home, staying)
    delete_kept(home.path / NOTES, [*also, *_signs(home, staying)])
    if staying:
        with notebook.write() as db:
            delete_rows(db, revisions)
    if notebook.db.path.exists():
        notebook.db.scrub()  # even if nothing was found: an earlier try may have failed just here


def forgotten(conversation: Conversation, records: Sequence[Record], erase: bool, deleted: bool) -> None:
    """A revision goes with any record that it was made from, and a note goes with its latest revision."""
    home = conversation.home
    if deleted:
        _leave_persona(conversation)
        _outlive(conversation)
        return
    refs = [record.ref for record in records]
    revisions = made_from(home, ((conversation.id, ref) for ref in refs))
    if revisions:
        _mark_evidence(conversation, records, forgotten=True)
        withdraw(home, revisions)
    if erase:
        purge(home, revisions, also=refs)  # a note's evidence names them


def recovered(conversation: Conversation, records: Sequence[Record]) -> None:
    if made_from(conversation.home, ((conversation.id, record.ref) for record in records)):
        _mark_evidence(conversation, records, forgotten=False)


def _mark_evidence(conversation: Conversation, records: Sequence[Record], forgotten: bool) -> None:
    refs = json.dumps([record.ref for record in records])
    with Notebook.of(conversation.home).write() as db:
        db.execute(f"UPDATE evidence SET forgotten = ? WHERE {_OF_RECORDS}", (forgotten, conversation.id, refs))


def _leave_persona(conversation: Conversation) -> None:
    """Erase the versions that a conversation wrote. The one before holds again, unless the user had rolled it back."""
    home = conversation.home
    sql = "SELECT note, revision FROM evidence JOIN notes ON id = note WHERE place = ? AND evidence.conversation = ?"
    versions = set(Notebook.of(home).db.rows(sql, PERSONA, conversation.id))
    if not versions:
        return
    with editing.transaction(conversation) as editor:
        for note in persona.stored(home).values():
            kept = [one for one in note.revisions if (note.id, one.number) not in versions]
            rolled_back = {one.number - 1 for one in note.revisions if one.reason == "rolled back"}
            if kept and kept[-1].number in rolled_back:
                evidence = [one for one in note.evidence if one.revision == kept[-1].number]
                editor.revise(note, "rolled back", kept[-1].text, "retired", evidence)
    remove(home, versions)


def _outlive(conversation: Conversation) -> None:
    """What the user saved or accepted outlives its conversation, without its source. The rest goes with it."""
    notebook = Notebook.of(conversation.home)
    sql = """SELECT note, revision FROM evidence WHERE forgotten AND conversation = ?1
             UNION SELECT note, number FROM revisions JOIN notes ON id = note WHERE conversation = ?1 AND (
                 place = 'conversation ' || ?1
                 OR author = 'model' AND NOT EXISTS (SELECT 1 FROM revisions WHERE note = id AND state = 'active'))"""
    purge(conversation.home, notebook.db.rows(sql, conversation.id), also=[conversation.id])
    if notebook.db.rows("SELECT 1 FROM evidence WHERE record NOT NULL AND conversation = ? LIMIT 1", conversation.id):
        with notebook.write() as db:
            sql = "UPDATE evidence SET record = NULL, start = 0, end = 0 WHERE conversation = ?"
            db.execute(sql, (conversation.id,))


def withdraw(home: Home, revisions: Revisions) -> None:
    """Take hidden revisions out of the exports, and delete the copies from which a roll back would revive them."""
    staying = _staying(home, revisions)
    if staying:
        export.withdraw(home, staying)
        texts = [part for one in _saved(home, revisions) for part in one.parts]
        delete_kept(home.path / NOTES, texts, OLDER_FORMATS)


def _saved(home: Home, revisions: Revisions) -> list[Saved]:
    if not revisions:
        return []
    return [one for one in all_revisions(home) if (one.note, one.number) in revisions]


def _staying(home: Home, revisions: Revisions) -> dict[str, list[str]]:
    """For each note that loses one of these revisions, list the texts that it keeps."""
    staying: dict[str, list[str]] = {one.note: [] for one in _saved(home, revisions)}
    if staying:
        saved = [one for one in all_revisions(home) if one.note in staying]
        latest = {one.note: (one.note, one.number) for one in saved}
        for one in saved:
            if (one.note, one.number) not in revisions and latest[one.note] not in revisions:
                staying[one.note].append(one.text)
    return staying


def _signs(home: Home, staying: export.Staying) -> list[str]:
    """List what shows that a file holds a revision that goes."""
    if not staying:
        return []
    going = [one for one in all_revisions(home) if one.note in staying and one.text not in staying[one.note]]
    texts = [part for one in going for part in one.parts]
    return [*texts, *(id for id in staying if not staying[id])]


def _erase_revisions(db: sqlite3.Connection, revisions: Revisions) -> None:
    for id, number in revisions:
        if not db.execute("SELECT 1 FROM revisions WHERE note = ? AND number > ?", (id, number)).fetchone():
            _erase_note(db, id)
    _remove_revisions(db, revisions)


def _remove_revisions(db: sqlite3.Connection, revisions: Revisions) -> None:
    for id, number in revisions:
        db.execute("DELETE FROM revisions WHERE note = ? AND number = ?", (id, number))
        db.execute("DELETE FROM evidence WHERE note = ? AND revision = ?", (id, number))
        if not db.execute("SELECT 1 FROM revisions WHERE note = ?", (id,)).fetchone():
            _erase_note(db, id)


def _erase_note(db: sqlite3.Connection, id: str) -> None:
    db.execute("DELETE FROM notes WHERE id = ?", (id,))
    db.execute("DELETE FROM revisions WHERE note = ?", (id,))
    db.execute("DELETE FROM evidence WHERE note = ?", (id,))
    db.execute("DELETE FROM conflicts WHERE ? IN (note, other)", (id,))
