"""Searches records for a person or the model: a record's id first, then the exact words, then the ranker's choice."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import tantivy

from memlab.errors import MemlabError
from memlab.finding import passages
from memlab.finding.excerpts import Excerpt, call_line, call_text, excerpt
from memlab.finding.file_turns import FileTurns
from memlab.finding.filters import Filters
from memlab.finding.listing import Summary, summaries_of
from memlab.finding.lookup import records_named
from memlab.finding.passages import Found, Wording
from memlab.finding.ranked import ranked_hits
from memlab.finding.reach import Reach
from memlab.finding.recorded import Recorded
from memlab.history import tools
from memlab.index import snapshot as match
from memlab.index.documents import MESSAGE
from memlab.index.exits import stored_has_failed
from memlab.index.passages import readable
from memlab.ingest.clean import redacted
from memlab.recall import highlights
from memlab.runtime.calls import SHELLS
from memlab.runtime.manifest import provenance
from memlab.store.record import Record
from memlab.types import Hit

MOST = 100  # matches

_ENOUGH = 12  # matches, after which no looser search is made
_ASKED = 150  # passages of each sort
_OPENED = (30, 20, 10)  # conversations: for the words in a row, for the words anywhere, for words across a cut
_FURTHER_BACK = 1000, 80  # passages and conversations
_IS_ONLY_AN_ID = re.compile(r"(?:^|:)[a-z][2-9][a-z2-9]{3}$")  # a host's event id may also be a word
_QUESTION = re.compile(r"(?:why|what|how|when|where|which|who) (?:\S+ ){2}", re.IGNORECASE)
_FROM_ONE = 3  # matches of a conversation, before those of the others get their turn
_LONGEST_PHRASE = 500  # characters
_CALL_READ = 200_000  # characters
_RECORD_START = 600  # characters of a record that was asked for by its id
_EXACT, _LOOSE = 0.9, 0.4  # relevances


@dataclass(eq=False)
class Match:
    """A hit, and how to show it. The record's store is read only for the matches that are shown."""

    hit: Hit
    recorded: Recorded | None  # None for a note
    exact: bool
    words: str
    typing: bool = False

    @property
    def conversation(self) -> str | None:
        if self.recorded:
            return self.recorded.id
        return None

    @property
    def provenance(self) -> tuple[str, ...]:
        if self.recorded:
            return provenance(self.recorded.manifest)
        return ()

    @cached_property
    def call(self) -> str:
        """The call that the record is or answers, on one line. Empty for a message."""
        record = self.hit.record
        if self.recorded is None or not record.kind.startswith("tool_"):
            return ""
        call: Record | None = record
        if record.kind != "tool_call":
            call = self.recorded.store.call_of(record)
        if call is None:
            return ""
        return call_line(call.tool, self.recorded.store.text(call.seq, 0, _CALL_READ), self.recorded.workspace)

    @cached_property
    def excerpt(self) -> Excerpt:
        record = self.hit.record
        is_call = record.kind == "tool_call"
        if is_call and self.recorded and record.size <= _CALL_READ:
            text = call_text(record.tool, self.recorded.store.text(record.seq), self.recorded.workspace)
            found = excerpt(text, self.words, self.typing)
            return found._replace(before=found.before[-3:], after=found.after[:3])
        text = "\n…\n".join(readable(passage, json=is_call) for passage in self.hit.passages)
        return excerpt(text, self.words, self.typing)


class Group(NamedTuple):
    summary: Summary | None  # None for notes
    matches: list[Match]


def search(
    reach: Reach, words: str, filters: Filters | None = None, typing: bool = False, for_person: bool = False
) -> list[Match]:
    """Return the best matches. Words in double quotes must stand in a row.

    The ranker also offers the neighbours of a match. A person gets the calls and results among them for a question.
    """
    words = redacted(reach.asker, words.strip())
    quoted = re.fullmatch(r'"([^"]+)"', words)
    wording = Wording(words[:_LONGEST_PHRASE], typing)
    if quoted:
        wording = Wording(quoted[1][:_LONGEST_PHRASE])
    finder = _Finder(reach, wording, filters or Filters(), is_question=bool(_QUESTION.match(words)))
    named = finder.by_id()
    if named and _IS_ONLY_AN_ID.search(words):
        return named
    exact, loose = finder.in_a_row()
    ranked: list[Match] = []
    if words and not quoted:
        ranked = finder.ranked(words, has_enough=len(exact) >= _ENOUGH)
        if max(len(exact), len(ranked)) < _ENOUGH and not (ranked and finder.is_question):
            more_exact, more_loose = finder.anywhere()
            exact, loose = exact + more_exact, loose + more_loose
    elif quoted:  # notes and books are found only by the ranker
        ranked = [one for one in finder.ranked(wording.text, has_enough=True) if one.recorded is None]
    if not (exact or finder.is_question or any(one.exact for one in ranked)):
        exact = finder.across_a_cut()
    if quoted or named:
        loose, ranked = [], [one for one in ranked if one.exact]
    if not words:
        loose.sort(key=lambda one: -one.hit.record.at)
    exact = _in_order([*(one for one in ranked if one.exact), *exact], wording)
    if for_person and not finder.is_question:
        ranked = _without_neighbouring_tools(ranked)
    if exact and reach.is_users:
        ranked = [one for one in ranked if one.recorded is None or excerpt(one.hit.text, words, typing).marks]
    return _distinct([*named, *exact, *ranked, *loose])[:MOST]


def grouped(reach: Reach, matches: Sequence[Match]) -> list[Group]:
    """Put each conversation's matches together, in the order of its best. Exact matches stay ahead of all others."""
    groups: dict[tuple[bool, bool, Recorded | None], list[Match]] = {}
    for one in matches:
        groups.setdefault((one.exact, one.hit.record.kind == "passage", one.recorded), []).append(one)
    summaries = summaries_of(reach, (recorded for *_, recorded in groups if recorded))
    return [Group(summaries[recorded.id] if recorded else None, group) for (*_, recorded), group in groups.items()]


class _Finder:
    """Makes the searches of one request, each within its filters."""

    def __init__(self, reach: Reach, wording: Wording, filters: Filters, is_question: bool) -> None:
        self.reach = reach
        self.wording = wording
        self.filters = filters
        self.turns: FileTurns | None = None
        self.only: set[Recorded] | None = None
        if filters.file:
            self.turns = FileTurns(reach, filters.file)
            self.only = self.turns.conversations
        self.is_question = is_question  # then the ranker has the answer, and the exact words get only a glance
        self._seen: set[passages.Passage] = set()
        self._sorts: dict[tantivy.Query, list[list[passages.Passage]]] = {}  # two searches may have one query

    def by_id(self) -> list[Match]:
        found = []
        with suppress(MemlabError):  # then it is only a word
            for recorded, source, record, origin in records_named(self.reach, self.wording.text):
                text = source.text(record.seq, 0, _RECORD_START)
                found.append(self._match(Hit(record, ((0, len(text)),), (text,), 1.0, origin), recorded, True))
        return found

    def in_a_row(self) -> tuple[list[Match], list[Match]]:
        """Return the exact matches, and the near misses that were read on the way."""
        if self.is_question:
            return _split(self._read(self.wording.in_a_row()[0], _OPENED[2], by_sort=False))
        found: list[Match] = []
        for query in [*self.wording.as_if_finished(), *self.wording.in_a_row()]:
            if sum(one.exact for one in found) < _ENOUGH:
                found += self._read(query, _OPENED[0])
        if self.wording.parts and not any(one.exact and self.wording.is_spelt_in(one.hit.text) for one in found):
            found = self._look_further_back() + found
        return _split(found)

    def anywhere(self) -> tuple[list[Match], list[Match]]:
        return _split(self._read(self.wording.anywhere, _OPENED[1]))

    def across_a_cut(self) -> list[Match]:
        halves = [query for query in self.wording.across_a_cut() if not passages.more_than(self.reach, query, _ASKED)]
        return [one for query in halves for one in self._read(query, _OPENED[2]) if one.exact]

    def ranked(self, words: str, has_enough: bool) -> list[Match]:
        hits = ranked_hits(self.reach, words, self.filters, self.only, self.wording.typing, has_enough)
        matches = [self._match(hit, recorded, bool(self.wording.pattern.search(hit.text))) for hit, recorded in hits]
        return [one for one in matches if self._passes(one.recorded, one.hit.record)]

    def _look_further_back(self) -> list[Match]:
        """Find the very spelling behind many near misses, reading each different text once."""
        query = passages.narrowed(self.wording.in_a_row()[0], self.filters)
        if self.turns or not passages.more_than(self.reach, query, len(self._seen)):
            return []
        most_passages, most_conversations = _FURTHER_BACK
        known = {one.text_hash for one in self._seen}
        latest = passages.latest(self.reach, query, most_passages)
        unread = {one.text_hash: one for one in reversed(latest) if one.text_hash not in known}
        found = passages.read(list(unread.values())[::-1], self.wording, most_conversations, most_passages)
        spelt = [one for one in found if one.exact and self.wording.is_spelt_in(one.text)]
        return self._reviewed([one for one in spelt if self.filters.overlaps(one.record.at, one.record.at)][:MOST])

    def _read(self, query: tantivy.Query, most_conversations: int, by_sort: bool = True) -> list[Match]:
        """Read the latest passages of each sort in turn, so that a flood of one sort hides no other."""
        narrowed = passages.narrowed(query, self.filters)
        if query in self._sorts:
            sorts = self._sorts[query]
        elif by_sort and passages.more_than(self.reach, narrowed, most_conversations):
            sorts = [passages.latest(self.reach, sort, _ASKED, self.only) for sort in _by_sort(narrowed)]
            self._sorts[query] = sorts
        else:
            sorts = [passages.latest(self.reach, narrowed, _ASKED, self.only)]
        mixed = [one for row in zip_longest(*sorts) for one in row if one and one not in self._seen]
        if self.turns:
            chosen = set(list(dict.fromkeys(one.conversation for one in mixed))[:most_conversations])
            mixed = [one for one in mixed if one.conversation in chosen and self.turns.holds(one.conversation, one.seq)]
        found = passages.read(mixed, self.wording, most_conversations)
        self._seen.update(one.passage for one in found)
        found = [one for one in found if self.filters.overlaps(one.record.at, one.record.at)]
        return self._reviewed([one for one in found if one.exact or not self.wording.is_unindexed])

    def _reviewed(self, found: Sequence[Found]) -> list[Match]:
        """Let the plugins mark and drop hits, as they do the ranker's."""
        by_place = {}
        hits = []
        for one in found:
            recorded, span = one.conversation, (one.start, one.start + len(one.text))
            notes: tuple[str, ...] = ()
            if recorded.origin:
                notes = provenance(recorded.manifest)
            hits.append(Hit(one.record, (span,), (one.text,), _EXACT if one.exact else _LOOSE, recorded.origin, notes))
            by_place[recorded.origin, one.record, span] = one
        if hits:
            self.reach.asker.hooks.call("memlab_review", hits=hits)
        pairs = ((hit, by_place.get((hit.origin, hit.record, hit.spans[0]))) for hit in hits if hit.spans)
        return [self._match(hit, one.conversation, one.exact) for hit, one in pairs if one]

    def _passes(self, recorded: Recorded | None, record: Record) -> bool:
        kind = self.filters.kind
        if not self.filters.overlaps(record.at, record.at):
            return False
        if recorded is None:
            return not (kind or self.turns)
        if self.turns and not self.turns.holds(recorded, record.seq):
            return False
        if kind == "error":
            return record.kind == "tool_result" and stored_has_failed(recorded.store, record)
        return kind in ("", record.kind.removeprefix("tool_"))

    def _match(self, hit: Hit, recorded: Recorded | None, exact: bool) -> Match:
        return Match(hit, recorded, exact, self.wording.text, self.wording.typing)


def _by_sort(query: tantivy.Query) -> Iterator[tantivy.Query]:
    """Divide a query into failures, messages, commands with their output, and all else."""
    for sort in (passages.of_kind("error"), match.tag(MESSAGE), passages.of_tools(SHELLS)):
        yield match.all_of([query, sort])
        query = query.and_must_not_match(sort)
    yield query


def _without_neighbouring_tools(ranked: list[Match]) -> list[Match]:
    """Drop the calls and results that have none of the words. If no match has any, they were misspelt."""
    with_words = {one for one in ranked if highlights(one.hit.text, one.words, one.typing)}
    if not with_words:
        return ranked
    kept = with_words.union(one for one in ranked if "sure" in one.hit.why)  # those were found by meaning
    return [one for one in ranked if one in kept or not one.hit.record.kind.startswith("tool_")]


def _split(matches: Sequence[Match]) -> tuple[list[Match], list[Match]]:
    return [one for one in matches if one.exact], [one for one in matches if not one.exact]


def _in_order(exact: Sequence[Match], wording: Wording) -> list[Match]:
    """Order exact matches: the very spelling first, and then the sorts in turn, each at its own pace."""
    is_phrase = len(wording.text.split()) > 1 or not wording.text.isalpha()
    taken: Counter[tuple[bool, object]] = Counter()
    keys = {}
    for one in _distinct(exact):
        other_case = not wording.is_spelt_in(one.hit.text)
        sort, first, step = _pace(one, is_phrase)
        crowded = taken[other_case, one.recorded] >= _FROM_ONE
        keys[one] = other_case, first + step * taken[other_case, sort] + _ENOUGH * crowded
        taken.update([(other_case, sort), (other_case, one.recorded)])
    return sorted(keys, key=keys.__getitem__)


def _pace(one: Match, is_phrase: bool) -> tuple[str, float, float]:
    """Name a match's sort, and give the place of that sort's first match and the step to its next."""
    record = one.hit.record
    if record.kind == "passage":
        return "passage", 0.5, 1.5
    if one.recorded is None:
        return "note", -1, 0.5
    if record.is_error and record.kind == "tool_result":
        if is_phrase:  # it may well be the error's own words
            return "failure", 0, 1
        return "failure", 2, 3
    if not record.kind.startswith("tool_") and not record.agent:
        return "message", 0.1, 0.5
    if tools.is_shell(record):
        return "command", 1.2, 2
    return "other", 3.3, 4


def _distinct(matches: Iterable[Match]) -> list[Match]:
    """Keep the first match of each record. A fork's copy of a record is the same record."""
    first: dict[tuple[str, str, float], Match] = {}
    for one in matches:
        record = one.hit.record
        first.setdefault((record.ref, record.event_id, record.at), one)
    return list(first.values())
