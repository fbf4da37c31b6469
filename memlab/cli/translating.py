"""Puts click's own messages, and the help of every command and option, into the user's language."""

import inspect
from collections.abc import Iterator

import click

from memlab.i18n import tr, translatable

# Click asks gettext for these, and ships no catalog. Some were reworded after click 8.2, and are here in both forms.
CLICK_MESSAGES = (
    translatable("Usage:"),
    translatable("Options"),
    translatable("Commands"),
    translatable("Show this message and exit."),
    translatable("default: {default}"),
    translatable("required"),
    translatable("Aborted!"),
    translatable("Error: {message}"),
    translatable("Error: invalid input"),
    translatable("Try '{command} {option}' for help."),
    translatable("Missing command."),
    translatable("Missing argument"),
    translatable("Missing option"),
    translatable("No such command {name!r}."),
    translatable("No such option {name!r}."),
    translatable("No such option: {name}"),
    translatable("Did you mean {possibility}?"),
    translatable("(Did you mean one of: {possibilities}?)"),
    translatable("(Possible options: {possibilities})"),
    translatable("Got unexpected extra argument ({args})"),
    translatable("Got unexpected extra arguments ({args})"),
    translatable("Option {name!r} does not take a value."),
    translatable("Option {name!r} requires an argument."),
    translatable("Invalid value: {message}"),
    translatable("Invalid value for {param_hint}: {message}"),
    translatable("{value!r} is not a valid {number_type}."),
    translatable("{value} is not in the range {range}."),
    translatable("{value!r} is not {choice}."),
    translatable("{value!r} is not one of {choices}."),
    translatable("Choose from:\n\t{choices}"),
    translatable("file"),
    translatable("directory"),
    translatable("path"),
    translatable("{name} {filename!r} does not exist."),
    translatable("{name} {filename!r} is a file."),
    translatable("{name} {filename!r} is a directory."),
    translatable("{name} {filename!r} is not readable."),
)
_CLICK_MODULES = ("core", "decorators", "exceptions", "formatting", "parser", "termui", "types")


def with_help(command: click.Command, deep: bool = True) -> Iterator[tuple[click.Command | click.Option, str]]:
    """Yield the command, its options and, if `deep`, all below it, each with its help text."""
    described: list[click.Command | click.Option] = [command]
    described += [parameter for parameter in command.params if isinstance(parameter, click.Option)]
    for one in described:
        if one.help:
            yield one, inspect.cleandoc(one.help)
    if deep and isinstance(command, click.Group):
        for inner in command.commands.values():
            yield from with_help(inner)


def translate_click() -> None:
    """Change click for the rest of the process."""
    for name in _CLICK_MODULES:
        vars(getattr(click, name)).update(_=tr, ngettext=_by_number)


def translate_help(command: click.Command, deep: bool = True) -> None:
    for one, text in with_help(command, deep):
        one.help = tr(text)
        if isinstance(one, click.Command):  # click would cut it at a space, which Chinese does not have
            one.short_help = tr(text).partition("\n")[0]


def _by_number(singular: str, plural: str, n: int) -> str:
    if n == 1:
        return tr(singular)
    return tr(plural)
