"""The documents that an index still lacks of one store."""

from collections.abc import Iterator

from memlab.index.documents import Document, Trait, documents, place_of, split_place, split_span
from memlab.index.snapshot import Progress, gap_tag
from memlab.store.records import Store
from memlab.store.schema import CHUNK

_RECORDS = 64  # read at a time


def pending(source: int, store: Store, at: Progress, last: int) -> Iterator[Document]:
    """In order, from `at` to the record `last`. A forgotten record gets a mark, in case it is brought back."""
    for first in range(at.seq, last + 1, _RECORDS):
        seqs = range(first, min(first + _RECORDS, last + 1))
        records = store.many(seqs)
        short = [(seq, 0, record.size) for seq, record in records.items() if record.size <= CHUNK]
        texts = {seq: text for (seq, _, _), text in zip(short, store.slices(short), strict=True)}
        for seq in seqs:
            if seq not in records:
                yield Document("", gap_tag(source), place_of(source, seq), 0, 0)
            elif seq == at.seq and at.offset:
                yield from documents(source, store, records[seq], at.number, at.offset)
            else:
                yield from documents(source, store, records[seq], text=texts.get(seq))


def progress_at(document: Document) -> Progress:
    """The progress of an index that has everything before this document."""
    _, seq, number = split_place(document.place)
    return Progress(seq, number, split_span(document.span)[1] if number else 0)


def opens_huge_record(document: Document) -> bool:
    """What stands before such a record is committed first, so that it does not wait for it."""
    return document.traits & (Trait.HUGE | Trait.FIRST) == Trait.HUGE | Trait.FIRST
