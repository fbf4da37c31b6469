"""`help`, made from the command table."""

from collections.abc import Iterable, Sequence

from memlab.commands import table
from memlab.i18n import tr, translatable
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.types import CommandResult

# Each with a line that fits a narrow terminal.
_EVERYDAY = {
    "status": translatable("Whether it records, and what it last did."),
    "recall": translatable("Search what was said and done."),
    "sessions": translatable("List past conversations, or find one."),
    "show": translatable("One conversation, and how to resume it."),
    "about": translatable("The history of a file, a symbol or a name."),
    "read": translatable("Show a record in full."),
    "remember": translatable("Save a note for this project."),
    "rule": translatable("Add a standing instruction."),
    "inbox": translatable("Decide on suggested notes and conflicts."),
    "share on": translatable("Let this project's conversations recall each other."),
    "forget preview": translatable("Begin to forget something."),
}
_EVERYDAY_IN_A_HOST = {
    "why": translatable("What the model was last given, and why."),
    "now": translatable("Archive old tool results."),
    "off": translatable("Stop recording this conversation. `on` undoes it."),
}
_EVERYDAY_AT_A_TERMINAL = {"project off": translatable("Stop recording this project. `project on` undoes it.")}
_WIDEST_USAGE = 32  # a longer one gets a line of its own


def grouped(commands: Iterable[Command]) -> dict[str, list[Command]]:
    groups: dict[str, list[Command]] = {}
    for command in commands:
        groups.setdefault(command.group, []).append(command)
    return groups


def show_help(conversation: Conversation, topic: str) -> CommandResult:
    first = topic.lower().partition(" ")[0]
    if not first:
        return _everyday(conversation)
    if first == "all":
        return _by_group(list(_usable(conversation).values()))
    chosen = [command for name, command in table.commands(conversation.home).items() if name.split()[0] == first]
    if not chosen:
        table.parse(conversation.home, first)  # raises, with a suggestion
    return _result(_rows(chosen), chosen)


def _usable(conversation: Conversation) -> dict[str, Command]:
    commands = table.commands(conversation.home)
    return {name: one for name, one in commands.items() if conversation.manifest["archives"] or not one.archives}


def _everyday(conversation: Conversation) -> CommandResult:
    usable = _usable(conversation)
    more = _EVERYDAY_AT_A_TERMINAL if conversation.policy.runtime.owns_all else _EVERYDAY_IN_A_HOST
    chosen = [
        usable[name]._replace(args=usable[name].args.partition(" [")[0], help=help)
        for name, help in (_EVERYDAY | more).items()
        if name in usable
    ]
    rest = tr("`help all` lists every command, and `help <command>` has its options.")
    return _result([_heading(), "", *_rows(chosen), "", rest], chosen)


def _by_group(chosen: Sequence[Command]) -> CommandResult:
    lines = [_heading()]
    for group, commands in grouped(chosen).items():
        lines += ["", tr(group), *_rows(commands)]
    return _result(lines, chosen)


def _heading() -> str:
    return tr("memlab commands: /memory-lab <command> in a host, memlab <command> in a terminal.")


def _rows(commands: Sequence[Command]) -> list[str]:
    usages = [command.usage for command in commands]
    width = max((len(usage) for usage in usages if len(usage) <= _WIDEST_USAGE), default=2)
    lines = []
    for usage, command in zip(usages, commands, strict=True):
        if len(usage) > width:
            lines += [f"  {usage}", f"  {'':<{width}}  {tr(command.help)}"]
        else:
            lines.append(f"  {usage:<{width}}  {tr(command.help)}")
    return lines


def _result(lines: Sequence[str], commands: Sequence[Command]) -> CommandResult:
    listed = [{"usage": command.usage, "help": command.help, "group": command.group} for command in commands]
    return CommandResult("\n".join(lines), {"commands": listed})


COMMANDS = [
    Command(
        "help",
        show_help,
        translatable("List the everyday commands or all of them, or explain one."),
        "[all|command]",
        translatable("Basics"),
        standalone=True,
    )
]
