"""One index over the conversations of a project. It holds terms and places; each text stays in its own store."""

import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path

from memlab.errors import MemlabError
from memlab.index.errors import DamagedIndex, OutdatedIndex
from memlab.index.reader import META, IndexReader, TimeLimit
from memlab.index.shards import ShardedIndex, Source
from memlab.runtime.home import Home
from memlab.runtime.resources import OpenFiles
from memlab.sharing.members import Member, Projects
from memlab.sharing.pending import SURVEYED, Pending, bank_folder
from memlab.sharing.roster import Roster
from memlab.store.database import is_disk_full
from memlab.store.files import replace_file, stat
from memlab.store.records import Records
from memlab.store.repair import is_damaged

_MOST_OPEN = 32  # stores, of three files each; macOS allows a process 256
_MOST_KNOWN = 128  # conversations whose settings and manifest stay in memory
_IDLE_SECONDS = 60
_SPOOL_TIMEOUT = 0.25  # seconds to wait for a conversation's write lock


class Bank:
    def __init__(self, home: Home, folder: Path) -> None:
        self.home = home
        self.folder = folder
        self.index = ShardedIndex(folder / "index", home.background.yield_to_hooks)
        self.roster = Roster(folder)
        self.pending = Pending(folder)
        self.closed: dict[int, Member] = {}  # those found off, private or gone, which searches leave out meanwhile
        self.asked: set[str] = set()  # the conversations that have searched it in this process
        self.survey_due = False  # the next update looks for conversations that nobody marked
        self._surveyed = folder / SURVEYED
        self._projects = Projects(home)
        self.member = lru_cache(_MOST_KNOWN)(partial(Member, home))  # by its id
        self._open_stores = OpenFiles(_MOST_OPEN, _IDLE_SECONDS, home.background, home.faults)

    @classmethod
    def at(cls, home: Home, folder: Path) -> "Bank":
        bank = home.resources.get(folder, lambda: cls(home, folder))
        if bank.roster.db.refresh():  # made anew by another process, with other numbers
            bank.closed = {}
        return bank

    @classmethod
    def of(cls, home: Home, project: str) -> "Bank":
        return cls.at(home, bank_folder(home, project))

    def release(self) -> None:
        """Close what a search has opened."""
        self._open_stores.close()
        self.index.close()

    def close(self) -> None:
        self.release()
        self.roster.db.close()

    # Reading its conversations

    def may_read(self, member: Member, project: str) -> bool:
        return member.is_open(project) and self._projects.of(member.manifest) == project

    def read(self, member: Member) -> Records:
        """Return its store, which stays open for a while."""
        self._open_stores.use(member.store.db)
        member.store.db.refresh()
        return member.store

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn damage to the roster into DamagedIndex. Damage to a conversation's own store is for `memlab doctor`."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            if is_damaged(self.roster.db):
                raise DamagedIndex(self.folder) from error
            raise

    # Adding to the index

    def is_surveyed(self) -> bool:
        """Say whether it has looked for conversations since it was made, and since the settings last changed."""
        found = stat(self._surveyed)
        if found is None or found.st_mtime < min(self.home.config.modified, time.time()):
            return False
        if stat(self.index.folder / META):
            return not self.roster.is_empty()
        return not self.index.has_shards()

    def update(self, conversations: Iterable[Member], seconds: float | None = None) -> bool:
        """Index what is pending, the latest first, for about `seconds`. Say whether that was all.

        `conversations` are the project's. They are gone through only if a survey is due.
        """
        limit = TimeLimit(seconds)
        with self.index.locked(limit.lock_timeout / 2), self.reading():
            self.index.check_format()  # even with nothing pending
            if not self._agrees_with_roster():
                self.index.clear()
            if self.survey_due or not self.is_surveyed():
                self.index.publish()
                self._survey(conversations)
            folders = sorted((self.home.sessions / name for name in self.pending.since()), key=Home.last_use)
            total = len(folders)
            while folders and not limit.is_up:
                if self.home.progress and total > _MOST_OPEN:
                    self.home.progress(total - len(folders), total)
                self._index(folders[-_MOST_OPEN:], limit)
                del folders[-_MOST_OPEN:]
        return not folders and not limit.is_up

    def _survey(self, conversations: Iterable[Member]) -> None:
        """Mark each conversation that the index lacks, or that was written since it was indexed."""
        held = set(self.index.sources().values())
        indexed_at = {id: entry.indexed_at for id, entry in self.roster.all().items() if id in held}
        for member in conversations:
            self.index.yield_to_hooks()
            if self.home.last_use(member.folder) >= indexed_at.get(member.id, 0):
                self.pending.add(member.folder)
        replace_file(self._surveyed, "")
        self.survey_due = False

    def _agrees_with_roster(self) -> bool:
        """After the loss of the roster, the index's numbers would name other conversations."""
        names = {entry.number: id for id, entry in self.roster.all().items()}
        if not names and stat(self.index.folder / META):
            return False
        return self.index.sources().items() <= names.items()

    def _index(self, folders: list[Path], limit: TimeLimit) -> None:
        """Index these conversations, and show all of that to readers at once."""
        started = time.time()
        written: dict[int, Member] = {}
        try:
            for first in range(0, len(folders), _MOST_OPEN):
                if first == 0 or not limit.is_up:
                    written |= self._write(folders[first : first + _MOST_OPEN], limit)
            self.index.publish()
            shards = self.index.readers(written)
            done = [written[number].id for number in shards if self._unmark(number, written[number], shards[number])]
        finally:
            self._open_stores.close()
        if done:
            self.roster.set_indexed(done, started)

    def _write(self, folders: list[Path], limit: TimeLimit) -> dict[int, Member]:
        """One conversation that cannot be read holds up no other."""
        found: dict[int, Member] = {}
        for folder in folders:
            member = self._indexable(folder)
            if member:
                found[self.roster.enrol(member.id)] = member
            else:
                self.pending.remove(folder)
        try:
            self.index.write({number: Source(member.id, member.store) for number, member in found.items()}, limit)
        except sqlite3.DatabaseError as error:  # damage deep in a store
            if is_disk_full(error):
                raise
            found = {}
            if len(folders) > 1:
                for folder in folders:
                    found |= self._write([folder], limit)
            else:
                self.home.faults.record("bank", error)
                self.pending.remove(folders[0])
        return found

    def _indexable(self, folder: Path) -> Member | None:
        """Open a conversation's store, unless it is gone, private, empty or unreadable. A full disk raises."""
        try:
            member = Member.at(self.home, folder)
            if member is None or member.private:
                return None
            store = self.read(member)
            if store.spool.waiting():
                with suppress(MemlabError):  # whoever holds its lock takes in the spool
                    store.apply([], _SPOOL_TIMEOUT)
            if store.position:
                return member
        except (MemlabError, sqlite3.Error, OSError) as error:
            if is_disk_full(error):
                raise
            self.home.faults.record("bank", error)
        return None

    def _unmark(self, number: int, member: Member, shard: IndexReader) -> bool:
        """Remove the conversation's mark if all of it is indexed, and say whether it is."""
        # A writer marks after it commits, so a record that this check misses leaves a new mark.
        self.pending.remove(member.folder)
        store = self.read(member)
        if shard.covered(number, store) < store.position:
            self.pending.add(member.folder)
            return False
        return True

    # Removing from the index. All of this works on a full disk.

    def drop(self, id: str) -> None:
        """Take a conversation out of every result, and mark it, so that what is left of it is indexed again."""
        with self._removing():
            if id not in self.index.sources().values():
                return
            self._mark([id])
            try:
                self.index.drop(id)
            except OSError:
                self._retire([id])
            self.index.publish()

    def erase(self, ids: Collection[str], seconds: float | None, put_back: bool = False) -> None:
        """Leave no term of these conversations in any file. `put_back` then indexes what they hold now.

        Those that shared a shard with them are indexed again first, for up to `seconds`, while the old files still
        answer searches. The ones that cannot be stay marked.
        """
        with self._removing():
            again = set(self._retire(ids)) - set(ids)
            if put_back and stat(self.index.folder / META):
                marked = self.pending.since()
                again.update(id for id in ids if self.home.folder_of(id).name in marked)
            try:
                with self.reading():
                    self._index([self.home.folder_of(id) for id in sorted(again)], TimeLimit(seconds))
            except (OSError, sqlite3.Error):
                self._retire(again)  # what was half written takes space that the deletion may need
                self.index.publish()

    def remove(self, id: str) -> None:
        """Forget that a deleted conversation was here. Call `erase` first."""
        self.pending.remove(self.home.folder_of(id))
        with suppress(sqlite3.Error):  # a full disk, or damage. The row holds only an id, which now leads nowhere
            self.roster.remove(id)

    def clear(self) -> None:
        """Delete the index, and so every term in it. The next search makes it again."""
        with self.index.locked():
            self.index.clear()
            with suppress(sqlite3.OperationalError):  # a full disk
                if is_damaged(self.roster.db):
                    self.roster.discard()
                    self.closed = {}

    @contextmanager
    def _removing(self) -> Iterator[None]:
        """Hold the lock. If a part of the index cannot be removed, remove the whole."""
        with self.index.locked():
            with self._clearing_on_failure():
                self.index.check_format()  # an older format does not say which shard holds what
            with self._clearing_on_failure():
                yield

    @contextmanager
    def _clearing_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (DamagedIndex, OSError) as error:
            if not isinstance(error, OutdatedIndex):
                self.home.faults.record("bank", error)
            self.clear()

    def _retire(self, ids: Collection[str]) -> list[str]:
        """Give up the shards of these conversations, and name all that were in them."""
        displaced = self.index.sharing_shards_with(ids)
        self._mark(displaced)
        self.index.retire(ids)
        return displaced

    def _mark(self, ids: Collection[str]) -> None:
        try:
            for id in ids:
                self.pending.add(self.home.folder_of(id))
        except OSError:  # no room even for an empty file: the next survey finds them
            self._surveyed.unlink(missing_ok=True)
