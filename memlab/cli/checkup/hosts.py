"""Checks what every host must show: a version that memlab works in, and calls that have really come from it."""

import re
import shutil
import subprocess
from pathlib import Path

from memlab.host import Host
from memlab.i18n import tr
from memlab.runtime import host_calls
from memlab.types import Check
from memlab.wording import moment

_VERSION = re.compile(r"\d+(?:\.\d+)+")
_TIMEOUT = 30  # seconds
_WRITES_LATER = 600  # seconds after its last hook in which a host may still write to a transcript


def check_version(host: Host) -> list[Check]:
    """Compare the program on PATH with the oldest version that the adapter works in, if it names one."""
    if not host.oldest_version:
        return []
    values = {"host": host.title, "needed": host.oldest_version, "program": host.program}
    found = _version_of(host.program)
    if found is None:
        text = tr("{host}: memlab needs version {needed} or later, and no `{program}` on PATH names its own", **values)
        return [Check(True, text, warning=True)]
    if _numbers(found) < _numbers(host.oldest_version):
        text = tr("{host}: memlab needs version {needed} or later, and `{program}` is {found}", found=found, **values)
        return [Check(False, text, tr("upgrade {host}", host=host.title))]
    return [Check(True, tr("{host}: version {found}; memlab needs {needed} or later", found=found, **values))]


def check_calls(host: Host) -> Check:
    """Say when the host last called. A run with memory off leaves no trace, so a silence may have that cause."""
    home = host.lab.home
    installed = _install_time(host)
    called = host_calls.last_call(home, host.name)
    used = host.last_used() or 0.0
    advice = tr("restart {host}, send a prompt with memory on, and run `memlab doctor` again", host=host.title)
    if called is None:
        if installed and used > installed and home.settings.enabled:
            text = tr(
                "{host}: it was used at {used}, after the install, and has never called memlab with memory on",
                host=host.title,
                used=moment(used),
            )
            return Check(False, text, advice)
        return Check(True, tr("{host}: it has not called memlab yet", host=host.title), advice, warning=True)
    values = {"host": host.title, "called": moment(called)}
    if used > called + _WRITES_LATER:
        text = tr(
            "{host}: it last called memlab at {called} but was used at {used}, with memory off or without memlab",
            used=moment(used),
            **values,
        )
        return Check(True, text, advice, warning=True)
    if installed and installed > called:
        text = tr("{host}: it last called memlab at {called}, before the latest install", **values)
        return Check(True, text, advice, warning=True)
    return Check(True, tr("{host}: it has loaded memlab, and last called at {called}", **values))


def _install_time(host: Host) -> float | None:
    path = host.installed_file()
    if path is None or not path.exists():
        return None
    return path.stat().st_mtime


def _version_of(program: str) -> str | None:
    path = shutil.which(program)
    if not path or not Path(path).is_absolute():  # Windows also looks in the current folder, perhaps a clone
        return None
    try:
        done = subprocess.run([path, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT)
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = _VERSION.search((done.stdout or done.stderr).decode(errors="replace"))
    if done.returncode or found is None:
        return None
    return found[0]


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
