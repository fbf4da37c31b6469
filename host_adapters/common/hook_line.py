"""The shell line for a host that starts a process for each hook. Such a host sets `starts_hook_processes`."""

import os
import re
import shlex
import sys

from memlab import HOOK_CLIENT, Host


def client_command(host: Host) -> list[str]:
    # -P: hosts start us in the user's repository, whose files must not be imported. -S: the client loads `site` late.
    return [sys.executable, "-P", "-S", str(HOOK_CLIENT), host.name, "--home", str(host.lab.path)]


def shell_line(command: list[str]) -> str:
    """Hosts block the prompt on some exit codes, such as the shell's own once Python has been removed."""
    if os.name == "nt":
        return f"{powershell_line(command)}; exit 0"
    return f"MEMLAB_HOST_PID=$PPID {shlex.join(command)}; exit 0"


def powershell_line(command: list[str]) -> str:
    """PowerShell ends a quoted word at a typographic apostrophe too."""
    return "& " + " ".join("'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'" for word in command)
