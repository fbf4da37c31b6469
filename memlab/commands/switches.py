"""The commands that change one conversation's settings."""

from functools import partial

from memlab.commands.wording import shown
from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.runtime.settings import SCHEMA, normal_key, setting_for
from memlab.types import CommandResult


def in_force(conversation: Conversation, key: str) -> str:
    settings = conversation.settings
    return f"{key} {shown(getattr(settings, key))} ({settings.sources.get(key, 'default')})"


def change(conversation: Conversation, key: str, value: object, done: str = "") -> CommandResult:
    """Set a key of control.json (None unsets it), and say what is in force afterwards."""
    conversation.set_control({key: value})
    now = getattr(conversation.settings, key)
    if value is not None and now != value:
        raise MemlabError("overridden", f"Saved, but it has no effect for now: {in_force(conversation, key)}.")
    return CommandResult(done or f"This conversation now has {in_force(conversation, key)}.", {key: now})


def switch(key: str, conversation: Conversation, word: str) -> CommandResult:
    return change(conversation, key, SCHEMA[key].parse(key, word))


def turn_on(conversation: Conversation, _: str) -> CommandResult:
    return change(conversation, "enabled", True, "Memory is on for this conversation.")


def turn_off(conversation: Conversation, _: str) -> CommandResult:
    text = "Memory is off for this conversation. What is said from now on is not stored, now or later."
    with conversation.faults.guard("command"):  # a damaged store is no reason to stay on
        if conversation.store.first("state != 'gone' AND state = 'archived'"):
            text += "\nExisting receipts stay readable; `restore all` puts their originals back."
    return change(conversation, "enabled", False, text)


def key_and_word(rest: str) -> tuple[str, str]:
    key, *word = rest.replace("=", " ", 1).split(None, 1) or [""]
    if not word:
        raise MemlabError("usage", "Name a setting and a value, such as `limit 5`.")
    return normal_key(key), word[0]


def set_value(conversation: Conversation, rest: str) -> CommandResult:
    key, word = key_and_word(rest)
    return change(conversation, key, setting_for(key, "conversation").parse(key, word))


def unset_value(conversation: Conversation, key: str) -> CommandResult:
    setting_for(key := normal_key(key), "conversation")
    return change(conversation, key, None)


def reset(conversation: Conversation, _: str) -> CommandResult:
    keys = list(conversation.control.layer.values)
    conversation.set_control(dict.fromkeys(keys))
    now = ", ".join(in_force(conversation, key) for key in keys)
    text = f"This conversation follows the global settings again: {now}." if keys else "There was nothing to reset."
    return CommandResult(f"{text} Its records are untouched.", {"reset": keys})


def continue_previous(conversation: Conversation, _: str) -> CommandResult:
    if not (previous_id := conversation.writer.meta("previous")):
        raise MemlabError("nothing_to_continue", "No conversation was just left. `continue` is for after /clear.")
    previous = Conversation.of(conversation.home, previous_id)
    continued = [previous_id, *(id for id in previous.store.meta("continued") or () if id != conversation.id)]
    conversation.store.apply([("set_meta", {"values": {"continued": continued}})])
    return CommandResult("The conversation you just left can now be recalled here.", {"continued": continued})


_switch = partial(Command, group="Basics", changes=True)
COMMANDS = [
    _switch("on", turn_on, "Record and recall in this conversation."),
    _switch("off", turn_off, "Stop. What is said while off is never stored."),
    _switch("inject", partial(switch, "inject"), "Turn automatic recall on or off; recording goes on.", "<on|off>"),
    _switch("set", set_value, "Set a value for this conversation, such as `set limit 5`.", "<key> <value>"),
    _switch("unset", unset_value, "Follow the global value again.", "<key>"),
    _switch("reset", reset, "Unset all of this conversation's values. Records stay."),
    _switch("continue", continue_previous, "After /clear: recall the conversation just left in this one."),
]
