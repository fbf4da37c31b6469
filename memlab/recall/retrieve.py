"""Everything that a conversation may recall: its own past, what it continues, and what other retrievers offer."""

from collections.abc import Collection
from dataclasses import replace

from memlab.core.conversation import Conversation
from memlab.core.types import Hit
from memlab.index import cover, index_of, repair
from memlab.recall.fusion import fuse, unseen
from memlab.recall.query import Query
from memlab.recall.smalltalk import is_small_talk
from memlab.recall.spans import Sent


def find(conversation: Conversation, query: Query) -> list[Hit]:
    """The hits for a query, best first. Empty when recall should stay quiet."""
    if not query.explicit and is_small_talk(query.text):
        return []
    store = conversation.store
    sent = {} if query.explicit else store.sent()
    lists = []
    if needed := store.position if query.explicit else store.newest_hidden():
        # A hook does not wait for what the model still sees. Other callers do, so that their result is repeatable.
        needed = needed if query.prompt else store.position
        lists.append(_search(conversation, "", query, needed, () if query.explicit else store.visible(), sent))
    for other in conversation.continued():
        lists.append(_search(other, other.tag, replace(query, prompt=None), other.store.position, (), sent))
    for offered in conversation.ask("memlab_retrieve", query=replace(query, answered=any(lists))):
        lists.append(list(offered) if query.explicit else unseen(offered, sent))
    if hits := fuse(lists):
        conversation.ask("memlab_review", hits=hits)
    return hits


def _search(
    conversation: Conversation, origin: str, query: Query, needed: int, visible: Collection[int], sent: Sent
) -> list[Hit]:
    from memlab.index.index import DamagedIndex
    from memlab.recall.corpus import Corpus
    from memlab.recall.search import search

    corpus = Corpus(index_of(conversation), lambda _: origin, lambda _: conversation.store, visible=visible)
    cover(conversation, needed)
    try:
        return search(corpus, query, sent)
    except DamagedIndex as damage:
        repair(conversation, damage)
        cover(conversation, needed)
        return search(corpus, query, sent)
