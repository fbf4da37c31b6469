"""`recall`: a page of hits, under their conversations."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from memlab.finding.answers.pages import left_out, page, text_of
from memlab.finding.display import joined, title, whereabouts
from memlab.finding.filters import Filters
from memlab.finding.options import Given
from memlab.finding.reach import Reach
from memlab.finding.search import MOST, Group, Match, grouped, search
from memlab.history.overview import one_line
from memlab.i18n import tr, trn
from memlab.types import CommandResult
from memlab.wording import hit_facts, moment, speaker

_HITS, _HITS_IN_A_CONVERSATION = 12, 20  # on a page
_MATCHING = "  > "  # begins the line of a hit that has the words
_LINE, _CONTEXT = 220, 140  # characters
_AROUND = 3  # lines


def answer(reach: Reach, given: Given, filters: Filters) -> CommandResult:
    found = search(reach, given.words, filters, for_person=True)
    per_page = _HITS_IN_A_CONVERSATION
    if reach.is_users:
        per_page = _HITS
    shown, further = page(found, given.page, reach.asker.settings.limit or per_page)
    lines = [_recall_heading(reach, found)]
    hints = [*further, *left_out(reach, searched=True)]
    groups = []
    if shown and (reach.is_users or len(reach.listed) > 1):
        groups = grouped(reach, shown)
        lines += _groups(groups, with_project=reach.everything, whole=not reach.is_users)
        hints.append(tr("`read <id>` shows a whole record, and `show <tag>` its conversation."))
    elif shown:
        lines += [line for match in shown for line in ["", *_match(match, whole=True)]]
        hints.append(tr("`read <id>` shows a whole record."))
    conversations = {group.summary.id: group.summary._asdict() for group in groups if group.summary}
    data = {
        "hits": list(map(_match_facts, shown)),
        "sessions": list(conversations.values()),
        "conversations_left_out": reach.kept_out if reach.is_users else reach.unshared,
    }
    return CommandResult(text_of(lines, hints), data)


def _recall_heading(reach: Reach, found: Sequence[Match]) -> str:
    searched = len(reach.listed) - reach.kept_out
    if len(found) == MOST:
        result = tr("The best {number} hits.", number=MOST)
    elif found:
        result = trn("{n} hit, best first.", "{n} hits, best first.", len(found))
    else:
        result = tr("No record matches. Try other words, or an exact name.")
    if not reach.is_users and searched == 1:
        if not (found or reach.asker.store.position):
            return tr("Nothing has been recorded in this conversation yet.")
        covered = tr("Searched this conversation.")
    elif not reach.is_users:
        covered = trn(
            "Searched this conversation and {n} other.", "Searched this conversation and {n} others.", searched - 1
        )
    elif not (found or reach.listed):
        return tr("Nothing has been recorded in this project yet.")
    elif reach.everything:
        covered = trn(
            "Searched {n} conversation of all projects.", "Searched {n} conversations of all projects.", searched
        )
    else:
        covered = trn(
            "Searched {n} conversation of this project.", "Searched {n} conversations of this project.", searched
        )
    return f"{result} {covered}"


def _match_facts(match: Match) -> dict[str, Any]:
    found = match.excerpt
    more = {"conversation": match.conversation, "exact": match.exact, "call": match.call}
    return {**hit_facts(match.hit), **more, "line": found.line, "marks": list(map(list, found.marks))}


def _groups(found: Sequence[Group], with_project: bool, whole: bool) -> Iterator[str]:
    """Write the hits under their conversations."""
    after_exact = False
    for summary, matches in found:
        if after_exact and not matches[0].exact:
            yield from ["", tr("Without the exact words:")]
        after_exact = matches[0].exact
        if summary:
            heading = f"{summary.tag}  {joined(title(summary), whereabouts(summary, with_project))}"
        elif matches[0].hit.record.kind == "passage":
            heading = tr("Library")
        else:
            heading = tr("Notes")
        yield from ["", heading]
        yield from (f"  {line}" for one in matches for line in _match(one, whole))


def _match(one: Match, whole: bool) -> Iterator[str]:
    """Write a hit. `whole` gives several whole lines on either side of the matching one, and else the start of one."""
    hit, found = one.hit, one.excerpt
    remarks = [note for note in hit.notes if note not in one.provenance]
    call = one.call
    if hit.record.kind == "tool_call" and not found.before:
        call = ""  # the line below is the call
    yield joined(hit.ref, moment(hit.record.at), speaker(hit.record), call, *remarks)
    before, after = found.before[-_AROUND:], found.after[:_AROUND]
    width = 4 * _LINE
    if not whole:
        width = _LINE
        before = [one_line(line, _CONTEXT) for line in before[-1:]]
        after = [one_line(line, _CONTEXT) for line in after[:1]]
    if before[:1] and call.startswith(before[0].strip()[:_CONTEXT].rstrip("…")):
        before = before[1:]
    line = found.narrowed(width).line
    yield from _indented(before)
    if found.marks:
        yield _MATCHING + line
    else:
        yield from _indented([line])
    yield from _indented(after)


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"{' ' * len(_MATCHING)}{line.strip()[: 4 * _LINE]}" for line in lines if line.strip()]
