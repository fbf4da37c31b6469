"""Finds the passages for a prompt or a search."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from memlab.history.messages import own_words
from memlab.library import updating
from memlab.library.cutting import LONGEST_PASSAGE
from memlab.library.gate import Demand, demand_of
from memlab.library.in_view import InView
from memlab.library.ranking import Ranked, rank
from memlab.library.reading import Reader
from memlab.library.source import ORIGIN, Quotation, quote, read_again, readable_books
from memlab.recall import Query
from memlab.recall.packet import FRAME, LABEL
from memlab.recall.parsing import ParsedQuery, parse_query
from memlab.runtime.conversation import Conversation
from memlab.types import Hit

_CONSIDERED = 40  # passages


class _Found(NamedTuple):
    ranked: Ranked
    reader: Reader
    quotation: Quotation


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
    if query.is_prompt:
        found = _out_of_view(conversation, found)
    return [_hit(one, found[0].ranked) for one in found]


def _choose(
    readers: Sequence[Reader], query: Query, parsed: ParsedQuery, demand: Demand
) -> tuple[list[_Found], dict[Reader, list[str]]]:
    """Return the best passages that fit, and the files that were passed over because they have changed."""
    ranked = rank(readers, query.text, parsed, demand.is_met)[:_CONSIDERED]
    found: list[_Found] = []
    stale: dict[Reader, list[str]] = {}
    room = demand.room - FRAME
    if not any(map(demand.is_met, ranked)):
        return found, stale
    for one in ranked:
        if one.score < demand.floor * ranked[0].score or room < LONGEST_PASSAGE // 2:
            break
        reader, passage = readers[one.book], None
        with updating.discarding_damage(reader.conversation, reader.book):
            passage = reader.contents.passage(one.id)
        if passage is None or passage.file in stale.get(reader, ()):
            continue
        if any(passage.text == other.quotation.passage.text for other in found):
            continue
        if LABEL + len(passage.text) > room:
            continue
        quotation = quote(reader, passage)
        if quotation is None:
            stale.setdefault(reader, []).append(passage.file)
            continue
        size = LABEL + len(quotation.record.speaker) + len(passage.text)
        if size <= room:
            found.append(_Found(one, reader, quotation))
            room -= size
    if not any(demand.is_met(one.ranked) for one in found):
        return [], stale
    return found, stale


def _out_of_view(conversation: Conversation, found: list[_Found]) -> list[_Found]:
    """Leave out the files that the model has read. If the best passage is in one, the lesser ones are not needed."""
    in_view = InView(conversation)

    def is_new(one: _Found) -> bool:
        passage = one.quotation.passage
        return not in_view.shows(one.reader.seen.root / passage.file, passage.text)

    if not found or not is_new(found[0]):
        return []
    return [found[0], *filter(is_new, found[1:])]


def _hit(found: _Found, best: Ranked) -> Hit:
    ranked, (record, passage) = found.ranked, found.quotation
    relevance = round(0.9 * min(ranked.match, ranked.score / best.score), 3)
    why = {"score": round(ranked.score, 3), "match": round(ranked.match, 2)}
    return Hit(record, (passage.span,), (passage.text,), relevance, ORIGIN, why=why)
