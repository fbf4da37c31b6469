"""Gives each piece of a framework's request an event id, which is the same in every request that holds it.

A message that its framework gives no id is named by its words, and by which saying of them it is: `<stem>.<number>`.
The stem is the same in every conversation, so what was forgotten stays out of a history that is copied to another id.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import count, islice
from typing import Any, NamedTuple

from memlab import Event, Kind, Session, digest

_OLD_LENGTH = 12  # of the digests in the ids that memlab 0.1.0 gave


class Item(NamedTuple):
    """A piece of a request or an answer."""

    place: Any  # where the adapter finds it again
    kind: Kind
    text: str
    key: str | None = None  # the framework's own id for it, if it has one
    tool: str | None = None
    call_id: str | None = None
    is_error: bool = False
    image: bool = False
    refusal: str | None = None  # what the user said when refusing this call

    @property
    def keyed(self) -> bool:
        return bool(self.key or self.call_id)

    @property
    def name(self) -> str:
        """It is long enough for a tombstone to take it for unique, and so to bar it in every conversation."""
        return digest(f"{self.kind} {self.key or self.call_id} {self.text}", 32)

    def as_event(self, id: str) -> Event:
        return Event(
            id, self.kind, self.text, tool=self.tool, call_id=self.call_id, is_error=self.is_error, image=self.image
        )


def match(session: Session, items: Sequence[Item], before: Sequence[str]) -> dict[int, str]:
    """Find the ids that the messages without one had in the last request, by their index in this one."""
    unkeyed = [at for at, item in enumerate(items) if not item.keyed]
    now = [items[at].name for at in unkeyed]
    was = [id.partition(".")[0] for id in before]
    if now[: len(was)] != was:
        renamed = {_old_stem(session, items[at]): stem for at, stem in zip(unkeyed, now, strict=True)}
        was = [renamed.get(stem, stem) for stem in was]
    blocks: Sequence[tuple[int, int, int]]
    if now[: len(was)] == was:  # the usual case, for which the matcher would take quadratic time over repeats
        blocks = [(0, 0, len(was))]
    else:
        blocks = SequenceMatcher(None, was, now, autojunk=False).get_matching_blocks()
    matched = {unkeyed[new + step]: before[old + step] for old, new, size in blocks for step in range(size)}
    last = len(items) - 1
    if last in matched and items[last].kind == "user" and matched[last] != before[-1]:
        del matched[last]  # it was answered, and is asked anew
    return matched


def identify(
    session: Session, items: Sequence[Item], matched: Mapping[int, str], new_from: int, before: Sequence[str]
) -> list[str]:
    """Give each item an id. Those before `new_from` are history, and the rest are being said now.

    History takes the earliest sayings, so that what was forgotten or said while off keeps the id of its tombstone.
    """
    ids = []
    keyed = _keyed_ids(session, items)
    taken = set(matched.values())
    sayings: dict[str, Iterator[str]] = {}
    for at, item in enumerate(items):
        if at in keyed:
            ids.append(keyed[at])
            continue
        if at in matched:
            ids.append(matched[at])
            continue
        if item.name not in sayings:
            sayings[item.name] = _sayings(session, item)
        free = (id for id in sayings[item.name] if id not in taken)
        if at < new_from:
            ids.append(next(free))
        else:
            taken.update(before, ids)
            ids.append(_first_unused(session, item, taken))
    return ids


def _keyed_ids(session: Session, items: Sequence[Item]) -> dict[int, str]:
    """Name the items that have a key. One that memlab 0.1.0 stored or barred keeps the shorter name that it gave."""
    names = {at: item.name for at, item in enumerate(items) if item.keyed}
    known = session.stored([*names.values(), *(name[:_OLD_LENGTH] for name in names.values())]) or set()
    unknown = {at: name[:_OLD_LENGTH] for at, name in names.items() if name not in known}
    known |= session.refused(items[at].as_event(old) for at, old in unknown.items() if old not in known)
    return names | {at: old for at, old in unknown.items() if old in known}


def _sayings(session: Session, item: Item) -> Iterator[str]:
    """Yield the ids of these words from their first saying on: those that memlab 0.1.0 gave out, then today's."""
    for id in _numbered(_old_stem(session, item)):
        if not session.stored([id]) and not session.refused([item.as_event(id)]):
            break
        yield id
    yield from _numbered(item.name)


def _first_unused(session: Session, item: Item, taken: set[str]) -> str:
    """Find the first id for these words that has neither a record nor a tombstone."""
    free = (id for id in _numbered(item.name) if id not in taken)
    size = 2
    while True:
        ids = list(islice(free, size))
        stored = session.stored(ids)
        if stored is None:  # the store cannot say, and the event must not be lost
            return f"{item.name}.{os.urandom(4).hex()}"
        used = stored | session.refused(map(item.as_event, ids))
        for id in ids:
            if id not in used:
                return id
        size *= 4


def _numbered(stem: str) -> Iterator[str]:
    return (f"{stem}.{number}" for number in count())


def _old_stem(session: Session, item: Item) -> str:
    return digest(f"{session.id} {item.name[:_OLD_LENGTH]}", _OLD_LENGTH)
