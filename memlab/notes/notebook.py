"""Defines the format of notes.db, and reads notes and rules from it."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from memlab.notes.model import USER, Evidence, Note, Revision
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import NOTES, Home
from memlab.store.database import EACH, Database, run_script

_MOST_CACHED = 16  # sets of places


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
    """A conflict is a row in `conflicts` in each direction. A row alone says that `note` has overruled `other`."""

    def __init__(self, home: Home) -> None:
        self.db = Database(home.path / NOTES / "notes.db", [first_schema], home.path / NOTES / "notes.lock")
        self._cache: tuple[int | None, dict[tuple[str, ...], dict[str, Note]]] = None, {}  # for one version
        self._writing = False  # what a transaction sees is not cached, since it may be rolled back

    @classmethod
    def of(cls, home: Home) -> "Notebook":
        return home.resources.get(NOTES, lambda: cls(home))

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        with self.db.write() as db:
            was_writing, self._writing = self._writing, True
            try:
                yield db
            finally:
                self._writing = was_writing
            db.execute("UPDATE version SET value = random()")

    def notes(self, *places: str) -> dict[str, Note]:
        """Return the notes and rules of these places, by default of all, oldest first.

        The result is the same object for as long as nothing changes.
        """
        if self._writing:
            return self._load_places(places)
        version = self.version()
        if version != self._cache[0] or len(self._cache[1]) > _MOST_CACHED:
            self._cache = version, {}
        cached = self._cache[1]
        if places not in cached:
            cached[places] = self._load_places(places)
        return cached[places]

    def version(self) -> int | None:
        """Return a value that changes with each write."""
        self.db.refresh()
        version: int | None = self.db.value("SELECT value FROM version")
        return version

    def get(self, id: str) -> Note:
        return self._load("id = ?", id)[id]

    def close(self) -> None:
        self.db.close()

    def _load_places(self, places: tuple[str, ...]) -> dict[str, Note]:
        """A note reads as retired in the places where one that has overruled it holds."""
        if not places:
            return self._load("1")
        notes = self._load(f"place IN {EACH}", json.dumps(places))
        active = {id for id, note in notes.items() if note.now.state == "active"}
        for id, note in notes.items():
            if active.intersection(note.overruled_by):
                revisions = [*note.revisions[:-1], note.now._replace(state="retired")]
                notes[id] = replace(note, revisions=revisions, conflicts=[])
        return {id: _without_retired_rivals(note, notes) for id, note in notes.items()}

    def _load(self, where: str, *parameters: object) -> dict[str, Note]:
        def by_note(table: str, columns: Sequence[str], key: str = "note", order: str = "rowid") -> dict[str, Any]:
            groups = defaultdict(list)
            sql = f"""SELECT {key}, {", ".join(columns)} FROM {table}
                      WHERE {key} IN (SELECT id FROM notes WHERE {where}) ORDER BY {order}"""
            for row in self.db.rows(sql, *parameters):
                groups[row[0]].append(row[1:])
            return groups

        all_revisions = by_note("revisions", Revision._fields)
        all_evidence = by_note("evidence", Evidence._fields)
        outgoing = by_note("conflicts", ["other"], order="other")
        incoming = by_note("conflicts", ["note"], key="other", order="note")
        notes = {}
        rows = self.db.rows(f"SELECT * FROM notes WHERE {where} ORDER BY rowid", *parameters)
        for id, kind, place, author, conversation, watched in rows:
            evidence = list(map(Evidence._make, all_evidence[id]))
            revisions = list(map(Revision._make, all_revisions[id]))
            hidden = {one.revision for one in evidence if one.forgotten}
            if not revisions or revisions[-1].number in hidden:
                continue
            notes[id] = Note(
                id,
                kind,
                place,
                author,
                conversation,
                watched,
                revisions=[one for one in revisions if one.number not in hidden],
                evidence=[one for one in evidence if one.revision not in hidden],
                conflicts=[row[0] for row in incoming[id] if row in outgoing[id]],
                overruled_by=[row[0] for row in incoming[id] if row not in outgoing[id]],
            )
        return notes


def _without_retired_rivals(note: Note, notes: dict[str, Note]) -> Note:
    if not note.conflicts:
        return note
    return replace(note, conflicts=[id for id in note.conflicts if id in notes and notes[id].now.state != "retired"])


def local_place(conversation: Conversation) -> str:
    """Return the place where a conversation's notes go."""
    if conversation.project is None:
        return f"conversation {conversation.id}"
    return f"project {conversation.project.name}"


def local_places(conversation: Conversation) -> list[str]:
    """List that place under its present name and its earlier ones."""
    former = conversation.project.former if conversation.project else ()
    return [local_place(conversation), *(f"project {name}" for name in former)]


def places(conversation: Conversation) -> list[str]:
    """List the places where a conversation's notes and rules come from."""
    return [USER, f"host {conversation.manifest.get('host')}", *local_places(conversation)]
