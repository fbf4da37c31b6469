"""Frees the room that a conversation needs only while it goes on: its own index, and its database's log."""

import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from memlab.errors import MemlabError
from memlab.index.documents import HUGE
from memlab.index.reader import IndexReader
from memlab.runtime.home import Home
from memlab.store.files import stat
from memlab.store.records import Records

KEPT = 8  # indexes, those of the conversations that were used last
RESTING_AFTER = 3600  # seconds without a write


def tidy(home: Home, index_name: str) -> None:
    """A conversation that is locked or damaged is left as it is."""
    for log in list(home.sessions.glob("*/records.db-wal")):
        home.background.yield_to_hooks()
        with suppress(MemlabError, sqlite3.Error, OSError):
            _take_in_log(log.parent)
    indexes = sorted(home.sessions.glob(f"*/{index_name}"), key=lambda path: home.last_use(path.parent), reverse=True)
    for index in indexes[KEPT:]:
        home.background.yield_to_hooks()
        with suppress(MemlabError, OSError):
            _delete_index(index)


def _is_resting(folder: Path) -> bool:
    return Home.last_use(folder) < time.time() - RESTING_AFTER


def _take_in_log(folder: Path) -> None:
    """A killed process leaves its log, which SQLite takes in and deletes when the last connection closes."""
    if not _is_resting(folder):
        return
    store = Records(folder)
    with store.db.locked(0):
        used = Home.last_use(folder)
        with closing(store.db):
            store.meta("uid")
        os.utime(store.db.path, (used, used))  # this was no use of the conversation


def _delete_index(folder: Path) -> None:
    """A long conversation keeps its index, since a hook would not wait for that to be made again."""
    database = stat(folder.with_name("records.db"))
    if database and database.st_size < HUGE and _is_resting(folder.parent):
        index = IndexReader(folder)
        with index.locked(0):
            index.clear()
