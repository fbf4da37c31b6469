"""Decides what a project's other conversations have to say to a prompt: a brief, an answer, a pointer or nothing."""

import math
from collections.abc import Callable, Collection, Sequence
from datetime import datetime, time
from typing import NamedTuple

from memlab.history import answers, brief
from memlab.history.answers import Passage, Scored
from memlab.history.brief import Match, Work
from memlab.history.index import SPAN
from memlab.history.layout import Layout
from memlab.history.meaning import Meaning
from memlab.history.past import Past
from memlab.history.prompts import Need, Prompt
from memlab.history.subject import Subject
from memlab.index import cues
from memlab.index.terms import terms
from memlab.recall.parsing import term_weights
from memlab.recall.periods import period_in
from memlab.types import Hit

# The share of a prompt's subject that the best match must hold: at an opening, and later. Later prompts are nearly all
# about their own conversation. By these shares alone one in fourteen got a packet, and hardly any of those was of use;
# with the tests for pronouns and for what is in view, fewer than one in a hundred do.
_NEEDED = {Need.ELSEWHERE: (0.2, 0.35), Need.PAST: (0.2, 0.55), Need.QUESTION: (0.6, 0.65)}
_POINTER = 0.1  # a match that falls short by no more than this gets one line
_IN_VIEW = 0.5  # the share of the subject that, if the latest answers hold it, makes them what the prompt is about
_RARE = 0.02  # of the turns
_SHORT_ANSWER = 1200  # characters
_BRIEF_BESIDE_ANSWER = 440
_FILES_BESIDE_ANSWER = 160
_RECAP_WORDS = "work session conversation yesterday day week month"


class Situation(NamedTuple):
    """What is known of the conversation that asks."""

    prompt: Prompt
    at: datetime
    opening: bool  # it has had no prompt of substance before
    branch: int | None  # the key of the branch that it is on, unless that is a trunk
    previous: str | None  # the conversation that the user cleared to begin this one
    in_view: Collection[str]  # the terms of its latest answers
    is_new: Callable[[Hit], bool]  # whether the model cannot see this already
    review: Callable[[list[Hit]], object]  # reorders or drops ranked hits in place
    similar: Callable[[], list[Hit]]  # asks for the passages that are nearest in meaning
    layout: Layout
    room: int


def search(past: Past, situation: Situation) -> tuple[list[Hit], str]:
    """Return the hits, and the reason that holds if there are none."""
    prompt, opening = situation.prompt, situation.opening
    may_be_own = not opening and prompt.need is not Need.ELSEWHERE
    if _asks_for_recap(prompt):
        if may_be_own:
            return [], "in_view"
        return _brief(_recent(past, situation), [], situation), "nothing_recent"
    subject = Subject.of(prompt.words, past.index)
    if may_be_own and _is_in_view(past, subject, situation.in_view):
        return [], "in_view"

    turns = past.scores("turn_terms", subject.terms, 100)
    continued: dict[int, Work] = {}
    matches: list[Match] = []
    if opening:
        matches = brief.matches(past, subject, turns, situation.at.timestamp())
        if situation.branch is not None:
            continued = brief.on_branch(past, situation.branch)
    pointer: list[Hit] = []
    is_vague = prompt.need is Need.QUESTION and not subject.rare(past.index, _RARE)
    meaning = Meaning(situation.similar() if prompt.need in _NEEDED else [], past.index)
    is_sure = meaning.is_sure and not may_be_own  # then no word needs to match
    if prompt.need in _NEEDED and (is_sure or not is_vague):
        needed = _NEEDED[prompt.need][not opening]
        records = answers.promising(past, prompt.words, subject, turns, meaning)
        least = needed if may_be_own else needed - _POINTER
        if not is_sure and not _may_hold(past, subject, records, prompt.need, least):
            records = []  # reading them would open dozens of stores
        ranked = answers.rank(past, prompt.words, subject, records, meaning)
        surplus = _evidence(past, subject, ranked, prompt.need) - needed
        if surplus >= 0 or (ranked and is_sure):
            return _answer(past, ranked, list(continued.values()), matches, situation), "no_match"
        if surplus >= -_POINTER and not may_be_own and situation.is_new(ranked[0].as_hit()):
            pointer = answers.pointer(past, ranked[0])
    if situation.layout.size(pointer) > situation.room:
        pointer = []
    if not opening:
        return pointer, "no_match"
    return _brief(brief.related(past, continued, matches), matches, situation) or pointer, "unrelated"


def _asks_for_recap(prompt: Prompt) -> bool:
    """Tell whether a prompt asks for earlier work without naming any."""
    if prompt.need is Need.RESUMING or not prompt.resumes:
        return prompt.resumes
    weights = term_weights(cues.RESUMES.removed_from(prompt.words))
    named = {term for term, weight in weights.items() if weight == 1} - {*terms(_RECAP_WORDS)}
    if period_in(prompt.words, datetime.now().date()):
        return sum(not term[0].isdigit() for term in named) <= 1  # the name of the day or month
    return not named


def _is_in_view(past: Past, subject: Subject, in_view: Collection[str]) -> bool:
    """Tell whether a prompt names nothing of its own: the latest answers hold its subject, or all its rare words."""
    if subject.share_in(in_view) >= _IN_VIEW:
        return True
    return all(term in in_view for term in subject.rare(past.index, _RARE))


def _recent(past: Past, situation: Situation) -> list[Work]:
    """Find the work of the time that the prompt names, or else the work that was left last."""
    period = period_in(situation.prompt.words, situation.at.date())
    if period:
        zone = situation.at.tzinfo
        since = datetime.combine(period.first, time.min, zone).timestamp()
        until = datetime.combine(period.last, time.max, zone).timestamp()
        return brief.active(past, since, until, brief.MOST_CONVERSATIONS, "in that period")
    cleared = past.index.entry(situation.previous or "")
    if cleared:
        for number, source in past.readable([cleared.number]):
            return [brief.work_of(past, number, source, "just cleared")]
    if situation.branch is not None:
        on_branch = list(brief.on_branch(past, situation.branch).values())
        if on_branch or situation.prompt.need is Need.RESUMING:  # a bare "continue" must not lead into other work
            return brief.left_last(on_branch)
    return brief.active(past, 0, math.inf, 1, "the latest")


def _brief(works: Sequence[Work], matches: Sequence[Match], situation: Situation) -> list[Hit]:
    works = [work for work in works if brief.is_new(work, situation.is_new)]
    files = brief.changed_files(works, matches, situation.prompt.words)
    return brief.compose(works, files, situation.layout, situation.room)


def _evidence(past: Past, subject: Subject, ranked: Sequence[Passage], need: Need) -> float:
    """Measure how much of the subject the best matches hold: a whole turn, or for a plain question one record."""
    best = ranked[:5]
    in_records = max((passage.share for passage in best), default=-math.inf)
    if need is Need.QUESTION:
        return in_records
    held = past.index.terms_of("turn_terms", {passage.quotable.turn for passage in best})
    return max([in_records, *map(subject.share_in, held.values())])


def _may_hold(past: Past, subject: Subject, records: Sequence[Scored], need: Need, share: float) -> bool:
    """Tell from the index whether `_evidence` could come to this share, whichever of the records are best."""
    for _, quotable in records:
        held = [*past.index.terms_of("quote_terms", [quotable.id]).values()]
        if need is not Need.QUESTION:
            held += past.index.terms_of("turn_terms", [quotable.turn]).values()
        if any(subject.share_in(terms) >= share for terms in held):
            return True
    return False


def _answer(
    past: Past, ranked: Sequence[Passage], continued: Sequence[Work], matches: Sequence[Match], situation: Situation
) -> list[Hit]:
    """Quote the passages, after a few lines on the branch's latest conversation if this one is opening."""
    layout, room, need = situation.layout, situation.room, situation.prompt.need
    if need is Need.QUESTION or (need is Need.PAST and not situation.opening):
        room = min(room, _SHORT_ANSWER)
    latest = [work for work in continued[:1] if brief.is_new(work, situation.is_new)]
    ahead = brief.compose(latest, [], layout, min(room // 2, _BRIEF_BESIDE_ANSWER))
    shown = {(hit.origin, hit.record.seq) for hit in ahead if hit.role == "quote"}

    def wanted(passage: Passage) -> bool:
        if passage.span[0] == 0 and (passage.source.origin, passage.record.seq) in shown:
            return False
        return situation.is_new(passage.as_hit())

    ranked = answers.reviewed(ranked, situation.review)
    taken = layout.measure(layout.body(ahead)) + 1
    if situation.opening:
        taken += _FILES_BESIDE_ANSWER
    hits = answers.compose(past, ranked, wanted, layout, room - taken)
    told = {hit.origin for hit in ahead}  # each conversation stays under one heading
    same = [hit for hit in hits if hit.origin in told and hit.role != "title"]
    hits = [*ahead, *same, *(hit for hit in hits if hit.origin not in told)]
    if not situation.opening:
        return hits
    quoted = {hit.origin for hit in hits} - told
    sources = dict(past.readable(passage.quotable.id // SPAN for passage in ranked[:3]))
    works = [
        brief.work_of(past, number, one, "similar subject") for number, one in sources.items() if one.origin in quoted
    ]
    return brief.with_files(hits, brief.changed_files([*latest, *works], matches, situation.prompt.words), layout, room)
