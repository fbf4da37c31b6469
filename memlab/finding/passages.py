"""Asks the indexes for passages, and checks them against the records, which alone have the exact words."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import tantivy

from memlab.finding.excerpts import phrase_pattern
from memlab.finding.filters import Filters
from memlab.finding.indexes import UNREADABLE, PassageIndex
from memlab.finding.reach import Reach
from memlab.finding.recorded import Recorded
from memlab.index import snapshot as match
from memlab.index.documents import FAILURE, MINUTE_SHIFT, kind_tag, minute_of, split_place, split_span, tool_tag
from memlab.index.terms import is_unspaced, terms
from memlab.recall.parsing import last_word
from memlab.store.record import Record

_FEWEST_ASKED = 30  # passages from the index of a small project
_FEWEST_READ = 6  # passages of a conversation
_MARGIN = 120  # characters on each side of a passage, in which the ends of its lines are looked for
_LAST_MINUTE = 2**31
_JOINT = re.compile(r"[_./-]")
_LINE_END = re.compile(r"\n|\\n")


class Passage(NamedTuple):
    conversation: Recorded
    seq: int
    start: int
    end: int
    minute: int
    text_hash: int


class Found(NamedTuple):
    """A stretch of a record that may still be read."""

    conversation: Recorded
    record: Record
    start: int
    text: str
    exact: bool  # it has the words in a row
    passage: Passage


class Wording:
    """The words of a search, in each form that the index or a record may have them."""

    def __init__(self, text: str, typing: bool = False) -> None:
        self.text = text
        self.typing = typing
        self.pattern = phrase_pattern(text, typing)
        self.begun = ""
        if typing:
            self.begun = last_word(text)
        self.terms = terms(text[: len(text) - len(self.begun)])
        # Within a longer name or path, a name with joints has only the terms of its parts.
        self.parts = [term for term in self.terms if not _JOINT.search(term)]

    @property
    def is_unindexed(self) -> bool:
        """Whether it has only words such as "the", or signs, of which the index keeps none."""
        return bool(self.text) and not (self.parts or self.begun)

    def in_a_row(self) -> list[tantivy.Query]:
        """List the queries for passages that may have the words in a row, the likeliest first."""
        if self.begun or not self.parts or any(map(is_unspaced, self.terms)):
            return [self.anywhere]
        parts = match.phrase(self.parts)
        if self.terms == self.parts:
            return [parts]
        # The term of a whole name stands before those of its word, and so apart from its own parts in a longer path.
        wholes = [match.term(term) for term in self.terms if term not in self.parts]
        return [match.any_of([match.phrase(self.terms), match.all_of([*wholes, parts])]), parts]

    def as_if_finished(self) -> list[tantivy.Query]:
        """List the queries that take a word being typed for a whole one. Its beginning costs five times as much."""
        finished = Wording(self.text)
        if not self.begun or len(finished.parts) == len(self.parts):
            return []
        return finished.in_a_row()

    def is_spelt_in(self, text: str) -> bool:
        """Tell whether a text that has the words in a row also has their capitals."""
        return self.text == self.text.lower() or self.text in " ".join(text.split())

    @cached_property
    def anywhere(self) -> tantivy.Query:
        """Match the passages that have all the words. Without any that the index keeps, that is all of them."""
        queries = list(map(match.term, dict.fromkeys(self.parts)))
        if self.begun:
            queries.append(match.any_of([match.beginning(self.begun), *map(match.term, terms(self.begun))]))
        return match.all_of(queries or [tantivy.Query.all_query()])

    def across_a_cut(self) -> list[tantivy.Query]:
        """List the queries for words in a row that run from one passage into the next: one of the two has half."""
        middle = len(self.parts) // 2
        if not middle or self.begun:
            return []
        return [match.phrase(self.parts[:middle]), match.phrase(self.parts[middle:])]


def of_kind(kind: str) -> tantivy.Query:
    """Match one of `filters.KINDS`."""
    if kind == "error":
        return match.tag(FAILURE)
    if kind in ("call", "result"):
        return match.tag(kind_tag(f"tool_{kind}"))
    return match.tag(kind_tag(kind))


def of_tools(tools: Iterable[str]) -> tantivy.Query:
    return match.any_of(match.tag(tool_tag(tool)) for tool in tools)


def narrowed(query: tantivy.Query, filters: Filters) -> tantivy.Query:
    """Add the filters of time, to the minute, and of kind."""
    queries = [query]
    if filters.kind:
        queries.append(of_kind(filters.kind))
    if filters.since is not None or filters.until is not None:
        last = _LAST_MINUTE
        if filters.until is not None:
            last = minute_of(filters.until) + 1
        queries.append(match.during(range(minute_of(filters.since or 0), last)))
    return match.all_of(queries)


def latest(
    reach: Reach, query: tantivy.Query, most: int, only: Collection[Recorded] | None = None, repeats: bool = False
) -> list[Passage]:
    """Find about so many passages, the latest first. `repeats` keeps the earlier copies of a text in a conversation."""
    total = max(1, len(reach.listed))

    def ask(index: PassageIndex) -> Iterator[Passage]:
        snapshot = index.reader.snapshot()
        if snapshot is None:
            return
        if only is None:
            within = _readable(index, query)
        else:
            sources = [number for number, one in index.conversations.items() if one in only]
            within = match.all_of([query, match.from_sources(sources)])
        limit = most
        if not only:
            limit = max(_FEWEST_ASKED, most * len(index.conversations) // total)
        addresses = snapshot.latest(within, limit)
        columns = (snapshot.values(field, addresses) for field in ("place", "span", "traits"))
        for place, span, traits in zip(*columns, strict=True):
            source, seq, _ = split_place(place)
            text_hash, start, end = split_span(span)
            if source in index.conversations and traits:  # a mark of the index's own has no traits
                yield Passage(index.conversations[source], seq, start, end, traits >> MINUTE_SHIFT, text_hash)

    found = sorted(reach.search(ask), key=lambda one: (-one.minute, -one.seq, one.start))
    if repeats:
        return found
    distinct: dict[tuple[Recorded, int], Passage] = {}
    for one in found:
        distinct.setdefault((one.conversation, one.text_hash), one)
    return list(distinct.values())


def more_than(reach: Reach, query: tantivy.Query, number: int) -> bool:
    """Tell whether the indexes have more passages than this, readable or not. The small indexes may settle it."""
    counts: dict[Path, int] = {}

    def ask(index: PassageIndex) -> list[int]:
        snapshot = index.reader.snapshot()
        if snapshot and sum(counts.values()) <= number:
            counts[index.reader.folder] = snapshot.count(query)
        return []

    reach.search(ask, smallest_first=True)
    return sum(counts.values()) > number


def _readable(index: PassageIndex, query: tantivy.Query) -> tantivy.Query:
    if not index.left_out:
        return query
    return query.and_must_not_match(match.from_sources(index.left_out))


def read(passages: Sequence[Passage], wording: Wording, most_conversations: int, most: int = 400) -> list[Found]:
    """Read the first passages of the first conversations, since opening a store is what takes time. The order stays."""
    chosen = list(dict.fromkeys(one.conversation for one in passages))[:most_conversations]
    room = Counter(dict.fromkeys(chosen, max(_FEWEST_READ, most // max(1, len(chosen)))))
    by_conversation = defaultdict(list)
    for one in passages:
        if room[one.conversation]:
            room[one.conversation] -= 1
            by_conversation[one.conversation].append(one)
    found: dict[Passage, Found] = {}
    margin = _MARGIN + len(wording.text)
    for conversation, own in by_conversation.items():
        with suppress(*UNREADABLE):  # one damaged store costs only its own hits
            records = conversation.store.many(one.seq for one in own)
            windows = [(one.seq, max(0, one.start - margin), one.end + margin) for one in own]
            for one, (_, start, _), text in zip(own, windows, conversation.store.slices(windows), strict=True):
                if one.seq in records:
                    found[one] = _within(one, records[one.seq], start, text, wording)
    return [found[one] for one in passages if one in found]


def _within(passage: Passage, record: Record, offset: int, window: str, wording: Wording) -> Found:
    """Take a passage from the text around it, with the whole of any exact words and of lines that end near."""
    start, end = passage.start - offset, passage.end - offset
    exact = [found for found in wording.pattern.finditer(window) if found.start() < end and found.end() > start]
    if exact:
        start, end = min(start, exact[0].start()), max(end, exact[-1].end())
    line_starts = []
    if offset == 0:
        line_starts = [0]
    line_starts += [found.end() for found in _LINE_END.finditer(window, 0, start)]
    line_end = _LINE_END.search(window, max(start, end - 2))
    if line_end:
        end = max(end, line_end.end())
    elif offset + len(window) == record.size:
        end = len(window)
    start = max(line_starts, default=start)
    return Found(passage.conversation, record, offset + start, window[start:end], bool(exact), passage)


def read_exact(
    reach: Reach, wording: Wording, within: tantivy.Query, most: int, most_conversations: int
) -> list[Found]:
    """Find the latest passages of a sort that have the words in a row, one for each record."""
    found: dict[tuple[Recorded, int], Found] = {}
    for query in wording.in_a_row():
        room = most_conversations - len({conversation for conversation, _ in found})
        if room > most_conversations // 2:
            passages = latest(reach, match.all_of([query, within]), most)
            unseen = [one for one in passages if (one.conversation, one.seq) not in found]
            for one in read(unseen, wording, room):
                if one.exact:
                    found.setdefault((one.conversation, one.record.seq), one)
    return sorted(found.values(), key=lambda one: -one.record.at)
