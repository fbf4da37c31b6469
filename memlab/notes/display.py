"""A note as plain JSON values, for programs."""

from itertools import pairwise
from typing import Any

from memlab.notes import reading
from memlab.notes.note import Evidence, Note
from memlab.runtime.conversation import Conversation


def source(evidence: Evidence) -> dict[str, Any]:
    return {key: getattr(evidence, key) for key in ("who", "at", "conversation", "record")}


def describe(conversation: Conversation, note: Note) -> dict[str, Any]:
    until = {one.revision.number: after.since for one, after in pairwise(note.periods)}
    revisions = [
        {
            **{key: getattr(revision, key) for key in ("number", "text", "state", "reason", "at", "restores")},
            "until": until.get(revision.number),
            "sources": [source(one) for one in note.evidence if one.revision == revision.number],
        }
        for revision in note.revisions
    ]
    rivals = reading.rivals(note, reading.listed(conversation)) if note.conflicts else []
    return {
        "id": note.id,
        "ref": note.ref,
        "revision": note.now.number,
        "text": note.now.text,
        "class": note.kind,
        "scope": note.scope,
        "place": note.place.partition(" ")[2] or None,
        "author": note.author,
        "state": note.now.state,
        "at": note.now.at,
        "since": note.periods[-1].since,
        "watched": bool(note.watched),
        "conflicts": [other.id for other in rivals],
        "sources": revisions[-1]["sources"],
        "revisions": revisions,
    }
