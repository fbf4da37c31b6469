"""Carries out on this machine's notes what was forgotten on another.

Whoever first saved a note can hide or erase it for everybody. Anybody else can take back only their own revisions.
"""

from collections.abc import Collection

from memlab.notes import editing, erasing, exchange
from memlab.notes.exchange import StoredNote, StoredRevision
from memlab.notes.model import GAVE_WAY
from memlab.sync import changes
from memlab.sync.format import ERASED, WHOLE, is_forgotten
from memlab.sync.note_view import NoteView, is_creator, is_hidden_by_user
from memlab.sync.replica import Replica


def is_erased(replica: Replica, key: str) -> bool:
    return ERASED in _whole_marks(replica, key).values()


def is_hidden(replica: Replica, key: str) -> bool:
    """Say whether the whole note is hidden by another machine."""
    hidden_here = replica.ledger.hidden_here(key).get(WHOLE, 0)
    marks = _whole_marks(replica, key)
    return any(is_forgotten(mark) and (member != replica.me or mark > hidden_here) for member, mark in marks.items())


def follow(replica: Replica, keys: Collection[str]) -> None:
    view = NoteView(replica)
    for key in view.by_key.keys() & set(keys):
        notes = view.by_key[key]
        if is_erased(replica, key):
            erasing.purge(replica.home, [(note.id, note.latest.revision.number) for note in notes])
            replica.counts["notes_forgotten"] += 1
            continue
        removed = [_follow_note(replica, view, key, note) for note in notes]
        if any(removed):
            _retire_outdated(replica, key)


def _whole_marks(replica: Replica, key: str) -> dict[str, int]:
    """Return the marks on the whole note that hold on this machine: its creator's, and this person's own."""
    marks = replica.ledger.whole_marks(key)
    return {member: mark for member, mark in marks.items() if member == replica.me or is_creator(member, key)}


def _follow_note(replica: Replica, view: NoteView, key: str, note: StoredNote) -> bool:
    """Say whether a revision was removed."""
    home, by_others = replica.home, is_hidden(replica, key)
    whole = by_others or is_hidden_by_user(view.by_key[key])
    removed = []
    for one in note.revisions:
        member = view.member_of(one)
        decides = member == replica.me or is_creator(member, key)
        mark = _mark(replica, key, member, one, decides)
        # Hiding the latest revision hides the whole note, which is not for anybody to do. An undo sends it again.
        if mark == ERASED or (is_forgotten(mark) and not decides):
            removed.append((note.id, one.revision.number))
            continue
        was_withheld = replica.place.id in one.withheld_by
        withheld = is_forgotten(mark) or (by_others and one is note.latest) or (whole and was_withheld)
        if withheld != was_withheld:
            exchange.set_withheld(home, note.id, one.revision.number, replica.place.id, withheld)
            replica.counts["notes_forgotten"] += withheld and one is note.latest
        if withheld:
            erasing.withdraw(home, [(note.id, one.revision.number)])
    if removed:
        erasing.remove(home, removed)
    return bool(removed)


def _mark(replica: Replica, key: str, member: str, revision: StoredRevision, decides: bool) -> int:
    """Return the mark that another machine has put on a revision, or 0."""
    marks = replica.ledger.marks(member, key)
    own, whole = marks.get(revision.ref, 0), marks.get(WHOLE, 0)
    if not decides and is_forgotten(whole):
        return max(own, whole) | 1
    if member == replica.me and own != ERASED:
        return own if revision.ref in changes.hidden_elsewhere(marks, replica.ledger.hidden_here(key)) else 0
    return own


def _retire_outdated(replica: Replica, key: str) -> None:
    """One side of a conflict may be left with only the words that the other side has replaced."""
    with editing.transaction(replica.place) as editor:
        view = NoteView(replica)
        visible = editor.notebook.notes()
        active = [note for note in view.by_key[key] if note.state == "active" and note.id in visible]
        for note in active:
            later = [one for one in active if note.latest.ref in view.ancestors(one, len(one.revisions))[:-1]]
            if later:
                editor.revise(visible[note.id], GAVE_WAY + later[0].id, state="retired")
