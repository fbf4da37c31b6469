"""Lists the commands for notes, rules and the inbox. Their code is imported when one is run."""

from functools import partial

from memlab.i18n import translatable
from memlab.runtime.extensions import Command, late

_read = partial(Command, group="Notes", standalone=True)
_change = partial(_read, changes=True)
_instruct = partial(
    _change, confirm=translatable("A rule instructs every agent in its scope as if you had said it. Go on?")
)
_erase = partial(_change, args="<id>", confirm=translatable("Erase it for good?"))
COMMANDS = [
    _change(
        "remember",
        late("notes.commands:remember"),
        translatable("Save a note for this project; with --global, for all of them."),
        "<text>",
    ),
    _read(
        "notes",
        late("notes.commands:list_notes"),
        translatable("List the notes, or those with these words."),
        "[words]",
    ),
    _read(
        "notes show",
        late("notes.commands:show"),
        translatable("A note's or rule's revisions, with their reasons and sources."),
        "<id>",
    ),
    _change(
        "notes export",
        late("notes.commands:export_notes"),
        translatable("Write the rules and notes as a MEMORY.md."),
        "[path]",
    ),
    _erase("notes delete", late("notes.commands:delete", False), translatable("Erase a note for good.")),
    _change(
        "correct",
        late("notes.commands:correct"),
        translatable("Revise a note: --changed (the default), --misspoke or --misrecorded."),
        "<id> <text>",
    ),
    _change(
        "rollback",
        late("notes.commands:roll_back", False),
        translatable("Take back the last change of a note, or of `persona`."),
        "<id> [revision]",
    ),
    _instruct(
        "rule",
        late("notes.commands:add_rule"),
        translatable("Add a standing instruction for this project, or --global, or --host NAME."),
        "<text>",
    ),
    _read(
        "rules",
        late("notes.commands:list_rules"),
        translatable("List the rules, and how much of their budget they take."),
    ),
    _instruct("rules edit", late("notes.commands:edit_rule"), translatable("Give a rule new words."), "<id> <text>"),
    _instruct(
        "rules rollback",
        late("notes.commands:roll_back", True),
        translatable("Take back a rule's last change."),
        "<id> [revision]",
    ),
    _erase("rules delete", late("notes.commands:delete", True), translatable("Erase a rule for good.")),
    _read(
        "inbox",
        late("notes.inbox_commands:show_inbox"),
        translatable("Candidates, the model's notes, conflicts, secrets and watched notes."),
    ),
    _change(
        "inbox accept",
        late("notes.inbox_commands:act", "accept"),
        translatable("Keep a candidate, a proposal or a change."),
        "<id>",
        ask=late("notes.inbox_commands:question_on_rule"),
    ),
    _change(
        "inbox resolve",
        late("notes.inbox_commands:act", "resolve"),
        translatable("End a conflict: this note holds."),
        "<id>",
    ),
    _change(
        "inbox dismiss",
        late("notes.inbox_commands:act", "dismiss"),
        translatable("Take an item out of the inbox."),
        "<id>",
    ),
    _change(
        "watch", late("notes.inbox_commands:watch", True), translatable("Show a note's changes in the inbox."), "<id>"
    ),
    _change("unwatch", late("notes.inbox_commands:watch", False), translatable("Stop watching it."), "<id>"),
    _change(
        "rate",
        late("notes.inbox_commands:rate"),
        translatable("Move the last packet's hits up or down in rank, for a while."),
        "<up|down>",
        standalone=False,
    ),
]
