"""Lists conversations, each with its title, time, branch and what it changed."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from memlab.finding.filters import Filters
from memlab.finding.indexes import UNREADABLE, ProjectIndexes
from memlab.finding.paths import relative
from memlab.finding.reach import Reach
from memlab.finding.recorded import Recorded, if_few
from memlab.finding.unchanged import Description, Unchanged
from memlab.history.index import Entry, HistoryIndex
from memlab.history.overview import Overview, branch_names, changes_in, overview_of
from memlab.history.turns import Turn, read_turns
from memlab.history.upkeep import FOLDER, index_in
from memlab.ingest.branches import branch_key
from memlab.runtime.conversation import Conversation
from memlab.sharing.members import NO_PROJECT
from memlab.sharing.pending import bank_folder
from memlab.transfer.sessions import describe

_OPENING = 300  # records


class Summary(NamedTuple):
    id: str
    tag: str
    title: str  # empty if it has none, or is kept out
    started: float
    ended: float
    branch: str | None  # the one that it was on last
    branches: list[str]
    host: str | None
    project: str | None
    project_label: str  # short, but different for any two projects of one list
    workspace: str | None
    machine: str | None  # where it came from, if not from here
    author: str | None
    turns: int
    records: int | None
    changed: list[str]  # the paths that it changed most often
    files: int
    commits: int
    kept_out: bool
    damage: str  # "manifest", "store" or empty


class Described(NamedTuple):
    conversation: Recorded
    overview: Overview
    branches: list[str]
    title: str


def list_conversations(reach: Reach, words: str = "", filters: Filters | None = None) -> list[Summary]:
    return summaries(find_conversations(reach, words, filters or Filters()))


def find_conversations(reach: Reach, words: str, filters: Filters) -> list[Described]:
    """List the latest first, or those that fit the words, the best first."""
    described = [one for one in _describe(reach, reach.listed) if _passes(one, filters)]
    described.sort(key=lambda one: -one.overview.ended)
    if words:
        from memlab.finding.matching import Candidate, rank_conversations

        candidates = [
            Candidate(one.conversation, " ".join([one.title, *one.branches]), one.overview) for one in described
        ]
        by_conversation = {one.conversation: one for one in described}
        described = [by_conversation[one] for one in rank_conversations(reach, words, candidates)]
    return described


def summaries_of(reach: Reach, conversations: Iterable[Recorded]) -> dict[str, Summary]:
    return {one.id: one for one in summaries(_describe(reach, list(dict.fromkeys(conversations))))}


def on_branches(reach: Reach, is_meant: Callable[[str], bool]) -> list[Recorded]:
    """List the conversations that were on certain branches, the latest first."""

    def may_have_been(index: HistoryIndex) -> set[int]:
        keys = [key for key, name in index.branch_names().items() if is_meant(name)]
        return set(index.on_unnamed_branches()).union(*map(index.on_branch, keys))

    ruled_out = set()
    for indexes in reach.indexes.values():
        if indexes.entries:
            numbers = indexes.read_history(may_have_been)
            ruled_out |= {id for id, entry in indexes.entries.items() if entry.number not in numbers}
    described = _describe(reach, [one for one in reach.listed if not (one.id in ruled_out or one.kept_out)])
    described.sort(key=lambda one: -one.overview.ended)
    return [one.conversation for one in described if any(map(is_meant, one.branches))]


def title_of(asker: Conversation) -> str:
    """Give one conversation the title that the list does, reading only its first records."""
    with Reach.of_conversation(asker) as reach:
        turns = list(read_turns(asker.store, limit=_OPENING))
        return _from_turns(reach, reach.own, turns).title


def summary_of_turns(reach: Reach, conversation: Recorded, turns: Sequence[Turn]) -> Summary:
    """Sum up a conversation that has been read, without waiting for any index."""
    if turns:
        return summaries([_from_turns(reach, conversation, turns)])[0]
    return summaries([_without_text(reach, conversation)])[0]


def _passes(described: Described, filters: Filters) -> bool:
    overview, wanted = described.overview, filters.branch
    if not (overview.ended and filters.overlaps(overview.started, overview.ended)):
        return False
    if not wanted or branch_key(wanted.lstrip("~")) in overview.unnamed_branches:
        return True
    return any(fnmatchcase(name, wanted) or wanted in (name, name.rpartition("/")[2]) for name in described.branches)


def _describe(reach: Reach, conversations: Sequence[Recorded]) -> list[Described]:
    by_project = defaultdict(list)
    for one in conversations:
        by_project[one.project].append(one)
    found: dict[Recorded, Described] = {}
    for name in by_project.keys() & reach.indexes.keys():
        indexes = reach.indexes[name]
        known = Unchanged.of(reach.home).descriptions(name, indexes.entries)
        indexed = [one for one in by_project[name] if one.id in indexes.entries]
        entries = {one: indexes.entries[one.id] for one in indexed if one.id not in known}
        if entries:
            known |= indexes.read_history(partial(_from_index, indexes, entries))
        found |= {one: Described(one, *known[one.id]) for one in indexed if one.id in known}
    unread = [one for one in conversations if one not in found and not one.kept_out]
    for one in if_few(unread):
        with suppress(*UNREADABLE):
            turns = list(read_turns(one.store))
            if turns:
                found[one] = _from_turns(reach, one, turns)
    return [found.get(one) or _without_text(reach, one) for one in conversations]


def _from_index(indexes: ProjectIndexes, entries: dict[Recorded, Entry], index: HistoryIndex) -> dict[str, Description]:
    overviews = index.overviews(entry.number for entry in entries.values())
    names = index.branch_names()
    new, new_names = {}, {}
    for one, entry in entries.items():
        known = overviews.get(entry.number)
        if known is None or not names.keys() >= set(known.branches):
            outlines, changes = index.outlines(entry.number), index.changes(entry.number)
            with suppress(*UNREADABLE):
                new_names[entry] = branch_names(one.store)
                new[entry] = overviews[entry.number] = overview_of(one.store, outlines, changes)
                names |= new_names[entry]
    if new and indexes.may_write():
        with suppress(*UNREADABLE):  # the next list reads the stores again
            index.keep_overviews(new, new_names)
    recurring = index.recurring_keys(key for overview in overviews.values() for key, _ in overview.titles)
    found = {}
    for one, entry in entries.items():
        overview = overviews.get(entry.number)
        if overview and overview.turns:
            branches = [names[key] for key in overview.branches if key in names]
            found[one.id] = Description(overview, branches, _title(overview, recurring))
    return found


def _from_turns(reach: Reach, conversation: Recorded, turns: Sequence[Turn]) -> Described:
    overview = overview_of(conversation.store, [turn.outline() for turn in turns], changes_in(turns))
    recurring: Collection[int] = ()
    with suppress(*UNREADABLE):
        index = index_in(reach.home, bank_folder(reach.home, conversation.project) / FOLDER)
        recurring = index.recurring_keys(key for key, _ in overview.titles)
    branches = list(branch_names(conversation.store).values())
    return Described(conversation, overview, branches, _title(overview, recurring))


def _without_text(reach: Reach, conversation: Recorded) -> Described:
    stored = describe(reach.home, conversation.id, {})
    return Described(conversation, Overview(stored.last_use, stored.last_use, stored.records), [], "")


def _title(overview: Overview, recurring: Collection[int]) -> str:
    """Choose the host's title, or else the first request that is not a line which many conversations have."""
    own = [title for key, title in overview.titles if key not in recurring]
    return overview.host_title or next(iter(own or [title for _, title in overview.titles]), "")


def summaries(described: Sequence[Described], among: Sequence[Described] = ()) -> list[Summary]:
    """`among` is the whole list, if these are a page of it."""
    labels = project_labels(one.conversation for one in among or described)
    found = []
    for conversation, overview, branches, title in described:
        damage = ""
        if overview.records is None:
            damage = "store"
        elif not conversation.manifest:
            damage = "manifest"
        workspace = conversation.workspace
        found.append(
            Summary(
                id=conversation.id,
                tag=conversation.tag,
                title=title,
                started=overview.started,
                ended=overview.ended,
                branch=branches[-1] if branches else None,
                branches=branches,
                host=conversation.manifest.get("host"),
                project=None if conversation.project == NO_PROJECT else conversation.project,
                project_label=labels[conversation.project],
                workspace=conversation.manifest.get("workspace"),
                machine=conversation.fact("machine"),
                author=conversation.fact("author"),
                turns=overview.turns,
                records=overview.records,
                changed=[relative(path, workspace) for path in overview.changed],
                files=overview.files,
                commits=overview.commits,
                kept_out=conversation.kept_out,
                damage=damage,
            )
        )
    return found


def project_labels(conversations: Iterable[Recorded]) -> dict[str, str]:
    """Give each project the shortest end of its address or folder that no other has."""
    places: dict[str, list[str]] = {}
    for one in conversations:
        if one.project not in places:
            kind, _, name = one.project.rpartition("::")
            if kind in ("repo", "workspace"):
                folder = name.rpartition("@")[0]
                above, found, _ = f"{one.workspace}/".rpartition(f"/{folder}/")
                name = folder
                if found:
                    name = f"{above}/{folder}"
            places[one.project] = name.split("/")
    labels = {}
    for project, parts in places.items():
        others = [other for name, other in places.items() if name != project]
        ends = (parts[-length:] for length in range(1, len(parts) + 1))
        unique = (end for end in ends if all(other[-len(end) :] != end for other in others))
        labels[project] = "/".join(next(unique, [project]))
    return labels
