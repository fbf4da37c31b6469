"""The commands that change one conversation's settings."""

import re
from functools import partial

from memlab.changing import change, change_setting, in_force
from memlab.errors import MemlabError
from memlab.i18n import tr, translatable
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.runtime.policy import Write
from memlab.runtime.settings import SCHEMA, Scope, normal_key, setting_for
from memlab.store.changes import SetMeta
from memlab.types import CommandResult

_ASSIGNMENT = re.compile(r"([^\s=]+)(?:\s*=\s*|\s+)(.+)", re.DOTALL)


def switch(key: str, conversation: Conversation, word: str) -> CommandResult:
    return change(conversation, key, SCHEMA[key].parse(key, word))


def turn_on(conversation: Conversation, _: str) -> CommandResult:
    return change(conversation, "enabled", True, tr("Memory is on for this conversation."))


def turn_off(conversation: Conversation, _: str) -> CommandResult:
    lines = [tr("Memory is off for this conversation. What is said from now on is not stored, now or later.")]
    with conversation.faults.guard("command"):  # a damaged store is no reason to stay on
        if conversation.store.receipts.any_shown():
            lines.append(tr("Existing receipts stay readable; `restore all` puts their originals back."))
    return change(conversation, "enabled", False, "\n".join(lines))


def key_and_word(rest: str) -> tuple[str, str]:
    """Split `limit 5` or `limit=5`. A later `=` is part of the value."""
    found = _ASSIGNMENT.fullmatch(rest)
    if not found or found[2] == "=":
        raise MemlabError("usage", tr("Name a setting and a value, such as `limit 5`."))
    return normal_key(found[1]), found[2]


def question_for(scope: Scope, rest: str) -> str:
    """Return what to ask before `set`, `project set` or `config set` with these arguments."""
    key, word = key_and_word(rest)
    setting = setting_for(key, scope)
    if scope in setting.consent and setting.parse(key, word):
        return setting.consent[scope]
    return ""


def set_value(conversation: Conversation, rest: str) -> CommandResult:
    key, word = key_and_word(rest)
    return change(conversation, key, setting_for(key, "conversation").parse(key, word))


def unset_value(conversation: Conversation, key: str) -> CommandResult:
    return change(conversation, normal_key(key), None)


def reset(conversation: Conversation, _: str) -> CommandResult:
    conversation.control.require_readable()
    keys = list(conversation.control.layer.values)
    for key in keys:
        change_setting(conversation, "conversation", key, None)
    text = tr("There was nothing to reset. Its records are untouched.")
    if keys:
        text = tr(
            "This conversation follows the global settings again: {settings}. Its records are untouched.",
            settings=", ".join(in_force(conversation, key) for key in keys),
        )
    return CommandResult(text, {"reset": keys})


def continue_previous(conversation: Conversation, _: str) -> CommandResult:
    previous_id = conversation.writer.meta("previous")
    if not previous_id:
        raise MemlabError("nothing_to_continue", tr("No conversation was just left. `continue` is for after /clear."))
    conversation.policy.require(Write.STATE)
    previous = Conversation.of(conversation.home, previous_id)
    continued = [previous_id, *(id for id in previous.store.meta("continued") or () if id != conversation.id)]
    conversation.store.apply([SetMeta({"continued": continued})])
    return CommandResult(tr("The conversation you just left can now be recalled here."), {"continued": continued})


_switch = partial(Command, group=translatable("Basics"), changes=True)
COMMANDS = [
    _switch("on", turn_on, translatable("Record and recall in this conversation.")),
    _switch("off", turn_off, translatable("Stop. What is said while off is never stored.")),
    _switch(
        "inject",
        partial(switch, "inject"),
        translatable("Turn automatic recall on or off; recording goes on."),
        "<on|off>",
    ),
    _switch(
        "set",
        set_value,
        translatable("Set a value for this conversation, such as `set limit 5`."),
        "<key> <value>",
        confirm=partial(question_for, "conversation"),
    ),
    _switch("unset", unset_value, translatable("Follow the global value again."), "<key>"),
    _switch("reset", reset, translatable("Unset all of this conversation's values. Records stay.")),
    _switch(
        "continue", continue_previous, translatable("After /clear: recall the conversation just left in this one.")
    ),
]
