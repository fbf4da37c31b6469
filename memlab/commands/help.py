"""`help`, made from the command table."""

from collections.abc import Iterable

from memlab.commands import table
from memlab.i18n import tr, translatable
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.types import CommandResult


def grouped(commands: Iterable[Command]) -> dict[str, list[Command]]:
    groups: dict[str, list[Command]] = {}
    for command in commands:
        groups.setdefault(command.group, []).append(command)
    return groups


def show_help(conversation: Conversation, topic: str) -> CommandResult:
    everything = table.commands(conversation.home)
    first = topic.lower().partition(" ")[0]
    chosen = [command for name, command in everything.items() if first in ("", name.split()[0])]
    if not chosen:
        table.parse(conversation.home, first)  # raises, with a suggestion
    lines = [tr("memlab commands: /memory-lab <command> in a host, memlab <command> in a terminal.")]
    for group, commands in grouped(chosen).items():
        width = max(len(command.usage) for command in commands)
        lines += ["", tr(group), *(f"  {command.usage:<{width}}  {tr(command.help)}" for command in commands)]
    listed = [{"usage": command.usage, "help": command.help, "group": command.group} for command in chosen]
    return CommandResult("\n".join(lines), {"commands": listed})


COMMANDS = [
    Command(
        "help",
        show_help,
        translatable("List the commands, or explain one."),
        "[command]",
        translatable("Basics"),
        standalone=True,
    )
]
