"""Reads one of a book's files into its contents, and tells whether what was read is still what the file says."""

import hashlib
import threading
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from memlab.index.snapshot import TERMS
from memlab.ingest.clean import WITHHELD, redacted, well_formed
from memlab.library.contents import Contents, Version
from memlab.library.formats.document import PAGE, Document, Section, UnreadableError
from memlab.library.formats.kinds import MOST_PAGES, kind_of
from memlab.library.scanning import File, Scanner
from memlab.library.shelf import Book
from memlab.runtime.conversation import Conversation
from memlab.store.files import digest, read_file

_FORMAT = 2  # count up when the parsers or the cutting change: every file is then read again
_TICK = 2  # seconds: two writes this close can leave a file the same times
_MAY_PASS = ("unreadable", "redactor_failed")  # problems that are not the content's, so each scan tries again
_LONGEST_HEADING = 300  # characters
_parsing = threading.Lock()  # for PDFium


class Reader:
    """Serves one book during one call. Hold the book's lock to `read`."""

    def __init__(self, conversation: Conversation, book: Book) -> None:
        self.conversation = conversation
        self.book = book
        self.contents = Contents.of(conversation.home, book)
        redactors = conversation.hooks.call("memlab_redactor").results
        names = sorted(getattr(redactor, "__qualname__", type(redactor).__name__) for redactor in redactors)
        self._method = digest(f"{_FORMAT} {TERMS} {names} {conversation.settings.redact_patterns}", 16)

    @cached_property
    def seen(self) -> Book:
        """The book with the path that it has in this conversation's worktree."""
        return self.book.seen_by(self.conversation)

    @cached_property
    def cited_as(self) -> str:
        """What stands before a file's name in a citation: its folder's path in the workspace, or the book's name."""
        root, workspace = self.seen.root, self.conversation.workspace
        if workspace and root.is_relative_to(workspace):
            return "".join(f"{name}/" for name in root.relative_to(workspace).parts)
        if workspace and workspace.is_relative_to(root):
            return "../" * len(workspace.relative_to(root).parts)
        return "" if self.book.is_file else f"{self.book.name}/"

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.conversation, self.book)

    @cached_property
    def _seen_scanner(self) -> Scanner:
        if self.seen == self.book:
            return self.scanner
        return Scanner(self.conversation, self.seen)

    def is_due(self, file: File, known: Version | None) -> bool:
        """Tell by its times and size alone whether a file has to be looked into."""
        return known is None or (known.stamp, known.method) != (file.stamp, self._method) or known.problem in _MAY_PASS

    def current(self, name: str) -> Version | None:
        """Return a file's version if its passages may be quoted: the file, in this worktree, still says the same."""
        known = self.contents.version(name)
        file = self._seen_scanner.look_at(name)
        if known is None or file is None or not known.digest or known.method != self._method:
            return None
        if known.stamp == file.stamp:
            return known
        try:
            is_same = _digest(_content(file)) == known.digest
        except UnreadableError:
            return None
        return known if is_same else None

    def read(self, file: File, most: int | None = None, report: Callable[[float], None] = lambda share: None) -> bool:
        """Bring a document's passages up to date. One that cannot be read keeps its old ones, which are not quoted.

        With `most`, leave a document of more characters for later, and return False. `report` gets the share
        of the work that is done.
        """
        known = self.contents.version(file.name)
        is_settled = abs(time.time() - file.modified) > _TICK
        version = Version(file.name, file.stamp if is_settled else "", "", self._method, file.modified)
        try:
            content = _content(file)
            version = version._replace(digest=_digest(content))
            if known and (known.digest, known.method) == (version.digest, version.method):
                if known.stamp != version.stamp:
                    self.contents.note(known._replace(stamp=version.stamp))
                return True
            document = Document(most or MOST_PAGES * PAGE, lambda share: report(share / 2))
            _parse(file, content, document, wait=most is None)
            sections = []
            for section in document.sections:
                sections.append(self._redacted(section))
                report((1 + len(sections) / len(document.sections)) / 2)
        except UnreadableError as error:
            if most is not None and error.problem == "too_large":
                return False
            failed = version._replace(digest="", problem=error.problem, passages=known.passages if known else 0)
            if failed != known:
                self.contents.note(failed)
        else:
            self.contents.replace(version._replace(problem=document.problem), sections)
        return True

    def _redacted(self, section: Section) -> Section:
        texts = [redacted(self.conversation, well_formed(text)) for text in (*section.headings, section.text)]
        if WITHHELD in texts:
            raise UnreadableError("redactor_failed")
        return Section(tuple(heading[:_LONGEST_HEADING] for heading in texts[:-1]), section.page, texts[-1])


def _content(file: File) -> bytes:
    if file.size > kind_of(file.name).most_bytes:
        raise UnreadableError("too_large")
    try:
        return read_file(Path(file.path))
    except OSError:
        raise UnreadableError("unreadable") from None


def _parse(file: File, content: bytes, document: Document, wait: bool) -> None:
    if not _parsing.acquire(blocking=wait):
        raise UnreadableError("too_large")  # for now: the other thread's file may take long
    try:
        kind_of(file.name).parse(content, document)
    finally:
        _parsing.release()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
