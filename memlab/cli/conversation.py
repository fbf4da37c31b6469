"""Runs the /memory-lab commands on the command line."""

import gc
import json
import sqlite3
import sys
from itertools import dropwhile
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from memlab.cli import completion
from memlab.cli.choosing import holder_of, latest_here, named
from memlab.cli.terminal import confirm, progress_bar, say
from memlab.commands import table
from memlab.errors import MemlabError
from memlab.finding import commands as finding
from memlab.finding.commands import TERMINAL
from memlab.finding.options import as_line
from memlab.i18n import tr, translatable
from memlab.lab import Lab
from memlab.runtime.extensions import Command
from memlab.runtime.faults import explain
from memlab.runtime.policy import Runtime
from memlab.session import Session
from memlab.types import CommandResult
from memlab.wording import listing

_SHARED = ["--session", "--json", "--yes"]
_AT_A_TERMINAL = translatable("""At a terminal
  --session ID  The conversation, from `memlab sessions`. Default: this folder's latest.
  --json        Print the result for programs.
  --yes         Do not ask first.
  `memlab --help` lists install, doctor, import and the other commands that work only here.""")


class TableGroup(click.Group):
    """A name that is not a program of its own is looked up in the command table."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A command's options may also stand before its name."""
        start = 0
        while start < len(args) and args[start].partition("=")[0] in _SHARED:
            start += 2 if args[start] == "--session" else 1
        if start:
            rest = args[start:] or ["status"]
            end = len(rest) - len(_from_dashes(rest))
            args = [*rest[:end], *args[:start], *rest[end:]]
        return super().parse_args(ctx, args)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, cmd_name) or table_command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] == "help" and args[1:] and args[1] in self.commands:
            args = [*args[1:], "--help"]
        command: click.Command | None = table_command
        rest = args[1:]
        if args[0] != "sessions" or rest[:1] == ["delete"]:
            _, command, rest = super().resolve_command(ctx, args)
        ctx.meta["literal"] = _from_dashes(rest)[1:]  # click drops the `--`
        ctx.meta["programs"] = list(self.commands)
        return args[0], command, rest

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        items = [*super().shell_complete(ctx, incomplete), *completion.next_words([], incomplete)]
        return list({item.value: item for item in items}.values())

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except (MemlabError, sqlite3.Error, OSError) as error:
            failure = explain(error)
            say(f"memlab: {failure} [{failure.code}]", error=True)
            sys.exit(1)


def _from_dashes(args: list[str]) -> list[str]:
    """Return `--` and what follows it, which is text whatever it looks like."""
    return list(dropwhile(lambda arg: arg != "--", args))


@click.command(
    cls=completion.CompletingCommand, context_settings={"ignore_unknown_options": True, "help_option_names": []}
)
@click.argument("words", nargs=-1, type=click.UNPROCESSED, shell_complete=completion.complete_words)
@click.option("--session", "session_id", shell_complete=completion.complete_conversation)
@click.option("--json", "as_json", is_flag=True)
@click.option("--yes", is_flag=True)
@click.option("--help", "wants_help", is_flag=True)
@click.pass_context
def table_command(
    ctx: click.Context, words: tuple[str, ...], session_id: str | None, as_json: bool, yes: bool, wants_help: bool
) -> None:
    gc.freeze()  # or a long list has the collector go through all that was imported, several times
    name = ctx.info_name or ""
    literal = ctx.meta["literal"]
    plain = words[: len(words) - len(literal)]
    line = " ".join([name, *words])
    if wants_help or plain[-1:] == ("-h",):
        line = f"help {name}"
    with Lab(runtime=Runtime.TERMINAL) as lab:
        try:
            command, rest = table.parse(lab.home, line, also=ctx.meta["programs"])
            _refuse_mistyped_options(plain, command.options)
            if command.name in finding.BY_NAME and name.lower() == command.name:
                arguments = [*(["--json"] if as_json else []), *plain, "--", *literal]
                line = f"{name} {as_line(arguments, command.options)}"
            elif literal and command.options and _begins_with_name([name, *plain], command):
                line = " ".join([name, *plain, "--", *literal])  # such a command reads `--` itself
                _, rest = table.parse(lab.home, line)
            session = _session_for(lab, command, rest, session_id)
            _ask_first(session, command, rest, yes)
            with progress_bar(name) as lab.home.progress:
                result = session.command(line)
        except (MemlabError, sqlite3.Error, OSError) as error:
            failure = explain(error)
            result = CommandResult(str(failure), code=failure.code)
    _print(result, line, as_json)
    if not result.ok:
        sys.exit(1)


def _begins_with_name(words: list[str], command: Command) -> bool:
    name = command.name.split()
    return [word.lower() for word in words[: len(name)]] == name


def _print(result: CommandResult, line: str, as_json: bool) -> None:
    if as_json:
        if result.ok and line.split()[0] == "sessions":  # only the data, and unindented, since it may be long
            click.echo(json.dumps(result.data))
        else:
            click.echo(json.dumps(result.as_dict(), indent=2))
        return
    say(result.display, error=not result.ok)
    if result.ok and line.split()[0].lower() == "help":
        say("\n" + tr(_AT_A_TERMINAL))


def _session_for(lab: Lab, command: Command, rest: str, session_id: str | None) -> Session:
    if session_id and command.creates:
        return lab.session(session_id, Path.cwd())
    if session_id:
        return lab.session(named(lab.home, session_id))
    if command.standalone or _forgets_everywhere(lab, command, rest):
        return lab.session(TERMINAL, Path.cwd())
    if command.name == "read":
        here = lab.session(TERMINAL, Path.cwd())
        return lab.session(holder_of(here.conversation, rest.split()[0]))
    try:
        return lab.session(latest_here(lab.home, command.writes(rest)))
    except MemlabError as error:
        if command.name != "forget preview":
            raise
        hint = tr("`memlab forget preview --all <words>` searches every conversation and note.")
        raise MemlabError(error.code, f"{error}\n{hint}") from None


def _forgets_everywhere(lab: Lab, command: Command, rest: str) -> bool:
    if not command.name.startswith("forget "):
        return False
    from memlab.privacy.commands import needs_no_conversation

    return needs_no_conversation(lab.home, command.name, rest)


def _ask_first(session: Session, command: Command, rest: str, yes: bool) -> None:
    if command.name == "forget purge" and not yes:
        from memlab.privacy import commands as forgetting

        question = forgetting.erase_question(session.conversation, rest)
        say("\n".join(listing(question.lines)), error=True)
        confirm(question.text, yes)
        forgetting.check_question(session.conversation, rest, question.fingerprint)
    elif command.question(rest):
        confirm(command.question(rest), yes)
    elif command.ask:
        *shown, last = command.ask(session.conversation, rest).split("\n")
        for line in shown:
            say(line, error=True)
        if last:
            confirm(last, yes)


def _refuse_mistyped_options(words: tuple[str, ...], own_options: list[str]) -> None:
    """Refuse a near miss: taken for text, a mistyped --session would send the command to another conversation."""
    for word in words:
        typed = word.partition("=")[0]
        if not typed.startswith("--") or typed.lower() in own_options:
            continue
        from rapidfuzz.distance import OSA

        for option in [*_SHARED, "--help", *own_options]:
            if OSA.distance(typed.lower(), option) <= 1:
                message = tr(
                    "There is no option {typed}. Did you mean {option}? If it is text, put `--` before it.",
                    typed=f"{typed!r:.30}",
                    option=option,
                )
                raise MemlabError("usage", message)
