"""Looks at the files of a workspace, and at nothing else."""

import hashlib
import os
import stat
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

MOST_BYTES = 2**20  # a larger file is never opened, and is known by its size and time
_LONGEST_PATH = 4096
_OPEN_FLAGS = sum(getattr(os, flag, 0) for flag in ("O_RDONLY", "O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))

Absent = Literal["gone", "unchecked"]


class File:
    """A regular file, opened only if its content is asked for."""

    def __init__(self, path: Path, status: os.stat_result) -> None:
        self._path = path
        self._status = status
        self.size = status.st_size
        self.modified = max(status.st_mtime_ns, status.st_ctime_ns)  # `mv` and `cp -p` keep an old mtime

    @cached_property
    def content(self) -> bytes | None:
        """Its bytes, or None if it is too large, cannot be read, or has changed since it was looked at."""
        if self.size > MOST_BYTES:
            return None
        with suppress(OSError), os.fdopen(os.open(self._path, _OPEN_FLAGS), "rb") as file:
            if os.path.samestat(os.fstat(file.fileno()), self._status):
                content = file.read(self.size + 1)
                if len(content) == self.size and os.fstat(file.fileno()).st_mtime_ns == self._status.st_mtime_ns:
                    return content
        return None

    @cached_property
    def digest(self) -> str | None:
        if self.content is None:
            return None
        return hashlib.sha256(self.content).hexdigest()[:32]

    @cached_property
    def text(self) -> str | None:
        """Its content as text, or None if that is missing or is not UTF-8 text."""
        with suppress(UnicodeDecodeError):
            if self.content is not None and b"\0" not in self.content:
                return self.content.decode("utf-8-sig")
        return None


class Workspace:
    """Serves one hook or command: it looks at each file once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, File | Absent] = {}

    @cached_property
    def _root(self) -> Path:
        """Names start at the repository's root, so that they hold in its other clones and worktrees."""
        upward = (self._folder, *self._folder.parents)
        return next((folder for folder in upward if os.path.lexists(folder / ".git")), self._folder)

    def name(self, given: str) -> str | None:
        """Return the name to keep for a path that a tool was given, or None if it lies outside."""
        if len(given) > _LONGEST_PATH or not given.isprintable():
            return None
        path = self._folder / os.path.expanduser(given)  # noqa: PTH111 (Path's raises for an unknown user)
        if path.drive != self._folder.drive:  # on Windows, resolving a share's path would connect to it
            return None
        if ".." in path.parts or not path.is_relative_to(self._folder):
            path = Path(os.path.realpath(path))
        if not path.is_relative_to(self._folder):
            return None
        return path.relative_to(self._root).as_posix()

    def file(self, name: str) -> File | Absent:
        if name not in self._files:
            self._files[name] = self._look(name)
        return self._files[name]

    def _look(self, name: str) -> File | Absent:
        path = Path(os.path.realpath(self._root / name))
        if not path.is_relative_to(self._folder):
            return "unchecked"
        try:
            status = path.lstat()
        except (FileNotFoundError, NotADirectoryError):
            if self._folder.is_dir():
                return "gone"
            return "unchecked"
        except OSError:
            return "unchecked"
        if not stat.S_ISREG(status.st_mode):
            return "unchecked"
        return File(path, status)
