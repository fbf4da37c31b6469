"""Searches one conversation with the engine's own ranking, and cuts each hit to the line that matches best."""

import re
from collections.abc import Iterator

from memlab.console.timeline import PREVIEW, Row, one_line, place_of, row, shortened
from memlab.finding import excerpts
from memlab.index.passages import LONGEST, cut
from memlab.ingest.clean import redacted
from memlab.recall import Query, find
from memlab.runtime.conversation import Conversation
from memlab.store.record import Record
from memlab.store.records import Records
from memlab.types import Hit

_ROOM = 24_000  # characters of passages: about fifty results
_LEAD = 48  # characters shown before the first match
_LINE = re.compile(r"[^\n]+")
_REST_OF_WORD = re.compile(r"(?<=[A-Za-z])[a-z]+")
_JSON_LINE = re.compile(r"(?:[^\\\n]|\\[^n])+|(\\n)")


def results(conversation: Conversation, words: str, show: str) -> list[Row]:
    """List the records that pass the filter `show` and hold one of the words. A recall also takes their neighbours."""
    skip = conversation.store.timeline.outside(show)
    query = Query(redacted(conversation, words), explicit=True, room=_ROOM, typing=True, skip=skip)
    hits = [hit for hit in find(conversation, query) if not (show and (hit.origin or hit.record.seq in skip))]
    phrase = excerpts.phrase_pattern(words.strip('"'), typing=True)
    rows = [placed(conversation, hit, words.strip('"'), typing=True) for hit in hits]
    return sorted((found for found in rows if found.marks), key=lambda found: not phrase.search(found.text))


def placed(conversation: Conversation, hit: Hit, words: str, typing: bool = False) -> Row:
    place = "" if hit.origin else place_of(conversation.store, hit.record)
    return excerpt(hit, words, typing)._replace(place=place)


def excerpt(hit: Hit, words: str, typing: bool = False) -> Row:
    """Show a hit from its best line on, and note where in the record that line is."""
    is_call = hit.record.kind == "tool_call"
    lines = [(at, one_line(line, is_call), onward) for at, line, onward in _lines(hit, is_call)]
    lines = [line for line in lines if line[1]] or [(0, "", "")]
    best = excerpts.excerpt("\n".join(line for _, line, _ in lines), words, typing)
    at, _, onward = lines[len(best.before)]
    text = _around(one_line(onward, is_call), min((start for start, _ in best.marks), default=0))
    marks = [(start, _word_end(text, end)) for start, end in excerpts.excerpt(text, words, typing).marks]
    return Row(hit.record, "", text, marks, hit.ref, at, hit.notes)


def _word_end(text: str, at: int) -> int:
    """Go on to the end of a word that has been typed only in part."""
    rest = _REST_OF_WORD.match(text, at)
    return rest.end() if rest else at


def _lines(hit: Hit, is_call: bool) -> Iterator[tuple[int, str, str]]:
    """Yield each line's offset in the record, the line, and the passage from there on. A long line comes in pieces."""
    for (base, _), passage in zip(hit.spans, hit.passages, strict=True):
        for line in (_JSON_LINE if is_call else _LINE).finditer(passage):
            if line.lastindex:
                continue
            spans = cut(line[0]) if len(line[0]) > 2 * LONGEST else [(0, len(line[0]))]
            for start, end in spans:
                at = line.start() + start
                yield base + at, line[0][start:end], passage[at : at + 2 * LONGEST + PREVIEW]


def literal_excerpt(store: Records, record: Record, request: str) -> Row:
    """Show where a record holds the letters that `forget preview` was given, or its start if it was named by id."""
    phrase = request.strip("\"'") or request
    wanted = re.compile("|".join(map(re.escape, [phrase, *phrase.split()])), re.IGNORECASE)
    whole = one_line(store.text(record.seq), record.kind == "tool_call")
    first = wanted.search(whole)
    if first is None:
        return row(store, record)
    text = _around(whole, first.start())
    marks = [found.span() for found in wanted.finditer(text)]
    return Row(record, place_of(store, record), text, marks, record.ref)


def _around(text: str, at: int) -> str:
    """Cut out a preview that begins a little before `at`, at the start of a word if there is one."""
    if at <= _LEAD:
        return shortened(text, PREVIEW)
    start = max(at - _LEAD, text.find(" ", at - _LEAD, at) + 1)
    return "…" + shortened(text[start : start + PREVIEW + 1], PREVIEW)
