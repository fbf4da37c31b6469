"""What the frameworks share. They build each request anew, so its messages say what the model still sees."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import count
from typing import Any, NamedTuple

from memlab import Event, Kind, Lab, MemlabError, Session, Tool, digest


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

    @property
    def keyed(self) -> bool:
        return bool(self.key or self.call_id)

    @property
    def name(self) -> str:
        return digest(f"{self.kind} {self.key or self.call_id} {self.text}", 12)


class Edits(NamedTuple):
    """How to change this request, and only this one."""

    replaced: dict[Any, str]  # by place
    added: str  # the text of one more user message; empty if there is none
    after: Any  # the place of the human's prompt, where it stays the same from step to step; None: at the end


@cache
def _lab(home: str | None) -> Lab:
    """One for each process, since applications make an integration for each request."""
    return Lab(home or None)


class Memory:
    def __init__(self, host: str, session: Session | str | None) -> None:
        self._host = host
        self._session = session

    @property
    def tools(self) -> list[Tool]:
        if isinstance(self._session, Session):
            return self._session.tools()
        return _lab(os.environ.get("MEMLAB_HOME")).tools()

    def session(self, framework_id: object = None) -> Session:
        """The one that the application named, or else the framework's own conversation."""
        if isinstance(self._session, Session):
            return self._session
        if not (id := self._session or framework_id):
            raise MemlabError("bad_session", "memlab needs a conversation: give it an id, or run with a thread_id.")
        return _lab(os.environ.get("MEMLAB_HOME")).session(str(id), host=self._host)


def before_request(session: Session, items: Sequence[Item]) -> Edits:
    before = session.cursor or []
    asked = max((at + 1 for at, item in enumerate(items) if item.kind != "user"), default=0)
    ids = _identify(session, items, _matched(session, items, before), asked, before)
    step = session.pre_step(_events(items, ids), visible=ids, cursor=_unkeyed(items, ids))
    if step.notice:
        logging.getLogger("memlab").warning(step.notice)
    replaced = {
        item.place: step.replacements[id] for item, id in zip(items, ids, strict=True) if id in step.replacements
    }
    added = "\n\n".join([*step.messages, *([step.packet.text] if step.packet else [])])
    return Edits(replaced, added, next((item.place for item in reversed(items) if item.kind == "user"), None))


def after_answer(session: Session, items: Sequence[Item]) -> None:
    """A run's last answer is in no request of that run."""
    before = session.cursor or []
    ids = _identify(session, items, {}, 0, before)
    session.ingest(_events(items, ids), cursor=[*before, *_unkeyed(items, ids)])


def _stem(session: Session, item: Item) -> str:
    """With the conversation in it, since what is forgotten under an id is refused in every conversation."""
    return digest(f"{session.id} {item.name}", 12)


def _matched(session: Session, items: Sequence[Item], before: Sequence[str]) -> dict[int, str]:
    """By place, the ids that the messages without one had in the last request."""
    loose = [at for at, item in enumerate(items) if not item.keyed]
    was, now = [id.partition(".")[0] for id in before], [_stem(session, items[at]) for at in loose]
    grown = now[: len(was)] == was  # the usual case, for which the matcher would take quadratic time over repeats
    blocks = [(0, 0, len(was))] if grown else SequenceMatcher(None, was, now, autojunk=False).get_matching_blocks()
    matched = {loose[new + step]: before[old + step] for old, new, size in blocks for step in range(size)}
    if (last := len(items) - 1) in matched and items[last].kind == "user" and matched[last] != before[-1]:
        del matched[last]  # it was answered, and is asked anew
    return matched


def _identify(
    session: Session, items: Sequence[Item], matched: Mapping[int, str], new_from: int, before: Sequence[str]
) -> list[str]:
    """An id for each. One that has none is named by its words and by which saying of them it is.

    Old history takes the earliest sayings, so that what was forgotten or said while off keeps the id of its tombstone.
    """
    ids, taken = [], set(matched.values())
    sayings: defaultdict[str, Iterator[int]] = defaultdict(count)
    for at, item in enumerate(items):
        if item.keyed or at in matched:
            ids.append(matched.get(at) or item.name)
            continue
        stem = _stem(session, item)
        free: Iterator[str] = (id for number in sayings[stem] if (id := f"{stem}.{number}") not in taken)
        if at >= new_from:
            taken.update(before)
            free = _unused(session, free, item.text)
        ids.append(next(free))
    return ids


def _unused(session: Session, ids: Iterator[str], text: str) -> Iterator[str]:
    """Those that have neither a record nor a tombstone."""
    conversation = session.conversation
    with conversation.faults.guard("store"):
        conversation.writer.flush()
        for id in ids:
            if not conversation.store.known([id]) and not conversation.home.tombstones.buried([(id, text)]):
                yield id
    yield f"{next(ids).partition('.')[0]}.{os.urandom(4).hex()}"  # the store cannot say, and the event must not be lost


def _unkeyed(items: Sequence[Item], ids: Sequence[str]) -> list[str]:
    return [id for item, id in zip(items, ids, strict=True) if not item.keyed]


def _events(items: Sequence[Item], ids: Sequence[str]) -> list[Event]:
    return [
        Event(id, item.kind, item.text, tool=item.tool, call_id=item.call_id, is_error=item.is_error, image=item.image)
        for item, id in zip(items, ids, strict=True)
    ]
