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
_JUNCTION = 0xA0000003  # the tag of a link to a folder on Windows


class File(NamedTuple):
    name: str  # from the book's root, with forward slashes
    path: str
    size: int
    stamp: str  # changes when the file does
    modified: float

    @classmethod
    def of(cls, name: str, path: str, status: os.stat_result) -> "File":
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


class Scanner:
    """Looks at a book's files during one call: it reads the rules of each folder only once.

    `Book.seen_by` gives a worktree's copy of the book.
    """

    def __init__(self, conversation: Conversation, book: Book) -> None:
        self._home = conversation.home
        self._book = book
        self._root = book.root
        self._prefix = book.root.as_posix().rstrip("/")
        self._never_store = _never_store(conversation)
        self._rules: dict[str, Rules | None] = {}  # by the name of a folder

    def scan(self, most: int | None = None) -> Scan:
        """Walk through the book, and raise `too_large` as soon as it has more entries than `most` or any book may."""
        if not self._book.is_file:
            return self._walk(most or MOST_ENTRIES)
        name = self._book.path.name
        if self.withholds(name):
            return Scan(withheld=[name])
        file = self.look_at(name)
        if file is None:
            return Scan(unreadable=[""])
        return Scan({name: file})

    def look_at(self, name: str) -> File | None:
        """Return the file of this name as a scan would list it now, or None."""
        path = self._posix(name)
        try:
            if not self._is_listed(name):
                return None
            status = os.lstat(path)
        except OSError:
            return None
        return File.of(name, path, status) if stat.S_ISREG(status.st_mode) else None

    def withholds(self, name: str) -> bool:
        return bool(self._never_store.listing(self._posix(name)))

    def _is_listed(self, name: str) -> bool:
        if self.withholds(name):
            return False
        if self._book.is_file:
            return name == self._book.path.name and not _is_behind_link(self._root)
        rules = self._rules_in(name.rpartition("/")[0])
        return rules is not None and not rules.ignores(self._posix(name), is_folder=False)

    def _rules_in(self, folder: str) -> Rules | None:
        """Return None for a folder that is no part of the book."""
        if folder not in self._rules:
            self._rules[folder] = self._read_rules(folder)
        return self._rules[folder]

    def _read_rules(self, folder: str) -> Rules | None:
        if not folder:
            return None if _is_behind_link(self._root) else Rules.at(self._root)
        path = self._posix(folder)
        parent, _, name = folder.rpartition("/")
        outer = self._rules_in(parent)
        if outer is None or name in _OF_VERSION_CONTROL or outer.ignores(path, is_folder=True) or _is_link(path):
            return None
        return outer.below(path)

    def _posix(self, name: str) -> str:
        return f"{self._prefix}/{name}"

    def _walk(self, most: int) -> Scan:
        found, waiting, entries = Scan(), [""], 0
        own_folder = self._home.path.resolve().as_posix()
        while waiting:
            self._home.background.yield_to_hooks()
            folder = waiting.pop()
            if self._posix(folder) == own_folder:
                continue
            try:
                rules = self._rules_in(folder)
                if rules is None:  # a junction on Windows, or a root that has become a link
                    found.links.append(folder)
                    continue
                with os.scandir(self._posix(folder)) as listed:
                    for entry in listed:
                        entries += 1
                        if entries > most:
                            raise self._too_large(most)
                        waiting += self._visit(entry, f"{folder}/{entry.name}".lstrip("/"), rules, found)
            except OSError:
                found.unreadable.append(folder)
        if not entries:  # as a drive that is not mounted looks
            return Scan(unreadable=[""])
        return found

    def _visit(self, entry: os.DirEntry[str], name: str, rules: Rules, found: Scan) -> list[str]:
        """Add an entry to the scan, or return it as a folder to go into."""
        is_folder = entry.is_dir(follow_symlinks=False)
        if entry.name in _OF_VERSION_CONTROL or rules.ignores(self._posix(name), is_folder):
            return []
        if well_formed(name) != name:  # SQLite cannot hold it
            found.unreadable.append(well_formed(name))
        elif self._never_store.listing(entry.path):
            found.withheld.append(name)
        elif entry.is_symlink():
            found.links.append(name)
        elif is_folder:
            return [name]
        elif entry.is_file():
            try:
                found.files[name] = File.of(name, entry.path, os.lstat(entry.path))
            except OSError:
                found.unreadable.append(name)
        return []

    def _too_large(self, most: int) -> MemlabError:
        message = tr("{path} has more than {most:,} files and folders. Add a part of it.", path=self._root, most=most)
        return MemlabError("too_large", message)


def is_withheld(conversation: Conversation, path: Path) -> bool:
    return bool(_never_store(conversation).listing(str(path)))


def _never_store(conversation: Conversation) -> NeverStore:
    return NeverStore(conversation.settings.never_store, conversation.workspace, None, "")


def _is_link(path: str) -> bool:
    status = os.lstat(path)
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def _is_behind_link(folder: Path) -> bool:
    return Path(os.path.realpath(folder)) != folder
