"""The list of books. Each has a folder in the home, with `book.json` and all that was derived from its files."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime import git
from memlab.runtime.config import combine
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import LIBRARY, Home
from memlab.store.files import read_file, replace_file, stat
from memlab.store.holders import remove
from memlab.store.locks import TIMEOUT, Lock

_CARD = "book.json"
_REMOVED = "removed"  # an empty file, which a full disk has room for
_KEY_LENGTH = 12
_lock_at = cache(Lock)  # a lock is re-entrant only through the same object


class Book(NamedTuple):
    folder: Path  # in the home
    name: str
    path: Path  # the user's file or folder
    is_file: bool
    project: str | None  # None for a book of all projects
    within: str | None = None  # the path from the top of its project's work tree, if it lies there
    removed: float | None = None  # when

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def root(self) -> Path:
        """The folder from which the names of its files start."""
        return self.path.parent if self.is_file else self.path

    def root_for(self, conversation: Conversation) -> Path:
        return self.seen_by(conversation).root

    def seen_by(self, conversation: Conversation) -> "Book":
        """Return the book with the path that it has for a conversation: another worktree or clone has its own copy."""
        if self.within is None or not is_of_project(self, conversation):
            return self
        top = _work_tree(conversation)
        if top is None or not os.path.lexists(top / self.within):
            return self
        return self._replace(path=top / self.within)

    @contextmanager
    def locked(self, timeout: float = TIMEOUT) -> Iterator[None]:
        """Hold the lock under which its folder is written. A writer must not bring back the folder of a purged book."""
        self._require_card()
        with _lock_of(self.folder).held(timeout):
            self._require_card()
            yield

    def save(self) -> None:
        """Put it on the shelf, and in use."""
        card = {**self._asdict(), "path": str(self.path)}
        del card["folder"], card["removed"]
        with _lock_of(self.folder).held():
            replace_file(self.folder / _CARD, json.dumps(card) + "\n")
            (self.folder / _REMOVED).unlink(missing_ok=True)

    def remove(self) -> None:
        """Take it out of use, until it is saved again. This waits for nobody who is reading its files."""
        (self.folder / _REMOVED).touch(mode=0o600)

    def _require_card(self) -> None:
        if not (self.folder / _CARD).exists():
            raise MemlabError("not_found", tr("That book has been purged."))


def books(conversation: Conversation) -> list[Book]:
    """List the books that a conversation may use now."""
    if not conversation.settings.enabled:
        return []
    return [book for book in belonging(conversation) if not book.removed]


def belonging(conversation: Conversation) -> list[Book]:
    """List its project's books and the global ones, removed or not. A moved checkout takes its books along."""
    found = []
    for book in all_books(conversation.home):
        if book.project is None or is_of_project(book, conversation):
            found.append(book if os.path.lexists(book.path) else book.seen_by(conversation))
    return found


def all_books(home: Home) -> list[Book]:
    return sorted(filter(None, map(_read, _folders(home))), key=lambda book: book.name)


def is_off(home: Home, book: Book) -> bool:
    """Tell whether the book's project is switched off."""
    if book.project is None:
        return False
    config = home.config.layer
    return combine(config, *config.of_project(home.projects.named(book.project))).project_off


def damaged(home: Home) -> list[Path]:
    """List the folders whose `book.json` cannot be read."""
    return [folder for folder in _folders(home) if _read(folder) is None]


def new_book(conversation: Conversation, path: Path, everywhere: bool) -> Book:
    """Describe a book, under a name that no other has in the same projects. `save` puts it on the shelf."""
    folder = conversation.home.path / LIBRARY / os.urandom(_KEY_LENGTH // 2).hex()
    book = Book(folder, path.name or "root", path, not path.is_dir(), None)
    if everywhere:
        return made_global(conversation.home, book)
    project, top = conversation.project, _work_tree(conversation)
    if project is None or top is None:
        raise MemlabError("no_project", tr("This conversation has no project. --global adds a book for all projects."))
    within = path.relative_to(top).as_posix() if path.is_relative_to(top) else None
    return _named_apart(book._replace(project=project.name, within=within), belonging(conversation))


def made_global(home: Home, book: Book) -> Book:
    return _named_apart(book._replace(project=None, within=None), all_books(home))


def erase(folder: Path) -> None:
    """Delete a book's folder. Its card goes last, so that a purge that was cut short can be run again."""
    lock = _lock_of(folder)
    with lock.held():
        for path in sorted(folder.glob("*"), key=lambda path: (path.name == _REMOVED, path.name == _CARD)):
            remove(path)
        remove(folder)
    with suppress(OSError):  # another process has the lock open, or there are other books
        lock.path.unlink()
        folder.parent.rmdir()


def _named_apart(book: Book, others: list[Book]) -> Book:
    taken = {other.name for other in others if other.key != book.key}
    if book.name not in taken:
        return book
    names = (f"{book.name}-{number}" for number in count(2))
    return book._replace(name=next(name for name in names if name not in taken))


def _lock_of(folder: Path) -> Lock:
    return _lock_at(folder.with_suffix(".lock"))


def _folders(home: Home) -> list[Path]:
    try:
        return [path for path in (home.path / LIBRARY).iterdir() if _is_key(path.name)]
    except FileNotFoundError:
        return []


def _is_key(name: str) -> bool:
    return len(name) == _KEY_LENGTH and not name.strip("0123456789abcdef")


def _read(folder: Path) -> Book | None:
    try:
        card = json.loads(read_file(folder / _CARD))
        sign = stat(folder / _REMOVED)
        card |= {"name": str(card["name"]), "path": Path(card["path"]), "removed": sign.st_mtime if sign else None}
        return Book(folder, **card)
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError, KeyError):
        return None


def is_of_project(book: Book, conversation: Conversation) -> bool:
    project = conversation.project
    return project is not None and book.project in (project.name, *project.former)


def _work_tree(conversation: Conversation) -> Path | None:
    workspace = conversation.workspace
    if workspace is None:
        return None
    return git.find_root(workspace) or workspace
