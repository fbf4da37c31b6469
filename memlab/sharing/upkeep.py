"""Keeps a project's index in line with what its conversations store, forget and share."""

import time
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, TypeVar

from memlab.index.derived import DerivedIndex
from memlab.index.reader import TimeLimit
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import BANKS, Home
from memlab.runtime.policy import Runtime
from memlab.sharing import members
from memlab.sharing.pending import SURVEYED, Pending, bank_folder

if TYPE_CHECKING:
    from memlab.sharing.project_index import Bank

T = TypeVar("T")

INDEX_DELAY = 2.0  # seconds. A commit costs about the same for one record as for a hundred
LONGEST_WAIT = 20.0  # seconds of indexing that a command waits for
_OVERDUE = 2 * INDEX_DELAY  # the writer has ended, or has no thread
_FEW = 8  # conversations; a prompt leaves a longer backlog to the thread
_SURVEY_DELAY = 30  # seconds after a process's first search


class ProjectIndex(DerivedIndex):
    """The index of whichever project the conversation is in at the time."""

    def __init__(self, conversation: Conversation) -> None:
        super().__init__("bank", conversation, conversation.home.faults)

    @property
    def project(self) -> str:
        return members.project_of(self.conversation)

    @property
    def bank(self) -> "Bank":
        return bank_of(self.conversation, self.project)

    def may_write(self) -> bool:
        """Without sharing, only an index that the user's own search has made is kept current."""
        exists = (bank_folder(self.conversation.home, self.project) / SURVEYED).exists()
        return (members.project_shares(self.conversation) or exists) and super().may_write()

    def update(self, seconds: float | None) -> bool:
        bank = self.bank
        with bank.index.locked(TimeLimit(seconds).lock_timeout / 2):
            if not self.may_write():  # `share off` has deleted the index while this waited
                return True
            return bank.update(members.conversations(self.conversation.home, self.project), seconds)

    def discard(self) -> None:
        self.bank.clear()

    def cover(self, explicit: bool) -> None:
        """Index what others have stored, as far as this call can afford. A prompt does not wait for a host at work."""
        if not self.may_write():
            return
        bank = self.bank
        if not bank.asked:
            self.conversation.later("bank survey", self._survey, _SURVEY_DELAY)
        first_search = self.conversation.id not in bank.asked
        bank.asked.add(self.conversation.id)
        waiting = bank.pending.since()
        waiting.pop(self.conversation.folder.name, None)
        if not waiting and bank.is_surveyed():
            return
        few = len(waiting) <= _FEW
        overdue = few and time.time() - min(waiting.values(), default=0) > _OVERDUE
        share = 0.0
        if explicit:
            share = 1 / 2
        elif first_search or overdue:
            share = 1 / 3
        self.catch_up_for_search(share, LONGEST_WAIT, delay=INDEX_DELAY if few else 0)

    def _survey(self, _: Conversation) -> None:
        """Find what no hook marked, such as records that came through the spool."""
        if self.may_write():
            self.bank.survey_due = True
            self.catch_up_later()


def bank_of(conversation: Conversation, project: str) -> "Bank":
    from memlab.sharing.project_index import Bank  # it loads tantivy, which a hook that only stores does without

    return Bank.of(conversation.home, project)


def stored(conversation: Conversation) -> None:
    """Mark the conversation. An index that exists is told even without sharing: it serves the user, or another host."""
    if conversation.settings.private:
        return
    folder = bank_folder(conversation.home, members.project_of(conversation))
    if members.project_shares(conversation) or folder.is_dir():
        Pending(folder).add(conversation.folder)
        ProjectIndex(conversation).catch_up_later(INDEX_DELAY)


def searching(conversation: Conversation, explicit: bool, search: Callable[[], T]) -> T:
    """Run a search of the project's index, once that is as current as the call can afford."""
    index = ProjectIndex(conversation)

    def attempt() -> T:
        with index.bank.reading():
            index.cover(explicit)
            return search()

    conversation.later("end search", end_search, INDEX_DELAY)  # for a caller that does not
    return index.repairing(attempt)


def end_search(conversation: Conversation) -> None:
    """Have a server let go of the project's files. A search leaves most of its index resident."""
    if conversation.policy.runtime is Runtime.SERVER and members.shares(conversation):
        ProjectIndex(conversation).bank.release()


def catch_up(conversation: Conversation, seconds: float | None = None) -> bool:
    """Make the project's conversations searchable, if it shares. Say whether all are."""
    return ProjectIndex(conversation).catch_up(seconds)


def catch_up_soon(conversation: Conversation, seconds: float | None) -> bool:
    """Leave it to the thread, or catch up here in a process that has none. Say whether all is done."""
    index = ProjectIndex(conversation)
    if not conversation.home.background.enabled:
        return index.catch_up(seconds)
    index.catch_up_later()
    return False


def forgotten(conversation: Conversation, purge: bool, deleted: bool) -> None:
    """Reach the index of every project that the conversation was ever in."""
    for bank in _banks(conversation.home):
        if purge:
            bank.erase([conversation.id], LONGEST_WAIT, put_back=not deleted)
        else:
            bank.drop(conversation.id)
        if deleted:
            bank.remove(conversation.id)


def erase(home: Home, ids: Collection[str]) -> None:
    """Prepare for purging or deleting many conversations, so that each shard is made again only once.

    They stay marked, so whatever is left of them afterwards is indexed again.
    """
    for bank in _banks(home):
        bank.erase(ids, seconds=None)


def follow_private(conversation: Conversation) -> None:
    """Take a conversation out of the index if it has become private, and have it put back if it no longer is."""
    if not conversation.settings.private:
        stored(conversation)
        return
    drop(conversation)


def drop(conversation: Conversation) -> None:
    for bank in _banks(conversation.home):
        bank.drop(conversation.id)


def _banks(home: Home) -> Iterator["Bank"]:
    for folder in home.path.glob(f"{BANKS}/*/"):
        from memlab.sharing.project_index import Bank

        yield Bank.at(home, folder)
