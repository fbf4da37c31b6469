"""Everything that a conversation may recall: its own past, what it continues, and what other retrievers offer."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from memlab.index.upkeep import cover, index_of, repair
from memlab.recall.cues import is_small_talk
from memlab.recall.fusion import blend, fuse, unseen
from memlab.recall.opening import opening
from memlab.recall.packet import FRAME, LABEL
from memlab.recall.query import Query, with_recent
from memlab.recall.spans import Sent
from memlab.runtime.conversation import Conversation
from memlab.types import Hit

if TYPE_CHECKING:
    from memlab.recall.corpus import Corpus

_GROWTH = 500  # characters that other retrievers may add to the index's packet


def find(conversation: Conversation, query: Query) -> list[Hit]:
    """The hits for a query, best first. Empty when recall should stay quiet."""
    if not query.explicit and is_small_talk(query.text):
        return []
    store = conversation.store
    sent = {} if query.explicit else store.sent()
    if not (query.explicit or query.task) and (first := opening(store, query.text)):
        return unseen(first, sent)
    lists: list[list[Hit]] = [[]]  # the first is of its own records
    if not (query.explicit or query.task):
        query = with_recent(conversation, query)
    if needed := store.position if query.explicit else store.newest_hidden():
        # A hook does not wait for what the model still sees. Other callers do, so that their result is repeatable.
        needed = needed if query.prompt else store.position
        lists[0] = _search(conversation, "", query, needed, () if query.explicit else store.visible(), sent)
    for other in conversation.continued():
        lists.append(_search(other, other.tag, replace(query, prompt=None), other.store.position, (), sent))
    own: list[Hit] = []
    for offered in conversation.hooks.call("memlab_retrieve", query=replace(query, answered=bool(lists[0]))).results:
        own += [hit for hit in offered if not hit.origin and (query.explicit or not hit.record.visible)]
        others = [hit for hit in offered if hit.origin]
        lists.append(others if query.explicit else unseen(others, sent))
    if own:
        lists[0] = _blended(conversation, query, lists[0], own, sent)
    if hits := fuse(lists):
        conversation.hooks.call("memlab_review", hits=hits)
    return hits


def _blended(conversation: Conversation, query: Query, found: list[Hit], offered: list[Hit], sent: Sent) -> list[Hit]:
    """The packet chosen anew, from the index's best passages and those offered. A short one stays short."""
    from memlab.recall.gate import FULL, SHORT
    from memlab.recall.index_search import passages

    corpus = _corpus(conversation, "", () if query.explicit else conversation.store.visible())
    grown = FRAME + sum(LABEL + len(hit.text) for hit in found) + _GROWTH
    room = query.room or FULL if query.explicit or query.task else min(FULL, max(SHORT, grown))
    return blend(passages(corpus, query) if found else [], offered, sent, room)


def _corpus(conversation: Conversation, origin: str, visible: Collection[int]) -> "Corpus":
    from memlab.recall.corpus import Corpus, LeftOut

    store = conversation.store
    forgotten = {seq for (seq,) in store.db.rows("SELECT seq FROM records WHERE forgotten IS NOT NULL")}
    return Corpus(index_of(conversation), lambda _: origin, lambda _: store, LeftOut((), visible, forgotten))


def _search(
    conversation: Conversation, origin: str, query: Query, needed: int, visible: Collection[int], sent: Sent
) -> list[Hit]:
    from memlab.index.index import DamagedIndex
    from memlab.recall.index_search import search_index

    corpus = _corpus(conversation, origin, visible)
    cover(conversation, needed)
    try:
        return search_index(corpus, query, sent)
    except DamagedIndex as damage:
        repair(conversation, damage)
        cover(conversation, needed)
        return search_index(corpus, query, sent)
