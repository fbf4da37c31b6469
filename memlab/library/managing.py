"""Adds, lists, removes, restores and purges books."""

import os
import re
import sqlite3
from importlib.util import find_spec
from pathlib import Path

from memlab.errors import MemlabError
from memlab.i18n import tr, trn
from memlab.ingest.clean import well_formed
from memlab.library import report, scanning, shelf, updating
from memlab.library.contents import Contents
from memlab.library.damage import is_damage
from memlab.library.formats.kinds import is_document
from memlab.library.scanning import Scan
from memlab.library.shelf import Book
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Runtime, Write
from memlab.types import CommandResult

_PARSERS = ("charset_normalizer", "docx", "pathspec", "pypdfium2", "selectolax")
_GLOBAL = re.compile(r"^--global(?:\s+|$)|\s+--global$", re.IGNORECASE)
_WAIT = 60.0  # seconds, for another process that is reading the book


def add(conversation: Conversation, rest: str) -> CommandResult:
    """Adding a book again reads what has changed, and brings it back if it was removed."""
    conversation.policy.require(Write.CONTENT)
    if not all(map(find_spec, _PARSERS)):
        message = tr("The library needs the extra `library`: install memlab again as memlab[library].")
        raise MemlabError("not_installed", message)
    written, everywhere = _GLOBAL.subn("", rest)
    path = _existing(conversation, written)
    known = next((book for book in shelf.belonging(conversation) if _is_at(conversation, book, path)), None)
    book = known or shelf.new_book(conversation, path, bool(everywhere))
    book = book._replace(path=path, is_file=not path.is_dir(), removed=None)
    if everywhere and book.project:
        book = shelf.made_global(conversation.home, book)
    scan = updating.checked_scan(conversation, book)
    if not known and not scan.files:
        lines = [tr("{path} has no file that can be read.", path=path), *report.left_out(book, scan)]
        raise MemlabError("no_documents", "\n".join(lines))
    if known:
        with book.locked(_WAIT):
            book.save()
    else:
        book.save()
    if known and not known.removed:
        return _read(conversation, book, scan, tr("Brought {name} up to date.", name=book.name))
    return _read(conversation, book, scan, tr("Added {name}.", name=book.name))


def show(conversation: Conversation, rest: str) -> CommandResult:
    if rest.lower() not in ("", "--all"):
        forms = "`library [--all]`, `library add <path>`, `library remove|restore|purge <name>`"
        raise MemlabError("usage", tr("Usage: {forms}.", forms=forms))
    home = conversation.home
    books, others = shelf.belonging(conversation), _of_other_projects(conversation)
    if rest:
        books, others = books + others, []
    described = [report.describe(conversation, book) for book in books]
    lines = [tr("There are no books here. `library add <path>` adds one.")]
    if books:
        lines = [trn("{n} book.", "{n} books.", len(books)), *(line for one in described for line in one.lines)]
    if others:
        lines.append(
            trn("`--all` adds {n} book of other projects.", "`--all` adds {n} books of other projects.", len(others))
        )
    lines += [tr("{path} is damaged. Run `memlab doctor`.", path=folder) for folder in shelf.damaged(home)]
    return CommandResult("\n".join(lines), {"books": [one.data for one in described]})


def remove(conversation: Conversation, name: str) -> CommandResult:
    book = _named(conversation, name)
    book.remove()
    text = tr(
        "Removed {name}. `library restore {name}` brings it back; `library purge {name}` erases what memlab keeps.",
        name=book.name,
    )
    return CommandResult(text, {"name": book.name, "removed": True})


def restore(conversation: Conversation, name: str) -> CommandResult:
    conversation.policy.require(Write.CONTENT)
    book = _named(conversation, name)
    if not book.removed:
        raise MemlabError("not_removed", tr("{name} has not been removed.", name=book.name))
    book = book._replace(removed=None)
    scan = updating.checked_scan(conversation, book)
    with book.locked(_WAIT):
        book.save()
    return _read(conversation, book, scan, tr("Restored {name}.", name=book.name))


def purge(conversation: Conversation, name: str) -> CommandResult:
    book = _named(conversation, name)
    if not book.removed:
        raise MemlabError("not_removed", tr("Run `library remove {name}` first.", name=book.name))
    Contents.of(conversation.home, book).close()
    shelf.erase(book.folder)
    lines = [
        tr("Erased what memlab kept of {name}.", name=book.name),
        tr("Its own files stay, and so do your notes and what a conversation has recorded of it."),
    ]
    return CommandResult("\n".join(lines), {"name": book.name, "purged": True})


def _read(conversation: Conversation, book: Book, scan: Scan, headline: str) -> CommandResult:
    with book.locked(_WAIT):
        sections = updating.update(conversation, book, scan).sections
        contents = Contents.of(conversation.home, book)
        try:
            contents.scrub()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            contents.discard()
            updating.update(conversation, book, scan)
    described = report.describe(conversation, book)
    lines = [headline, *described.lines, *report.left_out(book, scan)]
    if not any(map(is_document, scan.files)) and not sections:
        lines.append(tr("It has no Markdown, text, reStructuredText, HTML, PDF or Word (.docx) file."))
    lines += [line for section in sections for line in section.lines]
    left_out = {"unreadable": scan.unreadable, "links": scan.links, "withheld": scan.withheld}
    data = {**described.data, **left_out, **{section.name: section.data for section in sections}}
    return CommandResult("\n".join(lines), data)


def _located(conversation: Conversation, written: str) -> Path:
    """A path starts from the user's folder at a terminal, and else from the conversation's."""
    written = written.removeprefix("-- ").strip()
    if len(written) > 1 and written[0] == written[-1] and written[0] in "\"'":
        written = written[1:-1]
    if not written or "\0" in written:
        raise MemlabError("usage", tr("Usage: {forms}.", forms="`library add <path> [--global]`"))
    start = conversation.workspace
    if start is None or conversation.policy.runtime is Runtime.TERMINAL:
        start = Path.cwd()
    return start / os.path.expanduser(written)  # noqa: PTH111 (`Path.expanduser` raises for an unknown user)


def _existing(conversation: Conversation, written: str) -> Path:
    given = _located(conversation, written)
    path = Path(os.path.realpath(given))
    if not (path.is_dir() or path.is_file()) or well_formed(str(path)) != str(path):
        raise MemlabError("not_found", tr("There is no file or folder {path}.", path=given))
    if scanning.is_withheld(conversation, given) or scanning.is_withheld(conversation, path):
        raise MemlabError("never_store", tr("never_store lists {path}, so it was not added.", path=given))
    if path.is_relative_to(conversation.home.path.resolve()):
        raise MemlabError("bad_path", tr("{path} is in memlab's own data folder.", path=given))
    if path.is_file() and not is_document(path.name):
        message = tr(
            "{path} is no Markdown, text, reStructuredText, HTML, PDF or Word (.docx) file. For code, add its folder.",
            path=given,
        )
        raise MemlabError("no_documents", message)
    return path


def _is_at(conversation: Conversation, book: Book, path: Path) -> bool:
    return path in (book.path, book.seen_by(conversation).path)


def _of_other_projects(conversation: Conversation) -> list[Book]:
    """Only the user may know of those."""
    if not conversation.policy.runtime.owns_all:
        return []
    own = {book.key for book in shelf.belonging(conversation)}
    return [book for book in shelf.all_books(conversation.home) if book.key not in own]


def _named(conversation: Conversation, name: str) -> Book:
    """Find a book by its name or its path: among this project's first."""
    path = Path(os.path.realpath(_located(conversation, name)))
    name = name.strip("\"'")
    for books in (shelf.belonging(conversation), _of_other_projects(conversation)):
        meant = [book for book in books if name in (book.name, book.key)]
        meant = meant or [book for book in books if _is_at(conversation, book, path)]
        if len(meant) > 1:
            ids = ", ".join(f"{book.key} ({book.path})" for book in meant)
            raise MemlabError("ambiguous", tr("Several books fit. Name one by its id: {ids}.", ids=ids))
        if meant:
            return meant[0]
    raise MemlabError("not_found", tr("There is no book {name}. `library` lists them.", name=f"{name!r:.60}"))
