"""Searches and reads the other conversations of a project, when somebody asks for that."""

from dataclasses import replace
from functools import cache, partial

from memlab.recall import Query
from memlab.runtime.conversation import Conversation
from memlab.runtime.manifest import provenance
from memlab.sharing import members
from memlab.sharing.project_index import Bank
from memlab.sharing.upkeep import bank_of, searching
from memlab.store.records import Records
from memlab.types import Hit

_MOST_TRIES = 4


def find(conversation: Conversation, query: Query) -> list[Hit]:
    """Return the hits in the project's other conversations."""
    project = conversation.project
    if project is None or not members.shares(conversation):
        return []
    bank = bank_of(conversation, project.name)
    return searching(conversation, query.explicit, lambda: _search(conversation, bank, project.name, query))


def source(conversation: Conversation, origin: str) -> Records | None:
    project = conversation.project
    if project is None or not members.shares(conversation):
        return None
    bank = bank_of(conversation, project.name)
    entry = bank.roster.find("origin", origin)
    if entry is None:
        return None
    member = bank.member(entry.id)
    return bank.read(member) if bank.may_read(member, project.name) else None


def _search(conversation: Conversation, bank: Bank, project: str, query: Query) -> list[Hit]:
    from memlab.recall.corpus import Corpus, LeftOut  # `source` does without the ranker
    from memlab.recall.index_search import search_index

    remarks: dict[str, tuple[str, ...]] = {}
    entry_of = cache(partial(bank.roster.find, "number"))

    def origin(number: int) -> str:
        entry = entry_of(number)
        return entry.origin if entry else "gone"

    @cache
    def store(number: int) -> Records | None:
        entry = entry_of(number)
        if entry is None:
            return None
        member = bank.member(entry.id)
        with conversation.faults.guard("bank"):  # one damaged store costs only its own hits
            if bank.may_read(member, project) and bank.read(member).position:
                remarks[entry.origin] = provenance(member.manifest)
                return member.store
        left_out.add(number)
        bank.closed[number] = member
        return None

    bank.closed = {number: member for number, member in bank.closed.items() if not bank.may_read(member, project)}
    own = [bank.roster.find("id", id) for id in (conversation.id, *(conversation.store.meta("continued") or ()))]
    left_out = {*bank.closed, *(entry.number for entry in own if entry)}
    for _ in range(_MOST_TRIES):  # again if a conversation that may not be read took some of the room
        without = frozenset(left_out)
        hits = search_index(Corpus(bank.index, origin, store, LeftOut(without)), replace(query, prompt=None), {})
        if left_out == without:
            break
    copies = conversation.store.refs_of(hit.id for hit in hits)  # a fork has its parent's records too
    hits = [hit for hit in hits if copies.get(hit.id) != hit.record.ref]
    return [replace(hit, notes=(*hit.notes, *remarks[hit.origin])) for hit in hits]
