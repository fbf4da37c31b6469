"""A stale fact must not come back alone: finds the user's later words that take back a value of a passage."""

from tantivy import DocAddress

from memlab.index import snapshot as match
from memlab.index.documents import CORRECTS, MINUTE_SHIFT, NUMBER_BITS, corrects_tag, split_place
from memlab.index.snapshot import Snapshot
from memlab.index.terms import terms
from memlab.recall import vocabulary
from memlab.recall.corpus import LeftOut

_LOOKED_AT = 20
_RARE, _RARE_SHARE = 12, 0.01  # passages. A word that more have is no value


def correction_of(
    snapshot: Snapshot, left_out: LeftOut, address: DocAddress, text: str
) -> tuple[int, DocAddress] | None:
    """The place and address of the latest one that the model cannot see."""
    if not snapshot.tagged(CORRECTS):
        return None
    rare = max(_RARE, _RARE_SHARE * snapshot.size)
    values = [
        term
        for term in set(terms(text)) - vocabulary.light_terms().keys()
        if snapshot.tagged(corrects_tag(term)) and snapshot.frequency(term) <= rare
    ]
    if not values:
        return None
    addresses = [address, *snapshot.best(match.any_of(match.tag(corrects_tag(term)) for term in values), _LOOKED_AT)[1]]
    minutes = (trait >> MINUTE_SHIFT for trait in snapshot.values("traits", addresses))
    said, *found = zip(minutes, snapshot.values("place", addresses), range(len(addresses)), strict=True)
    later = [
        (minute, place, at)
        for minute, place, at in found
        if (minute, place) > said[:2]
        and place >> NUMBER_BITS not in left_out.visible
        and split_place(place)[0] not in left_out.sources
    ]
    return (max(later)[1], addresses[max(later)[2]]) if later else None
