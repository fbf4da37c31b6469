"""Completes the commands of the table in a shell. click writes the shell's script, and completes the rest."""

import re
from collections.abc import Iterator, Mapping, Sequence

import click
from click.shell_completion import CompletionItem

from memlab.commands import table
from memlab.i18n import tr
from memlab.lab import Lab
from memlab.runtime.extensions import Command
from memlab.runtime.policy import Runtime
from memlab.runtime.settings import SCHEMA

_ARGUMENT = re.compile(r"[<\[]([^>\]]+)[>\]]")
_MOST_CONVERSATIONS = 50


def next_words(typed: Sequence[str], incomplete: str) -> list[CompletionItem]:
    """List what may follow the words that were typed after `memlab`."""
    with Lab(runtime=Runtime.TERMINAL) as lab:
        commands = table.commands(lab.home)
    found = dict(_names(commands, typed))
    command = _named(commands, typed)
    if command:
        given = typed[len(command.name.split()) :]
        argument = "".join(_ARGUMENT.findall(command.args)[len(given) :][:1])
        if argument in ("path", "file"):
            return [CompletionItem(incomplete, type="file")]
        if argument == "all|command":
            found |= {"all": "", **dict(_names(commands, []))}
        else:
            found |= _values(argument, given)
        if incomplete.startswith("-"):
            found = dict.fromkeys(command.options, "")
    return [CompletionItem(word, help=help) for word, help in found.items() if word.startswith(incomplete)]


def complete_words(context: click.Context, _: click.Parameter | None, incomplete: str) -> list[CompletionItem]:
    return next_words([context.info_name or "", *(context.params["words"] or ())], incomplete)


class CompletingCommand(click.Command):
    """click offers only the options that it parses itself. A command of the table may have more."""

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        return [*super().shell_complete(ctx, incomplete), *complete_words(ctx, None, incomplete)]


def complete_conversation(_context: click.Context, _: click.Parameter, incomplete: str) -> list[CompletionItem]:
    with Lab(runtime=Runtime.TERMINAL) as lab:
        found = [facts for facts in lab.conversations() if facts["id"].startswith(incomplete)]
    plain = [facts["id"] for facts in found if facts["id"].isprintable()]  # the shell reads one item a line
    return [CompletionItem(id) for id in plain[:_MOST_CONVERSATIONS]]


def complete_host(_context: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    with Lab(runtime=Runtime.TERMINAL) as lab:
        return [name for name in lab.hosts() if name.startswith(incomplete)]


def _names(commands: Mapping[str, Command], typed: Sequence[str]) -> Iterator[tuple[str, str]]:
    for name in commands:
        words = name.split()
        if words[: len(typed)] == list(typed) and len(words) > len(typed):
            whole = commands.get(" ".join(words[: len(typed) + 1]))
            yield words[len(typed)], tr(whole.help) if whole else ""


def _named(commands: Mapping[str, Command], typed: Sequence[str]) -> Command | None:
    names = (" ".join(typed[:count]) for count in range(len(typed), 0, -1))
    return next((commands[name] for name in names if name in commands), None)


def _values(argument: str, given: Sequence[str]) -> dict[str, str]:
    if argument == "key":
        return {key: tr(setting.help) for key, setting in SCHEMA.items()}
    if argument == "value" and given[-1:] and given[-1] in SCHEMA:
        setting = SCHEMA[given[-1]]
        if setting.type is bool:
            return {"on": "", "off": ""}
        if isinstance(setting.choices, Mapping):
            return dict.fromkeys(setting.choices, "")
    if "|" in argument:  # `<ids|all>` names a kind of value and a word
        kinds = {"id", "ids", "n", "N", "page", "words"}
        return {word: "" for word in argument.split("|") if word not in kinds}
    return {}
