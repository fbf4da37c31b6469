"""Deletes a conversation so that it stays deleted."""

import sqlite3
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from memlab.errors import MemlabError
from memlab.index.upkeep import index_of
from memlab.privacy.hide import cascade
from memlab.privacy.select import including_forgotten
from memlab.runtime.conversation import Conversation
from memlab.runtime.faults import explain
from memlab.runtime.home import Home
from memlab.runtime.manifest import MANIFEST, lineage
from memlab.store.holders import remove
from memlab.store.record import Record
from memlab.transfer import exports
from memlab.transfer.sessions import describe

_BEGINNING = -1e12  # seconds since the epoch: before any date


def families(home: Home) -> dict[str, set[str]]:
    return {manifest["id"]: lineage(manifest) for _, manifest in home.manifests()}


def delete(home: Home, id: str, families: Mapping[str, set[str]], if_before: float | None = None) -> bool:
    """Delete it, if its last use is still before that moment. After a failure, run it again."""
    conversation = Conversation.of(home, id)
    conversation.refresh()
    own = families.get(id, {id})
    relatives = [other for other, family in families.items() if other != id and not own.isdisjoint(family)]
    with conversation.store.db.locked():
        if if_before and describe(conversation.folder, conversation.manifest).last_use >= if_before:
            return False
        # The span of time covers what its transcript holds and its store does not; the tombstones cover its copies.
        home.tombstones.pause(conversation.scopes[0], _BEGINNING, time.time())
        records = _bury(conversation, relatives)
    cascade(conversation, "memlab_forgotten", records=records, purge=True, deleted=True)
    with index_of(conversation).locked(), conversation.store.db.locked():
        _remove_files(conversation)
    _remove_folder(conversation.folder)
    return True


def discard_if_empty(conversation: Conversation) -> None:
    """Remove the folder of a conversation that has never had a record."""
    if conversation.folder.is_dir():
        with conversation.store.db.locked():
            if not conversation.store.position and not conversation.store.spool.waiting():
                _remove_files(conversation, keep_control=True)
        _remove_folder(conversation.folder)


def _bury(conversation: Conversation, relatives: Iterable[str]) -> list[Record]:
    """Leave tombstones, but not for the events that live on in a relative. Then hide every record."""
    store, home = conversation.store, conversation.home
    try:
        store.apply([])
        records = including_forgotten(store, "1")
        own = {record.event_id for record in records}
        for relative in (Conversation.of(home, id) for id in relatives):
            with suppress(MemlabError, sqlite3.Error, OSError):
                relative.refresh()
                own -= relative.store.known(own)
        pairs = exports.with_texts(store, [record for record in records if record.event_id in own])
        contents = [(record.event_id, text) for record, text in pairs if len(text) == record.size]
    except sqlite3.DatabaseError as error:
        if explain(error).code != "store_damaged":
            raise
        return []
    home.tombstones.add(contents)
    with store.write() as db:
        db.execute("UPDATE records SET forgotten = 'hidden' WHERE forgotten IS NULL")
    return records


def _remove_files(conversation: Conversation, keep_control: bool = False) -> None:
    """The caller holds the write lock. The manifest goes last, so that what is half deleted stays listed."""
    control = conversation.control.layer
    # A resumed conversation must not start recording or sharing because its switches were deleted with it.
    keep_control |= bool(control.doubted or control.values.get("private") or control.values.get("enabled") is False)
    conversation.close()
    for path in sorted(conversation.folder.iterdir(), key=lambda path: path.name == MANIFEST):
        if path == conversation.store.spool.folder:  # a running host that meets our lock writes here meanwhile
            for waiting in path.iterdir():
                remove(waiting)
            with suppress(OSError):
                path.rmdir()
        elif path.suffix != ".lock" and not (keep_control and path == conversation.control.path):
            remove(path)


def _remove_folder(folder: Path) -> None:
    """Once its locks are released, as Windows needs. It stays if it holds a switch, or a host has begun it anew."""
    with suppress(OSError):
        if all(path.suffix == ".lock" for path in folder.iterdir()):
            for path in folder.glob("*.lock"):
                path.unlink()
            folder.rmdir()
