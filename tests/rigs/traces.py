"""Looks for a word in all that memlab has written: names, bytes, the terms of indexes, and the decrypted remote."""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import tantivy

from memlab.index.snapshot import SCHEMA


def traces(household, *words):
    """List where the words are, each as `word: how path`. This closes the machines' files first."""
    household.restart()
    found = set()
    for how, path, text in _readings(household):
        lowered = text.lower()
        for word in map(str.lower, words):
            # The bytes of an index lack the letters that a term shares with the one before it.
            if word[2 if how == "bytes" else 0 :] in lowered:
                found.add(f"{word}: {how} {path.relative_to(household.folder).as_posix()}")
    return sorted(found)


def _readings(household):
    yield "decrypted", household.folder / "remote", household.content()
    for path in [*household.folder.glob("*/data/**/*"), *household.folder.glob("*.md")]:
        yield "name", path, path.name
        if path.is_file() and path.name != "disk-reserve":  # whose random bytes may spell anything
            content = path.read_bytes().translate(None, b"\0").decode("latin-1")
            yield "bytes", path, content
            if path.suffix == ".term":
                yield "terms", path, _segment_terms(path)
            elif path.suffix == ".db" and "USING fts5" in content:
                yield "terms", path, _table_terms(path)


def _segment_terms(path):
    """Read one of tantivy's segments by itself: with its deleted passages, and even if no index lists it."""
    with tempfile.TemporaryDirectory() as scratch:
        tantivy.Index(SCHEMA, scratch)
        for file in path.parent.glob(f"{path.stem}.*"):
            shutil.copy(file, scratch)
        listing = Path(scratch, "meta.json")
        meta = json.loads(listing.read_text())
        segment = {"segment_id": path.stem, "max_doc": 10_000, "deletes": None}
        listing.write_text(json.dumps(meta | {"segments": [segment]}))
        searcher = tantivy.Index.open(scratch).searcher()
        fields = [field["name"] for field in meta["schema"] if field["type"] == "text"]
        return " ".join(term for field in fields for term, _ in searcher.terms_with_prefix(field, ""))


def _table_terms(path):
    terms = []
    with closing(sqlite3.connect(path)) as db:
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE sql LIKE '%USING fts5(%'").fetchall():
            db.execute(f"CREATE VIRTUAL TABLE temp.of_{table} USING fts5vocab(main, {table}, row)")
            terms += [term for (term,) in db.execute(f"SELECT term FROM of_{table}")]
    return " ".join(terms)
