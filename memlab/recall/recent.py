"""Reads a conversation's latest messages, as the background of a query or as a query of their own."""

from dataclasses import replace

from memlab.index import cues
from memlab.recall.query import Query
from memlab.runtime.conversation import Conversation
from memlab.store.record import Record, Source
from memlab.store.records import Records

_PART = 600  # characters of the latest answer and of the latest error
_MESSAGES = 6
_RECORDS = 200  # how far back those messages are looked for
_PROMPTS = 50  # how far back the task in hand is looked for


def head_and_tail(store: Source, record: Record, size: int) -> str:
    """Return a record's text or, if it is longer than `size`, its head and its tail."""
    if record.size <= size:
        return store.text(record.seq)
    return f"{store.text(record.seq, 0, size // 2)}\n{store.text(record.seq, record.size - size // 2)}"


def with_recent(store: Records, query: Query) -> Query:
    """Add the messages that came just before the query."""
    before = query.prompt or store.position + 1
    messages = store.messages(before - _RECORDS, before - 1, _MESSAGES)
    visible = [record for record in messages if record.visible]
    text = "\n".join(head_and_tail(store, record, 2 * _PART) for record in visible or messages[:2])
    return replace(query, recent=text, recent_visible=bool(visible))


def task_query(conversation: Conversation) -> Query | None:
    """Describe the task in hand: the last prompt that says something, and the latest answer and error since."""
    store = conversation.store
    for prompt in store.prompts(_PROMPTS):
        asked = head_and_tail(store, prompt, 4 * _PART)
        if cues.is_routine(asked):
            continue
        since = [store.latest_answer(after=prompt.seq), store.latest_error(after=prompt.seq)]
        parts = [head_and_tail(store, record, _PART) for record in since if record]
        return Query("\n".join([asked, *parts]), task=True)
    return None
