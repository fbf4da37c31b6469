"""Puts a query to the server, in no more time than the hook can spare."""

import time
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from memlab.errors import MemlabError
from memlab.i18n import translatable
from memlab.index import cues
from memlab.index.passages import LONGEST
from memlab.recall import Query
from memlab.recall.parsing import parse_query
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation
from memlab.runtime.manifest import tag_of
from memlab.runtime.policy import Runtime
from memlab.semantic import mirror_state, shared_mirrors
from memlab.semantic.client_pool import ClientPool
from memlab.semantic.health import record_outcome
from memlab.semantic.mirror_state import MirrorState, Place
from memlab.semantic.server_spec import spec_for
from memlab.semantic.shared_mirrors import SharedMirror
from memlab.sharing.members import Member
from memlab.store.records import Records
from memlab.types import Hit

if TYPE_CHECKING:
    from memlab.semantic.client import Client, Found, Results

NEARNESS = translatable("nearness in meaning")
_ALONE = 8  # passages that are sent on the server's word alone
_ENDS = 200  # characters from each end of a long prompt
_TIMEOUT = 10.0  # seconds, when somebody has asked for a search
_MOST_CALLS = 7  # conversations that are searched by a server that takes a call for each


def retrieve(conversation: Conversation, query: Query) -> list[Hit]:
    """Return one hit for each passage of this conversation and those that it continues, best first.

    An explicit search also covers the messages of a shared project.
    """
    one_shot = conversation.policy.runtime is Runtime.ONE_SHOT
    if query.prompt and mirror_state.exists(conversation.folder):
        with MirrorState.of(conversation) as state:
            state.set(one_shot=one_shot or None)
    if one_shot and not query.explicit:
        return []  # this process ends with the hook, sooner than a server could start
    hits: list[Hit] = []
    try:
        search = _Search(conversation, query)
        hits += search.own()
        for other in conversation.continued():
            hits += search.continued(other)
        if query.explicit:
            hits += search.project(sure_only=True)
    except MemlabError as error:
        record_outcome(conversation, error)
    return sorted(hits, key=lambda hit: hit.relevance, reverse=True)


def similar_messages(conversation: Conversation, query: Query) -> list[Hit]:
    """Return one hit for each of the nearest passages in the messages of the project's other conversations."""
    if conversation.policy.runtime is Runtime.ONE_SHOT:
        return []
    try:
        return _Search(conversation, query).project(sure_only=False)
    except MemlabError as error:
        record_outcome(conversation, error)
        return []


class _Search:
    def __init__(self, reader: Conversation, query: Query) -> None:
        self._reader = reader
        self._query = query
        self._spec = spec_for(reader.home.path, reader.settings)
        self._pool = ClientPool.of(reader.home)
        self._text = query.text
        if len(query.text) > 2 * _ENDS:
            self._text = f"{query.text[:_ENDS]} {query.text[-_ENDS:]}"
        seconds = _TIMEOUT if query.explicit else reader.settings.deadline_ms / 1000 / 2
        hook = deadline.current.get()
        if hook:
            seconds = min(seconds, hook.left / 2)
        self._end = time.monotonic() + seconds

    def own(self) -> list[Hit]:
        query, store = self._query, self._reader.store
        if not (query.explicit or store.context.newest_unseen()) or not self._is_wanted(query.answered):
            return []
        skip = set() if query.explicit else store.context.visible_seqs()
        found = self._in_mirror_of(self._reader, skip)
        if query.answered:
            return _hits(store, "", found)
        if query.explicit:
            return _hits(store, "", found | _sure(found))
        return _hits(store, "", _sure(found))

    def continued(self, other: Conversation) -> list[Hit]:
        if not self._is_wanted(answered=False):
            return []
        return self._new_here(_hits(other.store, other.tag, _sure(self._in_mirror_of(other, ()))))

    def project(self, sure_only: bool) -> list[Hit]:
        reader = self._reader
        continued = {other.id for other in reader.continued()}
        mirrors = [one for one in shared_mirrors.of_project(reader, self._spec.identity) if one.id not in continued]
        if not mirrors or reader.project is None:
            return []
        hits = []
        for mirror, found in self._in_messages_of(mirrors).items():
            if sure_only:
                found = _sure(found)
            member = Member(reader.home, mirror.id)
            if found and member.is_open(reader.project.name):
                with closing(member.store.db):
                    if member.store.meta("uid") == mirror.owner:
                        hits += _hits(member.store, tag_of(mirror.id), found)
        messages = [hit for hit in hits if mirror_state.is_message(hit.record)]
        return sorted(self._new_here(messages), key=lambda hit: hit.relevance, reverse=True)

    def _is_wanted(self, answered: bool) -> bool:
        """Most orders are near something done earlier, so only a question gets a packet that no word supports.

        A "?" does not make one: "can you run the tests?" is an order.
        """
        if self._query.explicit:
            return True
        parsed = parse_query(self._query)
        if parsed.borrowed:  # "why did that fail?" means nothing by itself
            return False
        return answered or parsed.asks or parsed.looks_back or cues.ASKS_WHETHER.found_in(self._text)

    def _new_here(self, hits: list[Hit]) -> list[Hit]:
        """Drop the records that the reader has too, as a fork has its parent's."""
        held = self._reader.store.known_refs(hit.record.ref for hit in hits)
        return [hit for hit in hits if hit.record.ref not in held]

    def _in_mirror_of(self, owner: Conversation, skip: Collection[int]) -> "Results":
        uid = owner.store.meta("uid")
        with MirrorState.of(owner) as state:
            folder = state.data
            if state.get("identity") != [self._spec.identity, uid] or not folder.is_dir():
                return {}
        return self._in_folder(folder, uid, skip, is_own=owner is self._reader)

    def _in_folder(self, folder: Path, uid: str, skip: Collection[int], is_own: bool) -> "Results":
        client = self._client(folder, is_own)
        if client is None:
            return {}
        with self._pool.using(client, hurried=True):
            return client.search(folder, uid, self._text, skip, self._end - time.monotonic())

    def _in_messages_of(self, mirrors: list[SharedMirror]) -> "dict[SharedMirror, Results]":
        if not self._spec.model:
            return {one: self._in_folder(one.data, one.owner, (), is_own=False) for one in mirrors[:_MOST_CALLS]}
        client = self._client(mirrors[0].data, is_own=False)
        if client is None:
            return {}
        with self._pool.using(client, hurried=True):
            found = client.search_messages([one.data for one in mirrors], self._text, self._end - time.monotonic())
        return {one: found[one.owner.lower()] for one in mirrors if one.owner.lower() in found}

    def _client(self, folder: Path, is_own: bool) -> "Client | None":
        """Return the running server. A prompt never waits for a start, unless there is no thread to do it meanwhile."""
        if not is_own and time.monotonic() >= self._end:
            return None
        client = self._pool.running(self._spec, folder)
        may_start = self._query.explicit or not self._reader.home.background.enabled
        if client is None and may_start and (is_own or not self._spec.process_per_folder):
            began = time.monotonic()
            client = self._pool.start(self._spec, folder)
            self._end += time.monotonic() - began
        return client


def _sure(found: "Results") -> "Results":
    """Keep the passages that may be sent although no word matches."""
    sure = [(place, one) for place, one in found.items() if one.sure][:_ALONE]
    return {place: one._replace(relevance=max(one.relevance, one.nearness)) for place, one in sure}


def _hits(store: Records, origin: str, found: "Results") -> list[Hit]:
    """Read the passages from the store, so that a server can neither invent text nor bring back what was forgotten."""
    records = store.many({place.seq for place in found})
    places = [place for place in found if place.seq in records and _fits(place, records[place.seq].size)]
    return [
        Hit(records[place.seq], (place[1:],), (text,), found[place].relevance, origin, why=_why(found[place]))
        for place, text in zip(places, store.slices(places), strict=True)
        if text
    ]


def _fits(place: Place, size: int) -> bool:
    return place.start < place.end <= min(size, place.start + LONGEST)


def _why(found: "Found") -> dict[str, float]:
    return {NEARNESS: found.nearness, "sure": found.sure}
