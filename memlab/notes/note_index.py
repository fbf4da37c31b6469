"""The notes of one conversation's places as an index in memory, made again whenever they change."""

from collections.abc import Iterator
from typing import NamedTuple

import tantivy

from memlab.index.documents import documents, split_place
from memlab.index.snapshot import SCHEMA, Snapshot, add_document
from memlab.notes.note import Note, Revision
from memlab.recall.corpus import LeftOut
from memlab.recall.parsing import ParsedQuery
from memlab.recall.ranking import Ranked, rank
from memlab.recall.weighting import weigh_terms
from memlab.store.record import Record

_CONSIDERED = 40


class _Entry(NamedTuple):
    """One revision as a source of its own, so that the ranker gives it no credit for its neighbours."""

    note: Note
    revision: Revision

    def get(self, seq: int) -> Record:
        return self.note.record(self.revision)._replace(seq=seq, author=None)

    def by_ref(self, ref: str) -> Record:
        return self.get(1)

    def text(self, seq: int, start: int = 0, end: int | None = None) -> str:
        return self.revision.text[start:end]


class _Built(NamedTuple):
    notes: dict[str, Note]
    entries: list[_Entry]  # by source
    snapshot: Snapshot


def _build(notes: dict[str, Note]) -> _Built:
    entries = [
        _Entry(note, revision)
        for note in notes.values()
        for revision, _ in note.periods
        if note.kind != "rule" and {note.now.state, revision.state} <= {"active", "proposed"}
    ]
    index = tantivy.Index(SCHEMA)
    index.config_reader("manual")
    writer = index.writer(15_000_000, 1)
    for source, entry in enumerate(entries):
        for document in documents(source, entry, entry.get(1)):
            add_document(writer, document)
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return _Built(notes, entries, Snapshot(index.searcher()))


class NoteIndex:
    def __init__(self) -> None:
        self._built: _Built | None = None

    def search(self, notes: dict[str, Note], question: ParsedQuery) -> Iterator[tuple[Note, Revision, Ranked]]:
        """The best matches, however weak, best first."""
        if (built := self._built) is None or built.notes is not notes:
            built = self._built = _build(notes)
        for ranked in rank(built.snapshot, LeftOut(), question, weigh_terms(built.snapshot, question), _CONSIDERED):
            yield *built.entries[split_place(ranked.place)[0]], ranked

    def close(self) -> None:
        self._built = None
