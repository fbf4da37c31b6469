"""Replaces a damaged database with a new one that has every row that can still be read."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from memlab.store.changes import DropIncomplete
from memlab.store.database import Database
from memlab.store.files import make_private, stat
from memlab.store.holders import move, remove
from memlab.store.pages import HEADER_SIZE, MAGIC, PageFile, Row, Tree
from memlab.store.schema import CHUNK

_PYTHON_TYPES: dict[str, Any] = {"INTEGER": int, "REAL": int | float, "TEXT": str, "BLOB": bytes}
_NEWEST_PLAUSIBLE_FORMAT = 1000  # a higher `user_version` is damage, not a newer memlab


@dataclass
class Trace:
    """What a table's indexes still say of a row that is lost."""

    values: dict[str, Any] = field(default_factory=dict)  # by column
    listed_in: set[str] = field(default_factory=set)  # names of indexes
    absent_from: set[str] = field(default_factory=set)  # those that are whole and do not list it


class Salvaged(NamedTuple):
    incomplete: set[str]  # the tables that have lost rows, or may have
    traces: dict[str, dict[int, Trace]]  # by table and rowid


class Loss(NamedTuple):
    """What a repair saved and lost of the things that a database is for, such as records."""

    saved: int
    lost: int = 0  # as far as any trace of them is left
    rebuilt: int = 0  # saved with their text, but without some of their details
    tables: tuple[str, ...] = ()  # those that have lost rows, or may have


Finish = Callable[[sqlite3.Connection, Salvaged], Loss]


class _Column(NamedTuple):
    name: str
    type: str
    required: bool
    key_position: int  # from 1, or 0 if it is not in the primary key


class _Table(NamedTuple):
    name: str
    columns: list[_Column]  # in the order in which the file stores them
    has_rowids: bool

    @classmethod
    def of(cls, db: sqlite3.Connection, name: str, sql: str) -> "_Table":
        rows = db.execute('SELECT name, upper(type), "notnull", pk FROM pragma_table_info(?)', (name,))
        columns = list(map(_Column._make, rows))
        has_rowids = "WITHOUT ROWID" not in sql.upper()
        if not has_rowids:
            columns.sort(key=lambda column: (not column.key_position, column.key_position))
        return cls(name, columns, has_rowids)

    def fits(self, row: Row) -> bool:
        """Say whether a row has this table's form."""
        if self.has_rowids != (row.rowid is not None) or len(row.values) != len(self.columns):
            return False
        for column, value in zip(self.columns, row.values, strict=True):
            if value is None and column.required:
                return False
            if value is not None and not isinstance(value, _PYTHON_TYPES.get(column.type, object)):
                return False
        return True

    def insert(self, db: sqlite3.Connection, row: Row) -> None:
        """Insert a row, unless it is there already. A column that stands for the rowid is stored as NULL."""
        values = {column.name: value for column, value in zip(self.columns, row.values, strict=False)}
        if self.has_rowids:
            values["rowid"] = row.rowid  # SQLite takes the last of the two
        names = ", ".join(f'"{name}"' for name in values)
        with suppress(sqlite3.IntegrityError, OverflowError):
            db.execute(f"INSERT INTO {self.name} ({names}) VALUES ({', '.join('?' * len(values))})", [*values.values()])


def is_damaged(database: Database, thorough: bool = False) -> bool:
    """Check a database. One that is missing is not damaged, but one that was emptied is.

    A thorough check also reads the header and every text. It opens the file past SQLite, which on POSIX ends the locks
    of this process's other connections to it, so it is not for a server.
    """
    database.close()  # an open connection would answer from its cache
    if stat(database.path) is None:
        return False
    if not _has_sound_start(database.path, thorough):
        with database.locked():  # a file that is being created is empty too
            if not _has_sound_start(database.path, thorough):
                return True
    try:
        return database.value("PRAGMA quick_check(1)") != "ok" or (thorough and _has_unreadable_text(database))
    except sqlite3.DatabaseError as error:
        if not error.sqlite_errorname.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR")):
            raise
        return True
    except UnicodeDecodeError:  # SQLite's message quotes the damaged schema
        return True


def _has_unreadable_text(database: Database) -> bool:
    """Look for damage within a text, which SQLite's own check does not read."""
    with closing(sqlite3.connect(database.path)) as db:
        try:
            for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                for _ in db.execute(f'SELECT * FROM "{table}"'):
                    pass
        except sqlite3.OperationalError as error:
            if "decode" not in str(error):
                raise
            return True
    return False


def discard(database: Database) -> None:
    """Delete a database that can be made again. Its log goes first, since that would be applied to the next one."""
    with database.locked():
        database.close()
        for path in sorted(database.path.parent.glob(f"{database.path.name}*"), reverse=True):
            remove(path)


def salvage(database: Database, keep_in: Path, finish: Finish | None = None) -> Loss:
    """Move the damaged files, unchanged, to `keep_in`, and fill a new database from them.

    `finish` makes the saved rows agree with each other, in the same transaction.
    """
    with database.locked():
        database.close()
        make_private(keep_in)
        kept = keep_in / database.path.name
        if stat(database.path):
            move(database.path, kept)  # first: a process that lets go of it may remove its log
        for path in database.path.parent.glob(f"{database.path.name}-*"):
            move(path, keep_in / path.name)
        with kept.open("a+b") as file, database.write() as db:
            file.seek(0)
            salvaged = _copy_rows(PageFile(file, Path(f"{kept}-wal")), db)
            if finish:
                return finish(db, salvaged)
            saved = sum(count(db, table.name) for table in _tables(db))
            return Loss(saved, sum(map(len, salvaged.traces.values())), tables=tuple(sorted(salvaged.incomplete)))


def finish_records(db: sqlite3.Connection, salvaged: Salvaged) -> Loss:
    """Finish a conversation's database: no text is left without its record, and no record without its text."""
    traces = salvaged.traces["records"]
    known = {seq for (seq,) in db.execute("SELECT seq FROM records UNION SELECT seq FROM chunks")} | traces.keys()
    rebuilt = [seq for seq in sorted(traces) if _rebuild_record(db, seq, traces[seq])]
    DropIncomplete().apply(db)
    saved = {seq for (seq,) in db.execute("SELECT seq FROM records")}
    return Loss(len(saved), len(known - saved), len(saved.intersection(rebuilt)), tuple(sorted(salvaged.incomplete)))


def count(db: sqlite3.Connection, table: str) -> int:
    return int(db.execute(f"SELECT count(*) FROM {table}").fetchone()[0])


def _rebuild_record(db: sqlite3.Connection, seq: int, trace: Trace) -> bool:
    """Give a text its record again, if the indexes show who said it and that it was not forgotten."""
    text = _whole_text(db, seq)
    kind = _kind_of(db, seq, trace)
    if not text or not kind or "forgotten" not in trace.absent_from or not {"ref", "event_id"} <= trace.values.keys():
        return False
    nearest = db.execute("SELECT at FROM records ORDER BY seq > ?1, abs(seq - ?1) LIMIT 1", (seq,)).fetchone()
    values = {
        "call_id": None,
        "state": "gone",
        **trace.values,
        "seq": seq,
        "kind": kind,
        "at": nearest[0] if nearest else time.time(),
        "size": len(text),
        "pinned": "pins" in trace.listed_in,
    }
    db.execute(
        """INSERT OR IGNORE INTO records (seq, ref, event_id, kind, at, call_id, is_error, size, altered, state, pinned)
           VALUES (:seq, :ref, :event_id, :kind, :at, :call_id, 0, :size, '', :state, :pinned)""",
        values,
    )
    return True


def _whole_text(db: sqlite3.Connection, seq: int) -> str:
    """Return a text of unknown size, or "" if a chunk of it may be lost. Only a short one is surely the last."""
    text = ""
    for start, chunk in db.execute("SELECT start, text FROM chunks WHERE seq = ? ORDER BY start", (seq,)):
        if start != len(text):
            return ""
        text += chunk
    return text if len(text) % CHUNK else ""


def _kind_of(db: sqlite3.Connection, seq: int, trace: Trace) -> str | None:
    if "kind" in trace.values:
        return str(trace.values["kind"])
    if "prompts" in trace.listed_in:
        return "user"
    if {"prompts", "calls"} <= trace.absent_from:
        return "assistant"
    if "call_id" not in trace.values:
        return None
    call = db.execute("SELECT 1 FROM records WHERE call_id = ? AND seq < ?", (trace.values["call_id"], seq)).fetchone()
    return "tool_result" if call else "tool_call"


def _has_sound_start(path: Path, thorough: bool) -> bool:
    """SQLite takes an empty file for a new database, and some damaged headers for read-only or newer ones."""
    if not thorough:
        return path.stat().st_size > 0
    with path.open("rb") as file:
        header = file.read(HEADER_SIZE)
    return (
        len(header) == HEADER_SIZE
        and header.startswith(MAGIC)
        and set(header[18:20]) <= {1, 2}  # the versions that may write and read it
        and int.from_bytes(header[60:64]) <= _NEWEST_PLAUSIBLE_FORMAT
    )


def _tables(db: sqlite3.Connection) -> list[_Table]:
    rows = db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall()
    return [_Table.of(db, name, sql) for name, sql in rows]


def _copy_rows(file: PageFile, db: sqlite3.Connection) -> Salvaged:
    """Take rows by their table's tree, and then by their form from the pages that no tree leads to any more."""
    schema = file.tree(1)
    trees = {row.values[1]: file.tree(row.values[3]) for row in schema.rows if _names_a_tree(row)}
    tables = _tables(db)
    rows = {table.name: list(trees[table.name].rows) if table.name in trees else [] for table in tables}
    broken = [table for table in tables if table.name not in trees or not trees[table.name].whole]
    if broken:
        for row in file.orphans(schema.pages.union(*(tree.pages for tree in trees.values()))):
            fitting = [table for table in broken if table.fits(row)]
            if len(fitting) == 1:
                rows[fitting[0].name].append(row)
    for table in tables:
        if rows[table.name]:
            db.execute(f"DELETE FROM {table.name}")  # a migration's first values give way to the old ones
        for row in rows[table.name]:
            table.insert(db, row)
    salvaged = Salvaged(set(), defaultdict(dict))
    for table in tables:
        if table in broken or count(db, table.name) < len(rows[table.name]):
            _assess(db, table, trees, salvaged)
    return salvaged


def _names_a_tree(row: Row) -> bool:
    return len(row.values) == 5 and isinstance(row.values[1], str) and isinstance(row.values[3], int)


def _assess(db: sqlite3.Connection, table: _Table, trees: dict[str, Tree], salvaged: Salvaged) -> None:
    """Compare a damaged table with its indexes. It is complete if it has every row that a whole index lists."""
    indexes = db.execute("SELECT name, partial FROM pragma_index_list(?)", (table.name,)).fetchall()
    readable = {name: trees[name] for name, _ in indexes if name in trees and table.has_rowids}
    traces = salvaged.traces[table.name]
    if readable:
        saved = {rowid for (rowid,) in db.execute(f"SELECT rowid FROM {table.name}")}
        for name, tree in readable.items():
            _add_traces(db, name, (row for row in tree.rows if row.values[-1] not in saved), traces)
    for trace in traces.values():
        trace.absent_from = {name for name, tree in readable.items() if tree.whole} - trace.listed_in
    verified = any(name in readable and readable[name].whole for name, partial in indexes if not partial)
    if traces or not verified:
        salvaged.incomplete.add(table.name)


def _add_traces(db: sqlite3.Connection, index: str, rows: Iterable[Row], traces: dict[int, Trace]) -> None:
    columns = [name for (name,) in db.execute("SELECT name FROM pragma_index_info(?)", (index,))]
    for row in rows:
        *values, rowid = row.values
        if isinstance(rowid, int) and len(values) == len(columns):
            trace = traces.setdefault(rowid, Trace())
            trace.listed_in.add(index)
            trace.values.update(zip(columns, values, strict=True))
