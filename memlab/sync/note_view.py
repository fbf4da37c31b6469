"""Groups this machine's notes by their keys. After a conflict, one key has a note for each side."""

from collections import defaultdict

from memlab.notes import exchange
from memlab.notes.exchange import StoredNote, StoredRevision
from memlab.notes.model import SETTING, USER
from memlab.notes.notebook import local_places
from memlab.sync.replica import Replica

_CREATOR = 16  # characters of a member's public key that begin a note's key


def is_creator(member: str, key: str) -> bool:
    return key[:_CREATOR] == member[:_CREATOR]


def holds_everywhere(note: StoredNote) -> bool:
    return note.place == USER or note.place.startswith("host ")


def is_hidden_by_user(sides: list[StoredNote]) -> bool:
    standing = [note for note in sides if note.state != "retired"]
    return any(note.hidden for note in standing) and not any(note.shown for note in standing)


class NoteView:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self.known = replica.ledger.revisions()
        self.by_key: dict[str, list[StoredNote]] = defaultdict(list)
        for note in exchange.stored_notes(replica.home):
            self.by_key[self._key_of(note)].append(note)

    def belongs(self, note: StoredNote) -> bool:
        """Say whether a note is this replica's to send and to change."""
        if note.kind == SETTING:
            return False
        if not self._replica.link.workspace:
            return holds_everywhere(note)
        return note.place in local_places(self._replica.place)

    def member_of(self, revision: StoredRevision) -> str:
        return revision.member or self._replica.me

    def ancestors(self, note: StoredNote, count: int) -> list[str]:
        """List the first `count` revisions of a note with all that their authors had seen, oldest first."""
        refs: list[str] = []
        for one in note.revisions[:count]:
            if one.ref in self.known:
                refs += self.known[one.ref].ancestors
            refs.append(one.ref)
        return list(dict.fromkeys(refs))

    def _key_of(self, note: StoredNote) -> str:
        sent = (self.known[one.ref].key for one in note.revisions if one.ref in self.known)
        return note.key or next(sent, "") or f"{self._replica.me[:_CREATOR]}-{note.revisions[0].ref}"
