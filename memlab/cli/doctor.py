"""Defines `memlab doctor`."""

import sys

import click

from memlab.cli.checkup import examine
from memlab.cli.terminal import say
from memlab.i18n import tr
from memlab.lab import Lab
from memlab.runtime.faults import Fault
from memlab.runtime.policy import Runtime
from memlab.types import Check


@click.command()
def doctor() -> None:
    """Check the data and every installed host. Repairs what it can, and says what was lost and how to fix the rest."""
    with Lab(runtime=Runtime.TERMINAL) as lab:
        checks = _failed(lab.home.faults.latest, tr("reinstall or remove that plugin"))
        checks += examine(lab.home)
        hosts = [check for name in lab.hosts() for check in _host_checks(lab, name)]
    for check in checks + hosts:
        say(f"{'ok  ' if check.ok else 'FAIL'}  {check.text}")
        if check.mend and not check.ok:
            say("      " + tr("To fix: {advice}", advice=check.mend))
    if not hosts:
        say("      " + tr("memlab is in no host yet: `memlab install` offers those it finds."))
    if not all(check.ok for check in checks + hosts):
        sys.exit(1)


def _host_checks(lab: Lab, name: str) -> list[Check]:
    try:
        return lab.host(name).doctor()
    except Exception as error:  # noqa: BLE001 (one host's failure must not hide the others)
        return _failed(lab.home.faults.record(name, error), f"memlab install {name}")


def _failed(fault: Fault | None, advice: str) -> list[Check]:
    if fault is None:
        return []
    return [Check(False, f"{fault.where}: {fault.message}", advice)]
