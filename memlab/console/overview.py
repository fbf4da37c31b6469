"""Gathers the first page: all conversations by project, those that pass its filters, or what a search finds."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from memlab.console import naming, search
from memlab.console.timeline import Row
from memlab.console.visit import Visit
from memlab.finding import listing
from memlab.finding import search as finding
from memlab.finding.filters import Filters
from memlab.finding.listing import Summary, list_conversations, project_labels, summaries_of
from memlab.finding.reach import Reach
from memlab.finding.recorded import Recorded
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
        labels = project_labels(reach.listed)
        if NO_PROJECT in labels:
            labels[NO_PROJECT] = tr("Without a folder")
        values: dict[str, Any] = {
            "chosen_filters": chosen,
            "conversations": len(reach.listed),
            "project_count": len(labels.keys() - {NO_PROJECT}),
            "project_labels": dict(sorted(labels.items(), key=lambda item: item[1].lower())),
            "hosts": sorted({str(one.manifest["host"]) for one in reach.listed if one.manifest.get("host")}),
        }
        if not visit.words:
            return values | _listed(visit, reach, chosen, filters, labels)
        if not chosen["project"]:
            return values | _found(visit, reach, chosen["host"], filters)
    with reaching(visit, chosen["project"]) as reach:
        return values | _found(visit, reach, chosen["host"], filters)


def paged(visit: Visit, things: Sequence[T], size: int) -> tuple[Sequence[T], dict[str, int]]:
    """Cut out the page that the address names. A list that has shrunk meanwhile gives its last."""
    pages = max(1, -(-len(things) // size))
    number = min(visit.number("page") or 1, pages)
    return things[(number - 1) * size : number * size], {"number": number, "pages": pages}


def _listed(
    visit: Visit, reach: Reach, chosen: dict[str, str], filters: Filters, labels: dict[str, str]
) -> dict[str, Any]:
    listed = [one for one in list_conversations(reach) if chosen["project"] in ("", one.project or NO_PROJECT)]
    values: dict[str, Any] = {"branches": _branches(listed), "pending": reach.not_indexed}
    if not any(chosen[name] for name in ("project", "since", "branch", "host")):
        projects = _by_project(visit, reach.project, listed, labels)
        return values | {"projects": projects, "damaged": [one for one in listed if one.damage][:PAGE]}
    passing = [
        one
        for one in listed
        if chosen["host"] in ("", one.host)
        and chosen["branch"] in ("", *one.branches)
        and filters.overlaps(one.started, one.ended)
    ]
    shown, paging = paged(visit, passing, PAGE)
    return values | paging | {"shown": _with_titles(visit, shown), "total": len(passing)}


def _branches(summaries: Iterable[Summary]) -> list[str]:
    return list(dict.fromkeys(branch for one in summaries for branch in one.branches))


def _by_project(visit: Visit, first: str, listed: Sequence[Summary], labels: dict[str, str]) -> list[Project]:
    """The project that the console was started in comes first, and then the one used last."""
    members: dict[str, list[Summary]] = {}
    for one in listed:
        members.setdefault(one.project or NO_PROJECT, []).append(one)
    return [
        Project(name, labels[name], _with_titles(visit, members[name][:_OF_A_PROJECT]), len(members[name]))
        for name in sorted(members, key=lambda name: name != first or name == NO_PROJECT)
    ]


def _with_titles(visit: Visit, summaries: Sequence[Summary]) -> list[Summary]:
    """Fill in the titles that no index holds, such as those of private conversations."""
    home = visit.lab.home
    return [one._replace(title=one.title or naming.title(open_conversation(home, one.id))) for one in summaries]


def _found(visit: Visit, reach: Reach, host: str, filters: Filters) -> dict[str, Any]:
    words = visit.words
    by_conversation: dict[tuple[Recorded | None, bool], list[Match]] = {}
    for match in finding.search(reach, words, filters, typing=True, for_person=True):
        if not host or (match.recorded and match.recorded.manifest.get("host") == host):
            by_conversation.setdefault((match.recorded, match.hit.record.kind == "passage"), []).append(match)
    summaries = summaries_of(reach, (one for one, _ in by_conversation if one))
    shown, paging = paged(visit, list(by_conversation.items()), _GROUPS)
    named: list[Summary] = []
    if paging["number"] == 1 and not (filters.kind or filters.file):
        fitting = listing.find_conversations(reach, words, filters)
        of_host = [one for one in fitting if host in ("", one.conversation.manifest.get("host"))]
        named = listing.summaries(of_host[:_NAMED], among=fitting)
    if any(matches[0].exact for matches in by_conversation.values()):  # only a fitting title goes ahead of those
        named = [one for one in named if highlights(one.title, words)]
    return paging | {
        "named": named,
        "groups": [_group(summaries[one.id] if one else None, matches) for (one, _), matches in shown],
        "total": len(summaries),
        "branches": _branches([*named, *summaries.values()]),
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
