"""The database of one checkout's code. All of it is derived, so a damaged one is deleted and made again."""

import re
import secrets
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from memlab.code.facts import Definition, Facts, Import, Symbol, Use
from memlab.store.database import Database, run_script
from memlab.store.files import digest
from memlab.store.holders import remove

_MOST_CHANGES = 5000
_LAYOUT = re.compile(r"\s+|[,;](?=\s*[)\]}>])|(?<==)\s*\|")  # what a formatter adds and removes


class Change(NamedTuple):
    """A definition whose signature changed, or that is gone."""

    id: int  # random, so that a log's reference never finds another change in a rebuilt graph
    at: float  # when it was noticed
    symbol: Symbol
    before: str  # a signature a line
    after: str  # empty if it is gone


def _first_schema(db: sqlite3.Connection) -> None:
    run_script(
        db,
        """
        CREATE TABLE checkout (root TEXT NOT NULL);
        CREATE TABLE files (id INTEGER PRIMARY KEY, name TEXT, stamp TEXT, digest TEXT, package TEXT);
        CREATE TABLE definitions (file INTEGER, name TEXT, owner TEXT, line INTEGER, signature TEXT);
        CREATE INDEX definitions_by_file ON definitions (file);
        CREATE INDEX definitions_by_name ON definitions (name);
        CREATE TABLE imports (file INTEGER, module TEXT, path TEXT, alias TEXT, line INTEGER, name TEXT);
        CREATE INDEX imports_by_file ON imports (file);
        CREATE INDEX imports_by_name ON imports (name);
        CREATE TABLE uses (
            file INTEGER, name TEXT, qualifier TEXT, line INTEGER, PRIMARY KEY (file, name, qualifier)
        ) WITHOUT ROWID;
        CREATE INDEX uses_by_name ON uses (name);
        CREATE TABLE changes (
            id INTEGER UNIQUE, at REAL, file TEXT, package TEXT, owner TEXT, name TEXT, before TEXT, after TEXT
        );
        CREATE INDEX changes_by_file ON changes (file)
        """,
    )


def file_id(name: str) -> int:
    return int(digest(name, 15), 16)


def differs(before: str, after: str) -> bool:
    """Tell whether a signature is no more, be it laid out anew or joined by an overload."""

    def plain(signatures: str) -> set[str]:
        return {_LAYOUT.sub("", line).replace("'", '"') for line in signatures.splitlines()}

    return not plain(before) <= plain(after)


class Graph:
    def __init__(self, path: Path) -> None:
        self.db = Database(path, [_first_schema], path.with_suffix(".lock"))

    def close(self) -> None:
        self.db.close()

    def delete(self) -> None:
        self.close()
        for path in self.db.path.parent.glob(f"{self.db.path.stem}.*"):
            remove(path)

    def copy_from(self, other: "Graph", root: Path) -> None:
        """Start as the graph of another checkout, whose files are mostly the same."""
        draft = self.db.path.with_suffix(".draft")
        remove(draft)
        draft.touch(mode=0o600)
        other.db.rows("VACUUM INTO ?", str(draft))
        draft.replace(self.db.path)
        self.db.rows("PRAGMA journal_mode = WAL")
        with self.db.write() as db:
            db.execute("DELETE FROM changes")
            db.execute("INSERT INTO checkout VALUES (?)", (str(root),))

    @property
    def root(self) -> str | None:
        """The folder of a worktree's or a clone's graph."""
        root: str | None = self.db.value("SELECT root FROM checkout")
        return root

    def stamps(self) -> dict[str, str]:
        return dict(self.db.rows("SELECT name, stamp FROM files"))

    def packages(self) -> dict[str, str]:
        """List every file with the package that it declares."""
        return dict(self.db.rows("SELECT name, package FROM files"))

    def digest_of(self, name: str) -> str | None:
        found: str | None = self.db.value("SELECT digest FROM files WHERE id = ?", file_id(name))
        return found

    def name_of(self, id: int) -> str | None:
        name: str | None = self.db.value("SELECT name FROM files WHERE id = ?", id)
        return name

    def definition_count(self) -> int:
        return self.db.value("SELECT count(*) FROM definitions") or 0

    def definitions_in(self, file: str) -> list[Definition]:
        sql = "SELECT name, owner, line, signature FROM definitions WHERE file = ?"
        return list(map(Definition._make, self.db.rows(sql, file_id(file))))

    def definitions_of(self, name: str) -> dict[Symbol, Definition]:
        """Find the definitions of a name. Of overloads, the first stands for all."""
        sql = """SELECT f.name, package, owner, line, signature FROM definitions d JOIN files f ON f.id = file
                 WHERE d.name = ? ORDER BY f.name, line"""
        found: dict[Symbol, Definition] = {}
        for file, package, owner, line, signature in self.db.rows(sql, name):
            found.setdefault(Symbol(file, package, owner, name), Definition(name, owner, line, signature))
        return found

    def imports_in(self, file: str) -> list[Import]:
        sql = "SELECT module, path, alias, line FROM imports WHERE file = ?"
        return list(map(Import._make, self.db.rows(sql, file_id(file))))

    def imports_of(self, name: str) -> list[tuple[str, Import]]:
        sql = "SELECT f.name, module, path, alias, line FROM imports i JOIN files f ON f.id = file WHERE i.name = ?"
        return [(file, Import(*rest)) for file, *rest in self.db.rows(sql, name)]

    def uses_of(self, name: str) -> list[tuple[str, Use]]:
        sql = "SELECT f.name, qualifier, line FROM uses u JOIN files f ON f.id = file WHERE u.name = ?"
        return [(file, Use(name, qualifier, line)) for file, qualifier, line in self.db.rows(sql, name)]

    def qualifiers_of(self, file: str, name: str) -> list[str]:
        rows = self.db.rows("SELECT qualifier FROM uses WHERE file = ? AND name = ?", file_id(file), name)
        return [qualifier for (qualifier,) in rows]

    def texts(self) -> list[str]:
        """List every name and signature that is stored."""
        sql = """SELECT signature FROM definitions UNION SELECT before FROM changes UNION SELECT after FROM changes
                 UNION SELECT qualifier || ' ' || name FROM uses
                 UNION SELECT module || ' ' || path || ' ' || alias FROM imports"""
        return [text for (text,) in self.db.rows(sql)]

    def changes_in(self, file: str, since: float) -> list[Change]:
        return self._changes("file = ? AND at >= ?", file, since)

    def change(self, id: int) -> Change | None:
        return next(iter(self._changes("id = ?", id)), None)

    def _changes(self, where: str, *parameters: object) -> list[Change]:
        rows = self.db.rows(f"SELECT * FROM changes WHERE {where} ORDER BY rowid", *parameters)
        return [Change(id, at, Symbol(*symbol), before, after) for id, at, *symbol, before, after in rows]

    def restamp(self, name: str, stamp: str) -> None:
        with self.db.write() as db:
            db.execute("UPDATE files SET stamp = ? WHERE id = ?", (stamp, file_id(name)))

    def put(self, name: str, stamp: str, content_digest: str, facts: Facts) -> None:
        """Replace what is known of a file, and note how its definitions have changed."""
        id = file_id(name)
        with self.db.write() as db:
            self._note_changes(db, name, facts.definitions)
            self._delete_rows(db, id)
            db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?)", (id, name, stamp, content_digest, facts.package))
            db.executemany("INSERT INTO definitions VALUES (?, ?, ?, ?, ?)", [(id, *one) for one in facts.definitions])
            imports = [(id, *one, one.path.rpartition(".")[2]) for one in facts.imports]
            db.executemany("INSERT INTO imports VALUES (?, ?, ?, ?, ?, ?)", imports)
            db.executemany("INSERT INTO uses VALUES (?, ?, ?, ?)", [(id, *one) for one in facts.uses])

    def drop(self, name: str, was_deleted: bool) -> None:
        """Take a file out. Of one that is still there, but may no longer be read, nothing is kept."""
        with self.db.write() as db:
            db.execute("PRAGMA secure_delete = ON")
            if was_deleted:
                self._note_changes(db, name, [])
            else:
                db.execute("DELETE FROM changes WHERE file = ?", (name,))
            self._delete_rows(db, file_id(name))

    def _delete_rows(self, db: sqlite3.Connection, id: int) -> None:
        db.execute("DELETE FROM files WHERE id = ?", (id,))
        for table in ("definitions", "imports", "uses"):
            db.execute(f"DELETE FROM {table} WHERE file = ?", (id,))

    def _note_changes(self, db: sqlite3.Connection, file: str, definitions: Iterable[Definition]) -> None:
        old, new = self.signatures_in(file), _signatures(definitions)
        changed = [key for key, before in old.items() if differs(before, new.get(key, ""))]
        latest = {(one.symbol.owner, one.symbol.name): one for one in self.changes_in(file, 0)}
        returned = {key: one.before for key, one in latest.items() if not one.after and key in new}
        old |= returned
        changed += returned
        if not changed:
            return
        package = self.db.value("SELECT package FROM files WHERE id = ?", file_id(file))
        rows = [(secrets.randbits(52), time.time(), file, package, *key, old[key], new.get(key, "")) for key in changed]
        db.executemany("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        db.execute("DELETE FROM changes WHERE rowid <= (SELECT max(rowid) FROM changes) - ?", (_MOST_CHANGES,))

    def signatures_in(self, file: str) -> dict[tuple[str, str], str]:
        """Map each owner and name in a file to its signatures, one a line."""
        return _signatures(self.definitions_in(file))


def _signatures(definitions: Iterable[Definition]) -> dict[tuple[str, str], str]:
    lines = defaultdict(list)
    for one in definitions:
        lines[one.owner, one.name].append(one.signature)
    return {key: "\n".join(signatures) for key, signatures in lines.items()}
