"""The conversations that forgetting reaches: those that one may recall, and those that hold copies of its records."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any, NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.ingest.tombstones import is_unique_id
from memlab.privacy.selection import Item, Items, of_kind
from memlab.runtime.conversation import Conversation
from memlab.runtime.faults import explain
from memlab.runtime.home import Home
from memlab.runtime.manifest import lineage
from memlab.sharing import members
from memlab.store import forgetting, traces
from memlab.store.forgetting import Entry
from memlab.store.record import Record
from memlab.store.records import Records
from memlab.transfer.sessions import folder_of, manifests, open_conversation

UNREADABLE = (sqlite3.Error, MemlabError, OSError)
_RENAMED = re.compile(r"^(?:[a-z]\d\w{3}:)+")  # what an adopted record's id gains when the host uses that id anew


class _Original(NamedTuple):
    conversation: str
    record: Record


def recallable(conversation: Conversation) -> list[str]:
    """List the conversations that its packets may quote: itself, those it continues and those that share with it."""
    ids = [conversation.id, *(other.id for other in conversation.continued())]
    project = conversation.project
    if project and members.shares(conversation):
        ids += sorted(members.open_ids(conversation.home, project.name))
    return list(dict.fromkeys(ids))


def records_in(home: Home, items: Iterable[Item]) -> Iterator[tuple[Conversation, list[Entry]]]:
    """Yield those of the records that still exist, a conversation at a time."""
    refs = defaultdict(list)
    for item in of_kind(items, "record"):
        refs[item.holder].append(item.name)
    for id in refs:
        conversation = open_conversation(home, id)
        entries = forgetting.by_refs(conversation.store, refs[id])
        if entries:
            yield conversation, entries


def titles_in(home: Home, items: Iterable[Item]) -> Iterator[Conversation]:
    """Yield the conversations whose titles these are, of those that still exist."""
    conversations = (open_conversation(home, item.holder) for item in of_kind(items, "title"))
    return (one for one in conversations if one.store.position)


def flushed_store(home: Home, id: str) -> Records:
    """Return a store of its own for reading the conversation, with nothing left waiting in the spool."""
    store = Records(folder_of(home, id))
    if store.spool.waiting():
        conversation = open_conversation(home, id)
        conversation.writer.flush()  # this tells the plugins, but gives up on a held lock
        conversation.store.apply([])
    return store


def unreadable(id: str, error: Exception) -> MemlabError:
    message = tr("Conversation {id} may hold a copy but cannot be read. {cause}", id=id, cause=explain(error))
    return MemlabError(explain(error).code, message)


def first_id(record: Record) -> str:
    """Return the event id by which the record's source and older exports know it."""
    return _RENAMED.sub("", record.event_id)


def copies(home: Home, items: Items) -> Items:
    """Find the same events in forks, in parents, in conversations that adopted them, and under the same unique id."""
    originals: dict[str, list[_Original]] = defaultdict(list)
    for conversation, entries in records_in(home, items):
        for record, _ in entries:
            originals[first_id(record)].append(_Original(conversation.id, record))
    if not originals:
        return frozenset()
    families = _Families(manifests(home))
    sources = {item.holder for item in of_kind(items, "record")}
    unique = list(filter(is_unique_id, originals))
    found: set[Item] = set()
    for id in families.ids:
        related = any(families.may_be_related(id, source) for source in sources)
        wanted = list(originals) if related else unique
        if sources == {id} or not wanted:
            continue
        try:
            store = flushed_store(home, id)
            with closing(store.db):
                for copy, state in forgetting.peek_events(store, wanted, renamed=related):
                    alike = [one for one in originals.get(first_id(copy), ()) if families.may_hold(id, copy, one)]
                    if state != "purged" and any(_same_text(home, one, store, copy) for one in alike):
                        found.add(Item("record", id, copy.ref))
        except UNREADABLE as error:
            if traces.holding(traces.live_files(folder_of(home, id)), wanted):
                raise unreadable(id, error) from None
    return frozenset(found) - items


def _same_text(home: Home, original: _Original, store: Records, copy: Record) -> bool:
    if copy.size != original.record.size:
        return False
    [(_, text)] = forgetting.with_texts(store, [copy])
    source = open_conversation(home, original.conversation).store
    [(_, original_text)] = forgetting.with_texts(source, [original.record])
    if len(text) == len(original_text) == copy.size:
        return text == original_text
    return copy.ref == original.record.ref  # one has been purged. A short id follows from the event's id and text


class _Families:
    """Groups the conversations that are joined by forks and adoptions."""

    def __init__(self, by_id: Mapping[str, Mapping[str, Any]]) -> None:
        self.ids = list(by_id)
        self._family: dict[str, set[str]] = {}
        for id, manifest in by_id.items():
            linked = {id, *lineage(dict(manifest))}
            family = set().union(*(self._family.get(one, {one}) for one in linked))
            self._family.update(dict.fromkeys(family, family))
        lost = (self._family[id] for id, manifest in by_id.items() if not manifest)
        self._incomplete: set[str] = set().union(*lost)

    def may_be_related(self, one: str, other: str) -> bool:
        return self._related(one, other) or not self._incomplete.isdisjoint((one, other))

    def may_hold(self, id: str, copy: Record, original: _Original) -> bool:
        """Whether a record with the original's event id is the same event, if it has the same text too."""
        if id == original.conversation:
            return False
        if self._related(id, original.conversation) or is_unique_id(first_id(copy)):
            return True
        # A lost manifest no longer names its parent, but a fork keeps each event's time.
        return self.may_be_related(id, original.conversation) and abs(copy.at - original.record.at) < 1e-5

    def _related(self, one: str, other: str) -> bool:
        return other in self._family.get(one, ())
