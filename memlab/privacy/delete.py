"""Deletes a conversation so that it stays deleted."""

import shutil
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress

from memlab.history import upkeep as history
from memlab.index.upkeep import index_of
from memlab.ingest import tombstones
from memlab.privacy import nameless, reserve
from memlab.privacy.reach import UNREADABLE
from memlab.privacy.selection import Journal
from memlab.runtime.conversation import Conversation
from memlab.runtime.faults import explain
from memlab.runtime.home import Home
from memlab.runtime.manifest import lineage
from memlab.runtime.pauses import conversation_scope
from memlab.runtime.policy import Write
from memlab.sharing import upkeep
from memlab.store import forgetting
from memlab.store.database import is_disk_full
from memlab.store.holders import remove
from memlab.store.record import Record
from memlab.store.records import Records
from memlab.store.tombstones import BEGINNING, Content
from memlab.transfer.sessions import describe, open_conversation, remove_files, remove_folder

_ROOM_TO_OPEN = 2**19  # bytes for the logs of the databases that a deletion writes
_ROOM_PER_RECORD = 500  # bytes for its tombstones and its changed row, in those logs and in the files


def families(home: Home) -> dict[str, set[str]]:
    return {manifest["id"]: lineage(manifest) for _, manifest in home.manifests()}


def prepare(home: Home, ids: Collection[str]) -> None:
    """Take many conversations out of the projects' indexes in one pass, which makes deleting each of them quick."""
    with reserve.released(home):
        unindex(home, ids)


def unindex(home: Home, ids: Collection[str]) -> None:
    """Do the same for a caller that has released the disk's reserve, and still needs that room afterwards."""
    upkeep.erase(home, ids)
    history.erase(home, ids)


def delete(home: Home, id: str, families: Mapping[str, set[str]], if_before: float | None = None) -> bool:
    """Delete the conversation, unless it has been used since `if_before`. After a failure, run it again."""
    home.policy.require(Write.CONTROL)
    conversation = open_conversation(home, id)
    own = families.get(id, {id})
    relatives = [other for other, family in families.items() if other != id and not own.isdisjoint(family)]
    with reserve.released(home):
        with conversation.store.db.locked():
            if if_before and describe(home, id, conversation.manifest).last_use >= if_before:
                return False
            records, contents = _read(conversation, relatives)
            _bar_return(conversation, records, contents)
        _remove(conversation, records)
    return True


def discard(conversation: Conversation) -> None:
    """Remove a copy that came from another machine. It leaves no tombstones, so it can be sent again."""
    records = [record for record, _ in forgetting.peek_all(conversation.store)]
    if records:
        forgetting.hide_all(conversation.store)
    _remove(conversation, records)


def _remove(conversation: Conversation, records: list[Record]) -> None:
    nameless.clear_indexes(conversation.home, [conversation.id])
    conversation.hooks.call("memlab_forgotten", records=records, purge=True, deleted=True).require_success()
    with index_of(conversation).locked(), conversation.store.db.locked():
        remove_files(conversation)
    remove_folder(conversation.folder)
    _leave_journal(conversation)


def _read(conversation: Conversation, relatives: Iterable[str]) -> tuple[list[Record], list[Content]]:
    """Return its records, and the contents of those that live on in no relative. This needs no free disk space."""
    store = conversation.store
    try:
        if store.spool.waiting():
            _unless_disk_is_full(lambda: store.apply([]))
        records = {record.ref: record for record, _ in forgetting.peek_all(store)}
        own = {record.event_id for record in records.values()}
        for id in relatives:
            with suppress(*UNREADABLE):
                shared = forgetting.peek_events(Records(conversation.home.folder_of(id)), own, renamed=False)
                own -= {record.event_id for record, _ in shared}
        texts = ((records[one.ref], one.text) for one in forgetting.peek_texts(store))
        contents = [(one.event_id, text) for one, text in texts if one.event_id in own and len(text) == one.size]
    except sqlite3.DatabaseError as error:
        if explain(error).code != "store_damaged":
            raise
        return [], []
    contents += [(record.event_id, "") for record in records.values() if record.event_id in own and not record.size]
    return list(records.values()), contents


def _bar_return(conversation: Conversation, records: list[Record], contents: list[Content]) -> None:
    """Leave tombstones and hide every record. On a full disk, the database goes first, to make room for them."""

    def write() -> None:
        # The span of time covers what its transcript holds and its store does not; the tombstones cover its copies.
        conversation.home.tombstones.pause(conversation_scope(conversation.id), BEGINNING, time.time())
        tombstones.add(conversation, contents)

    def write_and_hide() -> None:
        write()
        if records:
            forgetting.hide_all(conversation.store)

    has_room = shutil.disk_usage(conversation.folder).free > _ROOM_TO_OPEN + _ROOM_PER_RECORD * len(records)
    if not has_room or not _unless_disk_is_full(write_and_hide):
        conversation.close()
        for path in [conversation.folder / "index", *conversation.folder.glob("records.db*")]:
            remove(path)
        write()


def _unless_disk_is_full(action: Callable[[], object]) -> bool:
    """Run the action, and say whether the disk had room for it."""
    try:
        action()
    except (sqlite3.Error, OSError) as error:
        if not is_disk_full(error):
            raise
        return False
    return True


def _leave_journal(conversation: Conversation) -> None:
    journal = Journal.read(conversation.home)
    if any(selection.by == conversation.id for selection in journal.previews + journal.hidden):
        with Journal.edit(conversation.home) as journal:
            journal.previews = [one for one in journal.previews if one.by != conversation.id]
            journal.hidden = [one for one in journal.hidden if one.by != conversation.id or one.everywhere]
