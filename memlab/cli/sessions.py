"""`memlab sessions` and `memlab prune`."""

import json
import re
import sys
import time
from collections.abc import Sequence

import click

from memlab.cli.choosing import named, unknown
from memlab.cli.terminal import confirm, say
from memlab.commands.wording import count, moment
from memlab.errors import MemlabError
from memlab.lab import Lab
from memlab.runtime.conversation import Conversation
from memlab.runtime.manifest import read_manifest
from memlab.runtime.policy import Runtime
from memlab.transfer.sessions import Stored, describe, listing

_FINAL = "This is final: no import, resume or adopt brings it back. The host's own transcript stays."


def _size(number: int) -> str:
    from rich.filesize import decimal

    return decimal(number)


def _total(stored: Sequence[Stored]) -> str:
    return f"{count(len(stored), 'conversation')} ({_size(sum(one.bytes for one in stored))})"


def _table(stored: Sequence[Stored]) -> str:
    """No id is cut or wrapped, so that each can be copied."""
    rows = [("ID", "LAST USE", "RECORDS", "SIZE", "HOST", "PROJECT")]
    for one in stored:
        records = "unknown" if one.records is None else f"{one.records:,}"
        rows.append((one.id, moment(one.last_use), records, _size(one.bytes), one.host or "-", one.project or "-"))
    widths = [min(48, max(map(len, column))) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<>><<", widths, strict=True)).rstrip()
        for row in rows
    )


def _preview(lab: Lab, stored: Sequence[Stored]) -> None:
    from memlab.transfer import exports

    kept = [path for one in stored for path in exports.elsewhere(Conversation.of(lab.home, one.id))]
    say("\n".join([_table(stored), *(f"Your export {path} stays." for path in kept)]))


@click.group(invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="Print the list for programs.")
@click.pass_context
def sessions(ctx: click.Context, as_json: bool) -> None:
    """List the conversations, latest first, or delete one."""
    if ctx.invoked_subcommand:
        return
    with Lab(runtime=Runtime.TERMINAL) as lab:
        stored = listing(lab.home)
    if as_json:
        say(json.dumps({"sessions": [one._asdict() for one in stored]}, indent=2))
    elif stored:
        say(f"{_table(stored)}\n{_total(stored)} in {lab.home.path}")
    else:
        say(f"Nothing has been recorded in {lab.home.path} yet. `memlab import PATH` reads past transcripts.")


@sessions.command()
@click.argument("id")
@click.option("--yes", is_flag=True, help="Do not ask.")
def delete(id: str, yes: bool) -> None:
    """Delete one conversation for good. ID may be its first six characters or more."""
    from memlab.privacy import delete

    with Lab(runtime=Runtime.TERMINAL) as lab:
        folder = lab.home.folder_of(named(lab.home, id))
        if "id" not in (manifest := read_manifest(folder)):
            raise unknown(id)
        _preview(lab, [one := describe(folder, manifest)])
        confirm(f"Delete this conversation? {_FINAL}", yes)
        delete.delete(lab.home, one.id, delete.families(lab.home))
    say(f"Deleted conversation {one.id} ({_size(one.bytes)}).")


@click.command()
@click.option("--older-than", "age", default="90", metavar="DAYS", show_default=True, help="Days since the last use.")
@click.option("--yes", is_flag=True, help="Delete what is listed without asking.")
def prune(age: str, yes: bool) -> None:
    """Delete long-unused conversations, after asking."""
    from memlab.privacy import delete

    if not (days := re.fullmatch(r"([0-9]{1,5})d?", age)):
        raise MemlabError("bad_value", f"--older-than takes a whole number of days, such as 90, not {age!r:.40}.")
    limit, span = time.time() - int(days[1]) * 86400, count(int(days[1]), "day")
    with Lab(runtime=Runtime.TERMINAL) as lab:
        if not (old := [one for one in listing(lab.home) if one.last_use < limit]):
            return say(f"No conversation has been unused for {span}.")
        _preview(lab, old)
        if not yes and not sys.stdin.isatty():
            return say(f"Nothing was deleted. With --yes, this deletes {_total(old)} unused for {span}.")
        confirm(f"Delete {_total(old)} unused for {span}? {_FINAL}", yes)
        deleted, families = [], delete.families(lab.home)
        try:
            for one in old:
                if delete.delete(lab.home, one.id, families, if_before=limit):
                    deleted.append(one)
                else:
                    say(f"Kept {one.id}, which has just been used.")
        finally:
            say(f"Deleted {_total(deleted)}.")
    return None
