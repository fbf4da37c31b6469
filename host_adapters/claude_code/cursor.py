"""What is kept between hooks: how far the transcript was read, and what hooks said ahead of it. It holds no text.

The fields' names are stored, so they cannot change.
"""

from dataclasses import dataclass, field
from typing import Any, Self

from host_adapters.common.values import as_object


@dataclass
class Cursor:
    # The transcript, as far as it was read.
    turns: list[tuple[float, str]] = field(default_factory=list)  # when each of the latest began, and its prompt id
    repeats: dict[str, int] = field(default_factory=dict)  # how often each message has occurred in its turn
    rows: dict[str, list[str]] = field(default_factory=dict)  # the latest rows' event ids, by `row_key`
    last: tuple[str, str] | None = None  # key and id of the latest message, until a hook brings one
    names_turns: bool = False  # as newer versions do; those also keep the last round when they compact
    agents_read: bool = False
    parent: str = ""  # the conversation whose records this fork has taken over
    copies_until: float = 0  # the time of the latest compaction or unmarked fork. An older row may be a copy
    forked_at: float = 0  # if the parent's version does not mark the rows that a fork begins with
    title: tuple[int, str] = (0, "")  # the rank and digest of the title given last

    # Hooks.
    heard: dict[str, str] = field(default_factory=dict)  # key -> id of events that the transcript has yet to show
    turn: str = ""  # the turn in progress
    round: list[str] = field(default_factory=list)  # ids of its latest prompt or batch of tools
    compacted: bool = False  # and nothing has been said since
    rewritten: bool = False  # a mod has answered a compaction, and its copies are still to be read
    guessed: list[str] | None = None  # what a compaction was taken to keep, until its row comes and says
    ended: float = 0  # saving it makes this the conversation last used, which is the one that a /clear has left

    @classmethod
    def load(cls, saved: object) -> Self:
        return cls(**{name: value for name, value in as_object(saved).items() if name in cls.__dataclass_fields__})


def row_key(uuid: object) -> str:
    return str(uuid)[-12:]


def keep_latest(entries: dict[str, Any], most: int) -> None:
    while len(entries) > most:
        del entries[next(iter(entries))]
