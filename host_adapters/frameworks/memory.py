"""Holds what the frameworks share. They build each request anew, so its messages say what the model still sees."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

from host_adapters.frameworks.items import Item, identify, match
from memlab import Event, Lab, MemlabError, Session, Tool, digest, tr

Folder = str | os.PathLike[str]
_REFUSED = "The user refused this call with the following feedback: "  # by this, recall knows the user's own word


class Edits(NamedTuple):
    """Says how to change this request, and only this one."""

    replaced: dict[Any, str]  # by place
    added: str  # the text of one more user message; empty if there is none
    after: Any  # the place that it follows, which stays the same from step to step; None: at the end


@cache
def _lab(home: str | None) -> Lab:
    """Keep one for each process, since applications make an integration for each request."""
    return Lab(home or None)


class Memory:
    def __init__(self, host: str, session: Session | str | None, workspace: Folder | None = None) -> None:
        self._host = host
        self._session = session
        self._workspace = workspace

    @property
    def tools(self) -> list[Tool]:
        if isinstance(self._session, Session):
            return self._session.tools()
        return _lab(os.environ.get("MEMLAB_HOME")).tools()

    def session(self, framework_id: object = None) -> Session:
        """Return the one that the application named, or else the framework's own conversation."""
        if isinstance(self._session, Session):
            return self._session
        id = self._session or framework_id
        if not id:
            message = tr("memlab needs a conversation: give it an id, or run with a thread_id.")
            raise MemlabError("bad_session", message)
        return _lab(os.environ.get("MEMLAB_HOME")).session(str(id), self._workspace, host=self._host)


def before_request(session: Session, items: Sequence[Item]) -> Edits:
    before = session.cursor or []
    new_from = max((at + 1 for at, item in enumerate(items) if item.kind != "user"), default=0)
    ids = identify(session, items, match(session, items, before), new_from, before)
    step = session.pre_step(_events(session, items, ids), visible=ids, cursor=_unkeyed(items, ids))
    if step.notice:
        logging.getLogger("memlab").warning(step.notice)
    places = {id: item.place for item, id in zip(items, ids, strict=True)}
    replaced = {places[id]: text for id, text in step.replacements.items() if id in places}
    added = list(step.messages)
    after = None
    if step.packet:
        added.append(step.packet.text)
        prompt_id = step.prompt.id if step.prompt else None
        anchor = _anchor(session.id, prompt_id, digest(step.packet.text, 16))
        if ids and anchor.get("id") not in places:
            anchor["id"] = ids[-1]
        after = places.get(anchor.get("id", ""))
    return Edits(replaced, "\n\n".join(added), after)


def after_answer(session: Session, items: Sequence[Item]) -> None:
    """Record an answer at once, since a run's last one is in no request of that run."""
    before = session.cursor or []
    ids = identify(session, items, {}, 0, before)
    session.ingest(_events(session, items, ids), cursor=[*before, *_unkeyed(items, ids)])


@lru_cache(1024)
def _anchor(session_id: str, prompt_id: str | None, packet_digest: str) -> dict[str, str]:
    """Remember which message a packet first followed, such as a failed call. There it keeps the provider's cache."""
    return {}


def _unkeyed(items: Sequence[Item], ids: Sequence[str]) -> list[str]:
    return [id for item, id in zip(items, ids, strict=True) if not item.keyed]


def _events(session: Session, items: Sequence[Item], ids: Sequence[str]) -> list[Event]:
    events = []
    for item, id in zip(items, ids, strict=True):
        event = item.as_event(id)
        if item.refusal and not session.refused([event]):  # it may have been forgotten in the framework's own words
            # Marked as more than text, so that it is never archived and restored in our words.
            event = replace(event, text=_REFUSED + item.refusal, is_error=True, image=True)
        events.append(event)
    return events
