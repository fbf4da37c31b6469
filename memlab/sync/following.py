"""Carries out on this machine what was forgotten on another. Each step can be run again after a crash."""

from collections.abc import Iterable

from memlab.privacy import delete, reach, reserve
from memlab.privacy.hide import hide, lift_tombstones, unhide_records
from memlab.privacy.purge import erase_labels, purge
from memlab.privacy.selection import Item, Items, Journal
from memlab.runtime.conversation import Conversation
from memlab.runtime.manifest import lineage, read_manifest
from memlab.store import forgetting
from memlab.store.files import folder_name
from memlab.sync import changes, deletions, note_following, outgoing
from memlab.sync.format import BRANCHES, ERASED, TITLE, WHOLE, Marks, Pack, is_forgotten
from memlab.sync.ledger import Known
from memlab.sync.replica import Replica
from memlab.transfer.sessions import open_conversation


def follow(replica: Replica) -> None:
    """A member's marks reach only that member's own conversations and revisions."""
    waiting = replica.ledger.unfollowed()
    if not waiting:
        return
    notes_done = False
    with reserve.released(replica.home):
        with replica.guard():
            note_following.follow(replica, {key for _, key in waiting})
            notes_done = True
        with replica.guard():
            _prepare_removals(replica, waiting)
        for member, key in waiting:
            with replica.guard():
                for known in replica.ledger.with_key(key):
                    if (known.member or replica.me) == member:
                        replica.ledger.save_stamps({known.folder: ""})  # this machine may have to answer the marks
                        _follow_conversation(replica, known, replica.ledger.marks(member, key))
                replica.ledger.set_followed(member, key, notes_done)
    take_in_deletions(replica)


def _prepare_removals(replica: Replica, waiting: Iterable[tuple[str, str]]) -> None:
    """After a `prune` elsewhere there may be hundreds, each of which would otherwise make the indexes again."""
    ids = [
        known.id
        for member, key in waiting
        if is_forgotten(replica.ledger.marks(member, key).get(WHOLE, 0))
        for known in replica.ledger.with_key(key)
        if known.member == member
    ]
    if len(ids) > 1:
        delete.unindex(replica.home, ids)


def take_in_deletions(replica: Replica) -> None:
    """Mark this person's deleted conversations as erased. Another's is only kept from coming back to this machine."""
    ledger, deleted = replica.ledger, deletions.deleted(replica.folder)
    for folder in deleted.since():
        known = ledger.known_in(folder)
        if known and known.key:
            with ledger.db.write():
                if known.member in ("", replica.me) and (known.shared or ledger.holdings(known.key)):
                    ledger.raise_marks(replica.me, [(known.key, WHOLE, ERASED)], sent=False)
                ledger.set_hidden_here(known.id, {})
                ledger.save_known(Known(known.id, folder, known.member, ""))
            deleted.remove(replica.home.sessions / folder)


def finish_deletions(replica: Replica) -> None:
    """Call it once the packs are read. After the loss of the ledger, only they say what a deleted conversation was."""
    take_in_deletions(replica)
    deleted = deletions.deleted(replica.folder)
    for folder in deleted.since():
        deleted.remove(replica.home.sessions / folder)


def recognise_deleted(replica: Replica, own: Pack) -> None:
    """Find in one of this machine's own packs the conversations that were deleted while the ledger was lost."""
    deleted = deletions.deleted(replica.folder).since()
    for part in own["conversations"]:
        folder = folder_name(part["id"])
        if folder in deleted and not replica.ledger.with_key(part["key"]):
            replica.ledger.save_known(Known(part["id"], folder, "", part["key"], shared=True))
    take_in_deletions(replica)


def finish_removals(replica: Replica) -> None:
    for folder in deletions.withdrawn(replica.folder).since():
        known = replica.ledger.known_in(folder)
        if known:
            remove_copy(replica, known)


def remove_copy(replica: Replica, known: Known) -> None:
    """Remove a conversation that arrived. It leaves no tombstones, since its owner may share it again."""
    conversation = open_conversation(replica.home, known.id)
    withdrawn = deletions.withdrawn(replica.folder)
    if conversation.folder.is_dir():
        withdrawn.add(conversation.folder)
        released = _not_hidden_by_user(conversation, forgetting.withheld(conversation.store))
        lift_tombstones(conversation, [record for record, _ in forgetting.by_refs(conversation.store, released)])
        delete.discard(conversation)
        replica.counts["conversations_removed"] += 1
    withdrawn.remove(conversation.folder)


def _follow_conversation(replica: Replica, known: Known, marks: Marks) -> None:
    home, whole = replica.home, marks.get(WHOLE, 0)
    if not home.folder_of(known.id).is_dir():
        return
    if known.member and is_forgotten(whole):
        _follow_records(replica, known, marks, only_if_copied=True)
        _save_own_forgetting(replica, known)
        remove_copy(replica, known)
    elif whole == ERASED:
        delete.delete(home, known.id, delete.families(home))
        replica.counts["conversations_removed"] += 1
    else:
        _follow_records(replica, known, marks)


def _save_own_forgetting(replica: Replica, known: Known) -> None:
    """What the user has forgotten in a copy of their own must still reach the original once the copy is gone."""
    if known.member == replica.me:
        found = outgoing.Survey(replica).look_at(known.folder)
        if found:
            found.forgetting.save(replica)


def _follow_records(replica: Replica, known: Known, marks: Marks, only_if_copied: bool = False) -> None:
    home = replica.home
    if marks.keys() <= {WHOLE} or (only_if_copied and not _descendants(replica, known)):
        return
    conversation = open_conversation(home, known.id)
    states = {record.ref: state for record, state in forgetting.by_refs(conversation.store, marks)}
    present = {ref for ref, state in states.items() if state != "purged"}
    to_hide = present & changes.hidden_elsewhere(marks, replica.ledger.hidden_here(known.id))
    to_erase = {ref for ref in present if marks[ref] == ERASED}
    to_show = {ref for ref in present & forgetting.withheld(conversation.store) if not is_forgotten(marks[ref])}
    if to_hide:
        items = _with_copies(replica, known, to_hide)
        for holder, entries in reach.records_in(home, items):  # first, or they would count as hidden by the user
            forgetting.withhold(holder.store, [record.ref for record, _ in entries])
        hide(replica.place, items)
    if to_erase:
        purge(home, _with_copies(replica, known, to_erase))
    for holder, entries in reach.records_in(home, _with_copies(replica, known, to_show)):
        withheld = forgetting.withheld(holder.store).intersection(record.ref for record, _ in entries)
        released = _not_hidden_by_user(holder, withheld)
        unhide_records(holder, [record for record, state in entries if record.ref in released])
        forgetting.release(holder.store, withheld)
    if BRANCHES in marks or (TITLE in marks and known.member):  # the record that went may never have been here
        erase_labels(conversation, with_branches=BRANCHES in marks)
    replica.counts["records_forgotten"] += sum(states[ref] is None for ref in to_hide) + len(to_erase)


def _with_copies(replica: Replica, known: Known, refs: Iterable[str]) -> Items:
    """Add the copies in conversations that were forked or adopted here.

    For another person's, only those made from it count: anybody can send a record that looks like one of the user's.
    """
    items = frozenset(Item("record", known.id, ref) for ref in refs)
    if known.member in ("", replica.me):
        others = replica.ledger.folders_of_others(replica.me)
        copies = reach.copies(replica.home, items)
        return items | {copy for copy in copies if replica.home.folder_of(copy.holder).name not in others}
    descendants = _descendants(replica, known) if items else set()
    if not descendants:
        return items
    return items | {copy for copy in reach.copies(replica.home, items) if copy.holder in descendants}


def _descendants(replica: Replica, known: Known) -> set[str]:
    """List the conversations of this machine that were adopted or forked from a copy, at any remove."""
    arrived = replica.ledger.folders_of_others(replica.me)
    manifests = (read_manifest(folder) for folder in replica.home.sessions.glob("*") if folder.name not in arrived)
    sources = {manifest["id"]: lineage(manifest) for manifest in manifests if "id" in manifest}
    found = {known.id}
    while more := {id for id, family in sources.items() if id not in found and family & found}:
        found |= more
    return found - {known.id}


def _not_hidden_by_user(conversation: Conversation, refs: Iterable[str]) -> set[str]:
    chosen = {item for selection in Journal.read(conversation.home).hidden for item in selection.items}
    return {ref for ref in refs if Item("record", conversation.id, ref) not in chosen}
