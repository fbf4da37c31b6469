"""`memlab install` and `memlab uninstall`."""

import sys

import click

from memlab.cli.terminal import say
from memlab.errors import MemlabError
from memlab.host import Host
from memlab.lab import Lab


@click.command()
@click.argument("host", required=False)
def install(host: str | None) -> None:
    """Put memlab into HOST, or offer the hosts that are found."""
    with Lab(background=False) as lab:
        hosts = [lab.host(host)] if host else _offer(lab)
        for one in hosts:
            say("\n".join([*one.install(), f"memlab is installed in {one.title}. Restart it to begin."]))
        if hosts:
            say(
                "Recall first appears after a compaction, since nothing that the model still sees is repeated.\n"
                f"Data stays in {lab.home.path}. `memlab doctor` checks the whole chain."
            )


def _offer(lab: Lab) -> list[Host]:
    found = [host for host in map(lab.host, lab.hosts()) if host.present()]
    if not found or not sys.stdin.isatty():
        names = ", ".join(host.name for host in found) or "none"
        raise MemlabError("usage", f"Name a host: memlab install HOST. Found on this machine: {names}.")
    return [host for host in found if click.confirm(f"Install memlab in {host.title}?", default=True)]


@click.command()
@click.argument("host")
def uninstall(host: str) -> None:
    """Take memlab out of HOST. Its data stays."""
    with Lab(background=False) as lab:
        say("\n".join([*lab.host(host).uninstall(), f"Your data stays in {lab.home.path}."]))


COMMANDS = [install, uninstall]
