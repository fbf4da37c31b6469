"""Chooses among the ways past an earlier failure the one that fits the failure at hand."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from memlab.history import tools
from memlab.history.failures import Fix, command_words, overlap
from memlab.history.layout import Layout
from memlab.history.past import Past, Source
from memlab.history.turns import Place
from memlab.recall.selection import Sent
from memlab.types import Hit

LONGEST = 500  # characters of the packet

# The share of each failure's error lines that the other must have. Asking 0.5 of either lost 2 or 3 of 51
# labelled fixes and spared no noise; taking any shared line found no more, and spoke in vain twice more of 65 times.
_SAME_FAILURE = 0.25
_OTHER_COMMAND = 0.75  # the share of the earlier lines that a failure of another command must have
_MOST_COMPARED = 12
_SIZES = ((170, 150), (130, 130), (90, 110), (0, 90))  # characters of the diagnosis and of the remedy, until they fit


class Known(NamedTuple):
    """A fix, and where and when it was found."""

    source: Source
    at: float
    fix: Fix


def shared(past: Past, lines: Sequence[int], words: Sequence[int]) -> list[Known]:
    """Find the fixes for a failure like this one in the project's other conversations."""
    known = []
    for number, at, fix in past.index.fixes(lines):
        if not likeness(fix, lines, words):
            continue
        source = past.source(number)
        if source:
            known.append(Known(source, at, fix))
        if len(known) == _MOST_COMPARED:
            break
    return known


def was_sent(known: Known, sent: Sent) -> bool:
    """Tell whether a packet in the model's context holds this fix."""
    return any((known.source.origin, place.seq) in sent for place in [*known.fix.steps, *known.fix.edits])


def likeness(fix: Fix, lines: Sequence[int], words: Sequence[int]) -> float:
    """Say how alike two failures are: 0 if they may have different causes."""
    ours, theirs = overlap(lines, fix.lines), overlap(fix.lines, lines)
    if min(ours, theirs) < _SAME_FAILURE:
        return 0.0
    if overlap(words, fix.command) < 0.5 and theirs < _OTHER_COMMAND:
        return 0.0
    if not fix.steps and (ours < 1 or theirs < 0.5):
        return 0.0  # an edit carries over only to the very same errors
    return ours + theirs + overlap(words, fix.command) / 2 - bool(fix.edits) / 2


def best(known: Sequence[Known], lines: Sequence[int], words: Sequence[int]) -> Known:
    """Prefer the likest failure, then a remedy that worked in several conversations, then the latest."""
    remedies = [_remedy_words(one) for one in known]

    def rank(position: int) -> tuple[float, float]:
        one = known[position]
        agreeing = {
            other.source.origin for other, own in zip(known, remedies, strict=True) if own == remedies[position]
        }
        return round(likeness(one.fix, lines, words) + 0.3 * math.log2(len(agreeing)), 1), one.at

    return known[max(range(len(known)), key=rank)]


def _remedy_words(known: Known) -> list[int]:
    if not known.fix.steps:
        return []
    return command_words(known.source.store.text(*known.fix.steps[0]))


def compose(known: Known, layout: Layout, room: int) -> list[Hit]:
    """Quote what was made of the failure, and what got past it. Nothing, if a part of the remedy is forgotten."""
    source, fix = known.source, known.fix
    heading = source.heading(None, otherwise=fix.failed)
    for diagnosis_size, remedy_size in _SIZES:
        remedy = _remedy(source, fix, remedy_size)
        if heading is None or not remedy:
            return []
        diagnosis = source.quote(fix.diagnosis, "diagnosis", diagnosis_size, relevance=1.0)
        hits = [heading, *remedy]
        if diagnosis and diagnosis.text:
            hits.insert(1, diagnosis)
        if layout.size(hits) <= min(room, LONGEST):
            return hits
    return []


def _remedy(source: Source, fix: Fix, size: int) -> list[Hit]:
    if not fix.steps:
        return _added_line(source, fix.edits[0], size)
    hits = []
    for place in fix.steps:
        hit = _quoted(source, place, size * 3 // (2 * len(fix.steps)))
        if hit is None:
            return []
        hits.append(hit)
    if fix.edits:
        hits[-1] = _noted(hits[-1], "with edits")
    return hits


def _added_line(source: Source, edit: Place, size: int) -> list[Hit]:
    added = tools.added_span(source.store.text(edit.seq, 0, 40_000))
    if added is None:
        return []
    hits = [_quoted(source, Place(edit.seq, *added), size * 3 // 2)]
    return [_noted(hit, "a line put into the code") for hit in hits if hit]


def _quoted(source: Source, place: Place, size: int) -> Hit | None:
    hit = source.quote(place, "remedy", size, relevance=1.0)
    if hit and hit.spans[0][1] < place.end:
        return _noted(hit, "cut short")
    return hit


def _noted(hit: Hit, note: str) -> Hit:
    return replace(hit, notes=(*hit.notes, note))
