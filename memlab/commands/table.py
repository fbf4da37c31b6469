"""Finds and runs commands and tools. Every failure comes back as a code and a sentence."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from memlab.errors import MemlabError
from memlab.i18n import english, tr
from memlab.ingest.clean import command_in, well_formed
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command, Tool
from memlab.runtime.faults import explain
from memlab.runtime.home import Home
from memlab.runtime.policy import Write
from memlab.runtime.settings import nearest
from memlab.types import CommandResult

MOST_CHARACTERS = 100_000
_TIMEOUT = 120  # seconds: the user asked, and is waiting for the answer


def command_description() -> str:
    """Describe `/memory-lab` for a host's menu of commands."""
    return tr("Inspect and steer the memory of this conversation")


def commands(home: Home) -> dict[str, Command]:
    """List the commands by name, built-in ones first. A plugin cannot take a name that is taken."""
    table: dict[str, Command] = {}
    for command in home.hooks.collect("memlab_commands", Command).results:
        table.setdefault(command.name, command)
    return table


def tools(home: Home) -> dict[str, Tool]:
    return {tool.name: tool for tool in home.hooks.collect("memlab_tools", Tool).results}


def parse(home: Home, line: str, also: Sequence[str] = ()) -> tuple[Command, str]:
    """Return the command that a line names, and the rest of the line. `also` are further names to suggest."""
    if len(line) > MOST_CHARACTERS:
        message = tr("A command may have {most:,} characters, not {length:,}.", most=MOST_CHARACTERS, length=len(line))
        raise MemlabError("too_long", message)
    table = commands(home)
    after_name = command_in(line)
    line = well_formed(line if after_name is None else after_name).strip() or "status"
    for count in (3, 2, 1):
        words = line.split(None, count)
        command = table.get(" ".join(words[:count]).lower())
        if command:
            rest = "".join(words[count:])
            if command.confirm and "<text>" not in command.args:  # a habit from the terminal; only that asks
                rest = rest.removesuffix("--yes").rstrip()
            if (rest and not command.args) or (not rest and command.args.startswith("<")):
                raise _usage(table, words[0].lower())
            return command, rest
    first = line.split()[0].lower()
    firsts = list(dict.fromkeys(name.split()[0] for name in table))
    if first in firsts:
        raise _usage(table, first)
    sentences = [tr("There is no command {name}.", name=f"{first!r:.30}")]
    guess = nearest(first, [*firsts, *also])
    if guess:
        sentences.append(tr("Did you mean `{guess}`?", guess=guess))
    sentences.append(tr("`help` lists them."))
    raise MemlabError("unknown_command", " ".join(sentences))


def run(conversation: Conversation, line: str) -> CommandResult:
    def command() -> CommandResult:
        found, rest = parse(conversation.home, line)
        if found.writes(rest):
            conversation.policy.require(Write.CONTROL)
        result = found.run(conversation, rest)
        if conversation.policy.allows(Write.CONTROL):  # so that the project is still known after a move
            conversation.home.projects.keep(conversation.project, add=found.writes(rest))
        return result

    with conversation.home.config.users_language():
        return _attempt(conversation, "command", command)


def run_tool(conversation: Conversation, name: str, arguments: Mapping[str, Any]) -> CommandResult:
    def call() -> CommandResult:
        tool = tools(conversation.home).get(name)
        if not conversation.settings.tools or not tool:
            raise MemlabError("unknown_tool", f"memlab offers no tool {name!r:.40}.")
        if not isinstance(arguments, Mapping):
            raise MemlabError("usage", f"The arguments of {name} must be an object of names and values.")
        for key in tool.schema.get("required", ()):
            if arguments.get(key) in (None, ""):
                raise MemlabError("usage", f"{name} needs the argument `{key}`.")
        return tool.run(conversation, arguments)

    with english():
        return _attempt(conversation, name, call)


def _attempt(conversation: Conversation, where: str, action: Callable[[], CommandResult]) -> CommandResult:
    deadline.extend(_TIMEOUT)
    try:
        with conversation.home.background.foreground():
            conversation.refresh()
            conversation.writer.flush()
            result = action()
            if not isinstance(result, CommandResult):
                raise TypeError(f"{where} returned {type(result).__name__}, not a CommandResult")
            return result
    except Exception as error:  # noqa: BLE001
        if not isinstance(error, MemlabError):
            conversation.faults.record(where, error)
        failure = explain(error)
        return CommandResult(str(failure), code=failure.code)


def _usage(table: Mapping[str, Command], first: str) -> MemlabError:
    forms = [f"`{command.usage}`" for name, command in table.items() if name.split()[0] == first]
    return MemlabError("usage", tr("Usage: {forms}.", forms=", ".join(forms)))
