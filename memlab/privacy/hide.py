"""Hides records and notes, and brings them back. Either can be run again after a crash."""

from collections.abc import Sequence

from memlab.history import titles
from memlab.history import upkeep as history
from memlab.index.upkeep import catch_up
from memlab.ingest import branches, tombstones
from memlab.notes import erasing
from memlab.privacy.reach import first_id, records_in, titles_in
from memlab.privacy.selection import Item, Items, note_items, of_kind, revisions_in
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import Home
from memlab.runtime.manifest import lineage
from memlab.store import forgetting, traces
from memlab.store.lifecycle import Forgotten, Transition
from memlab.store.record import Record
from memlab.store.tombstones import Content


def hide(conversation: Conversation, items: Items) -> None:
    """Hide the items for this conversation's user. A file is left for the purge, since nothing is recalled from it."""
    for holder, entries in records_in(conversation.home, items):
        records = [record for record, _ in entries]
        hide_records(holder, records)
        # Going back to a copy from before a migration would bring the records back.
        traces.delete_kept(holder.folder, [record.ref for record in records], traces.OLDER_FORMATS)
        holder.hooks.call("memlab_forgotten", records=records, purge=False, deleted=False).require_success()
    _set_titles(conversation.home, items, "hidden")
    erasing.hide(conversation, revisions_in(items))


def hide_records(conversation: Conversation, records: Sequence[Record]) -> None:
    # The tombstones come first: a hidden record without one could return through a fork.
    contents = _contents(conversation, records)
    for owner in _with_sources(conversation):
        tombstones.add(owner, contents)
    forgetting.change(conversation.store, Transition.HIDE, records)


def unhide(home: Home, items: Items) -> None:
    for holder, entries in records_in(home, items):
        unhide_records(holder, [record for record, state in entries if state == "hidden"])
    _set_titles(home, items, None)
    erasing.unhide(home, revisions_in(items))


def unhide_records(conversation: Conversation, records: Sequence[Record]) -> None:
    if records:
        forgetting.change(conversation.store, Transition.UNHIDE, records)
        lift_tombstones(conversation, records)
        catch_up(conversation)
        conversation.hooks.call("memlab_recovered", records=records).require_success()


def lift_tombstones(conversation: Conversation, records: Sequence[Record]) -> None:
    if records:
        contents = _contents(conversation, records)
        for owner in _with_sources(conversation):
            tombstones.remove(owner, contents)


def still_hidden(home: Home, items: Items) -> Items:
    """Return those of the items that have been neither brought back nor wholly erased."""
    return _in_states(home, items, ("hidden", "purging"))


def reversible(home: Home, items: Items) -> Items:
    """Return those of the items that are hidden and can be brought back. What another machine hid is not."""
    hidden = _in_states(home, items, ("hidden",))
    holders = (holder for holder, _ in records_in(home, hidden))
    return hidden - {Item("record", holder.id, ref) for holder in holders for ref in forgetting.withheld(holder.store)}


def _in_states(home: Home, items: Items, states: tuple[str, ...]) -> Items:
    found = {item for item in of_kind(items, "file") if (home.path / item.holder).exists()}
    for holder, entries in records_in(home, items):
        found |= {Item("record", holder.id, record.ref) for record, state in entries if state in states}
    found |= {Item("title", one.id) for one in titles_in(home, items) if _title_state(one) in states}
    hidden_revisions = note_items((one.note, one.number) for one in erasing.all_revisions(home) if one.hidden)
    return (items & hidden_revisions) | found


def _title_state(conversation: Conversation) -> Forgotten | None:
    """A title stays purged, but a branch may have been noted since, which then waits for the next purge."""
    state = titles.state(conversation.store)
    if state == "purged" and branches.stored_names(conversation.store):
        return "hidden"
    return state


def _set_titles(home: Home, items: Items, state: Forgotten | None) -> None:
    for conversation in titles_in(home, items):
        titles.set_state(conversation.store, state)
        history.drop(conversation)


def _with_sources(conversation: Conversation) -> list[Conversation]:
    """Its parent or what it adopted may be stored no longer, and a transcript or export of that must revive nothing."""
    return [Conversation.of(conversation.home, id) for id in lineage(conversation.manifest)]


def _contents(conversation: Conversation, records: Sequence[Record]) -> list[Content]:
    texts = forgetting.with_texts(conversation.store, records)
    whole = ((record, text) for record, text in texts if len(text) == record.size)
    return [(id, text) for record, text in whole for id in {record.event_id, first_id(record)}]
