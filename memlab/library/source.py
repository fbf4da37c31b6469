"""Presents passages as records, so that packets, `read`, `why` and the console treat them like any other."""

import re
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.library import shelf, updating
from memlab.library.contents import KEY_LENGTH, Passage
from memlab.library.reading import Reader
from memlab.library.shelf import Book
from memlab.recall.packet import LONGEST_CITATION
from memlab.runtime.conversation import Conversation
from memlab.store.record import Record

ORIGIN = "book"
_LONGEST_PATH = 70  # characters in a citation
_USUAL_CITATION = 80  # beyond which it has only the innermost heading


class Quotation(NamedTuple):
    """A passage whose file still says so. The record's text is its whole section, and the author its citation."""

    record: Record
    passage: Passage


class BookSource:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._found: dict[int, Quotation | None] = {}

    def get(self, seq: int) -> Record | None:
        found = self._quotation(seq)
        return found.record if found else None

    def by_ref(self, ref: str) -> Record:
        return self.named(ref).record

    def text(self, seq: int, start: int = 0, end: int | None = None) -> str:
        found = self._quotation(seq)
        return found.passage.section[start:end] if found else ""

    def named(self, ref: str) -> Quotation:
        found = None
        if re.fullmatch(f"[0-9a-fA-F]{{{KEY_LENGTH}}}", ref):
            found = self._quotation(int(ref, 16))
        if found is None:
            message = tr(
                "No book has the passage {id} now: its file may have changed. Search for its words again.",
                id=f"{ref!r:.40}",
            )
            raise MemlabError("not_found", message)
        return found

    def _quotation(self, key: int) -> Quotation | None:
        if key not in self._found:
            self._found[key] = self._look_up(key)
        return self._found[key]

    def _look_up(self, key: int) -> Quotation | None:
        conversation = self._conversation
        for book in readable_books(conversation, everywhere=conversation.policy.runtime.owns_all):
            with updating.discarding_damage(conversation, book):
                reader = Reader(conversation, book)
                passage = reader.contents.by_key(key)
                if passage and not reader.current(passage.file):
                    read_again(reader, [passage.file])
                    passage = reader.contents.by_key(key)
                if passage:
                    return quote(reader, passage)
        return None


def as_note(conversation: Conversation, request: str) -> str:
    """Turn a passage's id into the text of a note: the passage, or the user's words after the id, with its source."""
    ref, *own_words = request.split(None, 1)
    record, passage = BookSource(conversation).named(ref.removeprefix(f"{ORIGIN}:"))
    return f"{''.join(own_words) or passage.text} (source: {record.speaker})"


def readable_books(conversation: Conversation, everywhere: bool) -> list[Book]:
    """List a conversation's books and, for the user, those of the other projects."""
    books = shelf.books(conversation)
    if everywhere:
        own = {book.key for book in shelf.belonging(conversation)}
        others = (book for book in shelf.all_books(conversation.home) if book.key not in own)
        books += [book for book in others if not (book.removed or shelf.is_off(conversation.home, book))]
    return books


def quote(reader: Reader, passage: Passage) -> Quotation | None:
    """Return None unless the file says now what it said when it was read."""
    version = reader.current(passage.file)
    if version is None or not reader.contents.by_key(passage.key):  # the file may have been read again meanwhile
        return None
    ref = f"{passage.key:0{KEY_LENGTH}x}"
    citation = _citation(reader, passage)
    record = Record(passage.key, ref, ref, "passage", version.modified, citation, size=len(passage.section))
    return Quotation(record, passage)


def read_again(reader: Reader, names: list[str]) -> None:
    updating.read_quickly(reader, filter(None, map(reader.scanner.look_at, names)))


def _citation(reader: Reader, passage: Passage) -> str:
    """Name the file, the page and as many of the headings as fit, the innermost first."""
    place = f"{reader.cited_as}{passage.file}"
    if len(place) > _LONGEST_PATH:
        place = f"…{place[-_LONGEST_PATH:]}"
    if passage.page:
        place += f", page {passage.page}"
    headings = list(passage.headings)
    while len(headings) > 1 and len(" › ".join([place, *headings])) > _USUAL_CITATION:
        del headings[0]
    return " ".join(" › ".join([place, *headings]).split())[:LONGEST_CITATION]
