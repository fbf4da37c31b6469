"""`memlab install` and `memlab uninstall`."""

import shlex
import sys
from collections.abc import Sequence

import click

from memlab.cli.importing import summary, with_progress
from memlab.cli.terminal import confirm, say
from memlab.commands.wording import count, listing
from memlab.errors import MemlabError
from memlab.host import Host
from memlab.lab import Lab
from memlab.runtime.policy import Runtime


@click.command()
@click.argument("host", required=False)
def install(host: str | None) -> None:
    """Put memlab into HOST, or offer the hosts that are found.

    HOST is claude-code, codex, dsh, gemini or opencode. At a terminal, it offers sharing and an import.
    """
    with Lab(runtime=Runtime.TERMINAL) as lab:
        hosts = [lab.host(host)] if host else _offer(lab)
        for one in hosts:
            say("\n".join([*one.install(), f"memlab is installed in {one.title}. Restart it to begin.\n"]))
        if not hosts:
            return
        if _at_terminal() and lab.home.settings.records:
            _offer_sharing(lab)
            _offer_import(lab, hosts)
        first = "comes from a project's other conversations, and" if lab.home.settings.share else "first appears"
        say(
            f"Recall {first} after a compaction, since nothing that the model still sees is repeated.\n"
            f"Data stays in {lab.home.path}. `memlab doctor` checks the whole chain."
        )


def _at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _offer(lab: Lab) -> list[Host]:
    found = [host for host in map(lab.host, lab.hosts()) if host.present()]
    if not found or not _at_terminal():
        names = ", ".join(host.name for host in found) or "none"
        raise MemlabError("usage", f"Name a host, as in `memlab install claude-code`. Found on this machine: {names}.")
    return [host for host in found if click.confirm(f"Install memlab in {host.title}?", default=True)]


def _offer_sharing(lab: Lab) -> None:
    """Asked once: the answer is saved whichever it is."""
    if "share" in lab.home.config.layer.values or lab.home.config.layer.all_problems:
        return
    say("A conversation recalls only its own past. With sharing it also recalls the others of the same project.")
    share = click.confirm("Share memory within each project?", default=False)
    lab.home.config.update({"share": share})
    say(f"`memlab config set share {'off' if share else 'on'}` changes that.\n")


def _offer_import(lab: Lab, hosts: Sequence[Host]) -> None:
    """Not on an upgrade, when the transcripts are those that memlab has recorded itself."""
    recorded = {manifest.get("host") for _, manifest in lab.home.manifests()}
    new = [host for host in hosts if host.name not in recorded]
    folders = [folder for host in new for folder in host.transcripts() if any(folder.glob("*"))]
    if not folders:
        return
    say(f"Past transcripts lie in {', '.join(map(str, folders))}. An import copies them, with secrets masked.")
    if click.confirm("Import past transcripts?", default=lab.home.settings.share):
        say(summary(with_progress(lab, folders)) + "\n")
    else:
        say(f"`memlab import {shlex.join(map(str, folders))}` does it later.\n")


@click.command()
@click.argument("host")
@click.option("--delete-data", is_flag=True, help="Also delete everything that memlab has stored, from every host.")
@click.option("--yes", is_flag=True, help="Do not ask before deleting.")
def uninstall(host: str, delete_data: bool, yes: bool) -> None:
    """Take memlab out of HOST. Its data stays, unless you add --delete-data."""
    from memlab.privacy.wipe import wipe
    from memlab.transfer.sessions import holding_receipts

    with Lab(runtime=Runtime.TERMINAL) as lab:
        leaving, home = lab.host(host), lab.home
        if delete_data:
            _refuse_while_in_use(lab, leaving)
        if leaving.keeps_receipts and (ids := holding_receipts(home, leaving.name)):
            say(_about_receipts(leaving, ids, delete_data))
            if not delete_data and not yes and _at_terminal():
                confirm("Uninstall anyway?", yes=False)
        if delete_data:
            stored = count(len(list(home.manifests())), "conversation")
            confirm(f"Delete {stored}, and all notes, exports and settings in {home.path}? This is final.", yes)
        lines = leaving.uninstall()
        if not delete_data:
            return say(
                "\n".join([*lines, f"Restart {leaving.title} if it is running. Your data stays in {home.path}."])
            )
        say("\n".join(lines))
        left = wipe(home)
    say(f"memlab's data in {home.path} is deleted. Close {leaving.title} if it is running, or it goes on recording.")
    if left:
        say("\n".join(["Left, since it may not be memlab's:", *listing([f"  {path}" for path in left])]))
    return None


def _refuse_while_in_use(lab: Lab, leaving: Host) -> None:
    if others := [name for name in lab.hosts() if name != leaving.name and lab.host(name).doctor()]:
        raise MemlabError(
            "still_installed",
            f"All hosts share one data folder, and memlab is still in {', '.join(others)}. Nothing was changed. "
            f"Run `memlab uninstall {others[0]}` first, or delete single conversations with `memlab sessions delete`.",
        )


def _about_receipts(host: Host, ids: Sequence[str], deleting: bool) -> str:
    fate = "Their originals would be deleted." if deleting else "Without memlab the model cannot read their originals."
    return "\n".join(
        [
            f"Receipts stand in for tool results in {count(len(ids), 'conversation')} of {host.title}. {fate}",
            *listing([f"  {id}" for id in ids], 10),
            "To put them back, run `/memory-lab restore all` in each and send one more message, with memlab installed.",
        ]
    )
