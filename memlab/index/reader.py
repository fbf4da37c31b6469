"""A tantivy folder as its readers see it, and the lock that its writers share."""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import orjson
import tantivy

from memlab.index.errors import DamagedIndex, OutdatedIndex
from memlab.index.snapshot import SCHEMA, TERMS, Progress, Snapshot
from memlab.store import holders
from memlab.store.files import clear_frames, read_file, retry, stat
from memlab.store.locks import Lock
from memlab.store.records import Records

TIMEOUT = 600.0  # seconds to wait for another writer, which may be importing a long history
META = "meta.json"  # tantivy's list of the segments that make up the index
# The system said no (a full disk, no permission), so a rebuild would not help. 2 is a missing file.
_REFUSAL = r"(?:os error|Os \{ code:) (?!2\b)(\d+)"
_CLEARING = 0.5  # seconds that a reader waits for a writer who is deleting files

_Version = tuple[int, int, int]


class TimeLimit:
    """How long a piece of indexing may go on. None sets no limit."""

    def __init__(self, seconds: float | None) -> None:
        self._end = None if seconds is None else time.monotonic() + seconds

    @property
    def left(self) -> float | None:
        if self._end is None:
            return None
        return max(0.0, self._end - time.monotonic())

    @property
    def is_up(self) -> bool:
        return self.left == 0

    @property
    def lock_timeout(self) -> float:
        left = self.left
        return TIMEOUT if left is None else left


class IndexLock:
    """Excludes other writers in any process, and knows whether a thread of this one is waiting."""

    def __init__(self, path: Path) -> None:
        self._lock = Lock(path, "index_busy")
        self._waiting: list[None] = []  # an entry for each thread

    @property
    def wanted(self) -> bool:
        return bool(self._waiting)

    @contextmanager
    def held(self, timeout: float) -> Iterator[None]:
        with ExitStack() as held:
            self._waiting.append(None)
            try:
                held.enter_context(self._lock.held(timeout))
            finally:
                self._waiting.pop()
            yield


class IndexReader:
    def __init__(self, folder: Path, lock: IndexLock | None = None) -> None:
        self.folder = folder
        self._lock = lock or IndexLock(folder.with_suffix(".lock"))
        self._meta = folder / META
        self._open: tuple[_Version, Snapshot] | None = None
        self._reader: tantivy.Index | None = None

    def snapshot(self) -> Snapshot | None:
        """Return the latest commit of any process, or None if there is no index yet."""
        version = self._version()
        try:
            return retry(self._latest, _CLEARING)
        except OutdatedIndex:
            raise
        except DamagedIndex as damage:
            clear_frames(damage)
            if self._version() != version:  # a commit took away the files of the one that was being opened
                return self.snapshot()
            with self.locked(_CLEARING):  # somebody may have been in the middle of `clear`
                return self._latest()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn tantivy's complaints into DamagedIndex. A panic in Rust is no Exception, and has no name to import."""
        try:
            yield
        except BaseException as error:
            if type(error) is not ValueError and type(error).__name__ != "PanicException":
                raise
            self.close()
            refusal = re.search(_REFUSAL, str(error))
            if refusal:
                raise _os_error(int(refusal[1]), self.folder) from error
            raise DamagedIndex(self.folder) from error

    def covered(self, source: int, store: Records) -> int:
        """Return the seq up to which all of the store's records are searchable."""
        snapshot = self.snapshot()
        if snapshot is None:
            return 0
        with self.reading():
            first_missing = self._progress(snapshot, source, store).seq
            gaps = snapshot.gaps(source)
        if gaps:
            first_missing = min(store.many(gaps), default=first_missing)
        return first_missing - 1

    @contextmanager
    def locked(self, timeout: float = TIMEOUT) -> Iterator[None]:
        """Hold the writers' lock, which is re-entrant. Raises `index_busy` when the time runs out."""
        with self._lock.held(timeout):
            yield

    def clear(self) -> None:
        """Delete every file of the index."""
        with self.locked():
            self.close()
            holders.remove(self.folder)

    def close(self) -> None:
        holders.release(self.close)
        self._open = self._reader = None

    def _is_current_format(self, meta: dict[str, Any]) -> bool:
        return any(field["name"] == TERMS for field in meta["schema"])

    def _version(self) -> _Version | None:
        found = stat(self._meta)
        if found is None:
            return None
        return found.st_ino, found.st_mtime_ns, found.st_size

    def _latest(self) -> Snapshot | None:
        version = self._version()
        if version is None:
            self.close()
            return None
        known = self._open
        if known is None or known[0] != version:
            with self.reading():
                known = self._open = version, Snapshot(self._reloaded().searcher())
            holders.hold(self._meta, self.close)
        return known[1]

    def _reloaded(self) -> tantivy.Index:
        reader = self._reader
        if reader:  # it keeps the unchanged segments mapped
            reader.reload()
            return reader
        reader = self._tantivy()
        if not self._is_current_format(read_json(self._meta)):
            raise OutdatedIndex(self.folder)
        self._reader = reader
        return reader

    def _tantivy(self, create: bool = False) -> tantivy.Index:
        """Open the folder. A writer needs to each time, since another process may have changed the list of files."""
        index = tantivy.Index(SCHEMA, str(self.folder)) if create else tantivy.Index.open(str(self.folder))
        index.config_reader("manual")
        return index

    @staticmethod
    def _progress(snapshot: Snapshot, source: int, store: Records) -> Progress:
        progress = snapshot.progress(source, store.meta("uid"))
        if progress.seq > store.position + 1:  # the store has been restored from an older copy
            return Progress()
        return progress


def read_json(path: Path) -> dict[str, Any]:
    """Read a JSON object that belongs to an index."""
    try:
        content = orjson.loads(read_file(path))
    except (FileNotFoundError, orjson.JSONDecodeError) as error:
        raise DamagedIndex(path.parent) from error
    if not isinstance(content, dict):
        raise DamagedIndex(path.parent)
    return content


def _os_error(code: int, folder: Path) -> OSError:
    """Rust gives the system's own number, which on Windows is no `errno`."""
    if sys.platform == "win32":
        from ctypes import FormatError

        return OSError(0, FormatError(code), str(folder), code)
    return OSError(code, os.strerror(code), str(folder))
