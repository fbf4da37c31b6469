"""Keeps a project's history index in line with what its conversations store, forget and share."""

import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from memlab.errors import MemlabError
from memlab.history.index import HistoryIndex
from memlab.history.past import Past, Source
from memlab.history.turns import Turn, read_turns
from memlab.index.derived import DerivedIndex
from memlab.index.errors import DamagedIndex
from memlab.index.reader import TimeLimit
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import BANKS, Home
from memlab.sharing import members
from memlab.sharing.members import Member
from memlab.sharing.pending import Pending
from memlab.sharing.upkeep import bank_of
from memlab.store.files import make_private, replace_file, stat
from memlab.store.records import Records
from memlab.store.repair import is_damaged

T = TypeVar("T")

FOLDER = "history"  # within a project's folder
_TURNS_AT_ONCE = 40  # in one transaction, so that a long conversation can be indexed by several hooks
_FEW = 32  # conversations, which are indexed without a progress bar
_HOOK_SHARE = 0.4  # of a hook's time that it may spend on indexing


def index_in(home: Home, folder: Path) -> HistoryIndex:
    index = home.resources.get(folder, lambda: HistoryIndex(folder))
    index.db.refresh()
    return index


class ProjectHistory(DerivedIndex):
    """The history index of a conversation's project."""

    def __init__(self, conversation: Conversation, project: str | None = None) -> None:
        super().__init__("history", conversation, conversation.home.faults)
        self.home = conversation.home
        self.project = project or members.project_of(conversation)
        self.bank = bank_of(conversation, self.project)
        self.index = index_in(self.home, self.bank.folder / FOLDER)
        self.pending = Pending(self.index.folder)
        self._skipped = ""  # a search does not wait for its own conversation
        self._surveyed = self.index.db.path.with_name(f"{self.index.db.path.name}.surveyed")

    # Reading

    def search(self, action: Callable[[Past], T]) -> T:
        """Run a search, once the index is as current as the call can afford."""

        self._skipped = self.conversation.folder.name

        def attempt() -> T:
            with self.reading():
                if self.is_behind():
                    self.catch_up_for_search(_HOOK_SHARE)
                own = [self.index.entry(one.id) for one in (self.conversation, *self.conversation.continued())]
                return action(Past(self.index, self._open, [entry.number for entry in own if entry]))

        return self.repairing(attempt)

    def is_behind(self) -> bool:
        """Say whether another conversation has records that the index lacks."""
        return bool(self.pending.since().keys() - {self.conversation.folder.name}) or not self._is_surveyed()

    def _open(self, number: int) -> Source | None:
        id = self.index.id_of(number)
        if id is None:
            return None
        member = self.bank.member(id)
        if not self.bank.may_read(member, self.project):
            return None
        origin = self._origin(id)
        with self.conversation.faults.guard("history"):  # one damaged store costs only its own hits
            if origin and self.bank.read(member).position:
                return Source.of(origin, member.manifest, member.store)
        return None

    def _origin(self, id: str) -> str | None:
        """Return a conversation's label in hits, which is the same for an explicit search."""
        roster = self.bank.roster
        entry = roster.find("id", id)
        if entry is None and self.may_write():
            if roster.is_empty() and self.bank.index.has_shards():
                self.bank.clear()  # the roster was lost, and new numbers would name other conversations there
            roster.enrol(id)
            entry = roster.find("id", id)
        return entry.origin if entry else None

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            with self.bank.reading():
                yield
        except sqlite3.DatabaseError as error:
            if is_damaged(self.index.db):
                raise DamagedIndex(self.index.folder) from error
            raise

    # Writing

    def may_write(self) -> bool:
        """Without sharing, only an index that the user's own search has made is kept current."""
        return (members.project_shares(self.conversation) or self._surveyed.exists()) and super().may_write()

    def discard(self) -> None:
        self.index.delete_files()
        if is_damaged(self.bank.roster.db):
            self.bank.clear()

    def update(self, seconds: float | None) -> bool:
        """Index the marked conversations, the latest first."""
        limit = TimeLimit(seconds)
        with self.reading():
            if not self._is_surveyed():
                self._survey()
            marked = self.pending.since().keys() - {self._skipped}
            folders = sorted((self.home.sessions / name for name in marked), key=Home.last_use)
            total = len(folders)
            while folders and not limit.is_up:
                if self.home.progress and total > _FEW:
                    self.home.progress(total - len(folders), total)
                self.home.background.yield_to_hooks()
                if not self._index(folders.pop(), limit):
                    return False
        return not folders

    def members(self) -> Iterable[Member]:
        return members.conversations(self.home, self.project)

    def report_unreadable(self, error: Exception) -> None:
        self.home.faults.record("history", error)

    def _is_surveyed(self) -> bool:
        """Say whether it has looked for conversations since it was made, and since the settings last changed."""
        found = stat(self._surveyed)
        if found is None or stat(self.index.db.path) is None:
            return False
        return found.st_mtime >= min(self.home.config.modified, time.time())

    def _survey(self) -> None:
        """Mark each conversation that was written since it was indexed: those from before sharing, above all."""
        make_private(self.index.folder)
        self.index.delete_files(keep_current=True)
        with self.index.db.write():
            known = self.index.entries()
        for member in self.members():
            if member.id not in known or self.home.last_use(member.folder) >= known[member.id].indexed_at:
                self.pending.add(member.folder)
        replace_file(self._surveyed, "")

    def _index(self, folder: Path, limit: TimeLimit) -> bool:
        """Index one conversation, and say whether the time was enough. One that cannot be read holds up no other."""
        member = Member.at(self.home, folder)
        if member is None or member.private:
            self.pending.remove(folder)
            return True
        with closing(member.store.db):
            try:
                position = member.store.position
                if not self._add(member, limit):
                    return False
                self.pending.remove(folder)
                if member.store.position > position:  # a writer marks after it commits, so no record is missed
                    self.pending.add(folder)
            except (sqlite3.DatabaseError, MemlabError) as error:
                if isinstance(error, MemlabError) and error.code == "store_busy":
                    return False
                if is_damaged(self.index.db) or is_damaged(self.bank.roster.db):
                    raise
                self.report_unreadable(error)
                self.pending.remove(folder)
        return True

    def _add(self, member: Member, limit: TimeLimit) -> bool:
        started = time.time()
        version = _version(member.store)
        after = self.index.resume_after(member.id, version)
        self._origin(member.id)  # for runs that may not write
        turns: list[Turn] = []
        for turn in read_turns(member.store, after):
            self.home.background.yield_to_hooks()
            turns.append(turn)
            if len(turns) == _TURNS_AT_ONCE or (limit.is_up and len(turns) > 2):
                if not self._write(member, version, after, turns, 0, limit) or limit.is_up:
                    return False
                turns = turns[-2:]
                after = turns[0].first.seq - 1
        return self._write(member, version, after, turns, started, limit)

    def _write(self, member: Member, version: str, after: int, turns: list[Turn], at: float, limit: TimeLimit) -> bool:
        """Write the turns, unless something was forgotten or taken out since they were read."""
        with self.index.db.locked(max(0.05, limit.lock_timeout)):
            member.store.db.refresh()
            if _version(member.store) != version or member.private or not self.may_write():
                return False
            if after > self.index.resume_after(member.id, version):
                return False
            self.index.replace(member.id, version, after, turns, at)
        return True


def _version(store: Records) -> str:
    """Name a state of the store that lasts as long as records are only added."""
    return f"{store.meta('uid')} {store.forget_count()}"


def drop(conversation: Conversation, scrub: bool = False, put_back: bool = True) -> None:
    """Take a conversation out of the index of every project that it was ever in. `scrub` leaves no byte of it."""
    for folder in conversation.home.path.glob(f"{BANKS}/*/{FOLDER}"):
        _drop_from(conversation.home, folder, [conversation.id], scrub, put_back)
        if not put_back:
            with suppress(OSError):
                Pending(folder).remove(conversation.folder)


def erase(home: Home, ids: Collection[str]) -> None:
    """Prepare for purging or deleting many conversations, so that each index is scrubbed only once.

    They stay marked, so whatever is left of them afterwards is indexed again.
    """
    for folder in home.path.glob(f"{BANKS}/*/{FOLDER}"):
        _drop_from(home, folder, ids, scrub=True, put_back=True)


def _drop_from(home: Home, folder: Path, ids: Collection[str], scrub: bool, put_back: bool) -> None:
    index = index_in(home, folder)
    try:
        with index.db.locked():
            for id in ids:
                if put_back and index.entry(id):
                    Pending(folder).add(home.folder_of(id))
                index.drop(id)
            if scrub:
                index.delete_files(keep_current=True)
                index.scrub()
    except (sqlite3.Error, OSError):  # damage, or a full disk
        index.delete_files()
