"""Marks the hits whose file has moved on, and puts a newer read of a file before an older."""

from dataclasses import replace

from memlab.freshness.versions import Checked, check
from memlab.freshness.workspace import Workspace
from memlab.runtime.conversation import Conversation
from memlab.store.records import Records
from memlab.types import Hit

NOTES = {"changed": "file changed since", "gone": "file gone since", "unsure": "file may have changed since"}


def review(conversation: Conversation, hits: list[Hit]) -> None:
    assert conversation.workspace
    workspace = Workspace(conversation.workspace)
    checked: dict[tuple[str, int], Checked] = {}
    for origin in {hit.origin for hit in hits}:
        store = conversation.source(origin)
        if isinstance(store, Records):
            records = [hit.record for hit in hits if hit.origin == origin]
            checked |= {(origin, one.record.seq): one for one in check(store, workspace, records)}

    places: dict[str, list[int]] = {}  # by file
    for place, hit in enumerate(hits):
        one = checked.get((hit.origin, hit.record.seq))
        if one:
            places.setdefault(one.path, []).append(place)
            if one.state in NOTES:
                hits[place] = replace(hit, notes=(*hit.notes, NOTES[one.state]))

    def age(hit: Hit) -> tuple[float, ...]:
        """Reads of the file as it is now keep their order: they differ only in the part that they show."""
        if checked[hit.origin, hit.record.seq].state == "current":
            return (0,)
        return (1, -hit.record.at, -hit.record.seq)

    for taken in places.values():  # the reads of one file swap places, and each place keeps its relevance
        ranked = [hits[place] for place in taken]
        for place, held, hit in zip(taken, ranked, sorted(ranked, key=age), strict=True):
            hits[place] = replace(hit, relevance=held.relevance)
