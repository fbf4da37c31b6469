"""Defines the commands for the inbox, for watching a note and for rating a packet."""

from typing import Any

from memlab.errors import MemlabError
from memlab.i18n import tr, translatable, trn
from memlab.notes import display, editing, inbox, ratings, setting_changes
from memlab.notes.inbox import Card, Outcome
from memlab.notes.model import SETTING
from memlab.runtime.conversation import Conversation
from memlab.types import CommandResult
from memlab.wording import listing, moment

_MOST_LISTED = 30
_HEADINGS = {
    "candidate": translatable("You keep saying this (accept or dismiss {id}):"),
    "proposal": translatable("The model proposes (accept or dismiss {id}):"),
    "conflict": translatable("These conflict (resolve names the one that holds; dismiss {id} keeps both):"),
    "quarantined": translatable("This held a secret; `correct` rewrites it (dismiss {id}):"),
    "changed": translatable("A note that you watch has changed (accept or dismiss {id}):"),
}
_DISMISSED = {
    "candidate": translatable("Dismissed. It will not be suggested again."),
    "proposal": translatable("Dismissed. The proposal is erased."),
    "conflict": translatable("Dismissed. Both notes stay, no longer marked as a conflict."),
    "quarantined": translatable("Dismissed. The note is erased."),
    "changed": translatable("Dismissed. The change stays, and the note is still watched."),
}


def show_inbox(conversation: Conversation, _: str) -> CommandResult:
    cards = inbox.cards(conversation)
    if not cards:
        return CommandResult(tr("The inbox is empty."), {"items": []})
    named = [(card, inbox.short_id(card, cards)) for card in cards]
    lines = [
        trn("{n} item in the inbox.", "{n} items in the inbox.", len(cards)),
        *listing([_as_text(conversation, card, id) for card, id in named], _MOST_LISTED),
        tr("`inbox accept <id>`, `inbox resolve <id>` or `inbox dismiss <id>` decides one."),
    ]
    return CommandResult("\n".join(lines), {"items": [_as_json(conversation, card, id) for card, id in named]})


def act(action: str, conversation: Conversation, ref: str) -> CommandResult:
    outcome = inbox.act(conversation, action, ref)
    data: dict[str, Any] = {"action": action, "kind": outcome.kind, "note": None}
    if outcome.note:
        data["note"] = display.as_json(conversation, outcome.note)
    return CommandResult(_report(conversation, action, outcome), data)


def watch(on: bool, conversation: Conversation, ref: str) -> CommandResult:
    note, outcome = editing.watch(conversation, ref, on)
    messages = {
        (True, "saved"): translatable("{id} is now watched. A change to it will show in `inbox`."),
        (True, "unchanged"): translatable("{id} is already watched. A change to it will show in `inbox`."),
        (False, "saved"): translatable("{id} is now unwatched."),
        (False, "unchanged"): translatable("{id} is already unwatched."),
    }
    data = {**display.as_json(conversation, note), "outcome": outcome}
    return CommandResult(tr(messages[on, outcome], id=note.id), data)


def rate(conversation: Conversation, word: str) -> CommandResult:
    word = word.lower()
    if word == "up":
        hits = ratings.rate(conversation, 1)
        summary = trn("Rated the last packet's {n} hit up.", "Rated the last packet's {n} hits up.", len(hits))
    elif word == "down":
        hits = ratings.rate(conversation, -1)
        summary = trn("Rated the last packet's {n} hit down.", "Rated the last packet's {n} hits down.", len(hits))
    else:
        raise MemlabError("usage", tr("Usage: `rate <up|down>`."))
    effect = tr("The shift in rank halves every seven days.")
    return CommandResult(f"{summary} {effect}", {"rating": word, "hits": [hit.ref for hit in hits]})


def question_on_rule(conversation: Conversation, ref: str) -> str:
    rule = inbox.proposed_rule(conversation, ref)
    if rule is None:
        return ""
    question = tr("A rule instructs every agent in its scope as if you had said it. Go on?")
    return f"{display.as_text(conversation, rule)}\n{question}"


def _report(conversation: Conversation, action: str, outcome: Outcome) -> str:
    note = outcome.note
    if action == "dismiss" or note is None:
        return tr(_DISMISSED[outcome.kind])
    if outcome.kind == "changed":
        return tr("Accepted revision {number} of {id}, which is still watched.", number=note.now.number, id=note.id)
    if action == "accept" and note.is_rule:
        lines = [tr("Rule {id} is now in force.", id=note.id), display.as_text(conversation, note)]
        if note.author == "model":
            lines.append(tr("`rules rollback {id}` undoes that.", id=note.id))
        return "\n".join(lines)
    if note.kind == SETTING:
        setting = setting_changes.in_force(conversation, note)
        return tr("Accepted. In force here: {setting}. `rollback {id}` undoes that.", setting=setting, id=note.id)
    if action == "accept":
        summary = tr("Accepted as note {id}, for every conversation here.", id=note.id)
        return f"{summary}\n{display.as_text(conversation, note)}"
    summary = tr(
        "Note {id} holds. What conflicted with it is no longer recalled; `rollback` on that brings it back.", id=note.id
    )
    elsewhere = [tr("Outside this project, {id} still holds.", id=loser.id) for loser in outcome.overruled]
    return "\n".join([summary, *elsewhere])


def _last_seen(card: Card) -> str | None:
    """Return what a watched note said when the user last saw it."""
    if card.kind != "changed":
        return None
    note = card.notes[0]
    return next((one.text for one in note.revisions if one.number == note.watched), None)


def _present_setting(conversation: Conversation, card: Card) -> str | None:
    """Say what a proposed change of a setting would replace."""
    if card.kind == "proposal" and card.notes[0].kind == SETTING:
        return setting_changes.in_force(conversation, card.notes[0])
    return None


def _as_text(conversation: Conversation, card: Card, id: str) -> str:
    heading = tr(_HEADINGS[card.kind], id=id)
    if card.kind == "proposal" and card.notes[0].is_offered:
        heading = tr("This came by sync, and holds here only if you accept it (accept or dismiss {id}):", id=id)
    lines = [heading, *(display.as_text(conversation, note) for note in card.notes)]
    if card.candidate:
        sentences = card.candidate.sentences
        said = trn(
            "said {n} time since {when}", "said {n} times since {when}", len(sentences), when=moment(sentences[0].at)
        )
        where = trn("in {n} conversation", "in {n} conversations", card.candidate.conversations)
        lines += [f"{id} · {said} · {where}", display.indented(card.candidate.text)]
    before = _last_seen(card)
    if before:
        lines.append(display.indented(tr("was: {text}", text=before)))
    setting = _present_setting(conversation, card)
    if setting:
        lines.append(display.indented(tr("In force here: {setting}", setting=setting)))
    return "\n".join(lines)


def _as_json(conversation: Conversation, card: Card, id: str) -> dict[str, Any]:
    if card.candidate:
        text = card.candidate.text
        sources = [{**display.source_as_json(one.evidence), "text": one.text} for one in card.candidate.sentences]
    else:
        text, sources = card.notes[-1].now.text, []
    return {
        "kind": card.kind,
        "id": id,
        "ref": card.ref,
        "text": text,
        "before": _last_seen(card),
        "in_force": _present_setting(conversation, card),
        "actions": list(inbox.ACTIONS[card.kind]),
        "notes": [display.as_json(conversation, note) for note in card.notes],
        "sources": sources,
    }
