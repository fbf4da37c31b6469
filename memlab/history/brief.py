"""Tells a conversation about the work that it continues: what that was, how it ended, and what it changed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from memlab.history import messages
from memlab.history.index import SPAN
from memlab.history.layout import Layout, without_bare_titles
from memlab.history.past import Past, Source
from memlab.history.subject import Subject
from memlab.history.turns import LONG_ANSWER, Outline, Place
from memlab.index import cues
from memlab.types import Hit

LONGEST = 1200  # characters of a brief
MOST_CONVERSATIONS = 3
_MOST_FILES = 8

# The share of a prompt's subject that an earlier turn must hold, less up to _RECENT for a turn of the last day or two.
# In the measured projects, two first prompts in three then get a brief, which names 0.36 of the files that are edited
# next. With 0.3 it is six in seven, for 0.02 more; with no allowance for recent work, 0.04 less.
_SAME_SUBJECT = 0.45
_RECENT = 0.2
_BESIDE = 0.2  # the share that is enough beside a conversation which is related for sure
_RARE = 0.03  # of the turns. Without so rare a word in common, only work of the last half day can be the same
_LATELY = 0.7
_WEAK = 0.45  # the most relevance of such a match: too little for a ●
_HALF_LIFE = 86_400  # seconds
_NEAR = 0.2  # of the best turn's score
_OTHER_THINGS = 2  # turns after the last that matches
_ON_BRANCH = 8  # the latest conversations that are looked at
_TURNS_COMPARED = 30
_BRANCH_VOTE = 3.0  # for a file changed on this branch, where one changed by the best matching turn has 1 to 3

# Characters of the first conversation's ending and of each other's: the first pair that fits is taken.
_ENDINGS = ((500, 200), (350, 140), (250, 100), (200, 70))
_LAST_WORDS = 100
_SENTENCE = 50  # characters


class Work(NamedTuple):
    """The turns of one conversation that a brief is about."""

    source: Source
    turns: Sequence[Outline]
    title: Place | None
    reason: str  # shown in its heading
    relevance: float = 1.0
    afterwards: Sequence[Outline] = ()  # turns on other subjects. Only their files may be named


class Match(NamedTuple):
    """An earlier turn that shares words with a prompt."""

    number: int  # of its conversation
    turn: Outline
    weight: float  # for its score and its age
    share: float  # of the prompt's subject
    sure: bool  # it is about the same subject
    close: bool  # it may be


def work_of(past: Past, number: int, source: Source, reason: str, turns: Sequence[Outline] | None = None) -> Work:
    if turns is None:
        turns = past.index.outlines(number)
    return Work(source, turns, past.title(source, (turn.title for turn in turns)), reason)


def on_branch(past: Past, key: int) -> dict[int, Work]:
    """Find the latest conversations on a branch, by number.

    First comes one with something to report, then the latest that has ended more briefly since, then those with edits.
    """
    turns = {
        number: [turn for turn in past.index.outlines(number) if key in turn.branches]
        for number in islice((one for one in past.index.on_branch(key) if one not in past.left_out), _ON_BRANCH)
    }
    reporting = sorted(turns, key=lambda number: (not _reports(turns[number]), not _did_something(turns[number])))
    first = dict(islice(past.readable(reporting), 1))
    since = takewhile(lambda number: number not in first, turns)
    sources = first | dict(islice(past.readable(number for number in since if _concludes(turns[number])), 1))
    editing = [number for number in turns if number not in sources and any(turn.edits for turn in turns[number])]
    sources |= islice(past.readable(editing), MOST_CONVERSATIONS - len(sources))
    return {number: work_of(past, number, source, "this branch", turns[number]) for number, source in sources.items()}


def _reports(turns: Sequence[Outline]) -> bool:
    return any(turn.report for turn in turns)


def _concludes(turns: Sequence[Outline]) -> bool:
    """Tell whether a request that was no chore got an answer of a sentence or more."""
    return any(turn.title and turn.answer and turn.answer.end - turn.answer.start >= _SENTENCE for turn in turns)


def _did_something(turns: Sequence[Outline]) -> bool:
    return any(turn.answer or turn.report or turn.edits for turn in turns)


def matches(past: Past, subject: Subject, scores: Mapping[int, float], now: float) -> list[Match]:
    """Weigh the turns with the best scores, the heaviest first."""
    ids = [id for id, score in islice(scores.items(), _TURNS_COMPARED) if score >= _NEAR]
    held = past.index.terms_of("turn_terms", ids)
    rare = subject.rare(past.index, _RARE)
    found = []
    for id, turn in past.index.turns(ids).items():
        recency = 0.5 ** (max(0.0, now - turn.ended_at) / _HALF_LIFE)
        share = subject.share_in(held.get(id, ()))
        shared = held.get(id, set()).intersection(subject.weights)
        several = len(shared) > 1
        sure = share >= _SAME_SUBJECT or (several and share + _RECENT * recency >= _SAME_SUBJECT)
        if shared.isdisjoint(rare):
            share = min(share, _WEAK)  # "review the changes" fits any turn
            sure = sure and recency > _LATELY
        weight = scores[id] ** 2 * (1 + 2 * recency)
        found.append(Match(id // SPAN, turn, weight, share, sure, sure or (several and share >= _BESIDE)))
    return sorted(found, key=lambda match: -match.weight)


def related(past: Past, continued: Mapping[int, Work], found: Sequence[Match]) -> list[Work]:
    """Choose the conversations of a brief: the branch's latest or the surest match, then those that add the most."""
    surest = next((match for match in found if match.sure and past.source(match.number)), None)
    if continued:
        first = next(iter(continued))
    elif surest:
        first = surest.number
    else:
        return []
    weights = dict.fromkeys(continued, _BRANCH_VOTE)
    best: dict[int, Match] = {}
    for match in found:
        may_amend = surest is not None and match.turn.at > surest.turn.at
        if match.number not in best and (match.sure or (match.close and (match.turn.edits or may_amend))):
            best[match.number] = match
            weight = match.weight if match.turn.edits else match.weight / 3
            weights[match.number] = weights.get(match.number, 0.0) + weight
    numbers = sorted(weights, key=lambda number: (number != first, -weights[number]))
    works = []
    for number, source in islice(past.readable(numbers), MOST_CONVERSATIONS):
        if number in continued:
            works.append(continued[number])
        else:
            work = work_of(past, number, source, "similar subject")._replace(relevance=best[number].share)
            works.append(_while_on_subject(work, [one for one in found if one.number == number and one.close]))
    return works


def _while_on_subject(work: Work, found: Sequence[Match]) -> Work:
    """Leave out the end of a conversation that went on to other things, but not a prompt that rejects the work."""
    last = max(match.turn.seq for match in found)
    later = [turn for turn in work.turns if turn.seq > last and turn.title and turn.request]
    if len(later) < _OTHER_THINGS:
        return work
    for turn in later:
        if not turn.request or not cues.REJECTS.found_in(work.source.store.text(*turn.request)):
            break
        last = turn.seq
    count = sum(turn.seq <= last for turn in work.turns)
    return work._replace(turns=work.turns[:count], afterwards=work.turns[count:])


def active(past: Past, since: float, until: float, most: int, reason: str) -> list[Work]:
    """Find the conversations that were last worked on between these times, leaving out mere chores."""
    found = []
    for number, source in past.readable(past.index.active(since, until, 400)):
        turns = [turn for turn in past.index.outlines(number) if since <= turn.ended_at <= until]
        if any(turn.title or turn.report or turn.edits for turn in turns):
            found.append(work_of(past, number, source, reason, turns))
        if sum(_did_something(work.turns) for work in found) == most:
            break
    return sorted(found, key=lambda work: not _did_something(work.turns))[:most]


def left_last(works: Sequence[Work]) -> list[Work]:
    """Keep the first work and any that went on after it, the latest first."""
    latest_first = sorted(works, key=_ended_at, reverse=True)
    return latest_first[: latest_first.index(works[0]) + 1] if works else []


def _ended_at(work: Work) -> float:
    return max((turn.ended_at for turn in work.turns), default=0.0)


def is_new(work: Work, unseen: Callable[[Hit], bool]) -> bool:
    """Tell whether the model has not been told how this work ended."""
    hit = work.source.quote(_ending(work) or work.title, "quote")
    return hit is not None and unseen(hit)


def _ending(work: Work) -> Place | None:
    """Find the last message of some length, or else the last answer.

    Work on this branch may have been left in the middle of a turn. Of other work only closing messages count.
    """
    reports = [turn.report for turn in work.turns if turn.report]
    answers = [turn.answer for turn in work.turns if turn.answer]
    if work.reason == "similar subject" and answers:
        reports = [report for report in reports if report in answers]
    return max(reports or answers, default=None)


def changed_files(works: Sequence[Work], found: Iterable[Match], prompt: str) -> list[Hit]:
    """Rank the files that these conversations changed, by the votes of the branch's and the matching turns."""
    votes: dict[int, float] = defaultdict(float)
    places: dict[int, tuple[Source, Place]] = {}
    voters = [(match.turn, match.weight) for match in found]
    for work in works:
        vote = _BRANCH_VOTE
        if work.reason == "similar subject":
            vote = 0.02  # it only breaks ties: there the matching turns decide
        for turn in [*reversed(work.turns), *work.afterwards]:
            voters.append((turn, vote))
            for key, place in turn.edits:
                places.setdefault(key, (work.source, place))
    for turn, weight in voters:
        for key, _ in turn.edits:
            votes[key] += weight
    best = sorted(places, key=lambda key: -votes[key])[: 2 * _MOST_FILES]
    files = [source.file(place) for source, place in map(places.__getitem__, best)]
    hits = [hit for hit in files if hit and "/.claude/plans/" not in hit.text]  # those are the host's own notes
    # Last come the files outside the project, and those that the prompt names anyway.
    return sorted(hits, key=lambda hit: hit.text.startswith("/") or hit.text.rpartition("/")[2] in prompt)


def with_files(hits: Sequence[Hit], files: Sequence[Hit], layout: Layout, room: int) -> list[Hit]:
    """List under each conversation the files that it changed, as many as fit."""
    origins = list(dict.fromkeys(hit.origin for hit in hits))
    for count in range(min(len(files), _MOST_FILES), 0, -1):
        listed = [hit for origin in origins for hit in [*hits, *files[:count]] if hit.origin == origin]
        if layout.size(listed) <= room:
            return listed
    return list(hits)


def compose(works: Sequence[Work], files: Sequence[Hit], layout: Layout, room: int) -> list[Hit]:
    """Describe as many of the conversations as fit, the first at the greatest length."""
    room = min(room, LONGEST)
    hits: list[Hit] = []
    for count in range(len(works), 0, -1):
        origins = {work.source.origin for work in works[:count]}
        listed = [hit for hit in files if hit.origin in origins][:_MOST_FILES]
        for first, other in _ENDINGS:
            hits = _described(works[0], first, listed, full=count == 1 or first > _ENDINGS[-1][0])
            for work in works[1:count]:
                is_newest = work.reason == "this branch" and _ended_at(work) > _ended_at(works[0])
                hits += _described(work, LONG_ANSWER if is_newest else other, listed, full=False)
            if layout.size(hits) <= room:
                return hits
    while hits and layout.size(hits) > room:
        hits.pop()
    return without_bare_titles(hits)


def _described(work: Work, length: int, files: Sequence[Hit], full: bool) -> list[Hit]:
    source = work.source
    ending = _ending(work)
    said = [source.quote(_without_lead_in(source, ending, length), "quote", length, work.relevance)]
    quotes = [hit for hit in [*said, *_last_words(work, length, full)] if hit]
    hits = [source.heading(work.title, work.reason, otherwise=ending)]
    hits += sorted(quotes, key=lambda quote: quote.record.seq)
    hits += [hit for hit in files if hit.origin == source.origin]
    if full:
        results = [place for turn in work.turns for place in turn.results]
        hits += [source.quote(place, "result", _LAST_WORDS) for place in results[-1:]]
    return [hit for hit in hits if hit]


def _without_lead_in(source: Source, ending: Place | None, length: int) -> Place | None:
    if ending is None or ending.end - ending.start <= length:
        return ending
    start = ending.start + messages.past_lead_in(source.store.text(ending.seq, ending.start, ending.start + 400))
    if ending.end - start < length:
        return ending
    return ending._replace(start=start)


def _last_words(work: Work, length: int, full: bool) -> list[Hit | None]:
    """Quote what the ending leaves unsaid: the user's last request, if only a short answer or none followed it."""
    source, ending = work.source, _ending(work)
    hits = []
    asked = next((turn for turn in reversed(work.turns) if turn.title), None)
    is_long = ending is not None and ending.end - ending.start >= LONG_ANSWER
    if asked and asked.request and (ending is None or not is_long or ending < asked.request):
        answered = asked.answer or asked is not work.turns[-1]
        notes = () if answered else ("left unanswered",)
        if not (answered and asked.title == work.title == asked.request):
            hits.append(
                source.quote(asked.request, "quote", max(min(length, _LAST_WORDS), length // 2), work.relevance, notes)
            )
    answer = max((turn.answer for turn in work.turns if turn.answer), default=None)
    if full and ending and answer and answer > ending:
        hits.append(source.quote(answer, "quote", _LAST_WORDS, work.relevance))
    return hits
