"""The record that a note comes from."""

import time

from memlab.bank.notebook import Evidence, Note
from memlab.core.conversation import Conversation
from memlab.errors import MemlabError
from memlab.index.terms import terms

_COVERED = 0.6  # the share of a note's terms that a passage must hold to be its source


def evidence_for(conversation: Conversation, text: str, who: str) -> Evidence:
    """The passage of this conversation that says it, the user's own first. Without one, the command is the source."""
    from memlab.recall import Query, find

    wanted = set(terms(text))
    hits = find(conversation, Query(text, explicit=True)) if wanted and conversation.store.position else []
    passages = [
        (hit.record.kind == "user", covered, hit.record.seq, hit.record.ref, span)
        for hit in hits
        for span, passage in zip(hit.spans, hit.passages, strict=True)
        if not hit.origin and (covered := len(wanted.intersection(terms(passage))) / len(wanted)) >= _COVERED
    ]
    if not passages:
        return Evidence(0, who, time.time(), conversation.id)
    *_, ref, (start, end) = max(passages)
    return Evidence(0, who, time.time(), conversation.id, ref, start, end)


def source_text(conversation: Conversation, note: Note) -> str | None:
    """The passage that the note's present words came from, if there is one."""
    for evidence in note.support:
        store = conversation.home.conversation(evidence.conversation).store
        if evidence.record and (record := store.by_ref(evidence.record)):
            return store.text(record.seq, evidence.start, evidence.end).strip()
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
