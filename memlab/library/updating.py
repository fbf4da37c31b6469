"""Brings a book up to date when it is needed. There is no watcher, and a hook reads only what is quickly read."""

import math
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.library import shelf
from memlab.library.contents import Contents
from memlab.library.damage import is_damage
from memlab.library.formats.kinds import is_document, kind_of
from memlab.library.reading import Reader
from memlab.library.scanning import File, Scan, Scanner
from memlab.library.shelf import Book
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section
from memlab.runtime.policy import Write
from memlab.wording import size

MOST_BYTES = 500_000_000  # of a book's documents
SLICE = 3.0  # seconds after which a search or the background thread begins no further file
_QUICK_ENTRIES = 200  # files and folders that a hook walks through
_QUICK_CHARACTERS = 100_000  # and the text that it reads
_QUICK_BYTES = 1_000_000
_SCAN_EVERY = 30.0  # seconds


class Updated(NamedTuple):
    scan: Scan
    is_whole: bool  # no document is left to read
    sections: list[Section]  # what plugins made of the scan


def checked_scan(conversation: Conversation, book: Book) -> Scan:
    """Scan a book, and refuse one that is too large before any of it is read."""
    scan = Scanner(conversation, book).scan()
    total = sum(file.size for file in _documents(scan) if file.size <= kind_of(file.name).most_bytes)
    if total > MOST_BYTES:
        message = tr(
            "{path} has {size} of documents, and a book may have {most}. Add a part of it.",
            path=book.path,
            size=size(total),
            most=size(MOST_BYTES),
        )
        raise MemlabError("too_large", message)
    return scan


def update(conversation: Conversation, book: Book, scan: Scan, seconds: float = math.inf) -> Updated:
    """Read what has changed, and drop what is gone. The caller holds the book's lock."""
    reader = Reader(conversation, book)
    until = time.monotonic() + seconds
    try:
        is_whole = _read_all(reader, scan, until)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        reader.contents.discard()
        is_whole = _read_all(reader, scan, until)
    reader.contents.scanned_at = time.monotonic()
    return Updated(scan, is_whole, conversation.hooks.call("memlab_book_scanned", book=book, scan=scan).results)


def update_for_search(conversation: Conversation, book: Book) -> None:
    """Give a slice of time to a book that nobody else is reading, and leave the rest to the background."""
    if conversation.policy.allows(Write.CONTENT):
        with _unless_in_use(), book.locked(timeout=0):
            if not update(conversation, book, checked_scan(conversation, book), SLICE).is_whole:
                update_later(conversation, book)


def update_for_hook(reader: Reader) -> None:
    """Scan a small book at once. The background scans any book now and then."""
    conversation, book, contents = reader.conversation, reader.book, reader.contents
    if not conversation.policy.allows(Write.CONTENT):
        return
    if contents.scanned_at is None or time.monotonic() - contents.scanned_at > _SCAN_EVERY:
        update_later(conversation, book)
    if contents.is_large:
        return
    try:
        scan = reader.scanner.scan(_QUICK_ENTRIES)
    except MemlabError:
        contents.is_large = True
        return
    known = contents.versions()
    read_quickly(reader, [file for file in _documents(scan) if reader.is_due(file, known.get(file.name))])


def read_quickly(reader: Reader, files: Iterable[File]) -> None:
    """Read as many of these documents as a hook can wait for, smallest first, and leave the rest to the background."""
    waiting = sorted(files, key=lambda file: file.size, reverse=True)
    if not waiting or not reader.conversation.policy.allows(Write.CONTENT):
        return
    room = _QUICK_CHARACTERS
    with _unless_in_use(), reader.book.locked(timeout=0):
        while waiting and room > 0 and waiting[-1].size <= _QUICK_BYTES and reader.read(waiting[-1], room):
            room -= max(waiting.pop().size, _QUICK_CHARACTERS // 20)
    if waiting:
        update_later(reader.conversation, reader.book)


def update_later(conversation: Conversation, book: Book) -> None:
    conversation.later(f"read book {book.key}", partial(_update_if_used, book.key), delay=1.0)


@contextmanager
def discarding_damage(conversation: Conversation, book: Book) -> Iterator[None]:
    """Count a failure as this book's alone. Contents that prove damaged are deleted, to be read again."""
    with conversation.faults.guard("library"):
        try:
            yield
        except sqlite3.DatabaseError as error:
            if is_damage(error) and conversation.policy.allows(Write.CONTENT):
                with _unless_in_use(), book.locked(timeout=0):
                    Contents.of(conversation.home, book).discard()
                update_later(conversation, book)
            raise


def _update_if_used(key: str, conversation: Conversation) -> None:
    for book in shelf.books(conversation):
        if book.key == key:
            update_for_search(conversation, book)


@contextmanager
def _unless_in_use() -> Iterator[None]:
    """Give way to whoever is reading the book already, or has just purged it."""
    try:
        yield
    except MemlabError as error:
        if error.code not in ("store_busy", "not_found"):
            raise


def _documents(scan: Scan) -> list[File]:
    return [file for name, file in sorted(scan.files.items()) if is_document(name)]


def _read_all(reader: Reader, scan: Scan, until: float) -> bool:
    home, known = reader.conversation.home, reader.contents.versions()
    for name in filter(scan.is_gone, known):
        reader.contents.delete(name)
    due = [file for file in _documents(scan) if reader.is_due(file, known.get(file.name))]
    total, done = sum(file.size for file in due), 0

    def report(start: int, length: int, share: float) -> None:
        home.background.yield_to_hooks()
        if home.progress and total > _QUICK_CHARACTERS:
            home.progress(start + int(share * length), total)

    for file in due:
        report(done, file.size, 0)
        reader.read(file, report=partial(report, done, file.size))
        done += file.size
        if time.monotonic() > until:
            return file is due[-1]
    return True
