"""Counts what a sync would send, and who has yet to confirm what was forgotten. It asks nothing of the remote."""

from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

from memlab.runtime.home import Home
from memlab.sync import deletions, note_outgoing, outgoing
from memlab.sync.ledger import Log
from memlab.sync.note_view import NoteView
from memlab.sync.replica import Replica
from memlab.sync.setup import Link, Setup


@dataclass
class Waiting:
    conversations: int = 0
    records: int = 0
    characters: int = 0
    notes: int = 0
    rules: int = 0
    forgotten: int = 0  # conversations and notes of which something was hidden, brought back or erased
    kept_back: int = 0  # conversations that are off or private, of those that have changed


class Copies(NamedTuple):
    """Says where else the things are that the user is forgetting."""

    own: bool  # the remote has some that are the user's
    of_others: bool  # some are another person's, and stay with everybody else
    machines: list[str]  # that may have copies of the user's


def replicas(home: Home, setup: Setup, links: list[Link]) -> Iterator[Replica]:
    for link in links:
        with closing(Replica(home, setup, link)) as replica:
            yield replica


def waiting(replica: Replica) -> Waiting:
    found = Waiting()
    forgotten = {key for key, _, _ in replica.ledger.unsent_marks(replica.me)}
    for folder in deletions.deleted(replica.folder).since():
        known = replica.ledger.known_in(folder)
        if known and known.shared and known.member in ("", replica.me):
            forgotten.add(known.key)
    for one in outgoing.Survey(replica):
        found.conversations += bool(one.records)
        found.records += len(one.records)
        found.characters += sum(record.size for record in one.records)
        found.kept_back += one.kept_back
        if one.forgetting.raised:
            forgotten.add(one.known.key)
    for note in note_outgoing.survey(replica):
        kinds = {part["kind"] for part in note.parts}
        found.rules += "rule" in kinds
        found.notes += bool(kinds - {"rule"})
        if note.forgetting.raised:
            forgotten.add(note.forgetting.key)
    found.forgotten = len(forgotten)
    return found


def unconfirmed(replica: Replica) -> list[Log]:
    """List the machines that have not said that they have carried out all the forgetting that this one has sent."""
    own = replica.logs.get(replica.machine)
    if own is None:
        return []
    return [log for log in replica.others if log.head["confirms"].get(own.machine, 0) < own.head["forgot"]]


def copies(home: Home, setup: Setup, conversations: Collection[str], notes: Collection[str]) -> Copies:
    own = of_others = False
    machines: list[str] = []
    for replica in replicas(home, setup, setup.links):
        known = [one for one in map(replica.ledger.known, conversations) if one and one.shared]
        members = {one.member or replica.me for one in known}
        if notes:
            view = NoteView(replica)
            named = (note for sides in view.by_key.values() for note in sides if note.id in notes)
            members |= {view.member_of(one) for note in named for one in note.revisions if one.ref in view.known}
        of_others = of_others or bool(members - {replica.me})
        if replica.me in members or replica.has_lost_ledger:
            own = True
            machines += [log.label for log in replica.others]
    return Copies(own, of_others, sorted(set(machines)))
