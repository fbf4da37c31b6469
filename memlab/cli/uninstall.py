"""Defines `memlab uninstall`."""

from collections.abc import Sequence

import click

from memlab.cli.completion import complete_host
from memlab.cli.terminal import at_terminal, confirm, say
from memlab.errors import MemlabError
from memlab.host import Host
from memlab.i18n import tr, trn
from memlab.lab import Lab
from memlab.runtime.home import Home
from memlab.runtime.policy import Runtime
from memlab.transfer.sessions import holding_receipts
from memlab.wording import listing


@click.command()
@click.argument("host", shell_complete=complete_host)
@click.option("--delete-data", is_flag=True, help="Also delete everything that memlab has stored, from every host.")
@click.option("--yes", is_flag=True, help="Do not ask before deleting.")
def uninstall(host: str, delete_data: bool, yes: bool) -> None:
    """Take memlab out of HOST. Its data stays, unless you add --delete-data."""
    with Lab(runtime=Runtime.TERMINAL) as lab:
        if delete_data:
            _uninstall_and_delete(lab, lab.host(host), yes)
        else:
            _uninstall(lab.home, lab.host(host), yes)


def _uninstall(home: Home, host: Host, yes: bool) -> None:
    warned = _warn_of_receipts(home, host, tr("Without memlab the model cannot read their originals."))
    if warned and at_terminal():
        confirm(tr("Uninstall anyway?"), yes)
    closing = tr("Restart {host} if it is running. Your data stays in {home}.", host=host.title, home=home.path)
    say("\n".join([*host.uninstall(), closing]))


def _uninstall_and_delete(lab: Lab, host: Host, yes: bool) -> None:
    from memlab.privacy.wipe import wipe

    home = lab.home
    _refuse_while_in_use(lab, host)
    _warn_of_receipts(home, host, tr("Their originals would be deleted."))
    question = trn(
        "Delete {n} conversation, and all notes, exports and settings in {home}? This is final.",
        "Delete {n} conversations, and all notes, exports and settings in {home}? This is final.",
        len(list(home.manifests())),
        home=home.path,
    )
    confirm(question, yes)
    say("\n".join(host.uninstall()))
    left = wipe(home)
    deleted = tr(
        "memlab's data in {home} is deleted. Close {host} if it is running, or it goes on recording.",
        home=home.path,
        host=host.title,
    )
    say(deleted)
    if left:
        say(tr("Left, since it may not be memlab's:"))
        say("\n".join(listing([f"  {path}" for path in left])))


def _refuse_while_in_use(lab: Lab, leaving: Host) -> None:
    others = [name for name in lab.hosts() if name != leaving.name and lab.host(name).doctor()]
    if others:
        message = tr(
            "All hosts share one data folder, and memlab is still in {hosts}. Nothing was changed. "
            "Run `memlab uninstall {host}` first, or delete single conversations with `memlab sessions delete`.",
            hosts=", ".join(others),
            host=others[0],
        )
        raise MemlabError("still_installed", message)


def _warn_of_receipts(home: Home, host: Host, consequence: str) -> bool:
    """List the conversations in which receipts would outlast memlab, and return whether there are any."""
    ids: Sequence[str] = ()
    if host.keeps_receipts:
        ids = holding_receipts(home, host.name)
    if not ids:
        return False
    warning = trn(
        "Receipts stand in for tool results in {n} conversation of {host}.",
        "Receipts stand in for tool results in {n} conversations of {host}.",
        len(ids),
        host=host.title,
    )
    advice = tr(
        "To put them back, run `/memory-lab restore all` in each and send one more message, with memlab installed."
    )
    say("\n".join([f"{warning} {consequence}", *listing([f"  {id}" for id in ids], 10), advice]))
    return True
