"""Recalling notes: the ranker's own search, over an index that is kept in memory and so has no files to purge."""

import re
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from memlab.notes import reading
from memlab.notes.note import Note, Revision
from memlab.notes.notebook import Notebook, places
from memlab.runtime.clock import local
from memlab.runtime.conversation import Conversation
from memlab.runtime.manifest import TAG_LENGTH, tag_of
from memlab.types import Hit

if TYPE_CHECKING:
    from memlab.recall import Query

_ENOUGH = 0.15  # of the prompt, as the ranker counts it. Less than for history, since the user chose to keep a note
_COVERED = 0.4  # or of the note, for a long prompt that is about much else
_MOST = 8  # notes in a packet, besides those that they conflict with
_ASKS_PAST = re.compile(
    r"\b(?:was|were|did)\b.*\bbefore\b|\bbefore\W*$|\b(?:previous|former|original)(?:ly)?\b"
    r"|\b(?:use[d]? to|earlier|old|back then|changed?)\b|之前|以前|原来|原先|曾经|过去|旧",
    re.IGNORECASE,
)


def find(conversation: Conversation, query: "Query") -> list[Hit]:
    notes = Notebook.of(conversation.home).notes(*places(conversation))
    if not conversation.settings.enabled or all(note.kind == "rule" for note in notes.values()):
        return []
    from memlab.notes.note_index import NoteIndex
    from memlab.recall.parsing import parse_query, term_weights

    index = conversation.resources.get("notes", NoteIndex)
    question, hits = parse_query(query), {}
    asks_past = query.explicit or bool(_ASKS_PAST.search(query.text[:600]))
    for note, revision, ranked in index.search(notes, question):
        if not (revision is note.now or asks_past) or not reading.recallable(conversation, note):
            continue
        terms = term_weights(revision.text)
        shared = sum(weight * question.terms.get(term, 0) for term, weight in terms.items())
        covered = shared / (sum(terms.values()) or 1)
        about_it = covered >= _COVERED and shared >= min(2, len(question.terms) / 4)  # or one word of a few
        if not (query.explicit or ranked.match >= _ENOUGH or about_it):
            continue
        relevance = round(max(ranked.relevance, 0.8 * covered), 3)
        why = {"score": round(ranked.score, 3), "match": round(ranked.match, 2)}
        others = [other for other in reading.rivals(note, notes) if reading.recallable(conversation, other)]
        past = [(note, one) for one, _ in note.periods[:-1] if asks_past and one.state != "quarantined"][-3:]
        for one, said in [(note, note.now), *past, *((other, other.now) for other in others)]:
            if said.seq not in hits:
                hits[said.seq] = replace(_hit(conversation, one, said, notes), relevance=relevance, why=why)
        if len(hits) >= _MOST:
            break
    return list(hits.values())


def review(conversation: Conversation, hits: list[Hit]) -> None:
    """A record that a corrected note was made from still has the old words, and is marked so."""
    corrected = {}
    for note in Notebook.of(conversation.home).notes(*places(conversation)).values():
        if len(note.revisions) > 1 and note.now.state == "active":
            old = {one.number for one in note.revisions if one.text != note.now.text}
            records = {(one.conversation, one.record) for one in note.evidence if one.record and one.revision in old}
            for id, record in records - {(one.conversation, one.record) for one in note.support}:
                corrected[tag_of(id), record] = note
    for at, hit in enumerate(hits):
        if found := corrected.get((hit.origin[:TAG_LENGTH] or conversation.tag, hit.record.ref)):
            hits[at] = replace(hit, notes=(*hit.notes, f"since corrected, see note:{found.ref}"))


def _hit(conversation: Conversation, note: Note, revision: Revision, notes: dict[str, Note]) -> Hit:
    if revision is note.now:
        others = [other for other in reading.rivals(note, notes) if reading.recallable(conversation, other)]
        remarks = [f"conflicts with note:{other.ref}" for other in others]
        remarks += ["not confirmed by the user"] if revision.state == "proposed" else []
    else:
        until = next(after.since for one, after in pairwise(note.periods) if one.revision is revision)
        remarks = [f"held until {local(until).date()}"]
    return note.hit(revision, *remarks)
