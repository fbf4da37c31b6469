"""Lists a book's files. Git's ignore rules and `never_store` hold, and no link is followed."""

import os
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.ingest.clean import well_formed
from memlab.ingest.never_store import NeverStore
from memlab.library.ignoring import Rules
from memlab.library.shelf import Book
from memlab.runtime.conversation import Conversation

MOST_ENTRIES = 100_000  # files and folders
_OF_VERSION_CONTROL = (".git", ".hg", ".svn", ".jj")


class File(NamedTuple):
    name: str  # from the book's root, with forward slashes
    path: Path
    size: int
    stamp: str  # changes when the file does
    modified: float

    @classmethod
    def of(cls, name: str, path: Path, status: os.stat_result) -> "File":
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        return cls(name, path, status.st_size, stamp, status.st_mtime)


@dataclass
class Scan:
    files: dict[str, File] = field(default_factory=dict)
    unreadable: list[str] = field(default_factory=list)  # names of folders and files. The root's name is empty
    links: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)  # by `never_store`

    def is_gone(self, name: str) -> bool:
        """Tell whether a file is known to be no part of the book. Below what could not be read, nothing is known."""
        if name in self.files or "" in self.unreadable:
            return False
        return not any(f"{name}/".startswith(f"{place}/") for place in self.unreadable)


def scan(conversation: Conversation, book: Book, most: int = MOST_ENTRIES) -> Scan:
    """Walk through a book, and raise `too_large` as soon as it has more entries than `most`."""
    if not book.is_file:
        return _Walk(conversation, book, most).run()
    name = book.path.name
    if is_withheld(conversation, book.path):
        return Scan(withheld=[name])
    file = look_at(conversation, book, name)
    if file is None:
        return Scan(unreadable=[""])
    return Scan({name: file})


def look_at(conversation: Conversation, book: Book, name: str, rules: Rules | None = None) -> File | None:
    """Return the file of this name as a scan would list it now, or None. `Book.seen_by` gives a worktree's copy.

    `rules` are those of the book's root, from a caller that looks at several files.
    """
    path = book.root / name
    if (book.is_file and path != book.path) or is_withheld(conversation, path):
        return None
    try:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode) or path.resolve() != path:
            return None
        if not book.is_file and _is_ignored(book.root, name, rules or Rules.at(book.root)):
            return None
    except OSError:
        return None
    return File.of(name, path, status)


def is_withheld(conversation: Conversation, path: Path) -> bool:
    return bool(_never_store(conversation).listing(str(path)))


def _never_store(conversation: Conversation) -> NeverStore:
    return NeverStore(conversation.settings.never_store, conversation.workspace, None, "")


def _is_ignored(root: Path, name: str, rules: Rules) -> bool:
    path = root
    for part in name.split("/")[:-1]:
        path = path / part
        if part in _OF_VERSION_CONTROL or rules.ignores(path.as_posix(), is_folder=True):
            return True
        rules = rules.below(path)
    return rules.ignores((root / name).as_posix(), is_folder=False)


class _Walk:
    def __init__(self, conversation: Conversation, book: Book, most: int) -> None:
        self._home = conversation.home
        self._own_folder = conversation.home.path.resolve()
        self._never_store = _never_store(conversation)
        self._root = book.root
        self._most = most
        self._entries = 0
        self._found = Scan()
        self._waiting: list[tuple[str, Rules | None]] = [("", None)]  # folders, each with its parent's rules

    def run(self) -> Scan:
        while self._waiting:
            self._home.background.yield_to_hooks()
            name, outer = self._waiting.pop()
            try:
                self._list(name, outer)
            except OSError:
                self._found.unreadable.append(name)
        if not self._entries:  # as a drive that is not mounted looks
            return Scan(unreadable=[""])
        return self._found

    def _list(self, name: str, outer: Rules | None) -> None:
        folder = self._root / name
        if folder == self._own_folder or (outer is None and folder.resolve() != folder):
            return
        rules = Rules.at(folder) if outer is None else outer.below(folder)
        with os.scandir(folder) as entries:
            for entry in entries:
                self._count()
                if entry.name not in _OF_VERSION_CONTROL:
                    self._visit(entry, f"{name}/{entry.name}".lstrip("/"), rules)

    def _visit(self, entry: os.DirEntry[str], name: str, rules: Rules) -> None:
        found, path = self._found, Path(entry.path)
        is_folder = entry.is_dir(follow_symlinks=False)
        if rules.ignores(path.as_posix(), is_folder):
            return
        if well_formed(name) != name:  # SQLite cannot hold it
            found.unreadable.append(well_formed(name))
        elif self._never_store.listing(entry.path):
            found.withheld.append(name)
        elif entry.is_symlink() or (is_folder and path.resolve() != path):  # the latter is a junction on Windows
            found.links.append(name)
        elif is_folder:
            self._waiting.append((name, rules))
        elif entry.is_file():
            try:
                found.files[name] = File.of(name, path, path.lstat())
            except OSError:
                found.unreadable.append(name)

    def _count(self) -> None:
        self._entries += 1
        if self._entries > self._most:
            message = tr(
                "{path} has more than {most:,} files and folders. Add a part of it.", path=self._root, most=self._most
            )
            raise MemlabError("too_large", message)
