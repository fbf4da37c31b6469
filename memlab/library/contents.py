"""A book's passages and their terms, in one SQLite file. All of it is derived, and can be read again from the files.

The terms are in FTS5, so that a file's passages and their index are replaced in one transaction.
"""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import orjson

from memlab.index.terms import spaced_terms
from memlab.library import cutting
from memlab.library.formats.document import Problem, Section
from memlab.library.shelf import Book
from memlab.runtime.home import Home
from memlab.store.database import Database, run_script
from memlab.store.files import digest
from memlab.store.holders import remove

KEY_LENGTH = 13  # hexadecimal digits: the digest of the section, then the passage's place in it
_PLACE_LENGTH = 2
_HEADING_WEIGHT = 2.0


def first_schema(db: sqlite3.Connection) -> None:
    run_script(
        db,
        """
        CREATE TABLE files (
            name TEXT PRIMARY KEY,
            stamp TEXT NOT NULL,
            digest TEXT NOT NULL,
            method TEXT NOT NULL,
            modified REAL NOT NULL,
            problem TEXT NOT NULL,
            passages INTEGER NOT NULL
        );
        CREATE TABLE sections (
            id INTEGER PRIMARY KEY,
            file TEXT NOT NULL,
            headings TEXT NOT NULL,
            page INTEGER,
            text TEXT NOT NULL
        );
        CREATE INDEX sections_by_file ON sections (file);
        CREATE TABLE passages (
            id INTEGER PRIMARY KEY,
            key INTEGER NOT NULL,
            section INTEGER NOT NULL,
            start INTEGER NOT NULL,
            stop INTEGER NOT NULL
        );
        CREATE INDEX passages_by_key ON passages (key);
        CREATE INDEX passages_by_section ON passages (section);
        CREATE VIRTUAL TABLE terms USING fts5(heading, body, tokenize = "ascii tokenchars '#+-./_'");
        CREATE VIRTUAL TABLE vocabulary USING fts5vocab(terms, row);
        CREATE TABLE unscrubbed (flag INTEGER PRIMARY KEY)
        """,
    )


class Version(NamedTuple):
    """The state of a file when it was last read."""

    name: str
    stamp: str  # empty if the file was too young for its times to tell of a further change
    digest: str  # of the bytes that its passages came from. Empty if they could not be read
    method: str  # tells the terms and the redactors that were used
    modified: float
    problem: Problem = ""
    passages: int = 0


class Passage(NamedTuple):
    key: int  # follows from its place and its section's text, so it outlasts a change elsewhere in the file
    file: str
    headings: list[str]
    page: int | None
    section: str  # the whole text
    span: cutting.Span

    @property
    def text(self) -> str:
        return self.section[slice(*self.span)]


class Terms(NamedTuple):
    """The terms of a passage, with spaces between them."""

    id: int
    heading: str
    body: str


class Contents:
    def __init__(self, folder: Path) -> None:
        self.db = Database(folder / "passages.db", [first_schema], folder / "passages.lock")
        self.is_large = False  # too large for a hook to scan
        self.scanned_at: float | None = None  # in this process, by the monotonic clock

    @classmethod
    def of(cls, home: Home, book: Book) -> "Contents":
        contents = home.resources.get(("book", book.key), lambda: cls(book.folder))
        contents.db.refresh()
        return contents

    def close(self) -> None:
        self.db.close()

    def versions(self) -> dict[str, Version]:
        return {version.name: version for version in map(Version._make, self.db.rows("SELECT * FROM files"))}

    def version(self, name: str) -> Version | None:
        return next(map(Version._make, self.db.rows("SELECT * FROM files WHERE name = ?", name)), None)

    def size(self) -> int:
        """Count the passages."""
        return self.db.value("SELECT sum(passages) FROM files") or 0

    def frequencies(self, terms: Iterable[str]) -> dict[str, int]:
        """Count the passages that have each term, leaving out the terms that none has."""
        sql = "SELECT term, doc FROM vocabulary WHERE term = ?"
        return dict(row for term in terms for row in self.db.rows(sql, term))

    def beginning(self, start: str, most: int) -> list[str]:
        sql = "SELECT term FROM vocabulary WHERE term >= ?1 AND term < ?1 || char(1114111) ORDER BY doc DESC LIMIT ?2"
        return [term for (term,) in self.db.rows(sql, start, most)]

    def best(self, leading: Collection[str], terms: Collection[str], most: int) -> list[Terms]:
        """Return the passages that BM25 puts first for the terms, of those that have a leading one."""
        best = f"SELECT rowid FROM terms WHERE terms MATCH ? ORDER BY bm25(terms, {_HEADING_WEIGHT}) LIMIT ?"
        query = f"({_any_of(leading)}) AND ({_any_of(terms)})"
        rows = self.db.rows(f"SELECT rowid, heading, body FROM terms WHERE rowid IN ({best})", query, most)
        return list(map(Terms._make, rows))

    def passage(self, id: int) -> Passage | None:
        return self._passage("passages.id", id)

    def by_key(self, key: int) -> Passage | None:
        return self._passage("key", key)

    def files_holding(self, holds: Callable[[str], bool]) -> Iterator[str]:
        """List the files whose name or stored text passes a test."""
        for name in self.versions():
            rows = self.db.rows("SELECT headings, text FROM sections WHERE file = ?", name)
            if holds(name) or any(holds("\n".join([*orjson.loads(headings), text])) for headings, text in rows):
                yield name

    def note(self, version: Version) -> None:
        """Keep a file's passages as they are."""
        with self.db.write() as db:
            db.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", version)

    def replace(self, version: Version, sections: Iterable[Section]) -> None:
        name = version.name
        prepared = [
            (section, text, [(span, spaced_terms(text[slice(*span)])) for span in cutting.passages(text)])
            for section in sections
            for text in cutting.parts(section.text)
        ]
        with self.db.write() as db:
            self.delete(name)
            for section, text, passages in prepared:
                self._insert(db, name, section._replace(text=text), passages)
            self.note(version._replace(passages=sum(len(passages) for *_, passages in prepared)))

    def delete(self, name: str) -> None:
        of_file = "section IN (SELECT id FROM sections WHERE file = ?)"
        with self.db.write() as db:
            if db.execute("DELETE FROM files WHERE name = ?", (name,)).rowcount:
                db.execute(f"DELETE FROM terms WHERE rowid IN (SELECT id FROM passages WHERE {of_file})", (name,))
                db.execute(f"DELETE FROM passages WHERE {of_file}", (name,))
                db.execute("DELETE FROM sections WHERE file = ?", (name,))
                db.execute("INSERT OR IGNORE INTO unscrubbed VALUES (1)")

    def scrub(self) -> None:
        """Erase the bytes of replaced passages, which both FTS5 and SQLite's free pages keep."""
        if self.db.value("SELECT flag FROM unscrubbed"):
            with self.db.write() as db:
                db.execute("INSERT INTO terms (terms) VALUES ('rebuild')")
            self.db.scrub()
            with self.db.write() as db:
                db.execute("DELETE FROM unscrubbed")

    def discard(self) -> None:
        """Delete a damaged file. Its log goes first, since that would be applied to the next one."""
        with self.db.locked():
            self.db.close()
            for path in sorted(self.db.path.parent.glob(f"{self.db.path.name}*"), reverse=True):
                remove(path)

    def _insert(
        self, db: sqlite3.Connection, name: str, section: Section, passages: Sequence[tuple[cutting.Span, str]]
    ) -> None:
        headings = orjson.dumps(section.headings).decode()
        row = name, headings, section.page, section.text
        number = db.execute("INSERT INTO sections VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
        title = name.rpartition("/")[2].partition(".")[0]
        heading_terms = " ".join(dict.fromkeys(spaced_terms(" ".join([title, *section.headings])).split()))
        whole = digest(f"{self.db.path.parent.name} {row}", KEY_LENGTH - _PLACE_LENGTH)
        for place, (span, terms) in enumerate(passages):
            key = int(f"{whole}{place:0{_PLACE_LENGTH}x}", 16)
            id = db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)", (key, number, *span)).lastrowid
            db.execute("INSERT INTO terms (rowid, heading, body) VALUES (?, ?, ?)", (id, heading_terms, terms))

    def _passage(self, column: str, value: int) -> Passage | None:
        sql = f"""SELECT key, file, headings, page, text, start, stop
                  FROM passages JOIN sections ON sections.id = section WHERE {column} = ?"""
        for key, file, headings, page, text, start, stop in self.db.rows(sql, value):
            return Passage(key, file, orjson.loads(headings), page, text, (start, stop))
        return None


def section_of(key: int) -> int:
    """Return what the keys of one section's passages have in common."""
    return key >> 4 * _PLACE_LENGTH


def _any_of(terms: Iterable[str]) -> str:
    return " OR ".join('"{}"'.format(term.replace('"', '""')) for term in terms)
