"""Checks the library for `memlab doctor`. What is damaged is deleted, since the books' own files have it all."""

import os
import sqlite3
from collections.abc import Iterator

from memlab.i18n import tr
from memlab.library import shelf
from memlab.library.contents import Contents
from memlab.library.damage import is_damage
from memlab.library.shelf import Book
from memlab.runtime.home import Home
from memlab.runtime.policy import Write
from memlab.store.repair import is_damaged
from memlab.types import Check


def examine(home: Home) -> Iterator[Check]:
    for folder in shelf.damaged(home):
        was_a_book = any(folder.glob("*.db")) or any(folder.glob("*.json"))  # and not one half added or half purged
        if home.policy.allows(Write.CONTROL):
            shelf.erase(folder)
        if not was_a_book:
            continue
        lost = tr("{path} no longer said which book it was. The book's own files are untouched", path=folder)
        yield Check(False, lost, tr("see `memlab library --all`, and add the missing book again"))
    for book in shelf.all_books(home):
        yield from _examine(home, book)


def _examine(home: Home, book: Book) -> Iterator[Check]:
    contents = Contents.of(home, book)
    if not _is_sound(contents):
        home.policy.require(Write.CONTROL)
        with book.locked():
            contents.discard()
        text = tr("The passages of the book {name} were damaged. They are read again when next needed", name=book.name)
        yield Check(True, text)
    if not (book.removed or os.path.lexists(book.path)):
        text = tr("The book {name} is not at {path}", name=book.name, path=book.path)
        advice = tr("add it from where it is now, or run `memlab library remove {name}`", name=book.name)
        yield Check(True, text, advice, warning=True)


def _is_sound(contents: Contents) -> bool:
    try:
        return not is_damaged(contents.db, thorough=True)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return False
