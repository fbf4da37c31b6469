"""Defines `memlab sessions delete` and `memlab prune`. The list itself is a command of the table."""

import re
import sys
import time
from collections.abc import Sequence

import click

from memlab.cli.terminal import confirm, say
from memlab.errors import MemlabError
from memlab.finding.names import ids_meant, only_id
from memlab.i18n import tr, trn
from memlab.lab import Lab
from memlab.privacy import delete as deleting
from memlab.runtime.policy import Runtime, Write
from memlab.transfer import exports
from memlab.transfer.sessions import Stored, describe, listing, manifests, open_conversation
from memlab.wording import moment, size

_WIDEST_COLUMN = 48


@click.group
def sessions() -> None:
    """List the conversations, find one, or delete one."""


@sessions.command()
@click.argument("id")
@click.option("--yes", is_flag=True, help="Do not ask.")
def delete(id: str, yes: bool) -> None:
    """Delete one conversation for good. ID may be its first six characters or more."""
    with Lab(runtime=Runtime.TERMINAL) as lab:
        lab.home.policy.require(Write.CONTROL)
        stored = manifests(lab.home)
        full_id = only_id(id, ids_meant(id, stored))
        chosen = describe(lab.home, full_id, stored[full_id])
        _preview(lab, [chosen])
        confirm(f"{tr('Delete this conversation?')} {_warning()}", yes)
        deleting.delete(lab.home, chosen.id, deleting.families(lab.home))
    say(tr("Deleted conversation {id} ({size}).", id=chosen.id, size=size(chosen.bytes)))


@click.command()
@click.option("--older-than", "age", default="90", metavar="DAYS", show_default=True, help="Days since the last use.")
@click.option("--yes", is_flag=True, help="Delete what is listed without asking.")
def prune(age: str, yes: bool) -> None:
    """Delete long-unused conversations, after asking."""
    if not re.fullmatch(r"[0-9]{1,5}d?", age):
        message = tr("--older-than takes a whole number of days, such as 90, not {value}.", value=f"{age!r:.40}")
        raise MemlabError("bad_value", message)
    days = int(age.removesuffix("d"))
    limit = time.time() - days * 86400
    span = trn("{n} day", "{n} days", days)
    with Lab(runtime=Runtime.TERMINAL) as lab:
        old = [one for one in listing(lab.home) if one.last_use < limit]
        if not old:
            say(tr("No conversation has been unused for {days}.", days=span))
            return
        _preview(lab, old)
        amounts = {"conversations": _total(old), "days": span}
        if not yes and not sys.stdin.isatty():
            say(tr("Nothing was deleted. With --yes, this deletes {conversations} unused for {days}.", **amounts))
            return
        lab.home.policy.require(Write.CONTROL)
        confirm(f"{tr('Delete {conversations} unused for {days}?', **amounts)} {_warning()}", yes)
        _delete_unused(lab, old, limit)


def _delete_unused(lab: Lab, old: Sequence[Stored], limit: float) -> None:
    families = deleting.families(lab.home)
    deleting.prepare(lab.home, [one.id for one in old])
    deleted = []
    try:
        for one in sorted(old, key=lambda one: -one.bytes):  # on a full disk, the largest makes room for the rest
            if deleting.delete(lab.home, one.id, families, if_before=limit):
                deleted.append(one)
            else:
                say(tr("Kept {id}, which has just been used.", id=one.id))
    finally:
        say(tr("Deleted {conversations}.", conversations=_total(deleted)))


def _preview(lab: Lab, stored: Sequence[Stored]) -> None:
    say(_table(stored))
    for one in stored:
        for path in exports.elsewhere(open_conversation(lab.home, one.id)):
            say(tr("Your export {path} stays.", path=path))
    for one in stored[:1]:
        hooks = open_conversation(lab.home, one.id).hooks
        for copies in hooks.call("memlab_copies", conversations=[other.id for other in stored], notes=[]).results:
            say("\n".join(copies.lines))


def _warning() -> str:
    return tr("This is final: no import, resume or adopt brings it back. The host's own transcript stays.")


def _table(stored: Sequence[Stored]) -> str:
    """No id is cut or wrapped, so that each can be copied."""
    rows = [(tr("ID"), tr("LAST USE"), tr("RECORDS"), tr("SIZE"), tr("HOST"), tr("PROJECT"))]
    for one in stored:
        records = tr("unknown") if one.records is None else f"{one.records:,}"
        rows.append((one.id, moment(one.last_use), records, size(one.bytes), one.host or "-", one.project or "-"))
    widths = [min(_WIDEST_COLUMN, max(map(len, column))) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = (f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<>><<", widths, strict=True))
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def _total(stored: Sequence[Stored]) -> str:
    total = size(sum(one.bytes for one in stored))
    return trn("{n} conversation ({size})", "{n} conversations ({size})", len(stored), size=total)
