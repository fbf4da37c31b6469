"""Finds a record by its id, in whichever conversation a search covers."""

import re
from contextlib import suppress
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.finding import passages
from memlab.finding.indexes import UNREADABLE
from memlab.finding.reach import Reach
from memlab.finding.recorded import Recorded
from memlab.index import snapshot as match
from memlab.index.documents import id_tag
from memlab.store.record import Record, Source

_TAGGED = re.compile(r"([0-9a-f]{6,}):(\S+)", re.IGNORECASE)
_MAY_BE_ID = re.compile(r"(?=.*[^\W\d_])(?=.*[\d_:-])\S+")  # a plain word or a number is meant as such
_ORIGINS = {
    "note": "note",
    "rule": "rule",
    "persona": "note",
    "passage": "book",
}  # of the kinds that no conversation holds
_MOST = 20  # records with one id: a fork has its parent's, and some hosts count from 1 in each conversation


class Located(NamedTuple):
    conversation: Recorded | None  # None for a note
    source: Source
    record: Record
    origin: str


def records_named(reach: Reach, name: str) -> list[Located]:
    """List the records with a short id, a hit's id or a host's event id, the latest first."""
    name = name.strip("[]#\"'`,")
    if not _MAY_BE_ID.fullmatch(name):
        return []
    tagged = _TAGGED.fullmatch(name)
    meant = []
    if tagged:
        meant = reach.meant_by(tagged[1])
    if tagged and meant:
        return _in(meant, tagged[2])
    with suppress(MemlabError):
        source, record = reach.asker.locate(name, for_user=reach.is_users)
        if record.kind in _ORIGINS:
            return [Located(None, source, record, _ORIGINS[record.kind])]
    query = match.any_of(match.tag(id_tag(id)) for id in (name, name.lower()))
    return _in([one.conversation for one in passages.latest(reach, query, _MOST)], name)


def _in(conversations: list[Recorded], ref: str) -> list[Located]:
    found = []
    for one in dict.fromkeys(conversations):
        with suppress(*UNREADABLE):
            record = one.store.by_ref(ref)
            if record:
                found.append(Located(one, one.store, record, one.origin))
    return found
