"""Defines `memlab doctor`."""

import sys

import click

from memlab.cli.checkup import examine
from memlab.cli.checkup.hosts import check_calls, check_version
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
        _show(check)
    if not hosts:
        say("      " + tr("memlab is in no host yet: `memlab install` offers those it finds."))
    if not all(check.ok for check in checks + hosts):
        sys.exit(1)


def _show(check: Check) -> None:
    if not check.ok:
        say(f"FAIL  {check.text}")
        if check.mend:
            say("      " + tr("To fix: {advice}", advice=check.mend))
    elif check.warning:
        say(f"warn  {check.text}")
        if check.mend:
            say("      " + tr("To check: {advice}", advice=check.mend))
    else:
        say(f"ok    {check.text}")


def _host_checks(lab: Lab, name: str) -> list[Check]:
    try:
        host = lab.host(name)
        checks = host.doctor()
        if not checks:
            return []
        return [*check_version(host), *checks, check_calls(host)]
    except Exception as error:  # noqa: BLE001 (one host's failure must not hide the others)
        return _failed(lab.home.faults.record(name, error), f"memlab install {name}")


def _failed(fault: Fault | None, advice: str) -> list[Check]:
    if fault is None:
        return []
    return [Check(False, f"{fault.where}: {fault.text}", advice)]
