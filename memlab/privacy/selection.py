"""What a preview has selected, and the journal that carries it over to `forget apply`, `undo` and `purge`.

The journal holds ids and offsets, never text.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple

import orjson

from memlab.privacy.words import Span
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import Home
from memlab.store.files import digest, read_file, replace_file
from memlab.store.locks import Lock

# The ids that stand in for a conversation when the user has chosen none.
_STAND_INS = ("(terminal)", "(console)")


class Item(NamedTuple):
    """One thing to forget."""

    kind: Literal["record", "note", "file", "title"]  # the names of a conversation's branches go with its title
    holder: str  # a record's or title's conversation, a note's id, or a file's path within the data folder
    name: str = ""  # a record's short id, or the number of a note's revision


Items = frozenset[Item]


class Quote(NamedTuple):
    """Where the words of a request can be read, so that a purge can look for them again."""

    item: Item
    spans: list[Span]
    phrase: bool


@dataclass(frozen=True)
class Selection:
    by: str  # the conversation in which it was made
    items: Items
    everywhere: bool = False  # made with --all
    hidden_before: Items = frozenset()  # those of the items that an undo leaves hidden
    quote: Quote | None = None
    id: str = field(default_factory=lambda: os.urandom(8).hex())

    def belongs_to(self, conversation: Conversation) -> bool:
        if not self.everywhere:
            return self.by == conversation.id
        return conversation.policy.runtime.owns_all and (self.by == conversation.id or is_stand_in(conversation))


@dataclass
class Journal:
    previews: list[Selection] = field(default_factory=list)  # oldest first
    hidden: list[Selection] = field(default_factory=list)  # applied, and neither undone nor purged yet
    terminal_all_at: float = 0.0  # when the last preview at a terminal was made, if it had --all

    @classmethod
    def read(cls, home: Home) -> "Journal":
        """A damaged journal counts as empty. What it listed stays hidden, and a preview with --all finds it."""
        try:
            saved = orjson.loads(read_file(home.path / "forgetting.json"))
            previews = list(map(_selection, saved["previews"]))
            return cls(previews, list(map(_selection, saved["hidden"])), float(saved["terminal_all_at"]))
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return cls()

    @classmethod
    @contextmanager
    def edit(cls, home: Home) -> Iterator["Journal"]:
        with Lock(home.path / "forgetting.lock").held():
            journal = cls.read(home)
            yield journal
            if journal != cls.read(home):
                replace_file(home.path / "forgetting.json", orjson.dumps(asdict(journal), default=list))

    def preview_of(self, conversation: Conversation) -> Selection | None:
        return next((one for one in reversed(self.previews) if one.belongs_to(conversation)), None)

    def hidden_by(self, conversation: Conversation) -> list[Selection]:
        return [one for one in self.hidden if one.belongs_to(conversation)]

    def drop_previews(self, conversation: Conversation) -> None:
        self.previews = [one for one in self.previews if not one.belongs_to(conversation)]

    def close(self, items: Items, only: Selection | None = None) -> None:
        """Take items that are back or erased off the hidden selections, or off only one."""
        for index, selection in enumerate(self.hidden):
            if only is None or only.id == selection.id:
                self.hidden[index] = replace(selection, items=selection.items - items)
        self.hidden = [selection for selection in self.hidden if selection.items]


def is_stand_in(conversation: Conversation) -> bool:
    return conversation.id in _STAND_INS


def of_kind(items: Iterable[Item], kind: str) -> list[Item]:
    return sorted(item for item in items if item.kind == kind)


def revisions_in(items: Iterable[Item]) -> set[tuple[str, int]]:
    return {(item.holder, int(item.name)) for item in of_kind(items, "note")}


def note_items(revisions: Iterable[tuple[str, int]]) -> Items:
    return frozenset(Item("note", id, str(number)) for id, number in revisions)


def fingerprint(items: Iterable[Item]) -> str:
    """Return a short value that changes with the items, for checking that a question is still current."""
    return digest(repr(sorted(items)), 16)


def _selection(saved: dict[str, Any]) -> Selection:
    values = {key: frozenset(map(Item._make, saved[key])) for key in ("items", "hidden_before")}
    quote = None
    if saved["quote"]:
        item, spans, phrase = saved["quote"]
        quote = Quote(Item._make(item), [(start, end) for start, end in spans], phrase)
    return Selection(**{**saved, **values, "quote": quote})
