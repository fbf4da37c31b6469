"""Reads and writes notes as sync needs them: every revision under a name that is the same on all machines.

A revision that arrived has a row of evidence, with the revision's own time, which says where it came from. It is
written in the same transaction, so a revision is never taken for this machine's own, and never stored twice.
"""

import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from memlab.notes.model import ARRIVED, Evidence, Revision
from memlab.notes.notebook import Notebook
from memlab.runtime.home import SYNC, Home
from memlab.store.files import digest

_WITHHELD = "withheld"  # as `who`, in the evidence that hides a revision because another machine has


class Origin(NamedTuple):
    key: str  # names the note on every machine
    member: str
    ref: str

    def as_evidence(self, sender: str, at: float) -> Evidence:
        return Evidence(0, sender, at, " ".join([ARRIVED, *self]))


class StoredRevision(NamedTuple):
    revision: Revision
    ref: str
    member: str  # empty if it was made here
    hidden: bool  # by the user of this machine
    withheld_by: set[str]
    source: Evidence | None  # the record that it was made from


@dataclass
class StoredNote:
    """A note with all its revisions, hidden or not."""

    id: str
    kind: str
    place: str
    author: str
    key: str  # empty if nothing of it has arrived
    revisions: list[StoredRevision]

    @property
    def latest(self) -> StoredRevision:
        return self.revisions[-1]

    @property
    def state(self) -> str:
        return self.latest.revision.state

    @property
    def shown(self) -> bool:
        return not (self.latest.hidden or self.latest.withheld_by)

    @property
    def hidden(self) -> bool:
        """Whether the user of this machine has hidden all of it. Revisions that arrive meanwhile are withheld."""
        deciding = (one for one in reversed(self.revisions) if one.hidden or not one.withheld_by)
        return any(one.hidden for one in islice(deciding, 1))


def stored_notes(home: Home) -> list[StoredNote]:
    db = Notebook.of(home).db
    if not db.path.exists():
        return []
    revisions, evidence = defaultdict(list), defaultdict(list)
    with db.locked():  # so that the three tables agree
        db.refresh()
        for id, *columns in db.rows(f"SELECT note, {', '.join(Revision._fields)} FROM revisions ORDER BY number"):
            revisions[id].append(Revision._make(columns))
        for id, *columns in db.rows(f"SELECT note, {', '.join(Evidence._fields)} FROM evidence ORDER BY rowid"):
            evidence[id].append(Evidence._make(columns))
        rows = db.rows("SELECT id, kind, place, author FROM notes ORDER BY rowid")
    notes = []
    for id, kind, place, author in rows:
        key = next((_origin(one).key for one in evidence[id] if one.arrived), "")
        stored = [_stored(id, revision, evidence[id]) for revision in revisions[id]]
        if stored:
            notes.append(StoredNote(id, kind, place, author, key, stored))
    return notes


def _stored(id: str, revision: Revision, all_evidence: list[Evidence]) -> StoredRevision:
    evidence = [one for one in all_evidence if one.revision == revision.number]
    born = Origin("", "", digest(f"{id} {revision.number} {revision.at!r}", 16))
    origin = next((_origin(one) for one in evidence if one.arrived and one.at == revision.at), born)
    return StoredRevision(
        revision,
        origin.ref,
        origin.member,
        hidden=any(one.forgotten and one.who != _WITHHELD for one in evidence),
        withheld_by={one.conversation for one in evidence if one.who == _WITHHELD},
        source=next((one for one in evidence if one.record), None),
    )


def _origin(evidence: Evidence) -> Origin:
    return Origin._make(evidence.conversation.split()[1:])


def set_withheld(home: Home, id: str, number: int, by: str, withheld: bool) -> None:
    """Hide a revision in a way that `forget undo` does not take back, or show it again."""
    with Notebook.of(home).write() as db:
        sql = "DELETE FROM evidence WHERE note = ? AND revision = ? AND who = ? AND conversation = ?"
        db.execute(sql, (id, number, _WITHHELD, by))
        if withheld:
            row = Evidence(number, _WITHHELD, time.time(), by, forgotten=True)
            db.execute("INSERT INTO evidence VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (id, *row))


def leave_tombstones(home: Home, revisions: Collection[tuple[str, int]]) -> None:
    """Note that these revisions are about to be erased. Sync tells an erasure from a lost database by this."""
    if not (revisions and (home.path / SYNC).is_dir()):
        return
    refs = []
    for note in stored_notes(home):
        whole = (note.id, note.latest.revision.number) in revisions
        refs += [one.ref for one in note.revisions if whole or (note.id, one.revision.number) in revisions]
    home.tombstones.add(("revision", ref) for ref in refs)


def erased_among(home: Home, refs: Collection[str]) -> set[str]:
    if not refs:
        return set()
    return {ref for _, ref in home.tombstones.among([("revision", ref) for ref in refs])}
