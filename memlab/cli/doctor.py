"""`memlab doctor`."""

import sys

import click

from memlab.cli.checkup import examine
from memlab.cli.terminal import say
from memlab.lab import Lab
from memlab.runtime.faults import Fault
from memlab.runtime.policy import Runtime
from memlab.types import Check


@click.command()
def doctor() -> None:
    """Check the data and every installed host. Repairs what it can, and says how to mend the rest."""
    with Lab(runtime=Runtime.TERMINAL) as lab:
        checks = _failed(lab, None, "reinstall or remove that plugin")
        checks += examine(lab.home)
        hosts = [check for name in lab.hosts() for check in _host_checks(lab, name)]
    for check in checks + hosts:
        say(f"{'ok  ' if check.ok else 'FAIL'}  {check.text}")
        if check.mend and not check.ok:
            say(f"      To mend: {check.mend}")
    if not hosts:
        say("      memlab is in no host yet: `memlab install` offers those it finds.")
    sys.exit(0 if all(check.ok for check in checks + hosts) else 1)


def _host_checks(lab: Lab, name: str) -> list[Check]:
    before = lab.home.faults.latest
    with lab.home.faults.guard(name):
        return lab.host(name).doctor()
    return _failed(lab, before, f"memlab install {name}")


def _failed(lab: Lab, before: Fault | None, mend: str) -> list[Check]:
    fault = lab.home.faults.latest
    return [Check(False, f"{fault.where}: {fault.message}", mend)] if fault and fault is not before else []
