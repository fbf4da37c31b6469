"""Applies and undoes a change of a setting that the model has proposed. The note's place gives the scope."""

import json
from typing import Any

from memlab import changing
from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.notes import editing, visibility
from memlab.notes.editing import Editor, Written
from memlab.notes.model import REPLACED, USER, Note
from memlab.notes.notebook import local_place
from memlab.runtime.config import combine
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Write
from memlab.runtime.settings import SCHEMA, Scope, normal_key

HARMLESS = [key for key, setting in SCHEMA.items() if setting.harmless]
_SCOPES: dict[str, Scope] = {USER: "global", "project": "project", "conversation": "conversation"}


def parse(text: str) -> tuple[str, Any]:
    """Read `limit 5` or `limit=5`. Only a harmless setting passes."""
    name, _, word = text.replace("=", " ", 1).partition(" ")
    key = normal_key(name)
    if key not in HARMLESS:
        message = tr("Only these settings may be proposed, as in `limit 5`: {keys}.", keys=", ".join(HARMLESS))
        raise MemlabError("not_harmless", message)
    return key, SCHEMA[key].parse(key, word.strip())


def place_for(conversation: Conversation, key: str) -> str:
    return local_place(conversation) if "project" in SCHEMA[key].scopes else USER


def in_force(conversation: Conversation, note: Note) -> str:
    return changing.in_force(conversation, parse(note.now.text)[0])


def apply(editor: Editor, note: Note) -> None:
    """If the change is refused, the transaction is rolled back and the proposal still waits."""
    key, value = parse(note.now.text)
    scope = _SCOPES[note.scope]
    editor.revise(note, REPLACED + json.dumps(_own_value(editor.conversation, scope, key)))
    changing.change_setting(editor.conversation, scope, key, value)


def undo(conversation: Conversation, ref: str) -> Written:
    """Put back the value that the change replaced, or unset the key if it replaced none."""
    conversation.policy.require(Write.CONTROL)
    with editing.transaction(conversation) as editor:
        note, aimed = visibility.named(conversation, ref)
        if note.now.state == "retired":
            return Written(note, "unchanged")
        if note.now.state == "proposed":
            raise MemlabError("no_revision", tr("{id} was not accepted. `inbox dismiss {id}` drops it.", id=note.id))
        editing.check_aim(note, aimed)
        key, value = parse(note.now.text)
        scope = _SCOPES[note.scope]
        if _own_value(conversation, scope, key) != value:
            raise MemlabError("changed_since", tr("{key} has been changed since, so it stays as it is.", key=key))
        undone = editor.revise(note, "rolled back", state="retired")
        changing.change_setting(conversation, scope, key, json.loads(note.now.reason.removeprefix(REPLACED)))
        return Written(undone, "withdrawn")


def _own_value(conversation: Conversation, scope: Scope, key: str) -> Any:
    """Return what is set at this very scope, or None."""
    config = conversation.home.config.layer
    if scope == "project":
        settings = combine(*config.of_project(changing.project_of(conversation)))
    elif scope == "global":
        settings = combine(config)
    else:
        settings = combine(conversation.control.layer)
    return getattr(settings, key) if key in settings.sources else None
