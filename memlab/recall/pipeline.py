"""Finds all that a conversation may recall: its own past, what it continues, and what other retrievers offer."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from memlab.index import cues
from memlab.index.upkeep import index_of, searching
from memlab.recall.fusion import fuse, unseen
from memlab.recall.packet import FRAME, FULL, LABEL, SHORT
from memlab.recall.query import Query
from memlab.recall.recent import with_recent
from memlab.recall.selection import Sent
from memlab.runtime.conversation import Conversation
from memlab.store.records import Records
from memlab.types import Hit

if TYPE_CHECKING:
    from memlab.recall.corpus import Corpus

_GROWTH = 500  # characters that other retrievers may add to the index's packet
_FIRST_MESSAGE = 1200  # characters of it that are quoted


def find(conversation: Conversation, query: Query) -> list[Hit]:
    """Return the hits for a query, best first, or none when recall should stay quiet."""
    if not query.explicit and cues.is_routine(query.text):
        return []
    store = conversation.store
    sent = {} if query.explicit else store.recalls.live_spans()
    if query.is_prompt:
        first = _first_message(store, query.text)
        if first:
            return unseen(first, sent)
        query = with_recent(store, query)

    own = _search_own(conversation, query, sent)
    elsewhere = [
        _search(other, other.tag, replace(query, prompt=None), other.store.position, (), sent)
        for other in conversation.continued()
    ]
    query = replace(query, answered=bool(own))
    offered_own: list[Hit] = []
    for offered in conversation.hooks.call("memlab_retrieve", query=query).results:
        offered_own += [hit for hit in offered if not hit.origin and (query.explicit or not hit.record.visible)]
        elsewhere.append(unseen([hit for hit in offered if hit.origin], sent))
    if offered_own:
        own = _blended(conversation, query, own, offered_own, sent)
    hits = fuse([own, *elsewhere])
    if hits:
        conversation.hooks.call("memlab_review", hits=hits)
    return hits


def _first_message(store: Records, text: str) -> list[Hit]:
    """Answer "what did I ask first?", which shares no word with its answer, if the model no longer sees that."""
    if not cues.asks_first_message(text):
        return []
    first = store.first_prompt()
    if first is None or first.visible:
        return []
    quoted = store.text(first.seq, 0, _FIRST_MESSAGE)
    return [Hit(first, ((0, len(quoted)),), (quoted,), 1.0, notes=("first message",))]


def _search_own(conversation: Conversation, query: Query, sent: Sent) -> list[Hit]:
    store = conversation.store
    needed = store.position if query.explicit else store.context.newest_unseen()
    if not needed:
        return []
    # A hook does not wait for what the model still sees. Other callers do, so that their result is repeatable.
    if not query.prompt:
        needed = store.position
    return _search(conversation, "", query, needed, _visible(store, query), sent)


def _visible(store: Records, query: Query) -> Collection[int]:
    """Return the records that this query leaves alone: those that the model sees, or that a search skips."""
    if query.explicit:
        return query.skip
    return store.context.visible_seqs()


def _search(
    conversation: Conversation, origin: str, query: Query, needed: int, visible: Collection[int], sent: Sent
) -> list[Hit]:
    """Search a conversation's index, once it covers the records up to `needed`. A damaged one is made again."""
    from memlab.recall.index_search import search_index

    corpus = _corpus(conversation, origin, visible)
    return searching(conversation, needed, lambda: search_index(corpus, query, sent))


def _blended(conversation: Conversation, query: Query, found: list[Hit], offered: list[Hit], sent: Sent) -> list[Hit]:
    """Select again, from the index's best passages and those offered. A short packet stays short."""
    from memlab.recall.index_search import search_blended

    room = query.room or FULL
    if query.is_prompt:
        grown = FRAME + sum(LABEL + len(hit.text) for hit in found) + _GROWTH
        room = min(FULL, max(SHORT, grown))
    corpus = _corpus(conversation, "", _visible(conversation.store, query))
    return search_blended(corpus, query, sent, offered, room)


def _corpus(conversation: Conversation, origin: str, visible: Collection[int]) -> "Corpus":
    from memlab.recall.corpus import Corpus, LeftOut

    store = conversation.store
    left_out = LeftOut(visible=visible, forgotten=store.forgotten_seqs())
    return Corpus(index_of(conversation), lambda _: origin, lambda _: store, left_out)
