"""Tells people what a book holds, and what was left out of it."""

import os
from collections.abc import Callable, Iterator

from memlab.i18n import tr, translatable, trn
from memlab.library import shelf
from memlab.library.contents import Contents, Version
from memlab.library.formats.kinds import MOST_PACKED_BYTES, MOST_PAGES, MOST_TEXT_BYTES
from memlab.library.scanning import Scan
from memlab.library.shelf import Book
from memlab.library.updating import discarding_damage
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section
from memlab.wording import listing, moment, size

_PROBLEMS = {
    "unreadable": translatable("{file} cannot be opened."),
    "damaged": translatable("{file} is damaged, or is not what its name says."),
    "binary": translatable("{file} is not text."),
    "encrypted": translatable("{file} is encrypted."),
    "scanned": translatable("{file} has no text: it seems to be scanned."),
    "partly_scanned": translatable("{file} has pages that are only pictures. The others were read."),
    "too_large": translatable("{file} is too large: text may have {text}, PDF and Word {packed} and {pages:,} pages."),
    "redactor_failed": translatable("{file} was withheld, because a redactor failed."),
}


def describe(conversation: Conversation, book: Book) -> Section:
    versions: list[Version] = []
    with discarding_damage(conversation, book):
        versions = sorted(Contents.of(conversation.home, book).versions().values())
    read = [version for version in versions if version.digest]
    passages = sum(version.passages for version in read)
    problems = [version for version in versions if version.problem]
    facts = [
        book.name,
        _scope(conversation, book),
        trn("{n} document", "{n} documents", len(read)),
        trn("{n} passage", "{n} passages", passages),
    ]
    if book.removed:
        facts.append(tr("removed {time}", time=moment(book.removed)))
    details = [str(book.path), *listing(list(map(_problem, problems)))]
    if not os.path.lexists(book.path):
        details.append(tr("It is not there now, so nothing is quoted from it."))
    data = {
        "id": book.key,
        "name": book.name,
        "path": str(book.path),
        "project": book.project,
        "removed": bool(book.removed),
        "documents": len(read),
        "passages": passages,
        "problems": [{"file": version.name, "problem": version.problem} for version in problems],
    }
    return Section(book.name, [" · ".join(facts), *(f"  {line}" for line in details)], data)


def left_out(book: Book, scan: Scan) -> list[str]:
    lines = [tr(_PROBLEMS["unreadable"], file=name or book.path) for name in sorted(scan.unreadable)]
    lines += [tr("{file} was left out, because never_store lists it.", file=name) for name in sorted(scan.withheld)]
    lines += [tr("{file} is a link, which is not followed.", file=name) for name in sorted(scan.links)]
    return [f"  {line}" for line in listing(lines)]


def status(conversation: Conversation) -> Section | None:
    names = [book.name for book in shelf.belonging(conversation) if not book.removed]
    if not names:
        return None
    return Section("library", [tr("Library: {names}", names=", ".join(names))], {"books": names})


def holding(conversation: Conversation, holds: Callable[[str], bool], everywhere: bool) -> Iterator[str]:
    """Name the books whose stored text has the words that the user wants to forget. Removed ones count too."""
    home = conversation.home
    for book in shelf.all_books(home) if everywhere else shelf.belonging(conversation):
        files = list(Contents.of(home, book).files_holding(holds))
        if files:
            yield tr(
                "The book {name} has these words, and stays: {files}. Edit the file and run `library add {path}`, or "
                "run `library remove` and `library purge`.",
                name=book.name,
                files=", ".join(listing(files, 5)),
                path=book.path,
            )


def _scope(conversation: Conversation, book: Book) -> str:
    if book.project is None:
        return tr("all projects")
    if shelf.is_of_project(book, conversation):
        return tr("this project")
    return book.project


def _problem(version: Version) -> str:
    limits = {"text": size(MOST_TEXT_BYTES), "packed": size(MOST_PACKED_BYTES), "pages": MOST_PAGES}
    return tr(_PROBLEMS[version.problem], file=version.name, **limits)
