"""A query put to T2, in no more time than the hook can spare."""

import time
from typing import TYPE_CHECKING

from memlab.errors import MemlabError
from memlab.index.passages import LONGEST
from memlab.index.slices import slices
from memlab.recall import Query
from memlab.recall.parsing import parse_query
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation
from memlab.runtime.manifest import tag_of
from memlab.semantic.client_pool import ClientPool
from memlab.semantic.health import note
from memlab.semantic.mirror_state import MirrorState, Owner, Place, exists
from memlab.semantic.server_spec import ServerSpec, spec_for
from memlab.semantic.shared_mirrors import others
from memlab.types import Hit

if TYPE_CHECKING:
    from memlab.semantic.client import Found

NEARNESS = "nearness in meaning"
_ALONE = 8  # passages from one conversation that are sent on T2's word alone
_ENDS = 200  # characters from each end of a long prompt
_TIMEOUT = 10.0  # seconds, when somebody has asked for a search


class _Search:
    def __init__(self, reader: Conversation, query: Query, spec: ServerSpec) -> None:
        self.reader, self.query, self.spec = reader, query, spec
        self.servers = ClientPool.of(reader.home)
        self.question, text = parse_query(query), query.text
        self.text = text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]} {text[-_ENDS:]}"
        hook = deadline.current.get()
        usual = _TIMEOUT if query.explicit else reader.settings.deadline_ms / 2000
        self.end = time.monotonic() + (min(usual, hook.left / 2) if hook else usual)

    def _wanted(self, answered: bool) -> bool:
        """Most orders are near something done earlier, so only a question gets a packet that no word supports.

        A "?" does not make one: "can you run the tests?" is an order.
        """
        question = self.question
        if self.query.explicit or question.borrowed:  # "why did that fail?" means nothing by itself
            return self.query.explicit
        return answered or question.asks or question.looks_back or self.text.rstrip().endswith("？")

    def own(self) -> list[Hit]:
        query, store = self.query, self.reader.store
        if not self._wanted(query.answered) or not (query.explicit or store.newest_hidden()):
            return []
        found = self._ask(self.reader, set() if query.explicit else store.visible())
        if not query.answered:
            found = found | _sure(found) if query.explicit else _sure(found)
        return _hits(self.reader, "", found)

    def of(self, other: Owner) -> list[Hit]:
        if time.monotonic() >= self.end or not self._wanted(answered=False):
            return []
        hits = _hits(other, tag_of(other.id), _sure(self._ask(other, set())))
        held = self.reader.store.db.rows  # a fork has its parent's records, under the same ids
        return [hit for hit in hits if not held("SELECT 1 FROM records WHERE ref = ?", hit.record.ref)]

    def _ask(self, owner: Owner, skip: set[int]) -> "dict[Place, Found]":
        with MirrorState.of(owner) as state:
            folder, uid = state.data, owner.store.meta("uid")
            if state.get("identity") != [self.spec.identity, uid] or not folder.is_dir():
                return {}
        server = self.servers.running(self.spec, folder)
        # A prompt never waits for a start, unless there is no thread to do it meanwhile.
        may_start = self.query.explicit or not self.reader.home.background.enabled
        if not server and may_start and (owner is self.reader or not self.spec.process_per_folder):
            began = time.monotonic()
            server = self.servers.start(self.spec, folder)
            self.end += time.monotonic() - began
        if not server:
            return {}
        with self.servers.using(server, hurried=True):
            return server.search(folder, uid, self.text, skip, self.end - time.monotonic())


def retrieve(conversation: Conversation, query: Query) -> list[Hit]:
    """One hit for each passage, best first."""
    one_shot = deadline.current.get() is not None and not conversation.home.background.enabled
    if query.prompt and exists(conversation.folder):
        with MirrorState.of(conversation) as state:
            state.set(one_shot=one_shot or None)
    if one_shot and not query.explicit:
        return []  # this process ends with the hook, sooner than a server could start
    hits: list[Hit] = []
    try:
        search = _Search(conversation, query, spec_for(conversation.home.path, conversation.settings))
        hits += search.own()
        for other in others(conversation):
            hits += search.of(other)
    except MemlabError as error:
        note(conversation, error)
    return sorted(hits, key=lambda hit: -hit.relevance)


def _sure(found: "dict[Place, Found]") -> "dict[Place, Found]":
    sure = [(place, one) for place, one in found.items() if one.sure][:_ALONE]
    return {place: one._replace(relevance=max(one.relevance, one.nearness)) for place, one in sure}


def _hits(owner: Owner, origin: str, found: "dict[Place, Found]") -> list[Hit]:
    """The text comes from the store, so a server can neither invent any nor bring back what was forgotten."""
    records = owner.store.many({place.seq for place in found})
    places = [
        place
        for place in found
        if place.seq in records and place.start < place.end <= min(records[place.seq].size, place.start + LONGEST)
    ]
    return [
        Hit(records[at.seq], (at[1:],), (text,), found[at].relevance, origin, why={NEARNESS: found[at].nearness})
        for at, text in zip(places, slices(owner.store, places), strict=True)
        if text
    ]
