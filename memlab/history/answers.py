"""Answers a prompt that needs the past with what other conversations concluded, and what the user said in them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from memlab.history import messages
from memlab.history.index import SPAN, Quotable
from memlab.history.layout import Layout
from memlab.history.meaning import Meaning, added
from memlab.history.past import Past, Source
from memlab.history.subject import Subject
from memlab.history.tools import Span
from memlab.history.turns import Place
from memlab.index import cues
from memlab.index.passages import cut, searchable
from memlab.index.terms import terms
from memlab.recall.packet import LABEL
from memlab.store.record import Record
from memlab.types import Hit

# What adds to a passage's score. Each BM25 score is scaled so that the best is 1. These weights were fitted on two
# of the measured projects and checked on the third, in turn, held 0.57 of the answers. The first is lowered from 3.8.
_CONVERSATION = 3.0
_TURN = 1.5
_RECORD = 3.0
_PASSAGE = 2.0  # times the share of the subject that it holds
_DEPTH = -1.3  # times the logarithm of its place in the record: a message leads with its point
_TOOL = -1.2
_OWN_WORDS = 4.5  # for the user's typed words, when the prompt asks for them. In the fit: 0.04 more answers
_CAUSE = 2.6  # for a stated cause, otherwise. In the fit: 0.09 more answers
_TIE_BREAK = 1e-9
_FAR_BEHIND = 9.0  # the best passage's score less this is the least that is quoted

_MOST_RECORDS = 120  # that the index offers
_MOST_TURNS = 10  # whose messages are all considered, since an answer may share no word with its question
_MOST_READ = 60  # records
_MOST_OF_RECORD = 3  # passages
_MOST_CONVERSATIONS = 6
_MOST_OUTPUT = 3  # passages of tools
_MOST_FOLLOWED = 3  # passages whose turn's closing question brings its reply along
_SHORT_MESSAGE = 1000  # characters. What the user typed, where a longer message is mostly a paste or a plan
_HEADING = 75  # characters, about
_POINTER = 90
_RARE = 0.005  # the share of turns up to which a word can tie a claim to its withdrawal

Scored = tuple[float, Quotable]


class Passage(NamedTuple):
    score: float
    source: Source
    quotable: Quotable
    record: Record
    span: Span
    text: str
    share: float  # of the subject, in its record

    def as_hit(self) -> Hit:
        return Hit(self.record, (self.span,), (self.text,), self.share, self.source.origin)


def promising(past: Past, prompt: str, subject: Subject, turns: dict[int, float], meaning: Meaning) -> list[Scored]:
    """Choose the records that are worth reading, best first. The index alone decides."""
    index = past.index
    records = added(past.scores("quote_terms", subject.terms, _MOST_RECORDS), meaning.records)
    turns = added(turns, meaning.turns)
    conversations = added(past.scores("conversation_terms", subject.terms, 60), meaning.conversations)
    best_turns = sorted(turns, key=lambda turn: -_context(turn, turns, conversations))[:_MOST_TURNS]
    asks_own_words = _asks_own_words(prompt)
    wants_output = cues.ASKS_FOR_OUTPUT.found_in(prompt)
    scored = []
    for quotable in index.quotables({*records, *index.said_in(best_turns)}):
        score = _context(quotable.turn, turns, conversations) + _RECORD * records.get(quotable.id, 0.0)
        if quotable.said_by == "tool":
            if not wants_output:
                continue
            score += _TOOL
        elif asks_own_words and quotable.said_by == "user" and _size(quotable) <= _SHORT_MESSAGE:
            score += _OWN_WORDS
        scored.append((score, quotable))
    scored.sort(key=lambda pair: (pair[0], pair[1].at), reverse=True)
    return scored[:_MOST_READ]


def rank(past: Past, prompt: str, subject: Subject, records: Sequence[Scored], meaning: Meaning) -> list[Passage]:
    """Read the records, and rank their passages, best first."""
    wants_cause = not _asks_own_words(prompt)
    passages = []
    for score, quotable in records:
        source = past.source(quotable.id // SPAN)
        if source:
            passages += _passages(source, quotable, score, subject, wants_cause)
    passages = [
        passage._replace(score=passage.score + _PASSAGE * meaning.of_passage(passage.quotable.id, passage.span))
        for passage in passages
    ]
    asked = prompt.strip().casefold()  # the same request made before answers nothing
    passages = [passage for passage in passages if passage.text.strip().casefold() != asked]
    return sorted(passages, key=lambda passage: -passage.score)


def _asks_own_words(prompt: str) -> bool:
    return cues.ASKS_OWN_WORDS.found_in(prompt) or cues.ASKS_ABOUT_SELF.found_in(prompt)


def _context(turn: int, turns: dict[int, float], conversations: dict[int, float]) -> float:
    return _TURN * turns.get(turn, 0.0) + _CONVERSATION * conversations.get(turn - turn % SPAN, 0.0)


def _size(quotable: Quotable) -> int:
    return sum(end - start for start, end in quotable.spans)


def _passages(source: Source, quotable: Quotable, score: float, subject: Subject, wants_cause: bool) -> list[Passage]:
    """Cut a record into passages. Its opening, a stated cause and the subject's words make one the better quote."""
    record = source.store.get(quotable.id % SPAN)
    if record is None:
        return []
    whole = source.store.text(record.seq, 0, quotable.spans[-1][1])
    spans = [(start + a, start + b) for start, end in quotable.spans for a, b in cut(whole[start:end])]
    texts = [whole[start:end] for start, end in spans]
    held = [set(terms(searchable(text, json=record.kind == "tool_call"))) for text in texts]
    share = subject.share_in(set().union(*held))
    passages = []
    for depth, (span, text) in enumerate(zip(spans, texts, strict=True)):
        own = score + _DEPTH * math.log1p(depth) + _PASSAGE * subject.share_in(held[depth])
        if wants_cause and quotable.said_by != "tool" and cues.STATES_CAUSE.found_in(text):
            own += _CAUSE
        passages.append(Passage(own, source, quotable, record, span, text, share))
    return passages


def reviewed(ranked: Sequence[Passage], review: Callable[[list[Hit]], object]) -> list[Passage]:
    """Let the user's ratings and other plugins reorder or drop the best passages."""
    best = [passage for passage in ranked[:60] if passage.score >= ranked[0].score - _FAR_BEHIND]
    by_place = {(passage.source.origin, passage.record.seq, (passage.span,)): passage for passage in best}
    hits = [replace(passage.as_hit(), relevance=math.exp((passage.score - best[0].score) / 4)) for passage in best]
    review(hits)
    places = [(hit.origin, hit.record.seq, hit.spans) for hit in hits]
    kept = [by_place[place] for place in places if place in by_place]
    scores = sorted((passage.score for passage in kept), reverse=True)  # so that `limit` follows the new order too
    return [passage._replace(score=scores[rank] - rank * _TIE_BREAK) for rank, passage in enumerate(kept)]


def compose(
    past: Past, ranked: Sequence[Passage], wanted: Callable[[Passage], bool], layout: Layout, room: int
) -> list[Hit]:
    """Quote the best passages that fit, grouped by conversation, with whatever later took them back."""
    recurring = past.index.recurring(line for passage in ranked for line in messages.lines(passage.text))
    chosen: list[Passage] = []
    left = room - layout.size([])
    for passage in ranked:
        repeated = sum(len(line) for line in messages.lines(passage.text) if line in recurring)
        of_record = [other for other in chosen if other.quotable is passage.quotable]
        cost = len(passage.text) + 3
        if not of_record:
            cost += LABEL
        origins = {other.source.origin for other in chosen}
        if passage.source.origin not in origins:
            if len(origins) == _MOST_CONVERSATIONS:
                continue
            cost += _HEADING
        if cost > left or len(of_record) >= _MOST_OF_RECORD or 2 * repeated > len(passage.text) or not wanted(passage):
            continue
        if passage.quotable.said_by == "tool" and sum(one.quotable.said_by == "tool" for one in chosen) == _MOST_OUTPUT:
            continue
        if all(other.text != passage.text for other in chosen) and not _narrates(passage):
            chosen.append(passage)
            left -= cost
    revisions = _revisions(past, chosen)
    headings = {passage.source.origin: passage for passage in [*chosen, *revisions.values()]}
    titles = {origin: _heading(past, passage) for origin, passage in headings.items()}
    while chosen:
        later = [revisions[passage.quotable.id] for passage in chosen if passage.quotable.id in revisions]
        hits = _grouped(chosen, later, titles)
        if layout.size(hits) <= room:
            return hits
        chosen.pop()
    return []


def _narrates(passage: Passage) -> bool:
    return passage.record.kind == "assistant" and passage.span[0] > 0 and messages.is_narration(passage.text)


def pointer(past: Past, passage: Passage) -> list[Hit]:
    """Name a weak match in one line, for the model to open if it wants."""
    start, _ = passage.span
    place = Place(passage.record.seq, start, passage.span[1])
    hits = [_heading(past, passage), passage.source.quote(place, "pointer", _POINTER)]
    return [hit for hit in hits if hit]


def _heading(past: Past, passage: Passage) -> Hit | None:
    source, number = passage.source, passage.quotable.id // SPAN
    return source.heading(past.title(source, past.index.titles(number)), otherwise=Place(passage.record.seq, 0, 0))


def _revisions(past: Past, chosen: Sequence[Passage]) -> dict[int, Passage]:
    """Find for each quoted record the latest message that amends it, by the record's id."""
    messages_chosen = [passage for passage in chosen if passage.quotable.said_by != "tool"]
    return _replies(past, messages_chosen) | _retractions(past, messages_chosen)


def _replies(past: Past, chosen: Sequence[Passage]) -> dict[int, Passage]:
    """Find the prompts that reject the answer of a quoted turn, or reply to the question that closed it."""
    found = {}
    turns = past.index.turns({passage.quotable.turn for passage in chosen})
    for rank, passage in enumerate(chosen):
        turn = turns.get(passage.quotable.turn)
        following = past.index.next_turn(passage.quotable.turn)
        if turn is None or turn.answer is None or following is None:
            continue
        seq, _, end = turn.answer
        asked = rank < _MOST_FOLLOWED and end < _SHORT_MESSAGE // 2
        asked = asked and passage.source.store.text(seq).rstrip().endswith(("?", "？"))
        for quotable in past.index.quotables([following]):
            reply = _first_passage(past, quotable, lambda _: True)
            if reply and (cues.REJECTS.found_in(reply.text) or (asked and not cues.is_routine(reply.text))):
                found[passage.quotable.id] = reply
    return found


def _retractions(past: Past, chosen: Sequence[Passage]) -> dict[int, Passage]:
    """Find the later messages that take back something, and name a rare word of a quoted passage as they do."""
    index = past.index
    held = [set(terms(passage.text)) for passage in chosen]
    rare = index.rare(set().union(*held), _RARE)
    candidates = [one for one in index.quotables(index.revisions(rare)) if _size(one) <= _SHORT_MESSAGE]
    their_terms = index.terms_of("quote_terms", (candidate.id for candidate in candidates))
    found = {}
    for candidate in sorted(candidates, key=lambda candidate: (candidate.at, candidate.id)):
        for passage, own in zip(chosen, held, strict=True):
            quoted = passage.quotable
            shared = own & rare & their_terms.get(candidate.id, set())
            if shared and (candidate.at, candidate.id) > (quoted.at, quoted.id) and candidate.turn != quoted.turn:
                retraction = _first_passage(past, candidate, partial(_retracts, shared))
                if retraction:
                    found[quoted.id] = retraction
    return found


def _retracts(named: set[str], passage: Passage) -> bool:
    """Tell whether one sentence of a passage both takes something back and has one of these terms."""
    cue = cues.TAKES_BACK if passage.quotable.said_by == "user" else cues.RETRACTS
    sentences = messages.sentences(passage.text)
    return any(cue.found_in(sentence) and named.intersection(terms(sentence)) for sentence in sentences)


def _first_passage(past: Past, quotable: Quotable, fits: Callable[[Passage], bool]) -> Passage | None:
    source = past.source(quotable.id // SPAN)
    if source is None or _size(quotable) > _SHORT_MESSAGE:
        return None
    return next(filter(fits, _passages(source, quotable, 0.0, Subject({}, [], {}), wants_cause=False)), None)


def _grouped(chosen: Sequence[Passage], later: Sequence[Passage], titles: dict[str, Hit | None]) -> list[Hit]:
    """Make one hit of each record's passages. The latest conversation comes first, each in its own order."""
    by_record: dict[int, dict[Span, Passage]] = {}
    for passage in [*chosen, *later]:
        by_record.setdefault(passage.quotable.id, {}).setdefault(passage.span, passage)
    revising = {passage.quotable.id for passage in later}
    by_origin: dict[str, list[Hit]] = {}
    for id, passages in sorted(by_record.items()):
        first = next(iter(passages.values()))
        spans, texts = _joined(sorted(passages.values(), key=lambda passage: passage.span))
        notes: tuple[str, ...] = ()
        if id in revising:
            notes = ("said later",)
        if first.quotable.said_by == "user" and first.record.kind != "user":
            notes = (*notes, "the user's words on refusing this call")
        hit = Hit(first.record, spans, texts, first.share, first.source.origin, notes, {"score": first.score}, "quote")
        by_origin.setdefault(hit.origin, []).append(hit)
    groups = sorted(by_origin.values(), key=lambda hits: -hits[-1].record.at)
    return [hit for hits in groups for hit in (titles[hits[0].origin], *hits) if hit]


def _joined(passages: Sequence[Passage]) -> tuple[tuple[Span, ...], tuple[str, ...]]:
    """Join neighbouring passages of a record, between which lies only white space."""
    spans = [passages[0].span]
    for passage in passages[1:]:
        if passage.span[0] - spans[-1][1] <= 4:
            spans[-1] = spans[-1][0], passage.span[1]
        else:
            spans.append(passage.span)
    return tuple(spans), tuple(passages[0].source.store.text(passages[0].record.seq, *span) for span in spans)
