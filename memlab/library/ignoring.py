"""Applies git's ignore rules: the user's file, a repository's `info/exclude`, and each folder's `.gitignore`."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from memlab.runtime import git

_Verdict = Callable[[str], bool | None]  # whether a file of patterns ignores a path. None if no pattern matches
_NOT_PLAIN = re.compile(r"\[.*\]|[*?\\/!\s]")


class Rules(NamedTuple):
    """The rules that hold in one folder: each file of patterns with the folder that it counts from, outermost first."""

    layers: tuple[tuple[str, _Verdict], ...] = ()

    @classmethod
    def at(cls, root: Path) -> "Rules":
        """Return the rules of a book's own folder. If git ignores that folder, the user's choice of it wins."""
        top = git.find_root(root) or root
        rules = cls._of_repository(top)
        folder = top
        for name in root.relative_to(top).parts:
            folder = folder / name
            if rules.ignores(folder.as_posix(), is_folder=True):
                return cls._of_repository(root)
            rules = rules.below(str(folder))
        return rules

    def below(self, folder: str) -> "Rules":
        """Return the rules of a folder directly below this one."""
        if os.path.lexists(f"{folder}/.git"):
            return self._of_repository(Path(folder))
        if os.path.lexists(f"{folder}/.gitignore"):
            return self._with(Path(folder), Path(folder, ".gitignore"))
        return self

    def ignores(self, path: str, is_folder: bool) -> bool:
        """`path` is absolute, with forward slashes. The innermost file that has a matching pattern decides."""
        ending = "/" if is_folder else ""
        for base, judge in reversed(self.layers):
            verdict = judge(path.removeprefix(base) + ending)
            if verdict is not None:
                return verdict
        return False

    @classmethod
    def _of_repository(cls, top: Path) -> "Rules":
        rules = cls()
        for file in (*git.Repository.at(top).exclude_files(), top / ".gitignore"):
            rules = rules._with(top, file)
        return rules

    def _with(self, folder: Path, file: Path) -> "Rules":
        """Raise if the file is there and cannot be read, since nobody then knows what it keeps out."""
        if not file.is_file():
            return self
        judge = _compile(file.read_text(encoding="utf-8-sig", errors="replace"))
        return Rules((*self.layers, (folder.as_posix().rstrip("/") + "/", judge)))


@lru_cache(maxsize=256)
def _compile(text: str) -> _Verdict:
    from pathspec import GitIgnoreSpec
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    patterns = []  # each with plain letters that every match has: trying all patterns took most of a scan's time
    for line in text.splitlines():
        with suppress(ValueError):  # git passes over a malformed pattern too
            patterns.append((max(_NOT_PLAIN.split(line), key=len), GitIgnoreSpecPattern(line)))
    spec = GitIgnoreSpec([pattern for _, pattern in patterns])

    def judge(path: str) -> bool | None:
        for letters, pattern in patterns:
            if letters in path and pattern.match_file(path):
                return spec.check_file(path).include
        return None

    return judge
