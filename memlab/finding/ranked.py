"""Asks the ranker of packets, which also finds what answers a question without having all its words."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import tantivy

from memlab.finding import passages
from memlab.finding.filters import Filters
from memlab.finding.indexes import UNREADABLE, PassageIndex
from memlab.finding.reach import Reach
from memlab.finding.recorded import Recorded
from memlab.index import snapshot as match
from memlab.recall import Query, find
from memlab.recall.corpus import Corpus, LeftOut
from memlab.recall.fusion import fuse
from memlab.recall.index_search import search_index
from memlab.recall.parsing import term_weights
from memlab.runtime.conversation import Conversation
from memlab.runtime.manifest import provenance
from memlab.sharing import members
from memlab.store.records import Records
from memlab.types import Hit

_MOST_RANKED = 3  # projects, those whose best passage has the most of the words


def ranked_hits(
    reach: Reach, words: str, filters: Filters, only: Collection[Recorded] | None, typing: bool, has_enough: bool
) -> list[tuple[Hit, Recorded | None]]:
    """Return hits, best first, each with its conversation. `has_enough` leaves out the dearest part, for the user."""
    records_only = bool(filters.kind or filters.file)
    query = Query(words, explicit=True, typing=typing, everywhere=reach.everything, records_only=records_only)
    is_narrowed = filters != Filters()
    by_origin = {one.origin: one for one in reach.listed if not one.kept_out}
    offered = find(reach.asker, query)  # also notes, and what plugins find
    if reach.is_users:
        offered = [hit for hit in offered if hit.origin in by_origin or not _is_record(hit)]
    rankings = [offered]
    if reach.is_users and reach.asker.settings.t2 and not has_enough:
        rankings.append(_by_meaning(reach, query, by_origin))
    if (reach.is_users or is_narrowed) and not has_enough:
        skipped: set[Recorded] = set()
        if members.shares(reach.asker) and not is_narrowed:  # `find` has covered its project
            skipped = {one for one in reach.listed if one.project == members.project_of(reach.asker)}
        rankings += _from_indexes(reach, query, filters, only, skipped)
    return [(hit, by_origin.get(hit.origin)) for hit in fuse(rankings)]


def _by_meaning(reach: Reach, query: Query, by_origin: Mapping[str, Recorded]) -> list[Hit]:
    """Ask the further retrievers for the project's latest conversation. They cover its others only if those share."""
    here = [one for one in by_origin.values() if one.project == reach.project and one.manifest]
    if not here:
        return []
    latest = max(here, key=lambda one: reach.home.last_use(reach.home.sessions / one.folder_name))
    offered = Conversation.of(reach.home, latest.id).hooks.call("memlab_retrieve", query=query).results
    return [replace(hit, origin=latest.origin) for hits in offered for hit in hits if not hit.origin]


def _is_record(hit: Hit) -> bool:
    return hit.record.kind in ("user", "assistant", "tool_call", "tool_result")


def _from_indexes(
    reach: Reach, query: Query, filters: Filters, only: Collection[Recorded] | None, skipped: Collection[Recorded]
) -> list[list[Hit]]:
    weights = term_weights(query.text)
    coverage = match.any_of(tantivy.Query.const_score_query(match.term(term), weights[term]) for term in weights)

    def promise(index: PassageIndex) -> list[tuple[float, int, str]]:
        snapshot = index.reader.snapshot()
        if snapshot is None or any(one in skipped for one in index.conversations.values()):
            return []
        scores = [0.0]
        if len(reach.indexes) > _MOST_RANKED:
            scores += snapshot.best(coverage, 1)[0]
        return [(max(scores), snapshot.size, str(index.reader.folder))]

    chosen = {folder for *_, folder in sorted(reach.search(promise), reverse=True)[:_MOST_RANKED]}

    def rank(index: PassageIndex) -> list[list[Hit]]:
        if str(index.reader.folder) not in chosen:
            return []
        hits = search_index(_corpus(index, filters, only), query)
        manifests = {one.origin: one.manifest for one in index.conversations.values() if one.origin}
        hits = [replace(hit, notes=(*hit.notes, *provenance(manifests.get(hit.origin, {})))) for hit in hits]
        if hits:
            reach.asker.hooks.call("memlab_review", hits=hits)
        return [hits]

    return reach.search(rank)


def _corpus(index: PassageIndex, filters: Filters, only: Collection[Recorded] | None) -> Corpus:
    conversations = index.conversations

    def origin(number: int) -> str:
        if number in conversations:
            return conversations[number].origin
        return "gone"

    def store(number: int) -> Records | None:
        try:
            if conversations[number].store.position:
                return conversations[number].store
            return None
        except (KeyError, *UNREADABLE):  # one damaged store costs only its own hits
            return None

    within = None
    if filters != Filters():
        sources = tantivy.Query.all_query()
        if only is not None:
            sources = match.from_sources(number for number, one in conversations.items() if one in only)
        within = passages.narrowed(sources, filters)
    return Corpus(index.reader, origin, store, LeftOut(index.left_out, within=within))
