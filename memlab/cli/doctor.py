"""`memlab doctor`."""

import sys

import click

from memlab.cli.terminal import say
from memlab.core.types import Check
from memlab.doctor import examine
from memlab.errors import MemlabError
from memlab.lab import Lab


@click.command()
def doctor() -> None:
    """Check the data and every installed host, repair what can be repaired, and say how to mend the rest."""
    with Lab(background=False) as lab:
        checks = (
            [Check(False, f"{fault.where}: {fault.message}", "reinstall or remove it")]
            if (fault := lab.home.faults.latest)
            else []
        )
        checks += examine(lab.home)
        hosts = [check for name in lab.hosts() for check in _host_checks(lab, name)]
    for check in checks + hosts:
        say(
            f"{'ok  ' if check.ok else 'FAIL'}  {check.text}"
            + (f"\n      To mend: {check.mend}" * (not check.ok) if check.mend else "")
        )
    if not hosts:
        say("      memlab is in no host yet: `memlab install` offers those it finds.")
    sys.exit(0 if all(check.ok for check in checks + hosts) else 1)


def _host_checks(lab: Lab, name: str) -> list[Check]:
    try:
        return lab.host(name).doctor()
    except (MemlabError, OSError) as error:
        return [Check(False, f"{name}: {error}", f"memlab install {name}")]


COMMANDS = [doctor]
