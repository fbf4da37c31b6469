"""Gathers the first page: all conversations by project, those that pass its filters, or what a search finds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from memlab.console import naming, search
from memlab.console.timeline import Row
from memlab.console.visit import Visit
from memlab.finding import search as finding
from memlab.finding.filters import Filters
from memlab.finding.listing import Summary, list_conversations
from memlab.finding.reach import Reach
from memlab.finding.search import Match
from memlab.i18n import tr
from memlab.recall import highlights
from memlab.sharing.members import NO_PROJECT
from memlab.transfer.sessions import open_conversation

T = TypeVar("T")

PAGE = 30  # conversations
FILTERS = ("project", "since", "branch", "host", "kind", "file")
_OF_A_PROJECT = 5  # conversations, until the user asks for all
_NAMED = 3  # conversations that are listed above the records of a search
_GROUPS = 8  # conversations on one page of a search
_HITS = 3  # of each of those
_WAIT = 0.1  # seconds of indexing that a page waits for. The page follows the rest


class Project(NamedTuple):
    name: str
    label: str
    latest: list[Summary]
    total: int


class Group(NamedTuple):
    summary: Summary | None  # None for notes
    hits: list[tuple[Row, str]]  # each with the call that it answers
    more: int


@contextmanager
def reaching(visit: Visit, project: str = "") -> Iterator[Reach]:
    """Cover one project, or else all."""
    asker = visit.outsider.conversation
    with Reach.of_user(asker, everything=not project, wait=_WAIT, project=project or None) as reach:
        yield reach


def gather(visit: Visit) -> dict[str, Any]:
    chosen = {name: visit.query.get(name, "").strip() for name in FILTERS}
    filters = Filters.read(chosen["since"], "", chosen["branch"], chosen["kind"], chosen["file"])
    with reaching(visit) as reach:
        listed = list_conversations(reach)
        passing = [one for one in listed if _passes(one, chosen, filters)]
        values: dict[str, Any] = {
            "chosen_filters": chosen,
            "listed": listed,
            "menus": _menus(listed, chosen["project"]),
        }
        if visit.words and chosen["project"]:
            with reaching(visit, chosen["project"]) as narrower:
                return values | _found(visit, narrower, filters, passing)
        if visit.words:
            return values | _found(visit, reach, filters, passing)
        if any(chosen[name] for name in ("project", "since", "branch", "host")):
            shown, paging = paged(visit, passing, PAGE)
            values |= paging | {"shown": _with_titles(visit, shown), "total": len(passing)}
        else:
            values["projects"] = _by_project(visit, reach.project, listed)
        return values | {"pending": reach.not_indexed, "damaged": [one for one in listed if one.damage]}


def paged(visit: Visit, things: Sequence[T], size: int) -> tuple[Sequence[T], dict[str, int]]:
    """Cut out the page that the address names. A list that has shrunk meanwhile gives its last."""
    pages = max(1, -(-len(things) // size))
    number = min(visit.number("page") or 1, pages)
    return things[(number - 1) * size : number * size], {"number": number, "pages": pages}


def _passes(one: Summary, chosen: dict[str, str], filters: Filters) -> bool:
    return (
        chosen["project"] in ("", one.project or NO_PROJECT)
        and chosen["host"] in ("", one.host)
        and chosen["branch"] in ("", *one.branches)
        and filters.overlaps(one.started, one.ended)
    )


def _menus(listed: Sequence[Summary], project: str) -> dict[str, dict[str, str]]:
    """List each filter's values with their labels, the one used last first."""
    within = [one for one in listed if project in ("", one.project or NO_PROJECT)]
    return {
        "project": {one.project or NO_PROJECT: _label(one) for one in listed},
        "branch": {branch: branch for one in within for branch in one.branches},
        "host": {one.host: one.host for one in listed if one.host},
    }


def _label(one: Summary) -> str:
    return one.project_label if one.project else tr("Without a folder")


def _by_project(visit: Visit, first: str, listed: Sequence[Summary]) -> list[Project]:
    """The project that the console was started in comes first, and then the one used last."""
    members: dict[str, list[Summary]] = {}
    for one in listed:
        members.setdefault(one.project or NO_PROJECT, []).append(one)
    names = sorted(members, key=lambda name: name != first or name == NO_PROJECT)
    return [
        Project(name, _label(members[name][0]), _with_titles(visit, members[name][:_OF_A_PROJECT]), len(members[name]))
        for name in names
    ]


def _with_titles(visit: Visit, summaries: Sequence[Summary]) -> list[Summary]:
    """Fill in the titles that no index holds, such as those of private conversations."""
    home = visit.lab.home
    return [one._replace(title=one.title or naming.title(open_conversation(home, one.id))) for one in summaries]


def _found(visit: Visit, reach: Reach, filters: Filters, passing: Sequence[Summary]) -> dict[str, Any]:
    words, summaries = visit.words, {one.id: one for one in passing}
    by_conversation: dict[str | None, list[Match]] = {}
    for match in finding.search(reach, words, filters, typing=True):
        if match.conversation is None or match.conversation in summaries:
            by_conversation.setdefault(match.conversation, []).append(match)
    shown, paging = paged(visit, list(by_conversation.items()), _GROUPS)
    named: list[Summary] = []
    if paging["number"] == 1 and not (filters.kind or filters.file):
        named = [one for one in list_conversations(reach, words) if one.id in summaries][:_NAMED]
    if any(matches[0].exact for matches in by_conversation.values()):  # only a fitting title goes ahead of those
        named = [one for one in named if highlights(one.title, words)]
    return paging | {
        "named": named,
        "groups": [_group(summaries.get(id or ""), matches) for id, matches in shown],
        "total": len(by_conversation),
        "pending": reach.not_indexed,
        "kept_out": reach.kept_out,
    }


def _group(summary: Summary | None, matches: Sequence[Match]) -> Group:
    """Looser matches do not fill up a conversation that has the very words."""
    hits = []
    for match in [one for one in matches if one.exact == matches[0].exact][:_HITS]:
        row = search.excerpt(match.hit, match.words, match.typing)._replace(notes=())
        if summary:
            row = row._replace(ref=match.hit.record.ref)
        hits.append((row, match.call))
    return Group(summary, hits, len(matches) - len(hits))
