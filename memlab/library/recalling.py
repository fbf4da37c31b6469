"""Finds the passages for a prompt or a search."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from memlab.history.messages import own_words
from memlab.library import updating
from memlab.library.contents import Passage, section_of
from memlab.library.cutting import Span
from memlab.library.gate import Demand, demand_of
from memlab.library.in_view import InView
from memlab.library.ranking import Ranked, rank
from memlab.library.reading import Reader
from memlab.library.source import ORIGIN, quote, read_again, readable_books
from memlab.recall import Query
from memlab.recall.packet import FRAME, LABEL
from memlab.recall.parsing import ParsedQuery, parse_query
from memlab.recall.selection import overlaps
from memlab.runtime.conversation import Conversation
from memlab.store.record import Record
from memlab.types import Hit

_CONSIDERED = 30  # passages
_LEAST_ROOM = 200  # characters. Few passages fit into less


class _Found(NamedTuple):
    ranked: Ranked
    reader: Reader
    record: Record
    passage: Passage

    @property
    def section(self) -> int:
        return section_of(self.passage.key)

    @property
    def day(self) -> tuple[int, ...]:
        return time.localtime(max(0, self.record.at))[:3]


def find(conversation: Conversation, query: Query) -> list[Hit]:
    books = readable_books(conversation, query.everywhere)
    if not books or query.task:
        return []
    if query.is_prompt:
        query = replace(query, text=own_words(query.text))
    demand = demand_of(query)
    if demand is None:
        return []
    parsed = parse_query(query)
    readers = [Reader(conversation, book) for book in books]
    for reader in readers:
        with updating.discarding_damage(conversation, reader.book):
            if query.explicit and not query.typing:
                updating.update_for_search(conversation, reader.book)
            else:
                updating.update_for_hook(reader)
    found, stale = _choose(readers, query, parsed, demand)
    if stale:
        for reader, names in stale.items():
            with updating.discarding_damage(conversation, reader.book):
                read_again(reader, names)
        found, _ = _choose(readers, query, parsed, demand)
    if not found:
        return []
    best = found[0].ranked
    if query.explicit:  # each passage has its own id, by which it can be saved
        return [_hit([one], best) for one in found]
    if query.is_prompt:
        found = _out_of_view(conversation, found)
    return [_hit(passages, best) for passages in _by_section(_unsent(conversation, found))]


def _choose(
    readers: Sequence[Reader], query: Query, parsed: ParsedQuery, demand: Demand
) -> tuple[list[_Found], dict[Reader, list[str]]]:
    """Return the best passages that fit, and the files that were passed over because they have changed."""
    ranked = rank(readers, parsed, demand.is_met)[:_CONSIDERED]
    found: list[_Found] = []
    stale: dict[Reader, list[str]] = {}
    room = demand.room - FRAME
    if not any(map(demand.is_met, ranked)):
        return found, stale
    for one in ranked:
        if one.score < demand.floor * ranked[0].score or room < _LEAST_ROOM:
            break
        reader, passage = readers[one.book], None
        with updating.discarding_damage(reader.conversation, reader.book):
            passage = reader.contents.passage(one.id)
        if passage is None or passage.file in stale.get(reader, ()) or len(passage.text) > room:
            continue
        if any(passage.text == other.passage.text for other in found):
            continue
        quotation = quote(reader, passage)
        if quotation is None:
            stale.setdefault(reader, []).append(passage.file)
            continue
        new = _Found(one, reader, *quotation)
        size = _size(new, [] if query.explicit else found)
        if size <= room:
            found.append(new)
            room -= size
    if not any(demand.is_met(one.ranked) for one in found):
        return [], stale
    return found, stale


def _size(new: _Found, chosen: Sequence[_Found]) -> int:
    """Count the characters that a passage adds to a packet, where a section has one label and a day one line."""
    size = len(new.passage.text) + len(" … ")
    if all(one.section != new.section for one in chosen):
        size += LABEL + len(new.record.speaker)
    if chosen and all(one.day != new.day for one in chosen):
        size += len("2000-01-01:\n")
    return size


def _out_of_view(conversation: Conversation, found: list[_Found]) -> list[_Found]:
    """Leave out the files that the model has read. If the best passage is in one, the lesser ones are not needed."""
    in_view = InView(conversation)

    def is_new(one: _Found) -> bool:
        return not in_view.shows(one.reader.seen.root, one.passage.file, one.passage.text)

    if not is_new(found[0]):
        return []
    return [found[0], *filter(is_new, found[1:])]


def _unsent(conversation: Conversation, found: Sequence[_Found]) -> list[_Found]:
    """Leave out what a packet in context holds, under the id of whichever passage of its section."""
    sent: dict[int, list[Span]] = defaultdict(list)
    for (origin, key), spans in conversation.store.recalls.live_spans().items():
        if origin == ORIGIN:
            sent[section_of(key)] += spans
    return [one for one in found if not overlaps(one.passage.span, sent[one.section])]


def _by_section(found: Sequence[_Found]) -> Iterable[list[_Found]]:
    sections = defaultdict(list)
    for one in found:
        sections[one.section].append(one)
    return sections.values()


def _hit(passages: Sequence[_Found], best: Ranked) -> Hit:
    """Quote the passages of one section in the order of reading, under the id of the first, which is their best."""
    ranked, _, record, passage = passages[0]
    spans: list[Span] = []
    for start, end in sorted(one.passage.span for one in passages):
        if spans and not passage.section[spans[-1][1] : start].strip():
            start = spans.pop()[0]
        spans.append((start, end))
    texts = tuple(passage.section[start:end] for start, end in spans)
    relevance = round(0.9 * min(ranked.match, ranked.score / best.score), 3)
    why = {"score": round(ranked.score, 3), "match": round(ranked.match, 2)}
    return Hit(record, tuple(spans), texts, relevance, ORIGIN, why=why)
