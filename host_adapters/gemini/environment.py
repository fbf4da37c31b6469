"""Finds the variables of ours that Gemini CLI has and does not pass on, as it does not in GitHub Actions."""

import os
import re
from pathlib import Path

from host_adapters.common.processes import host_process

_SWITCH = re.compile(r"""^\s*(?:export\s+)?MEMLAB\s*[=:][ \t]*["'`]?([\w-]*)""", re.MULTILINE)


def hidden_variables(user_folder: Path) -> dict[str, str]:
    process = host_process()
    if process is None:
        return {}
    variables = dict(process.variables)
    if "MEMLAB" not in variables and (variables.get("GITHUB_SHA") or variables.get("SURFACE") == "Github"):
        variables["MEMLAB"] = _switch_in_env_file(user_folder)
    names = [name for name in ("MEMLAB", "MEMLAB_HOME") if name not in os.environ]
    return {name: variables[name] for name in names if variables.get(name)}


def _switch_in_env_file(user_folder: Path) -> str:
    """Gemini CLI loads the nearest .env file once it runs, and its process does not show what came from there."""
    for folder in (Path.cwd(), *Path.cwd().parents, user_folder):
        for path in (folder / ".gemini" / ".env", folder / ".env"):
            if path.is_file():
                values: list[str] = _SWITCH.findall(path.read_text("utf-8-sig", errors="replace"))
                return next(reversed(values), "")
    return ""
