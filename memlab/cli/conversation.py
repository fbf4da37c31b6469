"""Every /memory-lab command on the command line."""

import json
import re
import sqlite3
import sys
from pathlib import Path
from typing import Any

import click

from memlab.cli.choosing import latest_here, named
from memlab.cli.terminal import confirm, progress_bar, say
from memlab.commands import table
from memlab.commands.wording import listing
from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.lab import Lab
from memlab.privacy import commands as forgetting
from memlab.runtime.extensions import Command
from memlab.runtime.faults import explain
from memlab.runtime.policy import Runtime
from memlab.session import Session
from memlab.types import CommandResult

TERMINAL = "(terminal)"  # stands in where a command needs only the home or this folder's project
_SHARED = ["--session", "--json", "--yes"]
_AT_A_TERMINAL = """At a terminal
  --session ID  The conversation, from `memlab sessions`. Default: this folder's latest.
  --json        Print the result for programs.
  --yes         Do not ask first.
  `memlab --help` lists install, doctor, import and the other commands that work only here."""


class TableGroup(click.Group):
    """A name that is not a program of its own is looked up in the command table."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A command's options may also stand before its name."""
        start = 0
        while start < len(args) and args[start].partition("=")[0] in _SHARED:
            start += 2 if args[start] == "--session" else 1
        if start:
            rest = args[start:] or ["status"]
            end = rest.index("--") if "--" in rest else len(rest)
            args = [*rest[:end], *args[:start], *rest[end:]]
        return super().parse_args(ctx, args)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, cmd_name) or table_command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] == "help" and args[1:] and args[1] in self.commands:
            args = [*args[1:], "--help"]
        _, command, rest = super().resolve_command(ctx, args)
        ctx.meta["literal"] = rest[rest.index("--") + 1 :] if "--" in rest else []  # click drops the `--`
        return args[0], command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except (MemlabError, sqlite3.Error, OSError) as error:
            say(f"memlab: {explain(error)} [{explain(error).code}]", error=True)
            sys.exit(1)


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": []})
@click.argument("words", nargs=-1, type=click.UNPROCESSED)
@click.option("--session", "session_id")
@click.option("--json", "as_json", is_flag=True)
@click.option("--yes", is_flag=True)
@click.option("--help", "wants_help", is_flag=True)
@click.pass_context
def table_command(
    ctx: click.Context, words: tuple[str, ...], session_id: str | None, as_json: bool, yes: bool, wants_help: bool
) -> None:
    name = ctx.info_name or ""
    literal = ctx.meta["literal"]
    plain = words[: len(words) - len(literal)]
    line = f"help {name}" if wants_help or plain[-1:] == ("-h",) else " ".join([name, *words])
    with Lab(runtime=Runtime.TERMINAL) as lab:
        try:
            command, rest = table.parse(lab.home, line, also=list(ctx.find_root().command.commands))  # type: ignore[attr-defined]
            own = re.findall(r"--\w+", command.help)  # a command with options names them there, and reads `--` itself
            _refuse_mistyped_options(plain, own)
            if literal and own and command.name == " ".join([name, *plain][: len(command.name.split())]).lower():
                line = " ".join([name, *plain, "--", *literal])
                _, rest = table.parse(lab.home, line)
            session = _session_for(lab, command, rest, session_id)
            _ask_first(session, command, rest, yes)
            with progress_bar(name) as lab.home.progress:
                result = session.command(line)
        except (MemlabError, sqlite3.Error, OSError) as error:
            result = CommandResult(str(explain(error)), code=explain(error).code)
    if as_json:
        click.echo(json.dumps(result.as_dict(), indent=2))
    else:
        helped = result.ok and line.split()[0].lower() == "help"
        say(f"{result.display}\n\n{_AT_A_TERMINAL}" if helped else result.display, error=not result.ok)
    sys.exit(0 if result.ok else 1)


def _session_for(lab: Lab, command: Command, rest: str, session_id: str | None) -> Session:
    if session_id and command.creates:
        return lab.session(session_id, Path.cwd())
    if session_id:
        return lab.session(named(lab.home, session_id))
    if command.standalone or forgetting.needs_no_conversation(lab.home, command.name, rest):
        return lab.session(TERMINAL, Path.cwd())
    try:
        return lab.session(latest_here(lab.home, command.writes(rest)))
    except MemlabError as error:
        if command.name != "forget preview":
            raise
        hint = tr("`memlab forget preview --all <words>` searches every conversation and note.")
        raise MemlabError(error.code, f"{error}\n{hint}") from None


def _ask_first(session: Session, command: Command, rest: str, yes: bool) -> None:
    if command.name == "forget purge" and not yes:
        question = forgetting.erase_question(session.conversation, rest)
        say("\n".join(listing(question.lines)), error=True)
        confirm(question.text, yes)
        forgetting.check_question(session.conversation, rest, question.fingerprint)
    elif command.question(rest):
        confirm(command.question(rest), yes)


def _refuse_mistyped_options(words: tuple[str, ...], own: list[str]) -> None:
    """Taken for text, a mistyped --session would send the command to another conversation."""
    for typed in (word.partition("=")[0] for word in words if word.startswith("--")):
        from rapidfuzz.distance import OSA

        near = (option for option in [*_SHARED, "--help", *own] if OSA.distance(typed.lower(), option) <= 1)
        if typed.lower() not in own and (meant := next(near, None)):
            raise MemlabError(
                "usage", f"There is no option {typed!r:.30}. Did you mean {meant}? If it is text, put `--` before it."
            )
