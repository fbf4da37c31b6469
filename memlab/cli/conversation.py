"""Every /memory-lab command on the command line, and the choice of the conversation that it acts on."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from memlab.cli.terminal import confirm, progress_bar, say
from memlab.commands import table
from memlab.core.extensions import Command
from memlab.core.faults import explain
from memlab.core.types import CommandResult
from memlab.errors import MemlabError
from memlab.lab import Lab
from memlab.session import Session
from memlab.store.files import folder_name

TERMINAL = "(terminal)"  # stands in where a command needs only the home or this folder's project
_OPTIONS = ["--session", "--json", "--yes", "--help"]
_AT_A_TERMINAL = """At a terminal
  --session ID  The conversation, from `memlab sessions`. Default: this folder's latest.
  --json        Print the result for programs.
  --yes         Do not ask first.
  `memlab --help` lists install, doctor, import and the other commands that work only here."""


class TableGroup(click.Group):
    """A name that is not a program of its own is looked up in the command table."""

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
        except (MemlabError, OSError) as error:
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
    with Lab(background=False) as lab:
        try:
            command, rest = table.parse(lab.home, line, also=list(ctx.find_root().command.commands))  # type: ignore[attr-defined]
            _refuse_mistyped_options(plain)
            if literal and command.name == name and _has_options(command):
                line = " ".join([name, *plain, "--", *literal])
            changes = bool(rest) if command.changes == "with arguments" else bool(command.changes)
            if command.standalone and not session_id:
                session = lab.session(TERMINAL, Path.cwd())
            elif command.creates and session_id:
                session = lab.session(session_id, Path.cwd())
            else:
                session = choose(lab, session_id, changes)
            if question := command.question(rest):
                confirm(question, yes)
            with progress_bar(name) as lab.home.progress:
                result = session.command(line)
        except MemlabError as error:
            result = CommandResult(str(error), code=error.code)
    if as_json:
        click.echo(json.dumps(result.as_dict(), indent=2))
    else:
        helped = result.ok and line.split()[0].lower() == "help"
        say(f"{result.display}\n\n{_AT_A_TERMINAL}" if helped else result.display, error=not result.ok)
    sys.exit(0 if result.ok else 1)


def _has_options(command: Command) -> bool:
    """Such a command names them in its help, and reads `--` itself."""
    return " --" in command.help


def _refuse_mistyped_options(words: tuple[str, ...]) -> None:
    """Taken for text, a mistyped --session would send the command to another conversation."""
    for typed in (word.partition("=")[0] for word in words if word.startswith("--")):
        from rapidfuzz.distance import OSA

        if meant := next((option for option in _OPTIONS if OSA.distance(typed.lower(), option) <= 1), None):
            raise MemlabError(
                "usage", f"There is no option {typed!r:.30}. Did you mean {meant}? If it is text, put `--` before it."
            )


def choose(lab: Lab, session_id: str | None, changes: bool) -> Session:
    """The conversation named (by its id, or the start of it), or else this folder's latest."""
    home = lab.home
    if session_id and (home.path / "sessions" / folder_name(session_id)).is_dir():
        return lab.session(session_id)
    stored = {manifest["id"]: (folder, manifest.get("workspace")) for folder, manifest in home.manifests()}
    if session_id:
        ids = [id for id in stored if id.startswith(session_id)] if len(session_id) >= 6 else []
        if len(ids) != 1:
            raise MemlabError("unknown_session", _unknown(session_id, list(stored)))
        return lab.session(ids[0])
    cwd = Path.cwd().resolve()
    ids = []
    for place in (*map(str, (cwd, *cwd.parents)), None):
        ids = ids or [id for id, (_, workspace) in stored.items() if workspace == place]
    if not stored:
        raise MemlabError(
            "no_session",
            "Nothing has been recorded yet. `memlab install` puts memlab into a host, which records from its next "
            "start; `memlab import PATH` reads past transcripts.",
        )
    if not ids:
        raise MemlabError(
            "no_session",
            f"Nothing has been recorded in {cwd}. Name a conversation of `memlab sessions` with --session.",
        )
    ids.sort(key=lambda id: -home.last_use(stored[id][0]))
    if changes and len(ids) > 1:
        raise MemlabError(
            "ambiguous_session", f"This folder has {len(ids)} conversations. Name one; the latest is --session {ids[0]}"
        )
    say(f"Conversation {ids[0]}", error=True)
    return lab.session(ids[0])


def _unknown(start: str, ids: list[str]) -> str:
    if begun := [id for id in ids if id.startswith(start)]:
        return f"{start!r} is too short: give more of the id, as in {begun[0]}. See `memlab sessions`."
    return f"No conversation has the id {start!r}. See `memlab sessions`."
