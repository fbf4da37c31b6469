"""Lists the stored conversations."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from memlab.errors import MemlabError
from memlab.runtime.home import Home
from memlab.store.files import stat
from memlab.store.records import Store

# Both counts are read from an index.
_SUMMARY = """SELECT (SELECT count(*) FROM records) - (SELECT count(*) FROM records WHERE forgotten IS NOT NULL),
    (SELECT max(at) FROM records), (SELECT json_extract(value, '$.at') FROM meta WHERE key = 'adopted')"""


class Stored(NamedTuple):
    id: str
    host: str | None
    project: str | None
    workspace: str | None
    records: int | None  # None if its database cannot be read
    bytes: int
    last_use: float  # its latest event, so an import does not make an old conversation look new


def listing(home: Home) -> list[Stored]:
    """Latest first."""
    return sorted((describe(*found) for found in home.manifests()), key=lambda one: -one.last_use)


def describe(folder: Path, manifest: dict[str, Any]) -> Stored:
    size, store = _size(folder), Store(folder)
    records = used = None
    with suppress(MemlabError, sqlite3.Error, OSError):
        records, *times = next(iter(store.db.peek(_SUMMARY)), [0])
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
    )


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


def _size(folder: str | Path) -> int:
    total = 0
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):  # a running host has just removed it
                total += _size(entry.path) if entry.is_dir(follow_symlinks=False) else entry.stat().st_size
    return total
