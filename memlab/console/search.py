"""Searches with the engine's own ranking, and cuts each hit to the place that matches."""

import re

from memlab.commands.reading import PAGE
from memlab.console.timeline import PREVIEW, Row, place_of, row, shortened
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
    """Show a hit by its passage that holds the most of the words."""
    is_call = hit.record.kind == "tool_call"
    texts = [" ".join(readable(passage, json=is_call).split()) for passage in hit.passages]

    def words_found(text: str) -> int:
        return len({text[start:end].lower() for start, end in highlights(text, words, typing)})

    def first_match(text: str) -> int:
        return min((start for start, _ in highlights(text, words, typing)), default=0)

    best = texts.index(max(texts, key=words_found))
    text = _around(texts[best], first_match(texts[best]))
    offset = hit.spans[best][0] + first_match(hit.passages[best])
    place = "" if hit.origin else place_of(conversation.store, hit.record)
    return Row(hit.record, place, text, highlights(text, words, typing), hit.ref, offset // PAGE + 1, hit.notes)


def literal_excerpt(store: Records, record: Record, request: str) -> Row:
    """Show where a record holds the letters that `forget preview` was given, or its start if it was named by id."""
    phrase = request.strip("\"'") or request
    wanted = re.compile("|".join(map(re.escape, [phrase, *phrase.split()])), re.IGNORECASE)
    whole = store.text(record.seq)
    first = wanted.search(whole)
    if first is None:
        return row(store, record)
    text = " ".join(_around(whole, first.start()).split())
    marks = [found.span() for found in wanted.finditer(text)]
    return Row(record, place_of(store, record), text, marks, record.ref)


def _around(text: str, at: int) -> str:
    """Cut out a preview that begins a little before `at`, at the start of a word if there is one."""
    if at <= _LEAD:
        return shortened(text, PREVIEW)
    start = max(at - _LEAD, text.find(" ", at - _LEAD, at) + 1)
    return "…" + shortened(text[start : start + PREVIEW + 1], PREVIEW)
