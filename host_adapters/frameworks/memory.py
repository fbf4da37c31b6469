"""What the frameworks share. They build each request anew, so its messages say what the model still sees."""

import logging
import os
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cache
from typing import Any, NamedTuple

from host_adapters.following import fingerprint
from memlab import Event, Kind, Lab, MemlabError, Session, Tool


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
    def name(self) -> str:
        return fingerprint(f"{self.kind} {self.key or self.call_id} {self.text}")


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
    ids = _identify(items, session.cursor or [])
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
    ids = _identify(items, [])
    session.ingest(_events(items, ids), cursor=[*(session.cursor or []), *_unkeyed(items, ids)])


def _identify(items: Sequence[Item], before: Sequence[str]) -> list[str]:
    """An id for each. Messages without one are matched against the last request: the same words may be said again."""
    ids = [item.name if item.key or item.call_id else f"{item.name}.{os.urandom(4).hex()}" for item in items]
    loose = [at for at, id in enumerate(ids) if "." in id]
    was, now = ([id.partition(".")[0] for id in listed] for listed in (before, [ids[at] for at in loose]))
    for old, new, size in SequenceMatcher(None, was, now, autojunk=False).get_matching_blocks():
        for step in range(size):
            at = loose[new + step]
            asked_anew = at == len(items) - 1 and items[at].kind == "user" and old + step < len(before) - 1
            if not asked_anew:
                ids[at] = before[old + step]
    return ids


def _unkeyed(items: Sequence[Item], ids: Sequence[str]) -> list[str]:
    return [id for item, id in zip(items, ids, strict=True) if not (item.key or item.call_id)]


def _events(items: Sequence[Item], ids: Sequence[str]) -> list[Event]:
    return [
        Event(id, item.kind, item.text, tool=item.tool, call_id=item.call_id, is_error=item.is_error, image=item.image)
        for item, id in zip(items, ids, strict=True)
    ]
