"""Search results: what the engine's own ranking finds, cut to the place that matches."""

import re

from memlab.commands.reading import PAGE
from memlab.console.timeline import PREVIEW, Row, place_of, row
from memlab.index.passages import readable
from memlab.ingest.clean import redacted
from memlab.recall import Query, find, highlights
from memlab.runtime.conversation import Conversation
from memlab.store.record import Record
from memlab.store.records import Records
from memlab.types import Hit

_ROOM = 24_000  # characters of passages: about fifty results
_LEAD = 48  # characters shown before the first match


def results(conversation: Conversation, words: str) -> list[Row]:
    hits = find(conversation, Query(redacted(conversation, words), explicit=True, room=_ROOM, typing=True))
    return [excerpt(conversation, hit, words, typing=True) for hit in hits]


def excerpt(conversation: Conversation, hit: Hit, words: str, typing: bool = False) -> Row:
    texts = [" ".join(readable(passage, json=hit.record.kind == "tool_call").split()) for passage in hit.passages]
    marks = [highlights(text, words, typing) for text in texts]
    best = max(range(len(texts)), key=lambda at: len({texts[at][start:end].lower() for start, end in marks[at]}))
    text = _around(texts[best], marks[best][0][0] if marks[best] else 0)
    place = "" if hit.origin else place_of(conversation.store, hit.record)
    in_passage = next(iter(highlights(hit.passages[best], words, typing)), (0, 0))[0]
    page = (hit.spans[best][0] + in_passage) // PAGE + 1
    return Row(hit.record, place, text, highlights(text, words, typing), hit.ref, page, hit.notes)


def literally(store: Records, record: Record, request: str) -> Row:
    """Where a record holds the letters that `forget preview` was given; its start, if it was named by id."""
    phrase = request.strip("\"'")
    wanted = re.compile("|".join(map(re.escape, [phrase, *phrase.split()] if phrase else [request])), re.IGNORECASE)
    if not (first := wanted.search(whole := store.text(record.seq))):
        return row(store, record)
    text = " ".join(_around(whole, first.start()).split())
    return Row(record, place_of(store, record), text, [found.span() for found in wanted.finditer(text)], record.ref)


def _around(text: str, at: int) -> str:
    start = (text.find(" ", at - _LEAD, at) + 1 or at - _LEAD) if at > _LEAD else 0
    return "…" * bool(start) + text[start : start + PREVIEW] + "…" * (len(text) > start + PREVIEW)
