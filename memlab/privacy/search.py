"""Finds the records, notes and files that a request to forget means."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from memlab.errors import MemlabError
from memlab.history import titles
from memlab.i18n import tr
from memlab.ingest import branches
from memlab.ingest.tombstones import is_unique_id
from memlab.notes import erasing, visibility
from memlab.privacy import reach
from memlab.privacy.selection import Item, Items, Journal, Quote, note_items, of_kind
from memlab.privacy.words import Words
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import LIBRARY, NOTES, SYNC, Home
from memlab.runtime.manifest import MANIFEST, tag_of
from memlab.store import forgetting, traces
from memlab.store.files import digest
from memlab.store.records import Records
from memlab.transfer.sessions import folder_of, manifests, open_conversation

_AROUND_ID = "[]()#\"'`,"
_SHORT_ID = re.compile(r"(?:(note|rule|[0-9a-f]{6,}):)?([a-z]\d[a-z\d]{3})(?:@(\d{1,9}))?")
_NAMING = (f"sessions/*/{MANIFEST}", "projects*.json", f"{SYNC}/setup*.json", f"{LIBRARY}/*/book.json")


@dataclass
class Found:
    items: set[Item] = field(default_factory=set)  # within the scope, hidden ones included
    hidden: set[Item] = field(default_factory=set)  # those of the items that are hidden already
    notes_outside: set[str] = field(default_factory=set)  # the ids of notes beyond the scope that match
    quote: Quote | None = None

    def add(self, item: Item, hidden: bool) -> None:
        self.items.add(item)
        if hidden:
            self.hidden.add(item)

    def note_quote(self, item: Item, text: str, words: Words) -> None:
        """Remember one place that has the words. A preview may leave hidden items out, so a visible one is better."""
        if self.quote is None or (self.quote.item in self.hidden and item not in self.hidden):
            self.quote = Quote(item, words.spans(text), words.phrase)


class Scope:
    """What a request covers: all that a conversation can recall or, with `everywhere`, the whole data folder."""

    def __init__(self, conversation: Conversation, everywhere: bool) -> None:
        self.conversation = conversation
        self.home = conversation.home
        self.everywhere = everywhere

    @cached_property
    def conversations(self) -> list[str]:
        if self.everywhere:
            return list(manifests(self.home))
        return reach.recallable(self.conversation)

    @cached_property
    def _revisions(self) -> list[erasing.Saved]:
        return erasing.all_revisions(self.home)

    @cached_property
    def _note_ids(self) -> set[str]:
        if self.everywhere:
            return {one.note for one in self._revisions}
        return erasing.ids_here(self.conversation)

    def find(self, request: str) -> tuple[Found, Words | None]:
        """Find what has these ids, or else what holds these words. A host's event id, such as 42, may be a word too."""
        names = _names(request)
        by_short_id = [self._by_short_id(name) for name in names]
        if are_short_ids(request) and any(by_short_id):
            return self._with_states(_all_of(by_short_id)), None
        named = [items or self._by_event_id(name) for name, items in zip(names, by_short_id, strict=True)]
        if not all(named) or Words.parse(request).phrase:
            named = []
        by_id = self._with_states(_all_of(named))
        if named and all(items or is_unique_id(name) for name, items in zip(names, by_short_id, strict=True)):
            return by_id, None
        words = Words.parse(request)
        if not words.words:
            raise MemlabError("usage", tr("Name the ids or the words to forget."))
        found = self.holding(words)
        found.items |= by_id.items
        found.hidden |= by_id.hidden
        return found, words

    def named(self, ids: str) -> Items:
        """Find what has these ids, within the scope or among what this conversation has hidden."""
        journal = Journal.read(self.home)
        own = {item for selection in journal.hidden_by(self.conversation) for item in selection.items}
        shown = {shown_id(self.conversation, item): item for item in own}
        found = []
        for name in _names(ids):
            if name in shown:
                found.append({shown[name]})
            else:
                found.append(self._by_short_id(name) or self._by_event_id(name))
        return _all_of(found)

    def holding(self, words: Words) -> Found:
        found = Found()
        for id in self.conversations:
            matches = list(_matches(self.home, id, words, required=True))
            for item, text, hidden in matches or _title_matches(self.home, id, words):  # a title goes with any record
                found.add(item, hidden)
                found.note_quote(item, text, words)
        for saved in self._revisions:
            if not words.found_in(saved.text):
                continue
            if saved.note in self._note_ids:
                item = Item("note", saved.note, str(saved.number))
                found.add(item, saved.hidden)
                found.note_quote(item, saved.text, words)
            else:
                found.notes_outside.add(saved.note)
        if self.everywhere:
            for path in _files_holding(self._uneditable_files(found.items), words):
                found.add(Item("file", path.relative_to(self.home.path).as_posix()), hidden=False)
        return found

    def others_holding(self, words: Words, ignored: Items) -> int:
        """Count the conversations beyond the scope that hold the words, other than in the ignored records."""
        others = manifests(self.home).keys() - set(self.conversations)
        return sum(
            any(item not in ignored for item, *_ in _matches(self.home, id, words, required=False)) for id in others
        )

    def settings_holding(self, words: Words) -> list[Path]:
        """List the files with the words in a setting, or the name of a folder or project. Those are not forgotten."""
        paths = [self.home.config.path, *(path for pattern in _NAMING for path in self.home.path.glob(pattern))]
        found = _files_holding(filter(Path.is_file, paths), words)
        for id in self.conversations:
            store = Records(folder_of(self.home, id))
            with suppress(*reach.UNREADABLE):
                if any(map(words.found_in, forgetting.peek_values(store, but=("title", "branches")))):
                    found.append(store.db.path)
        return found

    def plugins_holding(self, words: Words) -> list[str]:
        """Collect the plugins' sentences on other places that have the words, such as a book."""
        hooks = self.conversation.hooks
        sentences, failures = hooks.collect("memlab_holding", str, holds=words.found_in, everywhere=self.everywhere)
        return [*sentences, *(fault.text for fault in failures)]

    def can_recall(self, matches: Callable[[str], bool]) -> bool:
        """Whether any record or note within the scope that is not hidden matches."""
        notes = (one.text for one in self._revisions if one.note in self._note_ids and not one.hidden)
        if any(map(matches, notes)):
            return True
        for id in self.conversations:
            with suppress(*reach.UNREADABLE):  # then no packet can quote it either
                texts = forgetting.peek_texts(reach.flushed_store(self.home, id))
                if any(not one.forgotten and matches(one.text) for one in texts):
                    return True
        return False

    def _by_short_id(self, name: str) -> set[Item]:
        """Resolve `k7m2p`, `3fa9c1:k7m2p`, `note:k7m2p` or `note:k7m2p@2`."""
        parts = _SHORT_ID.fullmatch(name.lower())
        if parts is None:
            return set()
        origin, ref, revision = parts.groups("")
        if revision or origin in ("note", "rule"):
            return self._note(name)
        if origin:
            return self._records(ref, (id for id in self.conversations if tag_of(id, len(origin)) == origin))
        return self._records(ref, [self.conversation.id]) or self._note(ref) or self._records(ref, self.conversations)

    def _note(self, name: str) -> set[Item]:
        """Naming a note's latest revision, as a packet does, means the whole note."""
        id, number = visibility.split_ref(name)
        revisions = [(id, one.number) for one in self._revisions if one.note == id and id in self._note_ids]
        if revisions and number not in (None, revisions[-1][1]):
            revisions = [revision for revision in revisions if revision[1] == number]
        return set(note_items(revisions))

    def _records(self, ref: str, ids: Iterable[str]) -> set[Item]:
        found = set()
        for id in ids:
            store = Records(folder_of(self.home, id))
            try:
                if forgetting.by_refs(store, [ref]):
                    found.add(Item("record", id, ref))
            except reach.UNREADABLE as error:
                if id == self.conversation.id or traces.holding(traces.live_files(store.db.path.parent), [ref]):
                    raise reach.unreadable(id, error) from None
            finally:
                store.db.close()
        return found

    def _by_event_id(self, name: str) -> set[Item]:
        entries = forgetting.by_event(self.conversation.store, name)
        return {Item("record", self.conversation.id, record.ref) for record, _ in entries}

    def _with_states(self, items: Items) -> Found:
        """Purged records are left out."""
        found = Found()
        for conversation, entries in reach.records_in(self.home, items):
            for record, state in entries:
                if state != "purged":
                    found.add(Item("record", conversation.id, record.ref), hidden=state is not None)
        for saved in self._revisions:
            item = Item("note", saved.note, str(saved.number))
            if item in items:
                found.add(item, saved.hidden)
        return found

    def _uneditable_files(self, matched: Iterable[Item]) -> Iterator[Path]:
        """List the files in the data folder that no record or note accounts for."""
        with_records = {folder_of(self.home, item.holder) for item in of_kind(matched, "record")}
        folders = list(self.home.sessions.glob("*"))
        for folder in [self.home.path, self.home.path / NOTES, *folders]:
            yield from traces.kept_files(folder)
            yield from folder.glob("faults.jsonl")
        for folder in set(folders) - with_records:
            yield from filter(Path.is_file, folder.glob("exports/*"))
        if not of_kind(matched, "note"):
            yield from self.home.path.glob(f"{NOTES}/*/MEMORY.md")


def are_short_ids(request: str) -> bool:
    return all(_SHORT_ID.fullmatch(name.lower()) or name.startswith(("file:", "title:")) for name in _names(request))


def shown_id(conversation: Conversation, item: Item) -> str:
    """Return the item's id as this conversation's packets show it."""
    if item.kind == "note":
        return f"note:{item.holder}@{item.name}"
    if item.kind in ("file", "title"):
        return f"{item.kind}:{digest(item.holder, 8)}"
    if item.holder == conversation.id:
        return item.name
    return f"{tag_of(item.holder)}:{item.name}"


def with_notes(home: Home, items: Items) -> Items:
    """Add the revisions of notes that were made from the records."""
    records = [(item.holder, item.name) for item in of_kind(items, "record")]
    return items | note_items(erasing.made_from(home, records))


def quoted_words(home: Home, quote: Quote) -> Words | None:
    """Read back the words of a request. Returns None once the text that held them is erased."""
    item = quote.item
    if item.kind == "note":
        wanted = (item.holder, int(item.name))
        texts = [one.text for one in erasing.all_revisions(home) if (one.note, one.number) == wanted]
    elif item.kind == "title":
        texts = list(filter(None, [_title_and_branches(open_conversation(home, item.holder).store)]))
    else:
        store = open_conversation(home, item.holder).store
        records = [record for record, state in forgetting.by_refs(store, [item.name]) if state in (None, "hidden")]
        texts = [_labelled(record.author, text) for record, text in forgetting.with_texts(store, records)]
    return next((Words.at(text, quote.spans, quote.phrase) for text in texts), None)


def _matches(home: Home, id: str, words: Words, required: bool) -> Iterator[tuple[Item, str, bool]]:
    """Yield each record that holds the words, with its text and whether it is hidden.

    A conversation that cannot be read counts as one match if its bytes hold the words, or raises if it is `required`.
    """
    try:
        for ref, state, author, text in forgetting.peek_texts(reach.flushed_store(home, id)):
            labelled = _labelled(author, text)
            if words.found_in(labelled):
                yield Item("record", id, ref), labelled, state is not None
    except reach.UNREADABLE as error:
        if not _files_holding(traces.live_files(folder_of(home, id)), words):
            return
        if required:
            raise reach.unreadable(id, error) from None
        yield Item("record", id), "", False


def _title_matches(home: Home, id: str, words: Words) -> Iterator[tuple[Item, str, bool]]:
    store = Records(folder_of(home, id))
    with suppress(*reach.UNREADABLE), closing(store.db):
        if any(map(words.found_in, forgetting.peek_values(store))):  # which is quick, and rules out most
            text = _title_and_branches(store)
            if words.found_in(text):
                yield Item("title", id), text, titles.state(store) in ("hidden", "purging")


def _title_and_branches(store: Records) -> str:
    return "\n".join(filter(None, [titles.stored_title(store), *branches.stored_names(store)]))


def _labelled(author: str | None, text: str) -> str:
    """A packet shows a record's author too."""
    if author:
        return f"{text}\n{author}"
    return text


def _files_holding(paths: Iterable[Path], words: Words) -> list[Path]:
    return [path for path in sorted(paths) if any(map(words.found_in, traces.text_windows(path)))]


def _names(request: str) -> list[str]:
    names = (word.strip(_AROUND_ID) for word in request.replace(",", " ").split())
    return [name for name in names if name]


def _all_of(named: list[set[Item]]) -> Items:
    if set() in named:
        message = tr("Word {number} is no record's id, so nothing was changed.", number=named.index(set()) + 1)
        raise MemlabError("not_found", message)
    return frozenset().union(*named)
