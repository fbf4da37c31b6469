"""Which project (and so which bank) a folder belongs to. Reads git's files; never runs git."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from memlab.runtime.settings import Settings
from memlab.store.files import digest

_SECTION = re.compile(r'\[\s*([\w.-]+)(?:\s+"(.*?)")?\s*\](.*)')
_ENTRY = re.compile(r'\s*([\w-]+)\s*=((?:"[^"]*"|[^"#;])*)')
_URL = re.compile(r"(?!file:)(?:\w[\w+.-]*://(?:.*@)?([^/@]+?)(?::\d*)?/|(?:[^/]*@)?([^/\\:@]{2,}):(?!//))([^?#]+)")
# Where a service's ssh and https addresses differ by more than their scheme.
_SAME_PLACE = [
    (re.compile(r"^(?:www|ssh|altssh)\."), ""),
    (re.compile(r"^(dev\.azure\.com)/v3/"), r"\1/"),
    (re.compile(r"^(dev\.azure\.com/.*)/_git/"), r"\1/"),
    (re.compile(r"^([^/]+)/scm/(?=[^/]+/[^/]+$)"), r"\1/"),
]
_MOST_BYTES = 2**20


class Project(NamedTuple):
    name: str
    why: str
    former: tuple[str, ...] = ()  # the names that the same folder had before it became a repository or got a remote
    folder: str = ""  # the name of its top folder, which no change of remote alters
    around: tuple[str, ...] = ()  # those of the workspace and the folders above it, short of the user's home

    @property
    def own_names(self) -> list[str]:
        return list(dict.fromkeys([self.name, self.folder, *self.former]))

    @property
    def names(self) -> list[str]:
        """A project is off if it was switched off under any of these."""
        return list(dict.fromkeys([*self.own_names, *self.around]))

    @property
    def scopes(self) -> list[str]:
        return list(map(scope_of, self.names))


class Projects:
    """Finds the project of a folder, for one home."""

    def __init__(self, home: Path) -> None:
        self._home = home

    def find(self, workspace: Path, settings: Settings, saved: str | None = None) -> Project:
        """`settings` are the global ones. `saved` is the project that the conversation was in so far."""
        return find_project(workspace, settings.folders, settings.repo_files, saved)


def scope_of(name: str) -> str:
    """The name under which a project's pauses are kept."""
    return f"project {name}"


def find_project(workspace: Path, folders: Mapping[str, object], repo_files: bool, saved: str | None = None) -> Project:
    """`saved` is the project that a conversation was in so far. Only the user's choice moves it out of a repository."""
    root = _root(workspace)
    git = root and _git_folder(root)
    top, home = _main(git) if git else workspace, _user_home()
    places = [workspace, *workspace.parents, *([top, *top.parents] if git else [])]
    around = tuple(_local("workspace", place) for place in places if not home.is_relative_to(place))
    found = _named(places, root, git, folders, repo_files, saved)
    return found._replace(folder=_local("workspace", top), around=around)


def _named(
    places: list[Path],
    root: Path | None,
    git: Path | None,
    folders: Mapping[str, object],
    repo_files: bool,
    saved: str | None,
) -> Project:
    workspace = places[0]
    chosen = {}
    for written, bank in folders.items():
        with suppress(OSError, RuntimeError, ValueError):  # no such path can exist here, so no workspace is in it
            chosen[Path(written).expanduser().resolve()] = bank
    if folder := next((place for place in places if place in chosen), None):
        return Project(str(chosen[folder]), f"your setting `folders` names it for {folder}")
    if saved and not os.path.isdir(workspace):  # noqa: PTH112
        return Project(saved, f"{workspace} belonged to it, and is gone")
    if root and repo_files and (name := _named_by(root / ".memlab.toml")):
        # The prefix keeps a repository from naming a bank that it was not given.
        return Project(f"file::{name}", f"{root / '.memlab.toml'} names it")
    if root and git:
        found = _of_repository(git)
    else:
        found = Project(_local("workspace", workspace), f"{workspace} is in no repository")
    if saved and saved != found.name and saved.startswith("git::"):
        return Project(saved, f"{workspace} belonged to it when this conversation began")
    return found


def _root(workspace: Path) -> Path | None:
    """A home folder that is kept in git does not make one project of everything below it."""
    for folder in (workspace, *workspace.parents):
        if os.path.exists(folder / ".git"):  # noqa: PTH110 (`Path.exists` raises where it may not look)
            return None if folder == _user_home() != workspace else folder
    return None


def _user_home() -> Path:
    return Path(os.path.expanduser("~")).resolve()  # noqa: PTH111 (`Path.home` raises where there is none)


def _of_repository(git: Path, hops: int = 3) -> Project:
    main, url = _main(git), _origin(git)
    local = _local("repo", main), _local("workspace", main)
    if remote := _URL.match(url):
        place = " ".join(f"{remote[1] or remote[2]}/{unquote(remote[3]).strip('/')}".lower().split())
        for spelling, same in _SAME_PLACE:
            place = spelling.sub(same, place)
        return Project(f"git::{place.removesuffix('.git')}", f"the remote origin of {main}", local)
    if url and hops:
        folder = main / (re.sub(r"^file://(/(?=\w:))?", "", unquote(url)) if url.startswith("file:") else url)
        name = _of_repository(_git_folder(folder), hops - 1).name
        return Project(name, f"{main} is a clone of {folder}", local)
    return Project(local[0], f"the repository {main} has no remote origin", local[1:])


def _local(prefix: str, folder: Path) -> str:
    """Two folders of the same name are two projects."""
    return f"{prefix}::{folder.name}@{digest(str(folder), 8)}"


def _read(path: Path) -> str:
    """Empty for anything but a regular file: a repository may hold a link to a device."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size < _MOST_BYTES:
            return path.read_text(encoding="utf-8-sig", errors="replace").strip()
    return ""


def _named_by(path: Path) -> str | None:
    import tomllib

    with suppress(tomllib.TOMLDecodeError, RecursionError):
        if isinstance(name := tomllib.loads(_read(path)).get("bank"), str):
            return " ".join(name.split())[:100]
    return None


def _git_folder(root: Path) -> Path:
    """A worktree's .git is a file that points at a folder whose `commondir` points at the main one."""
    git = root if root.name == ".git" else root / ".git"
    if link := _read(git):
        git = root / link.removeprefix("gitdir:").strip()
    return (git / _read(git / "commondir")).resolve()


def _main(git: Path) -> Path:
    return git.parent if git.name == ".git" else git


def _origin(git: Path) -> str:
    """The address of the remote `origin`, with a short form such as `gh:` written out."""
    config = _config(git / "config") or _config(git.parent / "config")  # the second for a bare repository
    url = next((value for *name, value in config if name == ["remote", "origin", "url"]), "")
    if url:
        for path in ("~/.gitconfig", "~/.config/git/config"):
            config += _config(Path(os.path.expanduser(path)))  # noqa: PTH111
    forms = [(short, full) for part, full, key, short in config if (part, key) == ("url", "insteadof")]
    short, full = max(
        (form for form in forms if re.fullmatch(r"\w+:", form[0]) and url.startswith(form[0])), default=("", "")
    )
    return full + url.removeprefix(short)


def _config(path: Path) -> list[tuple[str, str, str, str]]:
    """Section, subsection, key and value of each entry. `configparser` reads git's indentation as continued lines."""
    entries, section = [], ("", "")
    for line in _read(path).splitlines():
        if header := _SECTION.match(line.strip()):
            section, line = (header[1].lower(), header[2] or ""), header[3]
        if entry := _ENTRY.match(line):
            entries.append((*section, entry[1].lower(), entry[2].strip().replace('"', "").replace("\\\\", "\\")))
    return entries
