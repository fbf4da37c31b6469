"""Opens the indexes that a search reads. A project's are those of sharing, which the user's search builds if need be.

Having an index shares nothing: whatever makes a packet first asks whether the conversation shares.
"""

import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple, TypeVar

from memlab.errors import MemlabError
from memlab.finding.recorded import Recorded
from memlab.history.index import Entry, HistoryIndex
from memlab.history.upkeep import ProjectHistory
from memlab.index.derived import DerivedIndex
from memlab.index.reader import IndexReader, TimeLimit
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Policy, Write
from memlab.sharing.members import Member
from memlab.sharing.upkeep import ProjectIndex
from memlab.store import forgetting

T = TypeVar("T")

UNREADABLE = (MemlabError, sqlite3.Error, OSError)
_LONGEST_WAIT = 4.0  # seconds for each index, in a host. The answer then says how much it could not search


class PassageIndex(NamedTuple):
    """An index of passages, and which of its sources a search may read."""

    reader: IndexReader
    conversations: dict[int, Recorded]
    left_out: Collection[int] = ()


class _Scope(NamedTuple):
    """What a search indexes, and whether it may."""

    asker: Conversation
    project: str
    ids: Sequence[str]  # of its conversations, and no more of them: a background job may outlive the search
    policy: Policy

    def may_write(self) -> bool:
        return self.policy.allows(Write.STATE)

    def members(self) -> Iterator[Member]:
        return (Member(self.asker.home, id) for id in self.ids)


class _History(ProjectHistory):
    def __init__(self, scope: _Scope) -> None:
        super().__init__(scope.asker, scope.project)
        self.name = f"history of {scope.project}"
        self._scope = scope

    def may_write(self) -> bool:
        return self._scope.may_write()

    def members(self) -> Iterator[Member]:
        return self._scope.members()

    def report_unreadable(self, error: Exception) -> None:
        """Count no fault, since the result itself tells the user."""


class _Passages(ProjectIndex):
    def __init__(self, scope: _Scope) -> None:
        super().__init__(scope.asker)
        self.name = f"index of {scope.project}"
        self._scope = scope

    @property
    def project(self) -> str:
        return self._scope.project

    def may_write(self) -> bool:
        return self._scope.may_write()

    def update(self, seconds: float | None) -> bool:
        if self.bank.is_surveyed() and not self.bank.pending.since():
            return True
        return self.bank.update(self._scope.members(), seconds)


class ProjectIndexes:
    """A project's two indexes, for one search. Each catches up when it is first used."""

    def __init__(
        self, asker: Conversation, project: str, recorded: Sequence[Recorded], policy: Policy, wait: TimeLimit | None
    ) -> None:
        """`recorded` are all the project's conversations. Without `wait`, only a host's deadline limits indexing."""
        self.asker = asker
        self.project = project
        self.readable = [one for one in recorded if not one.kept_out]
        self.not_indexed: set[str] = set()  # the folders that an index in use lacks records of
        self._scope = _Scope(asker, project, [one.id for one in recorded], policy)
        self._wait = wait
        self._history = _History(self._scope)
        self._passages = _Passages(self._scope)
        self._opened: PassageIndex | None = None

    def may_write(self) -> bool:
        return self._scope.may_write()

    def read_history(self, action: Callable[[HistoryIndex], T]) -> T:
        def attempt() -> T:
            with self._history.reading():
                return action(self._history.index)

        return self._history.repairing(attempt)

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """The readable conversations that the history index has all of, by their ids."""
        waiting = {one.folder_name for one in self.readable}
        entries: dict[str, Entry] = {}
        with self._without_room():
            self._catch_up(self._history)
            entries = self.read_history(HistoryIndex.entries)
            if self.may_write() and self._mark_missing(entries):
                self._catch_up(self._history)
                entries = self.read_history(HistoryIndex.entries)
            waiting = set(self._history.pending.since())
        current = {one.id: entries[one.id] for one in self.readable if one.id in entries}
        for one in self.readable:
            if one.folder_name in waiting or one.id not in entries:
                self.not_indexed.add(one.folder_name)
                current.pop(one.id, None)
        return current

    def read_passages(self, action: Callable[[PassageIndex], T], without: Collection[str]) -> T:
        """`without` are the ids of the conversations that are searched through their own indexes."""

        def attempt() -> T:
            with self._passages.bank.reading():
                if self._opened is None:
                    self._opened = self._open_passages(without)
            opened, self._opened = self._opened, None  # after damage it is opened again
            with opened.reader.reading():
                result = action(opened)
            self._opened = opened
            return result

        return self._passages.repairing(attempt)

    def _open_passages(self, without: Collection[str]) -> PassageIndex:
        bank = self._passages.bank
        self.entries  # noqa: B018 (it marks the conversations that both indexes have missed)
        with self._without_room():
            self._catch_up(self._passages)
        roster = bank.roster.all()
        waiting, surveyed = bank.pending.since(), bank.is_surveyed()
        conversations = {}
        for one in self.readable:
            if one.id in without:
                continue
            if one.folder_name in waiting or not (surveyed or one.id in roster):
                self.not_indexed.add(one.folder_name)
            if one.id in roster:
                one.label = roster[one.id].origin
                conversations[roster[one.id].number] = one
        return PassageIndex(bank.index, conversations, {one.number for one in roster.values()} - conversations.keys())

    def _catch_up(self, index: DerivedIndex) -> None:
        if self._wait is None:
            index.catch_up_for_search(1 / 3, _LONGEST_WAIT)
        elif not index.catch_up(self._wait.left):
            index.catch_up_later()

    def _mark_missing(self, entries: Collection[str]) -> bool:
        """Mark the conversations that no hook did, such as those of a folder that has joined the project."""
        waiting = self._history.pending.since()
        missing = [one for one in self.readable if one.id not in entries and one.folder_name not in waiting]
        missing = list(filter(_can_be_read, missing))
        for one in missing:
            folder = self.asker.home.sessions / one.folder_name
            self._history.pending.add(folder)
            self._passages.bank.pending.add(folder)
        return bool(missing)

    @contextmanager
    def _without_room(self) -> Iterator[None]:
        """Go on with what is indexed where nothing more can be written, as on a full disk."""
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            self.asker.home.faults.record("search", error)


def _can_be_read(conversation: Recorded) -> bool:
    try:
        forgetting.summary(conversation.store)
    except UNREADABLE:
        return False
    return True
