"""Looks at the host's own process, for what its run asked for and its hooks do not say. psutil is imported late."""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import PurePath
from typing import Any, NamedTuple

from memlab import BaseLab, Lab

_SHELLS = {"sh", "bash", "dash", "zsh", "fish", "cmd", "powershell", "pwsh"}
_VARIABLES = ("MEMLAB", "MEMLAB_HOME", "CODEX_HOME", "HOME", "USERPROFILE", "GITHUB_SHA", "SURFACE")


class Process(NamedTuple):
    pid: int
    started: float
    arguments: list[str]  # without the program
    variables: dict[str, str]  # only those that memlab has a use for

    @property
    def key(self) -> str:
        """A name that no later process gets, as it would the pid."""
        return f"{self.pid}-{self.started:.0f}"


@cache
def host_process() -> Process | None:
    """Describe the program that started this one, past any shell or launcher between them."""
    import psutil

    with suppress(psutil.Error):
        parent = psutil.Process().parent()
        while parent and _only_launches_us(parent.cmdline()):
            parent = parent.parent()
        if parent:
            return _describe(parent)
    return None


def running(name: re.Pattern[str]) -> list[Process]:
    """List this user's processes that have such a name."""
    import psutil

    user = psutil.Process().username()
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):  # it has ended, or is somebody else's
            process = psutil.Process(pid)
            if not name.fullmatch(process.name()) or process.username() != user:
                continue
            if process.status() != psutil.STATUS_ZOMBIE:
                found.append(_describe(process))
    return found


def reopened(lab: BaseLab, variables: dict[str, str]) -> BaseLab:
    """Set MEMLAB or MEMLAB_HOME for this process, and return the Lab that it would have had with them."""
    os.environ.update(variables)
    return Lab(variables.get("MEMLAB_HOME") or lab.path, runtime=lab.runtime)


def _describe(process: Any) -> Process:
    import psutil

    environment: dict[str, str] = {}
    with suppress(psutil.AccessDenied):
        environment = process.environ()
    variables = {name: environment[name] for name in _VARIABLES if name in environment}
    return Process(process.pid, process.create_time(), process.cmdline()[1:], variables)


def _only_launches_us(command: list[str]) -> bool:
    """Whether this is a shell that runs our command, or a launcher such as uvx or a Windows virtual environment's."""
    own = sys.argv[1:]
    if own and command[-len(own) :] == own:
        return True
    if not command or PurePath(command[0]).stem.lower() not in _SHELLS:
        return False
    return any("memlab" in argument for argument in command[1:])
