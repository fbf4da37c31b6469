"""The notes of one conversation's places as an index in memory, made again whenever they change."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import tantivy

from memlab.bank.notebook import Note, Revision
from memlab.core.types import Hit
from memlab.index.documents import documents
from memlab.index.index import Index
from memlab.index.snapshot import SCHEMA, Snapshot
from memlab.recall import Query
from memlab.recall.corpus import Corpus
from memlab.recall.search import passages
from memlab.store.record import Record


class _Entry(NamedTuple):
    """One revision as a source of its own, so that the ranker gives it no credit for its neighbours."""

    note: Note
    revision: Revision

    @property
    def record(self) -> Record:
        return self.note.record(self.revision)._replace(seq=1, author=None)

    @property
    def position(self) -> int:
        return 1

    def get(self, seq: int) -> Record:
        return self.record

    def by_ref(self, ref: str) -> Record:
        return self.record

    def after(self, seq: int, limit: int = -1) -> list[Record]:
        return [self.record][seq:]

    def many(self, seqs: Iterable[int]) -> dict[int, Record]:
        return {1: self.record}

    def meta(self, key: str) -> Any:
        return None

    def text(self, seq: int, start: int = 0, end: int | None = None) -> str:
        return self.revision.text[start:end]


class _InMemory(Index):
    def __init__(self, notes: dict[str, Note]) -> None:
        super().__init__(Path("memory"))
        self.notes = notes
        self.entries = [
            _Entry(note, revision)
            for note in notes.values()
            for revision, _ in note.periods
            if note.kind != "rule" and {note.now.state, revision.state} <= {"active", "proposed"}
        ]
        index = tantivy.Index(SCHEMA)
        index.config_reader("manual")
        writer = index.writer(15_000_000, 1)
        for source, entry in enumerate(self.entries):
            for document in documents(source, entry, entry.record):
                self._add(writer, document)
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
        self._snapshot = Snapshot(index.searcher())

    def snapshot(self) -> Snapshot:
        return self._snapshot


class NoteIndex:
    def __init__(self) -> None:
        self._built: _InMemory | None = None

    def search(
        self, notes: dict[str, Note], query: Query, allowed: Callable[[Note, Revision], bool]
    ) -> Iterator[tuple[Note, Revision, Hit]]:
        """The best matches, however weak, best first."""
        if (index := self._built) is None or index.notes is not notes:
            index = self._built = _InMemory(notes)
        entries = index.entries
        corpus = Corpus(index, str, lambda source: entries[source] if allowed(*entries[source]) else None)
        for hit in passages(corpus, replace(query, prompt=None)):
            yield *entries[int(hit.origin)], hit

    def close(self) -> None:
        self._built = None
