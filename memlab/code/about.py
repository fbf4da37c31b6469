"""The sections of `about` that give a symbol's definitions and their users."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import PurePosixPath

from memlab.code.checkout import Checkout
from memlab.code.facts import Symbol
from memlab.code.users import Sureness, users_of
from memlab.errors import MemlabError
from memlab.i18n import tr, translatable
from memlab.index.passages import without_controls
from memlab.ingest.clean import redacted
from memlab.library import shelf
from memlab.library.shelf import Book
from memlab.runtime.about_sections import Entry, Section
from memlab.runtime.conversation import Conversation

_SYMBOL = re.compile(r"(?:([\w$.:]+?)(?:\.|::|#))?(#?[\w$]+)")
_WAIT = 3.0  # seconds, for another scan of the book to end
_MOST_DEFINITIONS = 4
_MOST_USERS = 20
_LONGEST_SIGNATURE = 300  # characters
_SURENESS = {
    Sureness.SURE: translatable("sure: by import or type"),
    Sureness.LIKELY: translatable("likely: by name"),
    Sureness.NAME_ONLY: translatable("unsure: same name only"),
}


def sections(conversation: Conversation, name: str, project: str | None, for_model: bool) -> list[Section]:
    asked = _SYMBOL.fullmatch(name)
    if asked is None:
        return []
    found: list[Section] = []
    books = _books(conversation, project, for_model)
    for book in books:
        with closing(Checkout(conversation, book, wait=_WAIT)) as checkout:
            if checkout.has_code:
                label = book.name if len(books) > 1 else ""
                answer = _Answer(conversation, checkout, label, for_model)
                found += checkout.repairing(partial(answer.sections, asked[1] or "", asked[2]))
    return found


def _books(conversation: Conversation, project: str | None, for_model: bool) -> list[Book]:
    own = shelf.books(conversation)
    if for_model or not conversation.settings.enabled:
        return own
    present = conversation.project
    if present and project == present.name:
        return own
    everything = [book for book in shelf.all_books(conversation.home) if not book.removed]
    wanted = [book for book in everything if project is None or book.project in (None, project)]
    return [book for book in wanted if not shelf.is_off(conversation.home, book)]


class _Answer:
    def __init__(self, conversation: Conversation, checkout: Checkout, label: str, for_model: bool) -> None:
        self._conversation = conversation
        self._checkout = checkout
        self._label = label
        self._for_model = for_model

    def sections(self, qualifier: str, name: str) -> list[Section]:
        with suppress(MemlabError):  # another process is scanning, or the folder has grown too large
            self._checkout.update()
        definitions = self._checkout.graph.definitions_of(name)
        meant = [one for one in _qualified_by(qualifier, list(definitions)) if self._may_show(one.file)]
        meant.sort(key=lambda one: (bool(one.owner), "test" in one.file.lower()))
        shown = meant[:_MOST_DEFINITIONS]
        entries = []
        for symbol in shown:
            definition = definitions[symbol]
            text = symbol.full_name
            if not self._for_model:
                text = without_controls(redacted(self._conversation, definition.signature))[:_LONGEST_SIGNATURE]
            entries.append(self._entry(symbol.file, definition.line, text, "definition"))
        defined = Section("definitions", tr("Defined in"), entries, len(meant) - len(shown))
        return [defined, *self._users(shown)]

    def _users(self, symbols: list[Symbol]) -> Iterator[Section]:
        for symbol in symbols:
            users = users_of(self._checkout.graph, self._checkout.book.root.name, symbol)
            shown = users[: _MOST_USERS // min(2, len(symbols))]
            entries = [
                self._entry(user.file, user.line, tr(_SURENESS[user.sureness]), user.sureness.name.lower())
                for user in shown
                if self._may_show(user.file)
            ]
            title = tr("Users of {name} in {file}", name=symbol.full_name, file=without_controls(symbol.file))
            yield Section("users", title, entries, len(users) - len(shown), symbol.full_name)

    def _entry(self, file: str, line: int, detail: str, kind: str) -> Entry:
        place = "/".join(filter(None, [self._label, without_controls(file)]))
        return Entry(f"{place}:{line}", detail, "", None, 0.0, kind=kind)

    def _may_show(self, file: str) -> bool:
        return not self._checkout.scanner.withholds(file)


def _qualified_by(qualifier: str, symbols: list[Symbol]) -> list[Symbol]:
    """Pick the members of the class that stands before a name, or else what is in that module or package."""
    last = re.split(r"\.|::", qualifier)[-1]
    if not last:
        return symbols
    members = [one for one in symbols if one.owner.rpartition(".")[2] == last]
    return members or [one for one in symbols if last in PurePosixPath(one.file).with_suffix("").parts[-2:]]
