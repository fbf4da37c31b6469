"""A conversation's dealings with its project's bank: what it adds, what it may read, and what it takes back."""

import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from memlab.bank import BANKS, members
from memlab.bank.pending import Pending, bank_folder
from memlab.core import deadline
from memlab.core.conversation import Conversation
from memlab.core.types import Hit
from memlab.store.store import Store

if TYPE_CHECKING:
    from memlab.bank.shared import Bank
    from memlab.recall import Query

INDEX_DELAY = 2.0  # seconds. Every commit makes the next prompt of each host open the index again
_OVERDUE = 2 * INDEX_DELAY  # the writer has ended, or has no thread
_FEW = 8  # a longer backlog is left to the thread
_SLICE = 3.0  # seconds of indexing before other jobs and processes get their turn
_LONGEST_WAIT = 20.0  # seconds of indexing that a command waits for


def stored(conversation: Conversation) -> None:
    """A bank that exists is told even where this host does not share: another may, or this one later."""
    settings, project = conversation.settings, conversation.project
    if project is None or settings.private:
        return
    folder = bank_folder(conversation.home, project.name)
    if settings.share or folder.is_dir():
        Pending(folder).add(conversation.folder)
    if settings.share:
        conversation.later("bank", _in_background, INDEX_DELAY)


def catch_up(conversation: Conversation, seconds: float | None = None) -> bool:
    """Make the project's conversations searchable, if it shares. Says whether all are."""
    settings, project = conversation.settings, conversation.project
    if project is None or not settings.share or settings.project_off or conversation.home.environment.values:
        return True
    bank = _bank(conversation, project.name)
    if seconds is None:
        return bank.catch_up(project.name) or bank.catch_up(project.name)  # the second after damage
    return bank.catch_up(project.name, seconds, patience=seconds / 2)


def find(conversation: Conversation, query: "Query") -> list[Hit]:
    """The hits in the project's other conversations."""
    if not (project := conversation.project) or not members.shares(conversation):
        return []
    bank = _bank(conversation, project.name)
    for _ in range(2):  # the second after damage
        with bank.mending():
            _cover(conversation, bank, query)
            return _search(conversation, bank, project.name, query)
    return []


def source(conversation: Conversation, origin: str) -> Store | None:
    if not (project := conversation.project) or not members.shares(conversation):
        return None
    bank = _bank(conversation, project.name)
    if (entry := bank.roster.find("origin", origin)) and bank.may_read(member := bank.member(entry.id), project.name):
        return bank.read(member)
    return None


def forgotten(conversation: Conversation, purge: bool, deleted: bool) -> None:
    """Reaches every bank that the conversation was ever in. A deleted passage's terms stay in an index's files."""
    for folder in filter(Path.is_dir, conversation.home.path.glob(f"{BANKS}/*")):
        from memlab.bank.shared import Bank

        bank = Bank.at(conversation.home, folder)
        with bank.index.locked(), bank.mending():
            known = bank.roster.all()
            if purge and (conversation.id in known or not known):  # an index that lost its roster may hold anything
                bank.clear()
            elif conversation.id in known:
                bank.drop(conversation.id)
                bank.pending.add(conversation.folder)
            if deleted and conversation.id in known:
                bank.roster.remove(conversation.id)
    if purge and not deleted and conversation.settings.share:
        conversation.later("bank", _in_background)
        if not conversation.home.background.enabled:
            catch_up(conversation, _LONGEST_WAIT)


def switch(conversation: Conversation, project: str, on: bool) -> None:
    """Share within the project, or stop and delete its index."""
    conversation.home.config.update({"share": on}, project=project)
    if not on and bank_folder(conversation.home, project).is_dir():
        _bank(conversation, project).clear()


def keep_out(conversation: Conversation, out: bool) -> None:
    conversation.set_control({"private": out or None})
    if not out:
        stored(conversation)
    elif (project := conversation.project) and (bank_folder(conversation.home, project.name) / "index").is_dir():
        bank = _bank(conversation, project.name)
        with bank.mending():
            bank.drop(conversation.id)


def _bank(conversation: Conversation, project: str) -> "Bank":
    from memlab.bank.shared import Bank  # it loads tantivy, which a hook that only stores does without

    return Bank.of(conversation.home, project)


def _in_background(conversation: Conversation) -> None:
    if not catch_up(conversation, _SLICE):
        conversation.later("bank", _in_background, 0.2)


def _survey(conversation: Conversation) -> None:
    """Finds what no hook marked, such as records that came through the spool."""
    if (project := conversation.project) and members.shares(conversation):
        bank = _bank(conversation, project.name)
        with bank.mending():
            bank.survey(project.name)
        _in_background(conversation)


def _cover(conversation: Conversation, bank: "Bank", query: "Query") -> None:
    """Index what others have stored, as far as this call can afford. A prompt does not wait for a host at work."""
    if conversation.settings.no_store:
        return
    waiting = bank.pending.since()
    waiting.pop(conversation.folder.name, None)
    if first := conversation.id not in bank.asked:
        if not bank.asked:
            conversation.later("bank survey", _survey, 30)
        bank.asked.add(conversation.id)
    if not waiting and bank.is_surveyed():
        return
    if (hook := deadline.current.get()) is None:
        catch_up(conversation)
        return
    overdue = len(waiting) <= _FEW and time.time() - min(waiting.values(), default=0) > _OVERDUE
    if query.explicit:
        catch_up(conversation, min(_LONGEST_WAIT, hook.left / 2))
    elif first or overdue:
        catch_up(conversation, max(0.0, hook.left / 3))
    conversation.later("bank", _in_background, INDEX_DELAY if len(waiting) <= _FEW else 0)


def _search(conversation: Conversation, bank: "Bank", project: str, query: "Query") -> list[Hit]:
    from memlab.recall.corpus import Corpus
    from memlab.recall.search import search

    hosts: dict[str, str | None] = {}
    entry_of = cache(partial(bank.roster.find, "number"))

    def origin(number: int) -> str:
        return entry.origin if (entry := entry_of(number)) else "gone"

    @cache
    def store(number: int) -> Store | None:
        if (entry := entry_of(number)) is None:
            return None
        member = bank.member(entry.id)
        with conversation.faults.guard("bank"):  # one damaged store costs only its own hits
            if bank.may_read(member, project) and (found := bank.read(member)).position:
                hosts[entry.origin] = member.manifest.get("host")
                return found
        left_out.add(number)
        bank.closed[number] = member
        return None

    bank.closed = {number: member for number, member in bank.closed.items() if not bank.may_read(member, project)}
    own = [conversation.id, *(conversation.store.meta("continued") or ())]
    left_out = {*bank.closed, *(entry.number for id in own if (entry := bank.roster.find("id", id)))}
    sent = {} if query.explicit else conversation.store.sent()
    for _ in range(4):  # again if a conversation that may not be read took some of the room
        without = frozenset(left_out)
        hits = search(Corpus(bank.index, origin, store, without), replace(query, prompt=None), sent)
        if left_out == without:
            break
    return [
        replace(hit, notes=(*hit.notes, f"from {host}")) if (host := hosts[hit.origin]) else hit
        for hit in _new_here(conversation, hits, query)
    ]


def _new_here(conversation: Conversation, hits: list[Hit], query: "Query") -> list[Hit]:
    """Without the records that this conversation has too, as a fork does, and without the same question."""
    store, asked = conversation.store, None if query.explicit else query.text.strip()
    known = store.known(hit.id for hit in hits)
    sql = "SELECT 1 FROM records WHERE event_id = ? AND ref = ?"
    return [
        hit
        for hit in hits
        if hit.text.strip() != asked and not (hit.id in known and store.db.rows(sql, hit.id, hit.record.ref))
    ]
