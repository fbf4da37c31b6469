"""Recall from the other conversations of a project."""

from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from memlab.runtime.conversation import Conversation
from memlab.sharing import members
from memlab.sharing.upkeep import bank_of, searching
from memlab.store.records import Store
from memlab.types import Hit

if TYPE_CHECKING:
    from memlab.recall import Query
    from memlab.sharing.project_index import Bank


def find(conversation: Conversation, query: "Query") -> list[Hit]:
    """The hits in the project's other conversations."""
    if not (project := conversation.project) or not members.shares(conversation):
        return []
    bank = bank_of(conversation, project.name)
    return searching(conversation, query.explicit, lambda: _search(conversation, bank, project.name, query))


def source(conversation: Conversation, origin: str) -> Store | None:
    if not (project := conversation.project) or not members.shares(conversation):
        return None
    bank = bank_of(conversation, project.name)
    if (entry := bank.roster.find("origin", origin)) and bank.may_read(member := bank.member(entry.id), project.name):
        return bank.read(member)
    return None


def _search(conversation: Conversation, bank: "Bank", project: str, query: "Query") -> list[Hit]:
    from memlab.recall.corpus import Corpus, LeftOut
    from memlab.recall.index_search import search_index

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
        hits = search_index(Corpus(bank.index, origin, store, LeftOut(without)), replace(query, prompt=None), sent)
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
