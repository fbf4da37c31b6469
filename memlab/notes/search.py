"""Recalls notes with the ranker's own search. The index is kept in memory, and so has no files to purge."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from memlab.index import cues
from memlab.index.documents import documents, split_place
from memlab.index.snapshot import Snapshot, in_memory
from memlab.notes import visibility
from memlab.notes.comparing import CLASSES
from memlab.notes.model import Note, Revision
from memlab.recall import Query
from memlab.recall.corpus import LeftOut
from memlab.recall.parsing import ParsedQuery, parse_query, term_weights
from memlab.recall.ranking import Ranked, rank
from memlab.recall.weighting import weigh_terms
from memlab.runtime.clock import local
from memlab.runtime.conversation import Conversation
from memlab.runtime.manifest import TAG_LENGTH, tag_of
from memlab.store.record import Record
from memlab.types import Hit

_ENOUGH = 0.15  # of the prompt, as the ranker counts it. Less than for history, since the user chose to keep a note
_COVERED = 0.4  # or of the note, for a long prompt that is about much else
_CONSIDERED = 40
_MOST = 8  # notes in a packet, besides those that they conflict with
_MOST_OLD_VALUES = 3  # for each note


class _Entry(NamedTuple):
    """Presents one revision as a source of its own, so that the ranker gives it no credit for its neighbours."""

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


class NoteIndex:
    """Indexes the notes of one conversation's places, and does so again whenever they change."""

    def __init__(self) -> None:
        self._built: _Built | None = None

    def search(self, notes: dict[str, Note], query: ParsedQuery) -> Iterator[tuple[Note, Revision, Ranked]]:
        """List the best matches, however weak, best first."""
        built = self._built
        if built is None or built.notes is not notes:
            built = self._built = _build(notes)
        for ranked in rank(built.snapshot, LeftOut(), query, weigh_terms(built.snapshot, query), _CONSIDERED):
            entry = built.entries[split_place(ranked.place)[0]]
            yield entry.note, entry.revision, ranked

    def close(self) -> None:
        self._built = None


def find(conversation: Conversation, query: Query) -> list[Hit]:
    notes = visibility.in_scope(conversation)
    if not conversation.settings.enabled or all(note.is_rule for note in notes.values()):
        return []
    parsed = parse_query(query)
    wants_old_values = query.explicit or cues.ASKS_OLD_VALUE.found_in(query.text)
    hits: dict[int, Hit] = {}
    for note, revision, ranked in conversation.resources.get("notes", NoteIndex).search(notes, parsed):
        if not (revision is note.now or wants_old_values) or not visibility.recallable(conversation, note):
            continue
        weights = term_weights(revision.text)
        shared = sum(weight * parsed.terms.get(term, 0) for term, weight in weights.items())
        covered = shared / (sum(weights.values()) or 1)
        about_it = covered >= _COVERED and shared >= min(2, len(parsed.terms) / 4)  # or one word of a few
        if not (query.explicit or ranked.match >= _ENOUGH or about_it):
            continue
        relevance = round(max(ranked.relevance, 0.8 * covered), 3)
        why = {"score": round(ranked.score, 3), "match": round(ranked.match, 2)}
        found = [_present_hit(conversation, note, notes)]
        if wants_old_values:
            found += _old_hits(note)[-_MOST_OLD_VALUES:]
        found += [_present_hit(conversation, rival, notes) for rival in _rivals(conversation, note, notes)]
        for hit in found:
            hits.setdefault(hit.record.seq, replace(hit, relevance=relevance, why=why))
        if len(hits) >= _MOST:
            break
    return list(hits.values())


def mark_corrected(conversation: Conversation, hits: list[Hit]) -> None:
    """Mark the records that a corrected note was made from, since they still have the old words."""
    corrected = {}
    for note in visibility.in_scope(conversation).values():
        if len(note.revisions) > 1 and note.now.state == "active":
            old = {one.number for one in note.revisions if one.text != note.now.text}
            records = {(one.conversation, one.record) for one in note.evidence if one.record and one.revision in old}
            for id, record in records - {(one.conversation, one.record) for one in note.support}:
                corrected[tag_of(id), record] = note
    for at, hit in enumerate(hits):
        correction = corrected.get((hit.origin[:TAG_LENGTH] or conversation.tag, hit.record.ref))
        if correction:
            hits[at] = replace(hit, notes=(*hit.notes, f"since corrected, see note:{correction.ref}"))


def _build(notes: dict[str, Note]) -> _Built:
    entries = [
        _Entry(note, revision)
        for note in notes.values()
        for revision, _ in note.periods
        if note.kind in CLASSES and {note.now.state, revision.state} <= {"active", "proposed"}
    ]
    passages = (one for source, entry in enumerate(entries) for one in documents(source, entry, entry.get(1)))
    return _Built(notes, entries, in_memory(passages))


def _rivals(conversation: Conversation, note: Note, notes: dict[str, Note]) -> list[Note]:
    return [rival for rival in visibility.rivals(note, notes) if visibility.recallable(conversation, rival)]


def _present_hit(conversation: Conversation, note: Note, notes: dict[str, Note]) -> Hit:
    remarks = [f"conflicts with note:{rival.ref}" for rival in _rivals(conversation, note, notes)]
    if note.now.state == "proposed":
        remarks.append("not confirmed by the user")
    return note.hit(note.now, *remarks)


def _old_hits(note: Note) -> list[Hit]:
    return [
        note.hit(period.revision, f"held until {local(following.since).date()}")
        for period, following in pairwise(note.periods)
        if period.revision.state != "quarantined"
    ]
