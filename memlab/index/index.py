"""An index that several processes read and write. It holds the passages of any number of sources."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import tantivy

from memlab.index.documents import Document, Trait, documents, place_of, source_tag, split_place, split_span
from memlab.index.reader import IndexLock, IndexReader, TimeLimit
from memlab.index.snapshot import (
    LEAST_MEMORY,
    Progress,
    Snapshot,
    add_document,
    between,
    gap_tag,
    in_memory,
    progress_tag,
)
from memlab.store.files import make_private, retry
from memlab.store.records import Records
from memlab.store.schema import CHUNK

_BATCH = 100_000  # passages in one commit
_YIELD_EVERY = 8  # passages: about a tenth of a millisecond
_READ_AT_ONCE = 64  # records
# With the least, tantivy starts a segment every few thousand passages, and each costs every later search some time.
_BULK_MEMORY, _BULK_RECORDS = 80_000_000, 500


class Index(IndexReader):
    def __init__(
        self, folder: Path, yield_to_hooks: Callable[[], None] = lambda: None, lock: IndexLock | None = None
    ) -> None:
        super().__init__(folder, lock)
        self._yield_to_hooks = yield_to_hooks
        self._in_memory: Snapshot | None = None

    def snapshot(self) -> Snapshot | None:
        return super().snapshot() or self._in_memory

    def make_in_memory(self, source: int, store: Records) -> None:
        """Index a source without writing a file. That answers searches for as long as the folder has no index."""
        last = store.position
        mark = _progress_mark(source, store, Progress(last + 1))
        self._in_memory = in_memory([*_missing_documents(source, store, Progress(), last), mark])

    def update(self, stores: Mapping[int, Records], seconds: float | None = None) -> bool:
        """Index what is new in these sources, and say whether that is done. With `seconds`, stop after that long.

        Raises DamagedIndex, after which the owner calls `clear` and updates every source.
        """
        self._in_memory = None
        if not self._behind(stores):
            return True
        limit = TimeLimit(seconds)
        with self.locked(limit.lock_timeout):
            while True:
                # On Windows a commit may be refused, as it replaces meta.json while some reader has that open.
                done = retry(lambda: self._commit(stores, limit))
                if done or limit.is_up:
                    break
        self.snapshot()  # opened here, rather than in the next prompt's time
        return done

    def drop(self, source: int) -> None:
        """Take a source out of every result. Its terms stay in the files until `clear`."""

        def commit() -> None:
            with self._writer() as writer:
                _delete(writer, source)

        with self.locked():
            retry(commit)

    def _behind(self, stores: Mapping[int, Records]) -> dict[int, Records]:
        return {source: store for source, store in stores.items() if self.covered(source, store) < store.position}

    @contextmanager
    def _writer(self, memory: int = LEAST_MEMORY) -> Iterator[tantivy.IndexWriter]:
        make_private(self.folder)
        with self.reading():
            writer = self._tantivy(create=True).writer(memory, num_threads=1)
            try:
                writer.garbage_collect_files()  # what a killed writer left would block this one
                yield writer
                writer.commit()
            finally:
                writer.wait_merging_threads()
                self._open = None

    def _commit(self, stores: Mapping[int, Records], limit: TimeLimit) -> bool:
        """Write one batch, and say whether it was the last."""
        behind = self._behind(stores)
        if not behind:
            return True
        snapshot = self.snapshot()
        written = 0
        missing = sum(store.position - self.covered(source, store) for source, store in behind.items())
        with self._writer(_BULK_MEMORY if missing > _BULK_RECORDS else LEAST_MEMORY) as writer:
            for source, store in behind.items():
                last = store.position
                progress = finished = Progress(last + 1)
                start = self._resume(writer, snapshot, source, store)
                for document in _missing_documents(source, store, start, last):
                    # What stands before a huge record is committed first, so that it does not wait for that one.
                    if written and (_opens_huge_record(document) or self._is_enough(written, limit)):
                        progress = _progress_before(document)
                        break
                    add_document(writer, document)
                    written += 1
                add_document(writer, _progress_mark(source, store, progress))
                if progress != finished:
                    return False
        return True

    def _is_enough(self, written: int, limit: TimeLimit) -> bool:
        """Say whether to commit now. Every few passages, also let a running hook go first."""
        if written % _YIELD_EVERY:
            return False
        if not self._lock.wanted:  # or the hook would be waiting for us while we wait for it
            self._yield_to_hooks()
        return written >= _BATCH or limit.is_up

    def _resume(self, writer: tantivy.IndexWriter, snapshot: Snapshot | None, source: int, store: Records) -> Progress:
        """Find where to go on. A source starts again if it is another database now, or a skipped record is back."""
        if snapshot is None:
            return Progress()
        progress = self._progress(snapshot, source, store)
        if progress != Progress() and not store.many(snapshot.gaps(source)):
            return progress
        if snapshot.tagged(source_tag(source)) or snapshot.tagged(gap_tag(source)):
            _delete(writer, source)
        return Progress()


def _progress_mark(source: int, store: Records, progress: Progress) -> Document:
    place = place_of(source, progress.seq, progress.number)
    return Document("", progress_tag(source, store.meta("uid")), place, 0, progress.offset)


def _delete(writer: tantivy.IndexWriter, source: int) -> None:
    writer.delete_documents_by_query(between("place", place_of(source, 0), place_of(source + 1, 0) - 1))


def _missing_documents(source: int, store: Records, start: Progress, last: int) -> Iterator[Document]:
    """Make the documents from `start` to the record `last`. A forgotten record gets a mark, in case it comes back."""
    for first in range(start.seq, last + 1, _READ_AT_ONCE):
        seqs = range(first, min(first + _READ_AT_ONCE, last + 1))
        records = store.many(seqs)
        short = [(seq, 0, record.size) for seq, record in records.items() if record.size <= CHUNK]
        texts = {seq: text for (seq, _, _), text in zip(short, store.slices(short), strict=True)}
        for seq in seqs:
            if seq not in records:
                yield Document("", gap_tag(source), place_of(source, seq), 0, 0)
            elif seq == start.seq and start.offset:
                yield from documents(source, store, records[seq], start.number, start.offset)
            else:
                yield from documents(source, store, records[seq], text=texts.get(seq))


def _progress_before(document: Document) -> Progress:
    _, seq, number = split_place(document.place)
    if number == 0:
        return Progress(seq)
    _, offset, _ = split_span(document.span)
    return Progress(seq, number, offset)


def _opens_huge_record(document: Document) -> bool:
    return bool(document.traits & Trait.HUGE and document.traits & Trait.FIRST)
