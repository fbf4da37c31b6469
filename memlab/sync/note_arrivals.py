"""Saves the revisions of notes and rules that arrive.

A revision is appended to the note whose latest revision its author had seen. If there is none, both sides have changed
the note, and it becomes a note of its own, in conflict with the other.
"""

from collections.abc import Sequence

from memlab.errors import MemlabError
from memlab.notes import editing, exchange, rules
from memlab.notes.editing import Editor
from memlab.notes.exchange import Origin, StoredNote
from memlab.notes.model import ARRIVED, GAVE_WAY, PROPOSED_RULE, USER, Evidence, State
from memlab.notes.notebook import local_place
from memlab.redact import MASK
from memlab.sync import note_following
from memlab.sync.format import WHOLE, Head, NotePart, SentRevision, is_forgotten
from memlab.sync.ledger import KnownRevision
from memlab.sync.note_view import NoteView, holds_everywhere, is_hidden_by_user
from memlab.sync.replica import Replica, plain_name

_RULES = ("rule", PROPOSED_RULE)


def is_next(replica: Replica, part: NotePart) -> bool:
    """Say whether the revisions that these follow have been here."""
    parents = [item["ancestors"][-1] for item in part["items"] if item["ancestors"]]
    return not parents or replica.ledger.revisions().keys() >= set(parents)


def save(replica: Replica, sender: Head, part: NotePart) -> None:
    key, member = part["key"], sender["member"]
    marks = replica.ledger.marks(member, key)
    if is_forgotten(marks.get(WHOLE, 0)) or note_following.is_erased(replica, key):
        return
    for item in part["items"]:
        if is_forgotten(marks.get(item["ref"], 0)):
            continue
        text = replica.redacted(item["text"]).strip()[: editing.LONGEST]
        revision = KnownRevision(item["ref"], key, member, item["ancestors"])
        replica.ledger.save_revisions([revision])
        if replica.ledger.revisions()[revision.ref][:3] != revision[:3]:  # it poses as somebody else's
            continue
        if text and not exchange.erased_among(replica.home, [item["ref"]]):
            with editing.transaction(replica.place) as editor:
                _Arrival(replica, editor, sender, part, item, text).save()


class _Arrival:
    """Places one revision, within a transaction."""

    def __init__(self, replica: Replica, editor: Editor, sender: Head, part: NotePart, item: SentRevision, text: str):
        self.replica = replica
        self.editor = editor
        self.sender = sender
        self.part = part
        self.item = item
        self.text = text
        self.view = NoteView(replica)
        self.is_own = sender["member"] == replica.me
        self.sides = list(filter(self.view.belongs, self.view.by_key[part["key"]]))

    def save(self) -> None:
        ref = self.item["ref"]
        for note in self.view.by_key[self.part["key"]]:
            if self.is_own and not self.replica.link.workspace and not holds_everywhere(note):
                self.editor.set_place(note.id, USER)  # its owner has made it global
                self.sides.append(note)
            if note.latest.ref == ref or ref in self.view.ancestors(note, len(note.revisions)):
                return
        if not self.is_own and (self.is_rule or not self.replica.link.workspace):
            self._propose()
        elif self.item["state"] == "retired":
            self._retire()
        else:
            self._change()

    @property
    def is_rule(self) -> bool:
        """What is already here counts too, since a sender may call a rule anything."""
        return self.part["kind"] == "rule" or any(note.kind in _RULES for note in self.sides)

    def _propose(self) -> None:
        """What is in force stays so until the user accepts the new words."""
        if self.item["state"] == "retired" or self._saying_the_same(self.sides):
            return
        waiting = self._parent([note for note in self.sides if note.state == "proposed"])
        self._write(waiting, "proposed")

    def _change(self) -> None:
        """A rule that does not fit, or that contradicts one in force, waits in the inbox."""
        active = [note for note in self.sides if note.state == "active"]
        parent = self._parent(self.sides) or self._saying_the_same(active)
        uncontested = parent is not None or not active
        if not self.is_rule or (uncontested and self._fits(parent)):
            self._write(parent, "active")
        elif parent and parent.state == "proposed":
            self._write(parent, "proposed")
        else:
            self._write(None, "proposed")

    def _retire(self) -> None:
        parent = self._parent(self.sides)
        if parent is None:
            return
        others = [note for note in self.sides if note is not parent]
        losers = [note for note in others if note.state == "retired" and note.shown]
        if self.item["winner"] != self.part["key"] or not losers or len(losers) < len(others):
            self._write(parent, "retired")
            return
        # Each machine has decided the conflict its own way, and nothing would be left. It is asked again.
        self._write(parent, parent.latest.revision.state)
        self.editor.reinstate(losers[-1].id, "proposed" if parent.kind in _RULES else "active")
        self.editor.set_conflict(parent.id, losers[-1].id)

    def _parent(self, among: Sequence[StoredNote]) -> StoredNote | None:
        by_latest = {note.latest.ref: note for note in among}
        return next((by_latest[ref] for ref in reversed(self.item["ancestors"]) if ref in by_latest), None)

    def _saying_the_same(self, among: Sequence[StoredNote]) -> StoredNote | None:
        return next((note for note in among if note.latest.revision.text == self.text), None)

    def _fits(self, parent: StoredNote | None) -> bool:
        try:
            rules.check_room(self.replica.place, self.text, self._place(), replacing=parent.id if parent else "")
        except MemlabError:
            return False
        return True

    def _place(self) -> str:
        if self.replica.link.workspace:
            return local_place(self.replica.place)
        if self.part["host"] and self.part["kind"] == "rule":
            return f"host {plain_name(self.replica.redacted(self.part['host']))}"
        return USER

    def _write(self, parent: StoredNote | None, state: State) -> None:
        item, editor = self.item, self.editor
        if MASK in self.text:
            state = "quarantined"
        if self.is_rule and state == "quarantined":  # it must not put out a rule that is in force
            parent = None
        rivals = [note.id for note in self.sides if note is not parent and note.state in ("active", "proposed")]
        number, restores = 1, None
        if parent:
            id, number = parent.id, parent.latest.revision.number + 1
            rivals = [rival for rival in rivals if editor.in_conflict(id, rival)]
            restores = next((one.revision.number for one in parent.revisions if one.ref == item["restores"]), None)
        else:
            kind = PROPOSED_RULE if self.is_rule else self.part["kind"]
            id = editor.add_note(kind, self._place(), self._author(state), ARRIVED)
        if self.is_rule and state == "active":
            editor.set_kind(id, "rule")
        editor.append(id, number, self.text, state, self._reason(state), self._evidence(), restores, item["at"])
        if state in ("active", "proposed"):
            for rival in rivals:
                editor.set_conflict(id, rival)
        self.replica.counts["revisions_received"] += 1
        if is_hidden_by_user(self.sides) or note_following.is_hidden(self.replica, self.part["key"]):
            exchange.set_withheld(self.replica.home, id, number, self.replica.place.id, True)
        elif state != "retired" and (state != "active" or rivals):
            self.replica.counts["for_inbox"] += 1

    def _author(self, state: State) -> str:
        if state != "active":  # release 0.1.0 would recall a proposal whose author is the user
            return ARRIVED
        if self.part["by_model"]:
            return "model"
        return "user"

    def _reason(self, state: State) -> str:
        winners = [note for note in self.view.by_key.get(self.item["winner"] or "", []) if note.state != "retired"]
        winners = [note for note in winners if note.latest.ref not in self.item["ancestors"]]
        if state == "retired" and winners:
            return GAVE_WAY + winners[0].id
        if state != "retired" and self.item["reason"] == "retired":
            return "rolled back"
        return self.item["reason"]

    def _evidence(self) -> list[Evidence]:
        """A note of one's own is tied to its record here too, so that forgetting the record takes the note along."""
        item, sender = self.item, self.sender
        origin = Origin(self.part["key"], sender["member"], item["ref"])
        evidence = [origin.as_evidence(f"{sender['machine']} ({sender['author']})", item["at"])]
        if self.is_own and item["source"]:
            key, ref, start, end = item["source"]
            holders = [one for one in self.replica.ledger.with_key(key) if one.member in ("", self.replica.me)]
            evidence += [Evidence(0, "user", item["at"], one.id, ref, start, end) for one in holders[:1]]
        return evidence
