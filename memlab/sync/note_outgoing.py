"""Finds what the remote lacks of this person's notes and rules. `survey` writes nothing."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from memlab.notes import exchange
from memlab.notes.exchange import StoredNote
from memlab.notes.model import GAVE_WAY, PROPOSED_RULE
from memlab.notes.notebook import Notebook
from memlab.sync import changes
from memlab.sync.changes import Forgetting
from memlab.sync.format import ERASED, WHOLE, NotePart, SentRevision, is_forgotten
from memlab.sync.ledger import KnownRevision
from memlab.sync.note_view import NoteView, is_creator, is_hidden_by_user
from memlab.sync.replica import Replica

_STAMP = "(notes)"  # in place of a conversation's folder


class OutgoingNote(NamedTuple):
    forgetting: Forgetting
    parts: list[NotePart]

    @property
    def revisions(self) -> list[tuple[str, SentRevision]]:
        return [(part["key"], item) for part in self.parts for item in part["items"]]

    def save(self, replica: Replica) -> None:
        self.forgetting.save(replica)
        known = [KnownRevision(item["ref"], key, replica.me, item["ancestors"]) for key, item in self.revisions]
        replica.ledger.save_revisions(known)


def stamp(replica: Replica) -> dict[str, str]:
    """Return what changes with any note, and with the marks. Save it once all that `survey` found has been sent."""
    circumstances = replica.project, replica.exchanges_content, replica.ledger.sum_of_marks()
    return {_STAMP: repr([Notebook.of(replica.home).version(), *circumstances])}


def survey(replica: Replica) -> Iterator[OutgoingNote]:
    if stamp(replica).items() <= replica.ledger.stamps().items():
        return
    view, sends = NoteView(replica), replica.exchanges_content
    present = {one.ref for notes in view.by_key.values() for note in notes for one in note.revisions}
    # A new ledger knows a hidden revision only by its mark, since no pack holds it.
    keys = replica.ledger.hidden_keys(replica.me) | {ref: one.key for ref, one in view.known.items()}
    erased = defaultdict(set)
    for ref in exchange.erased_among(replica.home, keys.keys() - present):
        erased[keys[ref]].add(ref)
    exchanged = set(keys.values())
    for key in [*view.by_key, *(erased.keys() - view.by_key.keys())]:
        notes = view.by_key.get(key, [])
        if not (key in exchanged or any(map(view.belongs, notes))):
            continue
        change = Forgetting(key, key, {}, {}, replica.own_marks(key))
        if key in exchanged or replica.ledger.holdings(key):
            change = _forgetting(replica, view, key, erased[key])
        parts = []
        if sends and not is_forgotten(change.marks.get(WHOLE, 0)):
            with replica.guard():
                parts = list(_parts(replica, view, change))
        yield OutgoingNote(change, parts)


def save_forgetting(replica: Replica) -> None:
    with replica.guard():
        for note in survey(replica):
            note.forgetting.save(replica)


def _forgetting(replica: Replica, view: NoteView, key: str, gone: set[str]) -> Forgetting:
    """The note goes as a whole once no side of a conflict is left. Else only single revisions go."""
    notes = view.by_key.get(key, [])
    revisions = [one for note in notes for one in note.revisions]
    hidden = {one.ref for one in revisions if one.hidden}
    shown = {one.ref for one in revisions} - hidden
    erased = set(gone)
    standing = [note for note in notes if note.state != "retired"]
    if standing:  # what is left may only have arrived while the note was hidden
        was_hidden = replica.ledger.hidden_here(key)
        all_gone = WHOLE in was_hidden and not any(note.shown or note.hidden for note in standing)
        all_gone = all_gone and not erased.isdisjoint(was_hidden)
    else:
        all_gone = not _only_history(gone, view, notes)
    if _needs_no_mark(replica, key):
        erased.clear()
    elif all_gone:
        erased.add(WHOLE)
    elif is_hidden_by_user(notes):
        hidden.add(WHOLE)
    elif notes:
        shown.add(WHOLE)
    return changes.compare(replica, key, key, hidden, shown, erased)


def _only_history(gone: set[str], view: NoteView, notes: list[StoredNote]) -> bool:
    """Say whether all that was erased are earlier revisions of notes which are still here."""
    earlier = {ref for note in notes for ref in view.ancestors(note, len(note.revisions))}
    return gone <= earlier


def _needs_no_mark(replica: Replica, key: str) -> bool:
    """A note that its creator has erased needs no word from those who only read it."""
    marks = replica.ledger.whole_marks(key)
    by_creator = any(is_creator(member, key) and mark == ERASED for member, mark in marks.items())
    return by_creator and not replica.ledger.holdings(key)


def _parts(replica: Replica, view: NoteView, change: Forgetting) -> Iterator[NotePart]:
    """Each revision is a part of its own. What the model has only proposed, and what held a secret, stays here."""
    held = replica.held(change.key, change.marks)
    revisions = [
        (one.revision.seq, note, index)
        for note in filter(view.belongs, view.by_key.get(change.key, []))
        for index, one in enumerate(note.revisions)
        if view.member_of(one) == replica.me
        and one.revision.state in ("active", "retired")
        and not (one.hidden or note.hidden or one.withheld_by)
        and not (one.ref in held or is_forgotten(change.marks.get(one.ref, 0)))
    ]
    for _, note, index in sorted(revisions, key=lambda found: found[0]):
        kind: Any = "rule" if note.kind == PROPOSED_RULE else note.kind
        yield {
            "key": change.key,
            "mark": change.marks.get(WHOLE, 0),
            "kind": kind,
            "host": note.place.removeprefix("host ")[:100] if note.place.startswith("host ") else None,
            "by_model": note.author == "model",
            "items": [_revision(replica, view, change, note, index)],
        }


def _revision(replica: Replica, view: NoteView, change: Forgetting, note: StoredNote, index: int) -> SentRevision:
    stored = note.revisions[index]
    revision = stored.revision
    reason: Any = revision.reason
    state: Any = revision.state
    winner = None
    if reason.startswith(GAVE_WAY):
        id = reason.removeprefix(GAVE_WAY)
        winner = next((key for key, notes in view.by_key.items() if any(one.id == id for one in notes)), None)
        reason = "retired"
    source = None
    conversation = replica.ledger.known(stored.source.conversation) if stored.source else None
    if stored.source and stored.source.record and conversation and conversation.key and conversation.shared:
        source = conversation.key, stored.source.record, stored.source.start, stored.source.end
    return {
        "ref": stored.ref,
        "mark": change.marks.get(stored.ref, 0),
        "ancestors": view.ancestors(note, index),
        "text": replica.redacted(revision.text),
        "state": state,
        "reason": reason,
        "at": revision.at,
        "restores": next((one.ref for one in note.revisions if one.revision.number == revision.restores), None),
        "winner": winner,
        "source": source,
    }
