"""Defines `memory_note`. With `persona` on, it also takes the persona, and proposals of a rule or a setting."""

from collections.abc import Mapping
from typing import Any

from memlab.errors import MemlabError
from memlab.index.passages import without_controls
from memlab.notes import editing, persona, persona_edits, rules, setting_changes, visibility
from memlab.notes.model import BECAUSE, PERSONA, PROPOSED_RULE, SETTING, Note
from memlab.notes.notebook import local_place
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Tool
from memlab.runtime.home import Home
from memlab.runtime.policy import Write
from memlab.types import CommandResult

_LONGEST_REASON = 300  # characters
_MOST_WAITING = 10  # rules and settings that one conversation has proposed
_FURTHER_KINDS = (PERSONA, "rule", SETTING)
_DESCRIPTION = "Propose one lasting fact, decision or lesson about this project as a note. No secrets or task progress."
_FURTHER_DESCRIPTION = (
    f" Other kinds need a `reason`. persona: replace your whole text on how to work with this user "
    f"({persona_edits.LONGEST} characters, {persona_edits.EDITS_A_DAY} edits a day); every project gets it, so put "
    f"nothing of this one in it. rule, or setting (`key value`, for {', '.join(setting_changes.HARMLESS)}): "
    "propose one for the user to accept."
)


def offered(home: Home) -> Tool:
    description = _DESCRIPTION
    properties: dict[str, Any] = {"text": {"type": "string"}}
    if home.settings.persona:
        description += _FURTHER_DESCRIPTION
        properties["kind"] = {"type": "string", "enum": ["note", *_FURTHER_KINDS]}
        properties["reason"] = {"type": "string"}
    return Tool("memory_note", description, {"type": "object", "properties": properties, "required": ["text"]}, _tool)


def _tool(conversation: Conversation, arguments: Mapping[str, Any]) -> CommandResult:
    """A run keeps the schema that it began with, so the setting is looked at again for each call."""
    text, kind, reason = arguments["text"], arguments.get("kind") or "note", arguments.get("reason")
    if not isinstance(text, str):
        raise MemlabError("usage", "memory_note takes `text` as a string.")
    if kind not in _FURTHER_KINDS:
        if kind != "note" and persona.is_on(conversation):
            raise MemlabError("usage", f"`kind` is one of note, {', '.join(_FURTHER_KINDS)}.")
        return _note_for_model(conversation, text)
    if not persona.is_on(conversation):
        raise MemlabError("persona_off", "The user has `persona` off here, so only notes can be proposed.")
    conversation.policy.require(Write.CONTENT)
    if not isinstance(reason, str) or not _one_line(reason):
        raise MemlabError("usage", f"A {kind} needs a `reason`, which the user will read.")
    reason = _redacted_for_model(conversation, "reason", reason, _LONGEST_REASON)
    if kind == PERSONA:
        return _persona_for_model(conversation, text, reason)
    if kind == SETTING:
        key, value = setting_changes.parse(_one_line(text))
        place = setting_changes.place_for(conversation, key)
        return _proposal_for_model(conversation, SETTING, place, f"{key} {value}", reason)
    text = editing.without_secret(conversation, _one_line(text))
    return _proposal_for_model(conversation, PROPOSED_RULE, local_place(conversation), text, reason)


def _note_for_model(conversation: Conversation, text: str) -> CommandResult:
    note, outcome = editing.remember(conversation, text, author="model")
    if note.now.state == "quarantined":
        summary = "That held a secret, so it was masked and will never be recalled."
    elif outcome == "repeated":
        summary = f"note:{note.ref} says that already."
    else:
        summary = f"Proposed as note:{note.ref}. It counts as yours, not the user's; they can accept it in their inbox."
    return _result(summary, note, outcome)


def _persona_for_model(conversation: Conversation, text: str, reason: str) -> CommandResult:
    text = _redacted_for_model(conversation, PERSONA, text, persona_edits.LONGEST)
    note, outcome = persona_edits.save_for_model(conversation, text, reason)
    if outcome == "unchanged":
        return _result("The persona says that already.", note, outcome)
    summary = f"Saved as version {note.now.number} of the persona. The user can take it back with `rollback persona`."
    return _result(summary, note, outcome)


def _proposal_for_model(conversation: Conversation, kind: str, place: str, text: str, reason: str) -> CommandResult:
    conversation.manifest.save()  # its proposal lasts only as long as the conversation does
    evidence = [editing.evidence_for(conversation, text, "model")]
    with editing.transaction(conversation) as editor:
        if kind == PROPOSED_RULE:
            for rule in rules.in_force(conversation):
                if rule.now.text == text:
                    return _result("The user has that rule already.", rule, "unchanged")
        own = [note for note in visibility.listed(conversation).values() if note.conversation == conversation.id]
        waiting = [note for note in own if note.kind in (PROPOSED_RULE, SETTING) and note.now.state == "proposed"]
        for note in waiting:
            if (note.kind, note.now.text) == (kind, text):
                return _result("That already waits in the user's inbox.", note, "repeated")
        if len(waiting) >= _MOST_WAITING:
            raise MemlabError("too_many", f"{_MOST_WAITING} proposals already wait for the user. This was not saved.")
        id = editor.add_note(kind, place, "model", conversation.id)
        note = editor.append(id, 1, text, "proposed", BECAUSE + reason, evidence)
    return _result("Proposed. It has no effect unless the user accepts it in their inbox.", note, "saved")


def _redacted_for_model(conversation: Conversation, name: str, text: str, longest: int) -> str:
    """Return the text on one line, with its secrets masked. It has to fit both before and after that."""
    text = _one_line(text)
    if len(text) <= longest:
        text, _ = editing.cleaned(conversation, text)
    if len(text) > longest:
        raise MemlabError(
            "too_long", f"The {name} may have {longest} characters, not {len(text):,}. Nothing was saved."
        )
    return text


def _one_line(text: str) -> str:
    """Drop what the user would not see when reading it, and the line ends with which it could pose as a heading."""
    words = ("".join(filter(str.isprintable, word)) for word in without_controls(text).split())
    return " ".join(filter(None, words))


def _result(summary: str, note: Note, outcome: str) -> CommandResult:
    return CommandResult(summary, {"id": note.id, "state": note.now.state, "outcome": outcome})
