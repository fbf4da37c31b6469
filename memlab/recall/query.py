"""What a recall is asked."""

from dataclasses import dataclass, replace
from datetime import datetime

from memlab.recall.cues import is_small_talk
from memlab.runtime.conversation import Conversation
from memlab.store.record import Record, Source

_PART = 600  # characters of the latest answer and of the latest error
_RECENT_MESSAGES, _RECENT_RECORDS = 6, 200


@dataclass(frozen=True)
class Query:
    text: str
    at: datetime | None = None  # when it was asked, which is what "yesterday" counts from. Default: now
    explicit: bool = False  # somebody searches: everything is covered, and the weakest match is returned
    prompt: int | None = None  # the seq of the prompt's own record, if it is stored
    task: bool = False  # not a prompt, but the task in hand after a compaction
    room: int | None = None  # characters of hits that an explicit search wants. Default: a packet's
    typing: bool = False  # its last word may be unfinished
    recent: str = ""  # the latest messages before it, which `find` fills in
    recent_visible: bool = False  # whether the model still sees those
    answered: bool = False  # for further retrievers: the conversation's own index has hits for it


def head_and_tail(store: Source, record: Record, size: int) -> str:
    """A record's text, or of a long one the head and the tail."""
    if record.size <= size:
        return store.text(record.seq)
    return f"{store.text(record.seq, 0, size // 2)}\n{store.text(record.seq, record.size - size // 2)}"


def with_recent(conversation: Conversation, query: Query) -> Query:
    store = conversation.store
    before = query.prompt or store.position + 1
    said = "seq BETWEEN ? AND ? AND kind IN ('user', 'assistant') AND agent IS NULL ORDER BY seq DESC LIMIT ?"
    records = store.select(said, before - _RECENT_RECORDS, before - 1, _RECENT_MESSAGES)
    visible = [record for record in records if record.visible]
    text = "\n".join(head_and_tail(store, record, 2 * _PART) for record in visible or records[:2])
    return replace(query, recent=text, recent_visible=bool(visible))


def task_query(conversation: Conversation) -> Query | None:
    """The task in hand: the last prompt that says something, and the latest answer and error since."""
    store = conversation.store
    for prompt in store.prompts(50):
        if not is_small_talk(asked := head_and_tail(store, prompt, 4 * _PART)):
            latest = "seq > ? AND agent IS NULL AND {} ORDER BY seq DESC"
            since = [store.first(latest.format(what), prompt.seq) for what in ("kind = 'assistant'", "is_error")]
            return Query(
                "\n".join([asked, *(head_and_tail(store, record, _PART) for record in since if record)]), task=True
            )
    return None
