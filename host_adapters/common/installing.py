"""What the installers write into a host, and take out again."""

import json
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from memlab import Host, MemlabError, replace_file, tr


def hook_files(name: str) -> Path:
    """Return a file or folder of hooks/, which a wheel carries inside this package."""
    package = Path(__file__).parents[1]
    if (package / "hook-files").is_dir():
        return package / "hook-files" / name
    return package.parent / "hooks" / name


def serve_command(host: Host) -> list[str]:
    return _command(host, "serve", "--host", host.name)


def hook_command(host: Host) -> list[str]:
    return _command(host, "hook", host.name)


def _command(host: Host, *arguments: str) -> list[str]:
    # -P: hosts start us in the user's repository, whose files must not be imported in place of ours.
    return [sys.executable, "-P", "-m", "memlab", *arguments, "--home", str(host.lab.path)]


def read_json(path: Path) -> dict[str, Any]:
    """Read a host's settings file, which may be absent or blank. One with a mistake is refused, so never written."""
    try:
        content = path.read_bytes()
        value = json.loads(content) if content.strip() else {}
    except FileNotFoundError:
        return {}
    except ValueError as error:
        message = tr("{path} is not valid JSON ({error}). It was left as it is.", path=path, error=error)
        raise MemlabError("bad_host_file", message) from None
    if not isinstance(value, dict):
        raise MemlabError("bad_host_file", tr("{path} must hold a JSON object. It was left as it is.", path=path))
    return value


def write_json(path: Path, value: Mapping[str, Any]) -> None:
    replace_file(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def remove(path: Path, within: Path) -> bool:
    """Delete our file or folder, and the folders inside `within` that this leaves empty. False if it was not there."""
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.exists():
        shutil.rmtree(path)
    else:
        return False
    for folder in path.parents:
        if folder == within or folder.is_symlink() or any(folder.iterdir()):
            break
        folder.rmdir()
    return True
