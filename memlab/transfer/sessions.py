"""Lists the stored conversations, and deletes one so that it stays deleted."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from memlab.core.conversation import Conversation
from memlab.core.faults import explain
from memlab.core.home import Home
from memlab.errors import MemlabError
from memlab.forget.hide import cascade
from memlab.forget.select import including_forgotten
from memlab.index import index_of
from memlab.store.files import stat
from memlab.store.record import Record
from memlab.store.store import Store
from memlab.transfer import exports

_BEGINNING = -1e12  # seconds since the epoch: before any date


class Stored(NamedTuple):
    id: str
    host: str | None
    project: str | None
    workspace: str | None
    records: int | None  # None if its database cannot be read
    bytes: int
    last_use: float  # its latest event, so an import does not make an old conversation look new
    sources: tuple[str, ...]  # the conversations that it was forked from or has adopted


def listing(home: Home) -> list[Stored]:
    """Latest first."""
    return sorted((describe(*found) for found in home.manifests()), key=lambda one: -one.last_use)


def describe(folder: Path, manifest: dict[str, Any]) -> Stored:
    size, store = _size(folder), Store(folder)
    records = used = None
    with suppress(MemlabError, sqlite3.Error, OSError), closing(store.db):
        records = store.db.value("SELECT count(*) FROM records WHERE forgotten IS NULL") or 0
        times = [store.db.value("SELECT max(at) FROM records"), (store.meta("adopted") or {}).get("at")]
        times += [found.st_mtime for path in store.spool.waiting()[-1:] if (found := stat(path))]
        used = max(filter(None, times), default=None)
    return Stored(
        id=manifest["id"],
        host=manifest.get("host"),
        project=manifest.get("project"),
        workspace=manifest.get("workspace"),
        records=records,
        bytes=size,
        last_use=used or Home.last_use(folder),
        sources=tuple(manifest[key] for key in ("parent", "adopted_from") if manifest.get(key)),
    )


def unused_since(stored: Iterable[Stored], moment: float) -> list[Stored]:
    return [one for one in stored if one.last_use < moment]


def holding_receipts(home: Home, host: str) -> list[str]:
    """The conversations of a host in which the model still sees receipts in place of results."""
    ids = []
    for folder, manifest in home.manifests():
        if manifest.get("host") == host:
            store = Store(folder)
            with suppress(MemlabError, sqlite3.Error, OSError), closing(store.db):
                if store.first("state != 'gone' AND state IN ('archived', 'restoring')"):
                    ids.append(manifest["id"])
    return ids


def exports_elsewhere(conversation: Conversation) -> list[Path]:
    """The exports that the user saved outside its folder. They outlive it, since they may be the user's backup."""
    with suppress(MemlabError, OSError):
        return [path for path in exports.written(conversation) if conversation.folder.resolve() not in path.parents]
    return []


def delete(home: Home, one: Stored, stored: Sequence[Stored], if_before: float | None = None) -> bool:
    """Delete one of the `stored`, if its last use is still before that moment. After a failure, run it again."""
    conversation = home.conversation(one.id)
    conversation.refresh()
    family = {one.id, *one.sources}
    relatives = [other.id for other in stored if other.id != one.id and family & {other.id, *other.sources}]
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
        for relative in map(home.conversation, relatives):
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
    for path in sorted(conversation.folder.iterdir(), key=lambda path: path.name == "manifest.json"):
        if path == conversation.store.spool.folder:  # a running host that meets our lock writes here meanwhile
            for waiting in path.iterdir():
                waiting.unlink(missing_ok=True)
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


def remove(path: Path) -> None:
    """A file, or a folder with all in it. A link is removed, not followed."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _size(folder: str | Path) -> int:
    total = 0
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):  # a running host has just removed it
                total += _size(entry.path) if entry.is_dir(follow_symlinks=False) else entry.stat().st_size
    return total
