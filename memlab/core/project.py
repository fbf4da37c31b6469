"""Which project (and so which bank) a folder belongs to. Reads git's files; never runs git."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from memlab.store.files import digest

_ORIGIN = re.compile(r'^\s*\[(?i:remote)\s+"origin"\][^\[]*?^\s*(?i:url)\s*=\s*"?([^"\r\n]+)', re.MULTILINE)
_REMOTE = re.compile(r"(?:\w[\w+.-]*://(?:.*@)?([^/:@]+)(?::\d*)?/|(?:[^/]*@)?([^/:@]{2,}):(?!//))([^?#]+)")


class Project(NamedTuple):
    name: str
    why: str


def find_project(workspace: Path, folders: Mapping[str, object], repo_files: bool) -> Project:
    upward = [workspace, *workspace.parents]
    chosen = {Path(folder).expanduser().resolve(): name for folder, name in folders.items()}
    if folder := next((folder for folder in upward if folder in chosen), None):
        return Project(str(chosen[folder]), f"your setting for {folder}")
    root = next((folder for folder in upward if (folder / ".git").exists()), None)
    if root is None:
        return Project(_local("workspace", workspace), f"{workspace} is in no repository")
    if repo_files and (name := _named_by(root / ".memlab.toml")):
        # The prefix keeps a repository from naming a bank that it was not given.
        return Project(f"file::{name}", f"{root / '.memlab.toml'} names it")
    git = _git_folder(root)
    if remote := _origin(git):
        return Project(f"git::{remote}", f"the remote origin of {root}")
    main = git.parent if git.name == ".git" else git
    return Project(_local("repo", main), f"the repository {main} has no remote origin")


def _local(prefix: str, folder: Path) -> str:
    """Two folders of the same name are two projects."""
    return f"{prefix}::{folder.name}@{digest(str(folder), 8)}"


def _read(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(encoding="utf-8-sig", errors="replace").strip()
    return ""


def _named_by(path: Path) -> str | None:
    import tomllib

    with suppress(tomllib.TOMLDecodeError):
        if isinstance(name := tomllib.loads(_read(path)).get("bank"), str):
            return " ".join(name.split())[:100]
    return None


def _git_folder(root: Path) -> Path:
    """A worktree's .git is a file that points at a folder whose `commondir` points at the main one."""
    git = root / ".git"
    if git.is_file():
        git = root / _read(git).removeprefix("gitdir:").strip()
    return (git / _read(git / "commondir")).resolve()


def _origin(git: Path) -> str | None:
    """host/owner/name, the same for the ssh and https spellings, without credentials or port."""
    url = _ORIGIN.search(_read(git / "config"))
    if not url or not (remote := _REMOTE.match(re.split(r"\s[#;]", url[1])[0].strip())):
        return None
    path = unquote(remote[3]).strip("/").removesuffix(".git")
    return f"{remote[1] or remote[2]}/{path}".lower()
