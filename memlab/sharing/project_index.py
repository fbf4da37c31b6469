"""One index over the conversations of a project. It holds terms and places; each text stays in its own store."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from memlab.errors import MemlabError
from memlab.index.index import TIMEOUT, DamagedIndex, Index
from memlab.runtime.home import Home
from memlab.sharing import members
from memlab.sharing.members import Member, Projects
from memlab.sharing.pending import Pending, bank_folder
from memlab.sharing.roster import Roster
from memlab.store.files import replace_file, stat
from memlab.store.holders import remove
from memlab.store.records import Store
from memlab.store.repair import is_damaged

_MOST_OPEN = 32  # stores, of three files each; macOS allows a process 256
_IDLE_SECONDS = 60


class Bank:
    def __init__(self, home: Home, folder: Path) -> None:
        self.home, self.folder = home, folder
        self.index = Index(folder / "index", home.background.yield_to_hooks)
        self.roster = Roster(folder)
        self.pending = Pending(folder)
        self.closed: dict[int, Member] = {}  # those found off, private or gone, which searches leave out meanwhile
        self.asked: set[str] = set()  # the conversations that have searched it in this process
        self._projects = Projects(home)
        self._members: dict[str, Member] = {}
        self._open: dict[Member, None] = {}  # least recently read first
        self._mutex = threading.Lock()

    @classmethod
    def at(cls, home: Home, folder: Path) -> "Bank":
        bank = home.resources.get(folder, lambda: cls(home, folder))
        if bank.roster.db.refresh():  # made anew by another process, with other numbers
            bank.closed = {}
        return bank

    @classmethod
    def of(cls, home: Home, project: str) -> "Bank":
        return cls.at(home, bank_folder(home, project))

    def member(self, id: str) -> Member:
        return self._members.get(id) or self._members.setdefault(id, Member(self.home, id))

    def may_read(self, member: Member, project: str) -> bool:
        return member.is_open(project) and self._projects.of(member.manifest) == project

    def read(self, member: Member) -> Store:
        """Its store, which stays open for a while."""
        with self._mutex:
            self._open.pop(member, None)
            self._open[member] = None
            extra = list(self._open)[:-_MOST_OPEN]
            for other in extra:
                del self._open[other]
        for other in extra:
            other.store.db.close()
        self.home.background.later(self, self._close_stores, _IDLE_SECONDS)
        member.store.db.refresh()
        return member.store

    def is_surveyed(self) -> bool:
        """Whether it has looked for conversations since it was made, and since the settings last changed."""
        found = stat(self.folder / "surveyed")
        return found is not None and found.st_mtime >= min(self.home.config.modified, time.time()) and self._is_whole()

    def survey(self, project: str) -> None:
        """Mark every conversation that was written since it was indexed: those from before sharing, above all."""
        known = self.roster.all()
        for member in members.conversations(self.home, project):
            self.home.background.yield_to_hooks()
            if member.id not in known or self.home.last_use(member.folder) >= known[member.id].indexed_at:
                self.pending.add(member.folder)
        replace_file(self.folder / "surveyed", "")

    def catch_up(self, project: str, seconds: float | None = None, timeout: float = TIMEOUT) -> bool:
        """Index what is pending, the latest first, for about `seconds`. Says whether that was all."""
        until = None if seconds is None else time.monotonic() + seconds
        try:
            with self.index.locked(timeout), self.repairing():
                self.index.snapshot()  # an index in an older format counts as damaged, though nothing is pending
                if not self._is_whole():
                    self.clear()
                if not self.is_surveyed():
                    self.survey(project)
                folders = sorted((self.home.sessions / name for name in self.pending.since()), key=Home.last_use)
                total = len(folders)
                while folders and (until is None or time.monotonic() < until):
                    if self.home.progress and total > _MOST_OPEN:
                        self.home.progress(total - len(folders), total)
                    self._index(folders[-_MOST_OPEN:], until)
                    del folders[-_MOST_OPEN:]
                return not folders and (until is None or time.monotonic() < until)
        except MemlabError as error:
            if error.code != "index_busy":
                raise
        return False

    def drop(self, id: str) -> None:
        """Take a conversation out of the index, to be indexed again if it is marked."""
        if entry := self.roster.find("id", id):
            self.index.drop(entry.number)
            self.roster.indexed([id], 0)

    def clear(self) -> None:
        """Delete the index, and so every term in it. The next search makes it again."""
        with self.index.locked():
            (self.folder / "surveyed").unlink(missing_ok=True)
            self.index.clear()
            if known := self.roster.all():
                self.roster.indexed(known, 0)

    @contextmanager
    def repairing(self) -> Iterator[None]:
        """Count damage to the index or the roster, and start both again."""
        try:
            yield
        except (DamagedIndex, sqlite3.DatabaseError) as error:
            if not isinstance(error, DamagedIndex) and not is_damaged(self.roster.db):
                raise  # a conversation's own store, which is for `memlab doctor`
            self.home.faults.record("bank", DamagedIndex(self.folder))
            if not self.home.environment.values:
                with self.index.locked(), self.roster.db.locked():
                    self.roster.db.close()
                    self.closed = {}
                    for path in self.folder.glob("roster.db*"):
                        remove(path)
                    self.clear()

    def close(self) -> None:
        self._close_stores()
        self.index.close()
        self.roster.db.close()

    def _is_whole(self) -> bool:
        """The index is there if the roster says so. Without the roster, its numbers would name other conversations."""
        if stat(self.index.folder / "meta.json"):
            return bool(self.roster.db.value("SELECT 1 FROM members LIMIT 1"))
        return not self.roster.db.value("SELECT 1 FROM members WHERE indexed_at LIMIT 1")

    def _close_stores(self) -> None:
        with self._mutex:
            idle, self._open = self._open, {}
        for member in idle:
            member.store.db.close()

    def _index(self, folders: list[Path], until: float | None) -> None:
        started = time.time()
        with ExitStack() as stack:
            found: dict[int, Member] = {}
            for folder in folders:
                if member := self._indexable(folder, stack):
                    found[self.roster.enrol(member.id)] = member
                else:
                    self.pending.remove(folder)
            left = None if until is None else max(0.01, until - time.monotonic())
            try:
                self.index.update({number: member.store for number, member in found.items()}, left)
            except sqlite3.DatabaseError as error:  # damage deep in a store: go through them one by one
                if len(folders) == 1:
                    self.home.faults.record("bank", error)
                    self.pending.remove(folders[0])
                for folder in folders if len(folders) > 1 else ():
                    self._index([folder], until)
                return
            done = []
            for number, member in found.items():
                # A writer marks after it commits, so a record that this check misses leaves a new mark.
                self.pending.remove(member.folder)
                if self.index.covered(number, member.store) < member.store.position:
                    self.pending.add(member.folder)
                else:
                    done.append(member.id)
        self.roster.indexed(done, started)

    def _indexable(self, folder: Path, stack: ExitStack) -> Member | None:
        """One conversation that cannot be read holds up no other."""
        with self.home.faults.guard("bank"):
            if (member := Member.at(self.home, folder)) and not member.private:
                stack.enter_context(closing(member.store.db))
                if member.store.spool.waiting():
                    member.store.apply([], 0.25)
                return member if member.store.position else None
        return None
