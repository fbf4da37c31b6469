"""Shows a note to people as text, and to programs as plain JSON values."""

import json
from itertools import pairwise
from typing import Any

from memlab.i18n import tr, translatable, trn
from memlab.notes import persona, visibility
from memlab.notes.model import ARRIVED, GAVE_WAY, PROPOSED_RULE, REPLACED, Evidence, Note
from memlab.runtime.conversation import Conversation
from memlab.wording import moment, shown

_SCOPES = {
    "user": translatable("every project"),
    "project": translatable("this project"),
    "conversation": translatable("this conversation"),
}
# Classes, states and reasons are stored in English.
_LABELS = {
    translatable("rule"),
    translatable("proposed rule"),
    translatable("persona"),
    translatable("setting"),
    translatable("preference"),
    translatable("procedure"),
    translatable("fact"),
    translatable("decision"),
    translatable("lesson"),
    translatable("proposed"),
    translatable("quarantined"),
    translatable("retired"),
    translatable("saved"),
    translatable("accepted"),
    translatable("changed"),
    translatable("misspoke"),
    translatable("misrecorded"),
    translatable("rolled back"),
    translatable("user"),
    translatable("model"),
}


def as_text(conversation: Conversation, note: Note) -> str:
    marks = [note.ref, label(note.kind), scope_label(note), moment(note.now.at)]
    if note.author == "model":
        marks.append(tr("the model's"))
    if note.now.state != "active" and note.kind != PROPOSED_RULE:
        marks.append(label(note.now.state))
    if _is_held_back(conversation, note):
        marks.append(tr("not sent here"))
    if note.sender(note.now):
        marks.append(tr("from {sender}", sender=note.sender(note.now)))
    said = sum(not one.arrived for one in note.support)
    if said > 1:
        marks.append(trn("said {n} time", "said {n} times", said))
    marks += [tr("conflicts with {id}", id=rival.id) for rival in shown_rivals(conversation, note)]
    return "\n".join([" · ".join(marks), indented(note.now.text), *_reason_lines(note.now.why)])


def history(note: Note) -> list[str]:
    """List a note's revisions with their sources, the latest first."""
    lines = []
    for revision in reversed(_revisions(note)):
        marks = [tr("Revision {number}", number=revision["number"]), moment(revision["at"])]
        if revision["restores"]:
            marks.append(tr("rolled back to {number}", number=revision["restores"]))
        else:
            marks.append(label(revision["reason"]))
        if revision["until"]:
            marks.append(tr("held until {when}", when=moment(revision["until"])))
        lines += [" · ".join(marks), indented(revision["text"]), *_reason_lines(revision["why"])]
        lines += [indented(_source_line(source)) for source in revision["sources"]]
    return lines


def as_json(conversation: Conversation, note: Note) -> dict[str, Any]:
    revisions = _revisions(note)
    return {
        "id": note.id,
        "ref": note.ref,
        "revision": note.now.number,
        "text": note.now.text,
        "class": note.kind,
        "scope": note.scope,
        "place": note.scope_name or None,
        "author": note.author,
        "sender": note.sender(note.now),
        "state": note.now.state,
        "at": note.now.at,
        "since": note.periods[-1].since,
        "why": note.now.why,
        "held_back": _is_held_back(conversation, note),
        "watched": bool(note.watched),
        "conflicts": [rival.id for rival in shown_rivals(conversation, note)],
        "sources": revisions[-1]["sources"],
        "revisions": revisions,
    }


def source_as_json(evidence: Evidence) -> dict[str, Any]:
    if evidence.arrived:
        evidence = evidence._replace(conversation=ARRIVED)
    return {key: getattr(evidence, key) for key in ("who", "at", "conversation", "record")}


def scope_label(note: Note) -> str:
    if note.scope == "host":
        return tr("host {name}", name=note.scope_name)
    return tr(_SCOPES[note.scope])


def shown_rivals(conversation: Conversation, note: Note) -> list[Note]:
    if not note.conflicts:
        return []
    notes = visibility.in_scope(conversation)
    rivals = visibility.rivals(notes.get(note.id, note), notes)
    return [rival for rival in rivals if visibility.is_listed(conversation, rival)]


def indented(text: str) -> str:
    return "    " + text.replace("\n", "\n    ")


def label(word: str) -> str:
    if word.startswith(GAVE_WAY):
        return tr("gave way to {id}", id=word.split()[-1])
    if word.startswith(REPLACED):
        return tr("accepted in place of {value}", value=shown(json.loads(word.removeprefix(REPLACED))))
    return tr(word) if word in _LABELS else word


def _is_held_back(conversation: Conversation, note: Note) -> bool:
    return note.is_persona and note.now.state == "active" and not persona.is_sent(conversation, note)


def _reason_lines(why: str | None) -> list[str]:
    if why is None:
        return []
    return [indented(tr("The model's reason: {reason}", reason=why))]


def _source_line(source: dict[str, Any]) -> str:
    values = {**source, "who": label(source["who"]), "at": moment(source["at"])}
    if source["conversation"] == ARRIVED:
        return tr("source: {who}, {at}, by sync", **values)
    if source["record"]:
        return tr("source: {who}, {at}, record {record}, conversation {conversation}", **values)
    return tr("source: {who}, {at}, no record, conversation {conversation}", **values)


def _revisions(note: Note) -> list[dict[str, Any]]:
    until = {period.revision.number: following.since for period, following in pairwise(note.periods)}
    return [
        {
            **{key: getattr(revision, key) for key in ("number", "text", "state", "why", "at", "restores")},
            "reason": "saved" if revision.why else revision.reason,
            "until": until.get(revision.number),
            "sources": [source_as_json(one) for one in note.evidence if one.revision == revision.number],
        }
        for revision in note.revisions
    ]
