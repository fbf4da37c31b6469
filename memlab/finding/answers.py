"""Carries out `sessions`, `show`, `recall` and `about`, and words their results."""

from collections.abc import Sequence
from typing import Any, TypeVar

from memlab.errors import MemlabError
from memlab.finding import display
from memlab.finding.about import about
from memlab.finding.filters import Filters
from memlab.finding.listing import Summary, list_conversations
from memlab.finding.options import Given
from memlab.finding.outline import outline_of
from memlab.finding.reach import Reach
from memlab.finding.search import Match, grouped, search
from memlab.i18n import tr, trn
from memlab.runtime.manifest import TAG_LENGTH
from memlab.sharing.isolation import unshared_count
from memlab.sharing.members import NO_PROJECT
from memlab.transfer.sessions import folder_of, folder_size
from memlab.types import CommandResult
from memlab.wording import hit_facts

T = TypeVar("T")

_CONVERSATIONS, _BEST_FITS, _TURNS, _HITS = 15, 8, 30, 12  # on a page
_HITS_IN_A_CONVERSATION = 20


def sessions(reach: Reach, given: Given, filters: Filters) -> CommandResult:
    """With `--json` the data has every page, unless one is asked for."""
    first, _, rest = given.words.partition(" ")
    if first == "delete" and len(rest) >= TAG_LENGTH and reach.meant_by(rest):
        raise MemlabError("usage", tr("`memlab sessions delete <id>`, at a terminal, deletes a conversation."))
    found = list_conversations(reach, given.words, filters)
    if "all" not in given.options:
        found.sort(key=lambda one: (one.project or NO_PROJECT) != reach.project)
    per_page = _BEST_FITS if given.words else _CONVERSATIONS
    shown, further = _page(found, given.page, per_page)
    in_data = shown if "page" in given.options or "json" not in given.options else found
    listed = {one.id: _summary_facts(reach, one) for one in in_data}
    several = len({one.project for one in found}) > 1 or any(one.project != reach.project for one in shown)
    lines = [_sessions_heading(reach, given, filters, found)]
    if shown:
        lines.append("")
    for one in shown:
        lines += display.conversation(one, listed[one.id]["bytes"], with_project=several)
    hints = [*further, *_left_out(reach, searched=bool(given.words))]
    if shown:
        hints.append(tr("`show <id>` gives a conversation's outline, and the command that resumes it."))
    data = {"sessions": list(listed.values()), "total": len(found), "pages": -(-len(found) // per_page)}
    return CommandResult(_text(lines, hints), data)


def _sessions_heading(reach: Reach, given: Given, filters: Filters, found: Sequence[Summary]) -> str:
    here = sum(one.project == reach.project for one in found)
    if not found and reach.is_users and not (reach.listed or reach.elsewhere):
        return tr(
            "Nothing has been recorded in {home} yet. `memlab import PATH` reads past transcripts.",
            home=reach.home.path,
        )
    if not found and (given.words or filters != Filters()):
        return tr("No conversation matches.")
    if given.words:
        return trn("{n} conversation matches, best first.", "{n} conversations match, best first.", len(found))
    if "all" in given.options or here in (0, len(found)):
        return trn("{n} conversation, latest first.", "{n} conversations, latest first.", len(found))
    return trn(
        "{n} conversation of this project, latest first, and then {others:,} of others.",
        "{n} conversations of this project, latest first, and then {others:,} of others.",
        here,
        others=len(found) - here,
    )


def _summary_facts(reach: Reach, summary: Summary) -> dict[str, Any]:
    stored_bytes = folder_size(folder_of(reach.home, summary.id))
    return {**summary._asdict(), "bytes": stored_bytes, "last_use": summary.ended}


def show(reach: Reach, given: Given, _: Filters) -> CommandResult:
    outline = outline_of(reach, given.words)
    shown, further = _page(outline.turns, given.page, _TURNS)
    lines = display.outline_heading(outline)
    branch = outline.summary.branch
    for turn in shown:
        lines += ["", *display.turn(turn, branch)]
        branch = turn.branch or branch
    hints = [*further, tr("`read <id>` shows a whole record.")]
    if outline.resume:
        hints.append(tr("Resume it with: {command}", command=outline.resume))
    elif outline.summary.machine:
        hints.append(tr("It can be resumed only on {machine}.", machine=outline.summary.machine))
    turns = [turn._asdict() for turn in (shown if "page" in given.options else outline.turns)]
    data = {**_summary_facts(reach, outline.summary), "turns": turns, "resume": outline.resume}
    return CommandResult(_text(lines, hints), data)


def recall(reach: Reach, given: Given, filters: Filters) -> CommandResult:
    found = search(reach, given.words, filters)
    per_page = _HITS if reach.is_users else _HITS_IN_A_CONVERSATION
    shown, further = _page(found, given.page, reach.asker.settings.limit or per_page)
    lines = [_recall_heading(reach, shown)]
    hints = [*further, *_left_out(reach, searched=True)]
    groups = []
    if shown and (reach.is_users or len(reach.listed) > 1):
        groups = grouped(reach, shown)
        lines += display.groups(groups, with_project=reach.everything, whole=not reach.is_users)
        hints.append(tr("`read <id>` shows a whole record, and `show <tag>` its conversation."))
    elif shown:
        lines += [line for match in shown for line in ["", *display.match(match, whole=True)]]
        hints.append(tr("`read <id>` shows a whole record."))
    conversations = {group.summary.id: group.summary._asdict() for group in groups if group.summary}
    data = {
        "hits": list(map(match_facts, shown)),
        "sessions": list(conversations.values()),
        "conversations_left_out": reach.kept_out if reach.is_users else unshared_count(reach.asker),
    }
    return CommandResult(_text(lines, hints), data)


def _recall_heading(reach: Reach, shown: Sequence[Match]) -> str:
    searched = len(reach.listed) - reach.kept_out
    if shown:
        result = trn("{n} hit, best first.", "{n} hits, best first.", len(shown))
    else:
        result = tr("No record matches. Try other words, or an exact name.")
    if not reach.is_users and searched == 1:
        if not (shown or reach.asker.store.position):
            return tr("Nothing has been recorded in this conversation yet.")
        covered = tr("Searched this conversation.")
    elif not reach.is_users:
        covered = trn(
            "Searched this conversation and {n} other.", "Searched this conversation and {n} others.", searched - 1
        )
    elif not (shown or reach.listed):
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


def match_facts(match: Match) -> dict[str, Any]:
    found = match.excerpt
    more = {"conversation": match.conversation, "exact": match.exact, "call": match.call}
    return {**hit_facts(match.hit), **more, "line": found.line, "marks": list(map(list, found.marks))}


def about_name(reach: Reach, given: Given, _: Filters) -> CommandResult:
    sections = about(reach, given.words)
    name = " ".join(given.words.split())[:200]
    lines = [tr("About {name}", name=name) if sections else tr("Nothing that is recorded names {name}.", name=name)]
    for section in sections:
        lines += ["", *display.section(section)]
    hints = _left_out(reach, searched=True)
    if sections:
        hints.append(tr("`read <id>` shows a source, `show <id>` its conversation, and `recall` finds more."))
    else:
        hints.append(tr("`recall` also searches what tools returned."))
    listed = [
        {
            **section._asdict(),
            "entries": [
                {**one._asdict(), "quotes": [quote._asdict() for quote in one.quotes]} for one in section.entries
            ],
        }
        for section in sections
    ]
    return CommandResult(_text(lines, hints), {"name": name, "sections": listed})


def _page(everything: Sequence[T], page: int, size: int) -> tuple[Sequence[T], list[str]]:
    """Return a page, and the line that leads to the next, if there is one."""
    pages = max(1, -(-len(everything) // size))
    if page > pages:
        message = trn(
            "There is {n} page, and no page {page}.", "There are {n} pages, and no page {page}.", pages, page=page
        )
        raise MemlabError("bad_page", message)
    further = []
    if page < pages:
        further.append(tr("Page {page} of {pages}. `--page {next}` shows more.", page=page, pages=pages, next=page + 1))
    return everything[(page - 1) * size : page * size], further


def _left_out(reach: Reach, searched: bool) -> list[str]:
    """Say which conversations were not covered, and how to cover them."""
    lines = unshared_lines(reach)
    if searched and reach.kept_out:
        lines.append(
            trn(
                "{n} conversation is kept out or off. `--session <id>` searches it.",
                "{n} conversations are kept out or off. `--session <id>` searches one.",
                reach.kept_out,
            )
        )
    if reach.elsewhere:
        lines.append(
            trn(
                "`--all` adds {n} conversation of other projects.",
                "`--all` adds {n} conversations of other projects.",
                reach.elsewhere,
            )
        )
    return lines


def unshared_lines(reach: Reach) -> list[str]:
    lines = []
    unshared = 0 if reach.is_users else unshared_count(reach.asker)
    if unshared:
        lines.append(
            trn(
                "{n} other conversation of this project was left out, because sharing is off (`share on`).",
                "{n} other conversations of this project were left out, because sharing is off (`share on`).",
                unshared,
            )
        )
    if reach.not_indexed:
        lines.append(
            trn(
                "{n} conversation is not fully indexed yet, so something may be missing.",
                "{n} conversations are not fully indexed yet, so something may be missing.",
                reach.not_indexed,
            )
        )
    return lines


def _text(lines: list[str], hints: list[str]) -> str:
    if hints and len(lines) > 1:
        hints = ["", *hints]
    return "\n".join([*lines, *hints])
