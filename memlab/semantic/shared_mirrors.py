"""The other conversations whose mirrors a conversation may search."""

import time
from collections.abc import Iterator
from contextlib import closing

from memlab.runtime.conversation import Conversation
from memlab.semantic import mirror_state
from memlab.semantic.mirror_state import Owner
from memlab.sharing import members

_MOST_SHARED = 7  # the latest
_FRESH = 30.0  # seconds. Listing a project's conversations reads every manifest


class _Latest:
    def __init__(self) -> None:
        self.ids: list[str] = []
        self.until = 0.0

    def close(self) -> None:
        self.until = 0.0


def others(reader: Conversation) -> Iterator[Owner]:
    continued = reader.continued()
    yield from continued
    if not (members.shares(reader) and (project := reader.project)):
        return
    home, latest = reader.home, reader.resources.get(_Latest, _Latest)
    if time.monotonic() > latest.until:
        mirrored = [one for one in members.conversations(home, project.name) if mirror_state.exists(one.folder)]
        latest.ids = [one.id for one in sorted(mirrored, key=lambda one: -home.last_use(one.folder))]
        latest.until = time.monotonic() + _FRESH
    searched = {one.id for one in (reader, *continued)}
    for id in [id for id in latest.ids if id not in searched][:_MOST_SHARED]:
        if (member := members.Member(home, id)).is_open(project.name):
            with closing(member.store.db):
                yield member
