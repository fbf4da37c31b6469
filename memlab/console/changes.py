"""Tells from the times of files whether a page may be out of date. It opens no database, since pages ask often."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memlab.runtime.home import NOTES, Home

_SLACK = 1.0  # seconds: a file's time is coarse, and is set a moment before its write can be read
_TOUCHED_BY_READERS = ("-shm", ".lock")


def any_since(home: Home, since: float, folder: Path | None) -> bool:
    """Look at the settings, the notes, and one conversation's folder or else those of all."""
    now = time.time()
    return any(since - _SLACK < at < now + _SLACK for at in _times(home, folder))


def last_write(folder: os.PathLike[str]) -> float:
    """Return when a file in the folder, or its spool, was last written. An empty log only shows that somebody read."""
    latest = 0.0
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name == "spool" or (entry.is_file() and not entry.name.endswith(_TOUCHED_BY_READERS)):
                with suppress(OSError):  # a running host has just removed it
                    found = entry.stat()
                    if found.st_size or not entry.name.endswith("-wal"):
                        latest = max(latest, found.st_mtime)
    return latest


def _times(home: Home, folder: Path | None) -> Iterator[float]:
    yield last_write(home.path)
    yield last_write(home.path / NOTES)
    with suppress(OSError):
        yield home.sessions.stat().st_mtime  # a conversation was added or deleted
        if folder:
            yield last_write(folder)
            return
        with os.scandir(home.sessions) as entries:
            yield from map(last_write, entries)
