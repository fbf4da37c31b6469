"""Finds the mirrors of the other conversations in a shared project, and has their messages mirrored."""

import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import Home
from memlab.semantic import mirror_state
from memlab.semantic.activation import in_use
from memlab.semantic.mirror_state import MirrorState
from memlab.sharing import members
from memlab.store.files import stat

_FRESH = 30.0  # seconds for which a project's list of conversations holds, unless one is added


class SharedMirror(NamedTuple):
    id: str  # of its conversation
    data: Path  # the server's folder
    server: str  # the identity of the server that made it
    owner: str  # the uid of the database that it was made from


class _Listing(NamedTuple):
    version: object
    until: float
    ids: list[str]  # latest first


class _Cache:
    """Spares a prompt the reading of every manifest, and the opening of every mirror's state."""

    def __init__(self) -> None:
        self.listings: dict[str, _Listing] = {}
        self.mirrors: dict[str, SharedMirror] = {}

    def close(self) -> None:
        self.listings = {}
        self.mirrors = {}


def _other_ids(reader: Conversation) -> list[str]:
    """List the project's other conversations, latest first, whether or not they may be read."""
    if reader.project is None or not members.shares(reader):
        return []
    home, project = reader.home, reader.project.name
    listings = home.resources.get(_Cache, _Cache).listings
    sessions = stat(home.sessions)
    version = sessions.st_mtime_ns if sessions else None
    listing = listings.get(project)
    if listing is None or listing.version != version or time.monotonic() > listing.until:
        found = sorted(members.conversations(home, project), key=lambda one: home.last_use(one.folder), reverse=True)
        listing = listings[project] = _Listing(version, time.monotonic() + _FRESH, [one.id for one in found])
    return [id for id in listing.ids if id != reader.id]


def of_project(reader: Conversation, server: str) -> list[SharedMirror]:
    """List the mirrors that this server made of the project's other conversations, latest first.

    Whether a conversation may be read has to be checked for each hit.
    """
    mirrors = (_mirror_of(reader.home, id) for id in _other_ids(reader))
    return [mirror for mirror in mirrors if mirror and mirror.server == server]


def _mirror_of(home: Home, id: str) -> SharedMirror | None:
    known = home.resources.get(_Cache, _Cache).mirrors
    if id in known and stat(known[id].data):  # another server or database would get another folder
        return known[id]
    if not mirror_state.exists(home.folder_of(id)):
        return None
    known.pop(id, None)
    # A damaged mirror costs only its own hits. Its conversation renews it when it is next used.
    with suppress(sqlite3.DatabaseError, MemlabError), MirrorState.of(members.Member(home, id)) as state:
        identity = state.get("identity")
        if identity and state.data.is_dir():
            known[id] = SharedMirror(id, state.data, *identity)
    return known.get(id)


def to_backfill(reader: Conversation) -> list[str]:
    """List the conversations whose earlier messages should be mirrored for this one, latest first.

    Only the shipped server gets them unasked, as another may send them elsewhere.
    """
    if reader.settings.t2_server:
        return []
    return _other_ids(reader)


def queue_messages(home: Home, id: str) -> Conversation | None:
    """Queue a conversation's earlier messages, if its own settings allow. Return it if any are waiting."""
    conversation = Conversation.of(home, id)
    conversation.refresh()
    if not (in_use(conversation) and members.shares(conversation) and conversation.store.position):
        return None
    mirror_state.begin(conversation, conversation.store.position)
    with MirrorState.of(conversation) as state:
        if not state.get("messages_queued"):  # once, so that `t2 backfill cancel` holds
            state.queue_older(None, messages_only=True)
            state.set(messages_queued=True)
        state.queue_new()
        is_waiting = state.waiting(1, messages_only=True) or not state.data.is_dir()
    return conversation if is_waiting else None
