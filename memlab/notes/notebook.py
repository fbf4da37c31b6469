"""The home's notes.db: its format, how notes and rules are read from it, and whose they are."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from memlab.errors import MemlabError
from memlab.notes.note import USER, Evidence, Note, Revision
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import NOTES, Home
from memlab.store.database import Database, run_script


def first_schema(db: sqlite3.Connection) -> None:
    run_script(
        db,
        """
        CREATE TABLE notes (
            id TEXT PRIMARY KEY,
            kind TEXT NOT NULL,
            place TEXT NOT NULL,
            author TEXT NOT NULL,
            conversation TEXT NOT NULL,
            watched INTEGER NOT NULL DEFAULT 0
        );
        CREATE INDEX notes_by_place ON notes (place);
        CREATE TABLE revisions (
            seq INTEGER PRIMARY KEY AUTOINCREMENT,
            note TEXT NOT NULL,
            number INTEGER NOT NULL,
            text TEXT NOT NULL,
            state TEXT NOT NULL,
            reason TEXT NOT NULL,
            at REAL NOT NULL,
            restores INTEGER,
            UNIQUE (note, number)
        );
        CREATE TABLE evidence (
            note TEXT NOT NULL,
            revision INTEGER NOT NULL,
            who TEXT NOT NULL,
            at REAL NOT NULL,
            conversation TEXT NOT NULL,
            record TEXT,
            start INTEGER NOT NULL,
            end INTEGER NOT NULL,
            forgotten INTEGER NOT NULL DEFAULT 0
        );
        CREATE INDEX evidence_by_note ON evidence (note);
        CREATE INDEX evidence_by_record ON evidence (conversation, record);
        CREATE TABLE conflicts (note TEXT NOT NULL, other TEXT NOT NULL, PRIMARY KEY (note, other)) WITHOUT ROWID;
        CREATE TABLE dismissed (saying TEXT PRIMARY KEY) WITHOUT ROWID;
        CREATE TABLE ratings (
            target TEXT NOT NULL,
            packet TEXT NOT NULL,
            value INTEGER NOT NULL,
            at REAL NOT NULL,
            PRIMARY KEY (target, packet)
        ) WITHOUT ROWID;
        CREATE TABLE version (value INTEGER NOT NULL);
        INSERT INTO version VALUES (0)
        """,
    )


class Notebook:
    def __init__(self, home: Home) -> None:
        self.db = Database(home.path / NOTES / "notes.db", [first_schema], home.path / NOTES / "notes.lock")
        self._loaded: tuple[int | None, dict[object, dict[str, Note]]] = None, {}
        self._writing = False  # what a transaction sees is not kept, since it may be rolled back

    @classmethod
    def of(cls, home: Home) -> "Notebook":
        return home.resources.get(NOTES, lambda: cls(home))

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        with self.db.write() as db:
            self._writing = True
            try:
                yield db
            finally:
                self._writing = False
            db.execute("UPDATE version SET value = random()")

    def notes(self, *places: str) -> dict[str, Note]:
        """Those of these places (by default all), oldest first. The same object for as long as nothing changes."""
        where = f"place IN ({', '.join('?' * len(places))})" if places else "1"
        if self._writing:
            return self._load(where, *places)
        self.db.refresh()
        if (version := self.db.value("SELECT value FROM version")) != self._loaded[0] or len(self._loaded[1]) > 16:
            self._loaded = version, {}
        loaded = self._loaded[1]
        if places not in loaded:
            loaded[places] = self._load(where, *places)
        return loaded[places]

    def get(self, id: str) -> Note:
        return self._load("id = ?", id)[id]

    def close(self) -> None:
        self.db.close()

    def _load(self, where: str, *parameters: object) -> dict[str, Note]:
        def grouped(table: str, columns: str) -> defaultdict[str, list[tuple[object, ...]]]:
            groups = defaultdict(list)
            sql = f"SELECT note, {columns} FROM {table} WHERE note IN (SELECT id FROM notes WHERE {where})"
            for row in self.db.rows(f"{sql} ORDER BY {'other' if table == 'conflicts' else 'rowid'}", *parameters):
                groups[row[0]].append(row[1:])
            return groups

        revisions = grouped("revisions", ", ".join(Revision._fields))
        evidence, conflicts = grouped("evidence", ", ".join(Evidence._fields)), grouped("conflicts", "other")
        notes = {}
        for id, *row in self.db.rows(f"SELECT * FROM notes WHERE {where} ORDER BY rowid", *parameters):
            said, made = list(map(Evidence._make, evidence[id])), list(map(Revision._make, revisions[id]))
            hidden = {one.revision for one in said if one.forgotten}
            if made and made[-1].number not in hidden:
                kind, place, author, conversation, watched = row
                made = [one for one in made if one.number not in hidden]
                said = [one for one in said if one.revision not in hidden]
                others = [str(other) for (other,) in conflicts[id]]
                notes[id] = Note(id, kind, place, author, conversation, watched, made, said, others)
        return notes


def local_place(conversation: Conversation) -> str:
    """Where its notes go."""
    return f"project {project.name}" if (project := conversation.project) else f"conversation {conversation.id}"


def places(conversation: Conversation) -> list[str]:
    """Where its notes and rules come from."""
    former = [f"project {name}" for name in conversation.project.former] if conversation.project else []
    return [USER, f"host {conversation.manifest.get('host')}", local_place(conversation), *former]


def check_writable(conversation: Conversation, removing: bool = False) -> None:
    """Where memory is switched off, something may still be taken out of it."""
    if (environment := conversation.home.environment).values:
        raise MemlabError("off", f"Nothing is written while {environment.source} is set.")
    if not removing and not conversation.settings.enabled:
        raise MemlabError("off", "Memory is off here, so nothing was saved.")
    conversation.home.projects.keep(conversation.project)
