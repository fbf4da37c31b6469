"""An index folder that several processes read and write. It holds the passages of any number of sources."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import tantivy

from memlab.errors import MemlabError
from memlab.index.backlog import opens_huge_record, pending, progress_at
from memlab.index.documents import Document, place_of, source_tag
from memlab.index.snapshot import SCHEMA, Progress, Snapshot, add_document, between, gap_tag, progress_tag
from memlab.store import holders
from memlab.store.files import clear_frames, make_private, retry, stat
from memlab.store.locks import Lock
from memlab.store.records import Store

TIMEOUT = 600.0  # seconds to wait for another writer, which may be importing a long history
# The system said no (a full disk, no permission), so a rebuild would not help. 2 is a missing file.
_REFUSAL = r"(?:os error|Os \{ code:) (?!2\b)(\d+)"
_BATCH = 100_000  # passages a commit
_CLEARING = 0.5  # seconds that a reader waits for a rebuild
_BREATH = 8  # passages between two pauses: about a tenth of a millisecond


class DamagedIndex(MemlabError):
    def __init__(self, folder: Path) -> None:
        super().__init__("index_damaged", f"The search index in {folder} could not be read. It is rebuilt by itself.")


def _os_error(code: int, folder: Path) -> OSError:
    """Rust gives the system's own number, which on Windows is no `errno`."""
    if sys.platform == "win32":
        from ctypes import FormatError

        return OSError(0, FormatError(code), str(folder), code)
    return OSError(code, os.strerror(code), str(folder))


class Index:
    def __init__(self, folder: Path, yield_to_hooks: Callable[[], None] = lambda: None) -> None:
        self.folder = folder
        self._yield_to_hooks = yield_to_hooks
        self._lock = Lock(folder.with_suffix(".lock"), "index_busy")
        self._meta = folder / "meta.json"
        self._open: tuple[tuple[int, int, int], Snapshot] | None = None
        self._reader: tantivy.Index | None = None
        self._waiting: list[None] = []  # an entry for each thread of this process that waits for the lock

    def snapshot(self) -> Snapshot | None:
        """The latest commit of any process, or None if there is no index yet."""
        try:
            return retry(self._latest, _CLEARING)
        except DamagedIndex as damage:
            clear_frames(damage)
            with self.locked(_CLEARING):  # somebody may have been in the middle of `clear`
                return self._latest()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turns tantivy's complaints into DamagedIndex. A panic in Rust is no Exception, and has no name to import."""
        try:
            yield
        except BaseException as error:
            if type(error) is ValueError or type(error).__name__ == "PanicException":
                self.close()
                if refusal := re.search(_REFUSAL, str(error)):
                    raise _os_error(int(refusal[1]), self.folder) from error
                raise DamagedIndex(self.folder) from error
            raise

    def covered(self, source: int, store: Store) -> int:
        """The seq up to which the store's records are all searchable."""
        if (snapshot := self.snapshot()) is None:
            return 0
        with self.reading():
            last = self._progress(snapshot, source, store).seq - 1
            gaps = snapshot.gaps(source)
        return min(store.many(gaps), default=last + 1) - 1 if gaps else last

    def update(self, stores: Mapping[int, Store], seconds: float | None = None) -> None:
        """Index what is new in these sources. With `seconds`, stop after that long and keep what was done.

        Raises DamagedIndex, after which the owner calls `clear` and updates every source.
        """
        if all(self.covered(source, store) == store.position for source, store in stores.items()):
            return
        until = None if seconds is None else time.monotonic() + seconds
        with self.locked(TIMEOUT if seconds is None else seconds):
            # A commit replaces meta.json, which tantivy reads twice a second for every reader.
            while retry(lambda: self._commit(stores, until)) and (until is None or time.monotonic() < until):
                pass
        self.snapshot()  # opened here, rather than in the next prompt's time

    def drop(self, source: int) -> None:
        """Take a source out of every result. Its terms stay in the files until `clear`."""

        def commit() -> None:
            with self._writer() as writer:
                self._delete(writer, source)

        with self.locked():
            retry(commit)

    def clear(self) -> None:
        """Delete every file of the index."""
        with self.locked():
            self.close()
            holders.remove(self.folder)

    def close(self) -> None:
        holders.release(self.close)
        self._open = self._reader = None

    @contextmanager
    def locked(self, timeout: float = TIMEOUT) -> Iterator[None]:
        """Hold the cross-process lock of the index. Re-entrant. Raises `index_busy` when timeout runs out."""
        with ExitStack() as held:
            self._waiting.append(None)
            try:
                held.enter_context(self._lock.held(timeout))
            finally:
                self._waiting.pop()
            yield

    def _latest(self) -> Snapshot | None:
        if (found := stat(self._meta)) is None:
            self.close()
            return None
        version, known = (found.st_ino, found.st_mtime_ns, found.st_size), self._open
        if known is None or known[0] != version:
            with self.reading():
                if reader := self._reader:  # it keeps the unchanged segments mapped
                    reader.reload()
                else:
                    reader = self._reader = self._tantivy()
                known = self._open = version, Snapshot(reader.searcher())
            holders.hold(self.folder, self.close)
        return known[1]

    def _tantivy(self, create: bool = False) -> tantivy.Index:
        """A writer needs a new one each time: another process may have changed the list of files."""
        index = tantivy.Index(SCHEMA, str(self.folder)) if create else tantivy.Index.open(str(self.folder))
        index.config_reader("manual")
        return index

    @contextmanager
    def _writer(self) -> Iterator[tantivy.IndexWriter]:
        make_private(self.folder)
        with self.reading():
            writer = self._tantivy(create=True).writer(15_000_000, 1)
            try:
                writer.garbage_collect_files()  # what a killed writer left would block this one
                yield writer
                writer.commit()
            finally:
                writer.wait_merging_threads()
                self._open = None

    @staticmethod
    def _progress(snapshot: Snapshot, source: int, store: Store) -> Progress:
        """An index that is ahead of its store was made before the store was restored from a copy."""
        progress = snapshot.progress(source, store.meta("uid"))
        return progress if progress.seq <= store.position + 1 else Progress()

    @staticmethod
    def _delete(writer: tantivy.IndexWriter, source: int) -> None:
        writer.delete_documents_by_query(between("place", place_of(source, 0), place_of(source + 1, 0) - 1))

    def _commit(self, stores: Mapping[int, Store], until: float | None) -> bool:
        """Write one batch. Says whether more is left."""
        behind = {source: store for source, store in stores.items() if self.covered(source, store) < store.position}
        if not behind:
            return False
        snapshot, written = self.snapshot(), 0
        with self._writer() as writer:
            for source, store in behind.items():
                last = store.position
                progress = finished = Progress(last + 1)
                for document in pending(source, store, self._resume(writer, snapshot, source, store), last):
                    if written and (opens_huge_record(document) or self._enough(written, until)):
                        progress = progress_at(document)
                        break
                    add_document(writer, document)
                    written += 1
                mark = progress_tag(source, store.meta("uid"))
                add_document(writer, Document("", mark, place_of(source, *progress[:2]), 0, progress.offset))
                if progress != finished:
                    return True
        return False

    def _enough(self, written: int, until: float | None) -> bool:
        """Whether to commit now. Every few passages it also lets a running hook go first."""
        if written % _BREATH:
            return False
        if not self._waiting:  # or the hook would be waiting for us while we wait for it
            self._yield_to_hooks()
        return written >= _BATCH or (until is not None and time.monotonic() > until)

    def _resume(self, writer: tantivy.IndexWriter, snapshot: Snapshot | None, source: int, store: Store) -> Progress:
        """Where to go on. A source starts again if it is another database now, or a skipped record has come back."""
        if snapshot is None:
            return Progress()
        progress = self._progress(snapshot, source, store)
        if progress != Progress() and not store.many(snapshot.gaps(source)):
            return progress
        if snapshot.tagged(source_tag(source)) or snapshot.tagged(gap_tag(source)):
            self._delete(writer, source)
        return Progress()
