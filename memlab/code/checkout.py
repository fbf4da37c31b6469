"""Keeps the graph of a book's code current, in the book's own folder or in another worktree or clone of it."""

import hashlib
import os
import re
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from functools import cached_property
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import TypeVar

from memlab.code.facts import Facts
from memlab.code.graph import Graph
from memlab.code.languages import is_code
from memlab.ingest.clean import redacted
from memlab.library.damage import is_damage
from memlab.library.scanning import File, Scan, Scanner
from memlab.library.shelf import Book
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Write
from memlab.store.files import digest, read_file
from memlab.store.locks import TIMEOUT

T = TypeVar("T")

MOST_BYTES = 2**20  # of one file
_MINIFIED = 300  # characters in an average line
_BATCH = 25  # files in a transaction


def can_parse() -> bool:
    return find_spec("ast_grep_py") is not None


class Checkout:
    """A book's code at one place. Close it afterwards."""

    def __init__(self, conversation: Conversation, book: Book, as_seen: bool = True, wait: float = TIMEOUT) -> None:
        """`as_seen` takes the conversation's own worktree. `wait` is for the book's lock, in seconds."""
        self._conversation = conversation
        self._wait = wait
        self._original = Graph(book.folder / "code.db")
        self.book = book.seen_by(conversation) if as_seen else book
        self.is_copy = self.book.root != book.root
        self.graph = self._original
        if self.is_copy:
            self.graph = Graph(book.folder / f"code-{digest(str(self.book.root), 12)}.db")

    def close(self) -> None:
        self.graph.close()
        self._original.close()

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self._conversation, self.book)

    @property
    def has_code(self) -> bool:
        return self._original.db.path.exists()

    @property
    def may_write(self) -> bool:
        return self._conversation.policy.allows(Write.CONTENT) and can_parse()

    def repairing(self, action: Callable[[], T]) -> T:
        """Run something that uses the graph. If it meets damage, make the graph again and run it once more."""
        try:
            return action()
        except sqlite3.DatabaseError as error:
            if not (is_damage(error) and self.may_write):
                raise
        with self.book.locked(self._wait):
            self.graph.delete()
            self._apply(self.scanner.scan())
        return action()

    def update(self, scan: Scan | None = None) -> None:
        """Parse every file that differs from what the graph has."""
        if self.may_write:
            self._start_as_copy()
            self._apply(scan or self.scanner.scan())

    def update_files(self, names: Iterable[str], most_bytes: int = MOST_BYTES) -> None:
        """Do the same for these files alone, but for those above a size."""
        if not self.may_write:
            return
        self._start_as_copy()
        stamps = self.graph.stamps()
        for name in names:
            file = self.scanner.look_at(name)
            if file is None and name in stamps and not os.path.lexists(self.book.root / name):
                self._drop([name])
            elif file and file.stamp != stamps.get(name) and file.size <= most_bytes:
                self._read([file])

    def delete_abandoned(self) -> None:
        """Delete the graphs of the worktrees that are gone."""
        for path in self.book.folder.glob("code-*.db"):
            with closing(Graph(path)) as graph, suppress(sqlite3.DatabaseError):
                if not os.path.lexists(graph.root or ""):
                    graph.delete()

    def _start_as_copy(self) -> None:
        if self.is_copy and not self.graph.db.path.exists():
            with self.book.locked(self._wait):
                if not self.graph.db.path.exists():
                    self.graph.copy_from(self._original, self.book.root)

    def _apply(self, scan: Scan) -> None:
        stamps = self.graph.stamps()
        self._drop([name for name in stamps if scan.is_gone(name)])
        files = [file for name, file in scan.files.items() if is_code(name) and file.stamp != stamps.get(name)]
        progress = self._conversation.home.progress
        for start in range(0, len(files), _BATCH):
            self._read(files[start : start + _BATCH])
            if progress and len(files) > _BATCH:
                progress(min(start + _BATCH, len(files)), len(files))

    def _drop(self, names: Sequence[str]) -> None:
        if names:
            with self.book.locked(self._wait), self.graph.db.write():
                for name in names:
                    self.graph.drop(name, was_deleted=not os.path.lexists(self.book.root / name))

    def _read(self, files: Sequence[File]) -> None:
        with self.book.locked(self._wait), self.graph.db.write():
            for file in files:
                self._conversation.home.background.yield_to_hooks()
                with suppress(OSError):  # what is known of it stays, and the next scan tries again
                    self._read_one(file)

    def _read_one(self, file: File) -> None:
        if file.size > MOST_BYTES:
            self._leave_empty(file)
            return
        content = read_file(Path(file.path))
        content_digest = hashlib.sha256(content).hexdigest()
        if content_digest == self.graph.digest_of(file.name):
            self.graph.restamp(file.name, file.stamp)
        elif b"\0" in content or len(content) > _MINIFIED * (content.count(b"\n") + 10):
            self._leave_empty(file)
        else:
            facts = self._parsed(file.name, content.decode("utf-8-sig", "replace"))
            self.graph.put(file.name, file.stamp, content_digest, facts)

    def _leave_empty(self, file: File) -> None:
        self.graph.drop(file.name, was_deleted=False)
        self.graph.put(file.name, file.stamp, "", Facts([], [], []))

    def _parsed(self, name: str, text: str) -> Facts:
        from memlab.code.parsing import parse

        facts = _redacted(self._conversation, parse(name, text))
        if not facts.is_whole:  # a syntax error hides definitions that are not gone
            found = {(one.owner, one.name) for one in facts.definitions}
            words = set(re.findall(r"[\w$#]+", text))
            missing = [one for one in self.graph.definitions_in(name) if (one.owner, one.name) not in found]
            facts.definitions.extend(one for one in missing if one.name in words)
        return facts


def _redacted(conversation: Conversation, facts: Facts) -> Facts:
    """Mask the secrets in signatures, and leave out whatever has a name that would be masked."""
    named = [(one.name, one.owner) for one in facts.definitions]
    names = {facts.package, *chain(*named, *(one[:3] for one in facts.imports), *(one[:2] for one in facts.uses))}
    safe = set(redacted(conversation, "\n".join(sorted(names))).split("\n")) | {""}
    definitions = [one for one in facts.definitions if safe.issuperset(one[:2])]
    signatures = "\n".join(one.signature for one in definitions)
    if redacted(conversation, signatures) != signatures:
        definitions = [one._replace(signature=redacted(conversation, one.signature)) for one in definitions]
    return facts._replace(
        definitions=definitions,
        imports=[one for one in facts.imports if safe.issuperset(one[:3])],
        uses=[one for one in facts.uses if safe.issuperset(one[:2])],
        package=facts.package if facts.package in safe else "",
    )
