"""Finds what comes up with a subject: files that change in the same turns, and names in the same passages."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from memlab.finding.paths import relative
from memlab.finding.recorded import Recorded
from memlab.finding.subject import Subject
from memlab.i18n import tr, trn
from memlab.runtime.about_sections import Entry, Section

_MOST = 5  # files, and as many names
_LATEST = 40  # conversations
_SWEEP = 20  # files. A turn that changes more says nothing of any two
_MANY = 4  # conversations, among which a thing that only one has is chance
_NAME = re.compile(
    r"(?<![\w./-])(?:(?P<file>[\w./-]*[\w-]{2}\.[a-z]{1,4})"
    r"|(?P<name>[A-Z]{2,}-\d+|(?<=`)[a-z]\w+(?:-\w+)+(?=`))"
    r"|(?P<symbol>[A-Za-z][a-z0-9]+(?:[A-Z]+[a-z0-9]*)+|[A-Za-z]\w*_\w+|(?<=`)[A-Za-z]\w{2,}(?=`|\(\))))"
    r"(?![\w/-]|\.\w)"
)


class _Sighting(NamedTuple):
    text: str
    kind: str
    conversation: Recorded
    seq: int


def section(subject: Subject) -> Section:
    files = _most_seen(_changed_with(subject), len(subject.changes or subject.mentions))
    known = {seen[0].text.rpartition("/")[2] for seen in files}
    said = (one for one in _named_with(subject) if one.text.rpartition("/")[2] not in known)
    entries = [entry for seen in [*files, *_most_seen(said, len(subject.mentions))] for entry in _entry(seen)]
    return Section("related", tr("Comes up with it"), entries)


def _changed_with(subject: Subject) -> Iterator[_Sighting]:
    seqs = {one: [change.seq for change in changes] for one, changes in subject.changes.items()}
    if not seqs:
        seqs = {one: [said.record.seq for said in mentions] for one, mentions in subject.mentions.items()}
    times = {one: changes[-1].at for one, changes in subject.changes.items()}
    for conversation in sorted(seqs, key=lambda one: -times.get(one, 0))[:_LATEST]:
        by_turn = defaultdict(list)
        for change in subject.changes_of(conversation):
            if not change.is_scratch:
                by_turn[change.turn].append(change)
        turns = {change.turn for change in subject.changes.get(conversation, ())}
        if not turns and by_turn:
            outlines = subject.outlines_of(conversation)
            turns = {outlines[subject.turn_of(conversation, seq)].seq for seq in seqs[conversation]}
        for turn in sorted(turns):
            first = {change.path: change for change in reversed(by_turn[turn])}
            if len(first) > _SWEEP:
                continue
            for path, change in first.items():
                if not (subject.is_file and subject.file.matches(path, conversation.workspace)):
                    yield _Sighting(relative(path, conversation.workspace), "file", conversation, change.seq)


def _named_with(subject: Subject) -> Iterator[_Sighting]:
    for conversation, mentions in subject.mentions.items():
        for said in mentions:
            for found in _NAME.finditer(said.text):
                if not subject.wording.pattern.search(found[0]) and found[0] not in subject.name:
                    yield _Sighting(found[0], str(found.lastgroup), conversation, said.record.seq)


def _most_seen(sightings: Iterator[_Sighting], among: int) -> list[list[_Sighting]]:
    """Group sightings by their thing, one for each conversation. Paths from other clones are told by their ends."""
    things: dict[str, dict[Recorded, _Sighting]] = defaultdict(dict)
    for one in sightings:
        things["/".join(one.text.split("/")[-3:])].setdefault(one.conversation, one)
    least = 1
    if among >= _MANY:
        least = 2
    seen = [list(by_conversation.values()) for by_conversation in things.values() if len(by_conversation) >= least]
    return sorted(seen, key=len, reverse=True)[:_MOST]


def _entry(seen: list[_Sighting]) -> Iterator[Entry]:
    text, kind, conversation, seq = seen[0]
    record = conversation.store.get(seq)
    if record:
        detail = trn("in {n} conversation", "in {n} conversations", len(seen))
        yield Entry(text, detail, conversation.ref(record.ref), conversation.id, record.at, kind=kind, count=len(seen))
