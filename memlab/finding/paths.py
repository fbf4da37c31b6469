"""Tells whether two paths name the same file of a project, in whichever worktree or clone."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from memlab.runtime import git

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_LINE_NUMBER = re.compile(r"(?::\d+)+$")
_PATH_START = re.compile(r"[\w./@~+:\[\]-]*$")


class FileName(NamedTuple):
    """A file as somebody names it."""

    path: str  # the end of its path, with forward slashes
    from_top: bool = False  # the path begins at the top of the repository

    @classmethod
    def read(cls, given: str, here: Path | None, workspaces: Iterable[str]) -> "FileName":
        """`here` is the folder that it was typed in. `workspaces` are past conversations', and may be gone."""
        path = _LINE_NUMBER.sub("", given.removeprefix("@").replace("\\", "/"))
        if path.startswith("~/"):
            path = f"{git.user_home().as_posix()}{path[1:]}"
        if here and (path.startswith(("./", "../")) or os.path.isfile(here / path)):  # noqa: PTH113 (it never raises)
            path = posixpath.normpath(absolute(path, here.as_posix()))
        if not _ABSOLUTE.match(path):
            return cls(path.removeprefix("./"))
        top = git.find_root(Path(path).parent)
        if top:
            return cls(relative(path, top.as_posix()), from_top=True)
        folders = {"", *workspaces}
        if here:
            folders.add(here.as_posix())
        within = [relative(path, folder) for folder in folders]
        shortest = min(within, key=len)
        if shortest == path:
            return cls("/".join(path.split("/")[-2:]).lstrip("/"))
        return cls(shortest)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def matches(self, path: str, workspace: str) -> bool:
        """Tell whether a path in a conversation with this workspace is the file."""
        whole = posixpath.normpath(absolute(path, workspace))
        if not f"/{whole}".lower().endswith(f"/{self.path}".lower()):
            return False
        within = relative(whole, workspace)
        above = within[: -len(self.path)]
        if not (self.from_top and above) or within == whole:
            return True
        return "worktree" in above or os.path.exists(f"{workspace}/{above}.git")  # noqa: PTH110

    def paths_in(self, text: str) -> Iterator[str]:
        """Find the paths in a text that end in the file's name."""
        text = text.replace("\\\\", "/").replace("\\n", "\n")
        for found in re.finditer(rf"(?<![\w.-]){re.escape(self.name)}(?![\w-]|\.\w)", text, re.IGNORECASE):
            start = _PATH_START.search(text[max(0, found.start() - 300) : found.start()])
            path = found[0]
            if start:
                path = start[0] + path
            yield path.lstrip("@[")


def absolute(path: str, workspace: str) -> str:
    if _ABSOLUTE.match(path) or not workspace:
        return path
    return f"{workspace}/{path}"


def relative(path: str, workspace: str) -> str:
    """Leave the workspace out of a path that lies in it."""
    if workspace:
        return path.removeprefix(f"{workspace}/")
    return path
