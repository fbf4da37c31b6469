"""A project's turns in one SQLite file: outlines, fixes, changed paths and search terms.

Each text stays in its own store. Only a list of conversations leaves their titles and branches here, for the next list.
"""

import math
import sqlite3
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from memlab.history import messages
from memlab.history.failures import Fix, find_fixes
from memlab.history.messages import line_key
from memlab.history.overview import Change, Overview, changes_in
from memlab.history.tools import Span
from memlab.history.turns import Outline, Place, Said, Turn
from memlab.index import cues
from memlab.index.passages import searchable
from memlab.index.snapshot import TERMS
from memlab.index.terms import spaced_terms
from memlab.store.database import EACH, Database, run_script
from memlab.store.holders import remove

# Another format gets another file, which is filled afresh. Count up when what is derived from a record changes.
FILE_NAME = f"turns_4_{TERMS}.db"
SPAN = 2**32  # a row's id is its conversation's number times this, plus its record's seq

_MOST_INDEXED = {"user": 16_000, "answer": 16_000, "remark": 16_000, "tool": 1500}  # characters
_FEW_TURNS = 4
_RECURRING = 4  # conversations
_SHORTEST_LINE = 12  # characters
_REVISES = "!revises"  # a term that no text gives, for messages that take something back
_CHANGE = f"id % {SPAN}, turn, at, path"
_TERMS = """terms, tokenize = "ascii tokenchars '!#$%&*+-./:<=>?@^_|~'" """
# Those of a conversation are its turns', so they are not stored again. Deleting them takes the same text as adding.
_CONVERSATION_TERMS = "(SELECT group_concat(terms, ' ') FROM turn_terms WHERE rowid BETWEEN ?1 AND ?2)"


def first_schema(db: sqlite3.Connection) -> None:
    run_script(
        db,
        f"""
        CREATE TABLE conversations (
            number INTEGER PRIMARY KEY AUTOINCREMENT,
            id TEXT NOT NULL UNIQUE,
            version TEXT NOT NULL DEFAULT '',
            indexed_at REAL NOT NULL DEFAULT 0
        );
        CREATE TABLE unscrubbed (since REAL NOT NULL);
        CREATE TABLE turns (id INTEGER PRIMARY KEY, ended_at REAL NOT NULL, outline TEXT NOT NULL);
        CREATE INDEX turns_by_time ON turns (ended_at);
        CREATE TABLE branches (id INTEGER NOT NULL, branch INTEGER NOT NULL, PRIMARY KEY (id, branch)) WITHOUT ROWID;
        CREATE INDEX turns_by_branch ON branches (branch);
        CREATE TABLE branch_names (branch INTEGER PRIMARY KEY, name TEXT NOT NULL);
        CREATE TABLE quotes (
            id INTEGER PRIMARY KEY,
            turn INTEGER NOT NULL,
            said_by TEXT NOT NULL,
            at REAL NOT NULL,
            spans TEXT NOT NULL
        );
        CREATE TABLE lines (
            id INTEGER NOT NULL,
            line INTEGER NOT NULL,
            original INTEGER NOT NULL,
            PRIMARY KEY (id, line)
        ) WITHOUT ROWID;
        CREATE INDEX lines_by_checksum ON lines (line, original);
        CREATE TABLE fixes (id INTEGER PRIMARY KEY, at REAL NOT NULL, fix TEXT NOT NULL);
        CREATE TABLE error_lines (id INTEGER NOT NULL, line INTEGER NOT NULL, PRIMARY KEY (id, line)) WITHOUT ROWID;
        CREATE INDEX fixes_by_line ON error_lines (line);
        CREATE TABLE changes (
            id INTEGER NOT NULL,
            path TEXT NOT NULL,
            name TEXT NOT NULL,
            turn INTEGER NOT NULL,
            at REAL NOT NULL,
            PRIMARY KEY (id, path)
        ) WITHOUT ROWID;
        CREATE INDEX changes_by_name ON changes (name);
        CREATE TABLE overviews (number INTEGER PRIMARY KEY, overview TEXT NOT NULL);
        CREATE VIRTUAL TABLE quote_terms USING fts5({_TERMS});
        CREATE VIRTUAL TABLE turn_terms USING fts5({_TERMS});
        CREATE VIRTUAL TABLE conversation_terms USING fts5({_TERMS}, content = '');
        CREATE VIRTUAL TABLE vocabulary USING fts5vocab(turn_terms, row)
        """,
    )


_PLAIN_TABLES = ("turns", "branches", "quotes", "lines", "fixes", "error_lines", "changes")
_TERM_TABLES = ("quote_terms", "turn_terms", "conversation_terms")


class Entry(NamedTuple):
    """A conversation that the index knows."""

    number: int
    id: str
    version: str  # of its store when it was indexed. With another, it is indexed from its start
    indexed_at: float  # the index has all that was stored before this time


class Quotable(NamedTuple):
    """A record that may be quoted."""

    id: int
    turn: int
    said_by: str  # as in `Said`
    at: float
    spans: list[Span]


class HistoryIndex:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.db = Database(folder / FILE_NAME, [first_schema], folder / "write.lock")

    def entry(self, id: str) -> Entry | None:
        return next(map(Entry._make, self.db.rows("SELECT * FROM conversations WHERE id = ?", id)), None)

    def entries(self) -> dict[str, Entry]:
        return {entry.id: entry for entry in map(Entry._make, self.db.rows("SELECT * FROM conversations"))}

    def id_of(self, number: int) -> str | None:
        id: str | None = self.db.value("SELECT id FROM conversations WHERE number = ?", number)
        return id

    def resume_after(self, id: str, version: str) -> int:
        """Return the seq after which to read a conversation again: its last two turns, since a fix can span both."""
        entry = self.entry(id)
        if entry is None or entry.version != version:
            return 0
        sql = "SELECT id FROM turns WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1 OFFSET 1"
        turn: int | None = self.db.value(sql, *_ids_of(entry.number))
        if turn is None:
            return 0
        return turn % SPAN - 1

    def replace(self, id: str, version: str, after: int, turns: Sequence[Turn], indexed_at: float) -> None:
        """Put these turns in the place of all that the index has of a conversation after this seq."""
        with self.db.write() as db:
            db.execute("INSERT INTO conversations (id) SELECT ?1 EXCEPT SELECT id FROM conversations", (id,))
            db.execute("UPDATE conversations SET version = ?, indexed_at = ? WHERE id = ?", (version, indexed_at, id))
            (number,) = db.execute("SELECT number FROM conversations WHERE id = ?", (id,)).fetchone()
            base, last = _ids_of(number)
            _delete(db, number, after)
            for turn in turns:
                _add_turn(db, base, turn)
            times = {run.call.record.seq: run.result.at for turn in turns for run in turn.runs}
            for fix in find_fixes(turns):
                row = base + fix.failed.seq
                db.execute("REPLACE INTO fixes VALUES (?, ?, ?)", (row, times[fix.failed.seq], _packed(fix)))
                db.executemany("REPLACE INTO error_lines VALUES (?, ?)", [(row, line) for line in fix.lines])
            db.execute(
                f"INSERT INTO conversation_terms (rowid, terms) VALUES (?1, {_CONVERSATION_TERMS})", (base, last)
            )

    def keep_overviews(self, overviews: Mapping[Entry, Overview], branch_names: Mapping[Entry, dict[int, str]]) -> None:
        """Keep what a list has read from the stores, unless a conversation was dropped or indexed again meanwhile."""
        with self.db.write() as db:
            for entry in overviews.keys() & self.entries().values():
                db.execute("REPLACE INTO overviews VALUES (?, ?)", (entry.number, _packed(overviews[entry])))
                db.executemany("REPLACE INTO branch_names VALUES (?, ?)", branch_names[entry].items())

    def drop(self, id: str) -> None:
        """Take a conversation out of every result."""
        with self.db.locked():
            entry = self.entry(id)
            if entry is None:
                return
            with self.db.write() as db:
                # A branch is often named after the very thing that is being erased.
                own = "SELECT branch FROM branches WHERE id BETWEEN ? AND ?"
                db.execute(f"DELETE FROM branch_names WHERE branch IN ({own})", _ids_of(entry.number))
                _delete(db, entry.number, 0)
                db.execute("DELETE FROM conversations WHERE id = ?", (id,))
                db.execute("INSERT INTO unscrubbed VALUES (?)", (time.time(),))

    def scrub(self) -> None:
        """Leave no byte of what was dropped. A full-text table keeps deleted terms until its segments are merged."""
        with self.db.locked():
            if not self.db.value("SELECT 1 FROM unscrubbed"):
                return
            with self.db.write() as db:
                for table in _TERM_TABLES:
                    db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
            self.db.scrub()
            with self.db.write() as db:
                db.execute("DELETE FROM unscrubbed")

    def delete_files(self, keep_current: bool = False) -> None:
        """Delete the index, or only those of other formats. This works on a full disk too."""
        with self.db.locked():
            self.db.close()
            for path in self.folder.glob("turns_*"):
                if not (keep_current and path.name.startswith(FILE_NAME)):
                    remove(path)

    def close(self) -> None:
        self.db.close()

    def outlines(self, number: int) -> list[Outline]:
        """List a conversation's turns, in order."""
        rows = self.db.rows("SELECT outline FROM turns WHERE id BETWEEN ? AND ? ORDER BY id", *_ids_of(number))
        return [_outline(orjson.loads(outline)) for (outline,) in rows]

    def overviews(self, numbers: Iterable[int]) -> dict[int, Overview]:
        rows = self.db.rows(f"SELECT * FROM overviews WHERE number IN {EACH}", _packed(list(numbers)))
        return {number: Overview._make(orjson.loads(overview)) for number, overview in rows}

    def branch_names(self) -> dict[int, str]:
        """Name branches by their keys. Those of a conversation that was dropped may be missing."""
        return dict(self.db.rows("SELECT * FROM branch_names"))

    def on_unnamed_branches(self) -> list[int]:
        """List the numbers of the conversations that were on a branch which `branch_names` lacks."""
        sql = f"SELECT DISTINCT id / {SPAN} FROM branches WHERE branch NOT IN (SELECT branch FROM branch_names)"
        return [number for (number,) in self.db.rows(sql)]

    def changes(self, number: int) -> list[Change]:
        """List the changes that a conversation made to files, in order."""
        sql = f"SELECT {_CHANGE} FROM changes WHERE id BETWEEN ? AND ? ORDER BY id"
        return list(map(Change._make, self.db.rows(sql, *_ids_of(number))))

    def changes_to(self, name: str) -> list[tuple[int, Change]]:
        """List the changes to files of this name, each with its conversation's number."""
        rows = self.db.rows(f"SELECT id / {SPAN}, {_CHANGE} FROM changes WHERE name = ? ORDER BY id", name.lower())
        return [(row[0], Change._make(row[1:])) for row in rows]

    def turns(self, ids: Iterable[int]) -> dict[int, Outline]:
        rows = self.db.rows(f"SELECT id, outline FROM turns WHERE id IN {EACH}", _packed(list(ids)))
        return {id: _outline(orjson.loads(outline)) for id, outline in rows}

    def titles(self, number: int) -> list[Place]:
        """List the titles of a conversation's first turns that have one."""
        sql = f"""SELECT json_extract(outline, '$[{Outline._fields.index("title")}]') AS title FROM turns
                  WHERE id BETWEEN ? AND ? AND title NOT NULL ORDER BY id LIMIT 3"""
        return [Place(*orjson.loads(title)) for (title,) in self.db.rows(sql, *_ids_of(number))]

    def on_branch(self, key: int) -> list[int]:
        """List the numbers of the conversations that were on a branch, the latest first."""
        sql = f"""SELECT id / {SPAN} FROM branches JOIN turns USING (id) WHERE branch = ?
                  GROUP BY 1 ORDER BY max(ended_at) DESC, 1 DESC"""
        return [number for (number,) in self.db.rows(sql, key)]

    def active(self, since: float, until: float, most: int) -> list[int]:
        """List the numbers of the conversations that were active between these times, the latest first."""
        sql = f"SELECT id / {SPAN} FROM turns WHERE ended_at BETWEEN ? AND ? ORDER BY ended_at DESC, id DESC LIMIT ?"
        return list(dict.fromkeys(number for (number,) in self.db.rows(sql, since, until, most)))

    def rarities(self, terms: Iterable[str]) -> dict[str, tuple[int, float]]:
        """Return for each term how many turns have it, and its inverse frequency, as if at least one had."""
        size = self.db.value("SELECT count(*) FROM turns") or 0
        found = dict.fromkeys(terms, 0)
        found |= dict(self.db.rows(f"SELECT term, doc FROM vocabulary WHERE term IN {EACH}", _packed(list(found))))
        return {term: (count, math.log(1 + (size + 1) / (max(1, count) + 0.5))) for term, count in found.items()}

    def rare(self, terms: Iterable[str], share: float) -> set[str]:
        """Pick the terms that at most this share of the turns have, or only a few."""
        most = self.few_turns(share)
        return {term for term, (count, _) in self.rarities(terms).items() if count <= most}

    def few_turns(self, share: float) -> float:
        """Return how many turns may have a term that counts as rare at this share."""
        return max(_FEW_TURNS, share * (self.db.value("SELECT count(*) FROM turns") or 0))

    def scores(self, table: str, terms: Iterable[str], left_out: Collection[int], most: int) -> dict[int, float]:
        """Rank the rows of a full-text table by BM25, and scale the scores so that the best is 1."""
        rows = self.db.rows(
            f"""SELECT rowid, bm25({table}) FROM {table} WHERE {table} MATCH ? AND rowid / {SPAN} NOT IN {EACH}
                ORDER BY 2, 1 DESC LIMIT ?""",
            *(_any_of(terms), _packed(list(left_out)), most),
        )
        return {id: score / rows[0][1] for id, score in rows}

    def rows_with(self, table: str, term: str) -> list[tuple[int, float]]:
        """List the rows of a full-text table that have a term, each with its BM25 score."""
        return self.db.rows(f"SELECT rowid, -bm25({table}) FROM {table} WHERE {table} MATCH ?", _any_of([term]))

    def terms_of(self, table: str, ids: Iterable[int]) -> dict[int, set[str]]:
        rows = self.db.rows(f"SELECT rowid, terms FROM {table} WHERE rowid IN {EACH}", _packed(list(ids)))
        return {id: set(terms.split()) for id, terms in rows}

    def quotables(self, ids: Iterable[int]) -> list[Quotable]:
        rows = self.db.rows(f"SELECT * FROM quotes WHERE id IN {EACH}", _packed(list(ids)))
        return [Quotable(id, turn, said_by, at, orjson.loads(spans)) for id, turn, said_by, at, spans in rows]

    def said_in(self, turns: Iterable[int]) -> list[int]:
        """List the ids of the messages of these turns."""
        sql = """SELECT id FROM quotes WHERE id >= ?1 AND turn = ?1 AND said_by != 'tool'
                 AND id < coalesce((SELECT min(id) FROM turns WHERE id > ?1), ?1 + ?2)"""
        return [id for turn in turns for (id,) in self.db.rows(sql, turn, SPAN)]

    def revisions(self, terms: Iterable[str]) -> list[int]:
        """List the ids of the latest messages that take something back and hold one of the terms."""
        sql = "SELECT rowid FROM quote_terms WHERE quote_terms MATCH ? ORDER BY rowid DESC LIMIT 200"
        return [id for (id,) in self.db.rows(sql, f'"{_REVISES}" AND ({_any_of(terms)})')]

    def next_turn(self, turn: int) -> int | None:
        sql = "SELECT min(id) FROM turns WHERE id > ? AND id <= ?"
        following: int | None = self.db.value(sql, turn, _ids_of(turn // SPAN)[1])
        return following

    def recurring(self, lines: Iterable[str]) -> set[str]:
        """Pick the lines that many conversations hold. A fork's copies of a record count as one."""
        keys = {line_key(line): line for line in lines if len(line) >= _SHORTEST_LINE}
        return {keys[key] for key in self.recurring_keys(keys)}

    def recurring_keys(self, keys: Iterable[int]) -> set[int]:
        """Do the same, given the `line_key` of each."""
        rows = self.db.rows(
            f"""SELECT line FROM lines WHERE line IN {EACH}
                GROUP BY line HAVING min(count(DISTINCT id / {SPAN}), count(DISTINCT original)) >= {_RECURRING}""",
            _packed(list(keys)),
        )
        return {key for (key,) in rows}

    def fixes(self, lines: Sequence[int]) -> list[tuple[int, float, Fix]]:
        """List the latest fixes for any of these error lines, each with its conversation's number and its time."""
        rows = self.db.rows(
            f"""SELECT * FROM fixes WHERE id IN (SELECT id FROM error_lines WHERE line IN {EACH})
                ORDER BY at DESC LIMIT 60""",
            _packed(lines),
        )
        return [(id // SPAN, at, _fix(orjson.loads(fix))) for id, at, fix in rows]


def _ids_of(number: int) -> tuple[int, int]:
    return number * SPAN, (number + 1) * SPAN - 1


def _delete(db: sqlite3.Connection, number: int, after: int) -> None:
    base, last = _ids_of(number)
    db.execute(
        f"""INSERT INTO conversation_terms (conversation_terms, rowid, terms)
            SELECT 'delete', rowid, {_CONVERSATION_TERMS} FROM conversation_terms WHERE rowid = ?1""",
        (base, last),
    )
    for table in _PLAIN_TABLES:
        db.execute(f"DELETE FROM {table} WHERE id > ? AND id <= ?", (base + after, last))
    for table in ("quote_terms", "turn_terms"):
        db.execute(f"DELETE FROM {table} WHERE rowid > ? AND rowid <= ?", (base + after, last))
    db.execute("DELETE FROM overviews WHERE number = ?", (number,))


def _add_turn(db: sqlite3.Connection, base: int, turn: Turn) -> None:
    id = base + turn.first.seq
    outline = turn.outline()
    db.execute("INSERT INTO turns VALUES (?, ?, ?)", (id, outline.ended_at, _packed(outline)))
    db.executemany("REPLACE INTO branches VALUES (?, ?)", [(id, branch) for branch in outline.branches])
    for change in changes_in([turn]):
        row = base + change.seq, change.path, change.name.lower(), change.turn, change.at
        db.execute("REPLACE INTO changes VALUES (?, ?, ?, ?, ?)", row)
    by_record: dict[int, list[Said]] = {}
    for said in turn.said:
        by_record.setdefault(said.quote.record.seq, []).append(said)
    spoken = []
    for seq, parts in by_record.items():
        terms = _add_quote(db, base + seq, id, parts)
        if parts[0].by != "tool":
            spoken.append(terms)
    names = dict.fromkeys(edit.path.replace("\\", "/").rpartition("/")[2] for edit in turn.edits)
    spoken.append(spaced_terms(" ".join(names)))
    db.execute("INSERT INTO turn_terms (rowid, terms) VALUES (?, ?)", (id, " ".join(spoken)))


def _add_quote(db: sqlite3.Connection, id: int, turn: int, parts: Sequence[Said]) -> str:
    """Index the quotable parts of one record, and return their terms."""
    by, record = parts[0].by, parts[0].quote.record
    texts = [part.quote.text[: _MOST_INDEXED[by]] for part in parts]
    spans = [(part.quote.start, part.quote.start + len(text)) for part, text in zip(parts, texts, strict=True)]
    text = "\n".join(texts)
    terms = spaced_terms(searchable(text, json=record.kind == "tool_call"))
    marked = terms
    if by in ("user", "answer") and cues.TAKES_BACK.found_in(text):
        marked = f"{terms} {_REVISES}"
    db.execute("INSERT INTO quotes VALUES (?, ?, ?, ?, ?)", (id, turn, by, record.at, _packed(spans)))
    db.execute("INSERT INTO quote_terms (rowid, terms) VALUES (?, ?)", (id, marked))
    if by != "tool":
        original = line_key(f"{record.ref} {record.at}")
        lines = [line for line in messages.lines(text) if len(line) >= _SHORTEST_LINE]
        db.executemany("REPLACE INTO lines VALUES (?, ?, ?)", [(id, line_key(line), original) for line in lines])
    return terms


def _any_of(terms: Iterable[str]) -> str:
    return " OR ".join('"' + term.replace('"', '""') + '"' for term in terms) or '""'


def _packed(value: Any) -> str:
    return orjson.dumps(value, default=list).decode()


def _place(values: Sequence[int] | None) -> Place | None:
    return Place(*values) if values else None


def _outline(values: list[Any]) -> Outline:
    seq, at, ended_at, branches, title, request, answer, report, edits, results = values
    return Outline(
        *(seq, at, ended_at, branches, _place(title), _place(request), _place(answer), _place(report)),
        [(key, Place(*place)) for key, place in edits],
        [Place(*place) for place in results],
    )


def _fix(values: list[Any]) -> Fix:
    lines, command, failed, diagnosis, steps, edits = values
    return Fix(
        *(lines, command, Place(*failed), _place(diagnosis)),
        [Place(*place) for place in steps],
        [Place(*place) for place in edits],
    )
