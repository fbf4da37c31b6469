"""The home's notes.db: every note and rule with its revisions, and how they are read."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from memlab.bank import NOTES
from memlab.core.conversation import Conversation
from memlab.core.home import Home
from memlab.core.types import Hit
from memlab.errors import MemlabError
from memlab.store.database import Database, run_script
from memlab.store.record import Record

USER = "user"  # the place of what holds in every project
State = Literal["active", "proposed", "quarantined", "retired"]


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


class Revision(NamedTuple):
    seq: int  # unique in the home, and never reused
    number: int  # from 1, within its note
    text: str
    state: State
    reason: str
    at: float
    restores: int | None  # the number of the revision that a rollback went back to


class Evidence(NamedTuple):
    """One time that a revision's words were said."""

    revision: int
    who: str
    at: float
    conversation: str
    record: str | None = None  # the short id of the record that says so; None if the command itself is the source
    start: int = 0
    end: int = 0
    forgotten: bool = False


class Period(NamedTuple):
    revision: Revision
    since: float


@dataclass(frozen=True)
class Note:
    """A note or a rule. Revisions that were made from a forgotten record are left out."""

    id: str
    kind: str  # a class, or "rule"
    place: str  # USER, "host NAME", "project NAME", or "conversation ID" for one that has no folder
    author: str  # user or model
    conversation: str  # where it was first saved
    watched: int  # the last revision that the user has seen of a note under watch; else 0
    revisions: list[Revision]
    evidence: list[Evidence]
    conflicts: list[str]

    @property
    def now(self) -> Revision:
        return self.revisions[-1]

    @property
    def origin(self) -> str:
        return "rule" if self.kind == "rule" else "note"

    @property
    def ref(self) -> str:
        return f"{self.id}@{self.now.number}"

    @property
    def scope(self) -> str:
        return self.place.partition(" ")[0]

    @property
    def support(self) -> list[Evidence]:
        """The evidence for what it says now."""
        return [one for one in self.evidence if one.revision == self.now.number]

    @cached_property
    def periods(self) -> list[Period]:
        """What held, in order. The last still holds. Only `changed` ends a period; other reasons rewrite it."""
        after: dict[int | None, list[Period]] = {}
        periods: list[Period] = []
        for revision in self.revisions:
            if revision.reason == "changed" or not periods:
                periods = [*periods, Period(revision, revision.at)]
            else:
                *earlier, last = after.get(revision.restores, periods)
                periods = [*earlier, Period(revision, last.since)]
            after[revision.number] = periods
        return periods

    def hit(self, revision: Revision, *remarks: str) -> Hit:
        """A note is always quoted whole."""
        return Hit(self.record(revision), ((0, len(revision.text)),), (revision.text,), 1.0, self.origin, remarks)

    def record(self, revision: Revision) -> Record:
        ref, size = f"{self.id}@{revision.number}", len(revision.text)
        if self.kind == "rule":
            return Record(revision.seq, ref, f"rule:{ref}", "rule", revision.at, "the user's rule", size=size)
        who = f"the {self.author}'s note ({self.kind})"
        return Record(revision.seq, ref, f"note:{ref}", "note", revision.at, who, size=size)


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
