"""The record that a note comes from."""

import time
from contextlib import closing

from memlab.errors import MemlabError
from memlab.index.terms import terms
from memlab.notes.note import Evidence, Note
from memlab.runtime.conversation import Conversation
from memlab.sharing.members import Member
from memlab.store.records import Store

_COVERED = 0.6  # the share of a note's terms that a passage must hold to be its source


def evidence_for(conversation: Conversation, text: str, who: str) -> Evidence:
    """The passage that says it: this conversation's before a shared one's, and the user's own words first.

    Without one, the command itself is the source.
    """
    from memlab.recall import Query, find

    wanted = set(terms(text))
    passages = [
        (not hit.origin, hit.record.kind == "user", covered, hit.record.at, hit.origin, hit.record.ref, span)
        for hit in (find(conversation, Query(text, explicit=True)) if wanted else ())
        for span, passage in zip(hit.spans, hit.passages, strict=True)
        if hit.record.kind != "note" and (covered := len(wanted & {*terms(passage)}) / len(wanted)) >= _COVERED
    ]
    for *_, origin, ref, (start, end) in sorted(passages, reverse=True):
        store = conversation.source(origin)
        if isinstance(store, Store) and (holder := Member.at(conversation.home, store.db.path.parent)):
            return Evidence(0, who, time.time(), holder.id, ref, start, end)
    return Evidence(0, who, time.time(), conversation.id)


def source_text(conversation: Conversation, note: Note) -> str | None:
    """The passage that the note's present words came from, unless its conversation is off or kept out."""
    for evidence in note.support:
        holder = Member(conversation.home, evidence.conversation)
        if evidence.record and (holder.id == conversation.id or holder.is_open(note.place.partition(" ")[2])):
            with closing(holder.store.db):
                if record := holder.store.by_ref(evidence.record):
                    return holder.store.text(record.seq, evidence.start, evidence.end).strip()
    return None


def repaired(conversation: Conversation, note: Note, text: str) -> str:
    """The words for a note that was misrecorded: those given, if its source bears them out, or else the source's."""
    source = source_text(conversation, note)
    if source is None and not text:
        raise MemlabError("no_source", f"{note.id} has no source record to repair it from. Give the right words.")
    if source and text and set(terms(text)) - set(terms(source)) - set(terms(note.now.text)):
        raise MemlabError(
            "not_in_source",
            f"The source of {note.id} does not say that. Leave out the text to take the source's own words, "
            "or use --misspoke or --changed.",
        )
    return text or source or ""
