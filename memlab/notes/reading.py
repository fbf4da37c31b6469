"""Which notes and rules a conversation may see."""

import re

from memlab.errors import MemlabError
from memlab.notes.note import Note, Revision
from memlab.notes.notebook import Notebook, places
from memlab.runtime.conversation import Conversation
from memlab.sharing import members
from memlab.store.record import Record

_REF = re.compile(r"(?:(?:note|rule):)?(\w+)(?:@(\d{1,9}))?")


def listed(conversation: Conversation) -> dict[str, Note]:
    """What the user is shown here, in any state."""
    notes = Notebook.of(conversation.home).notes(*places(conversation))
    return {id: note for id, note in notes.items() if not _of_another(conversation, note) or _open(conversation, note)}


def recallable(conversation: Conversation, note: Note) -> bool:
    """Whether the model may be given a note of one of this conversation's places."""
    if note.now.state != "proposed":
        return note.now.state == "active"
    return not _of_another(conversation, note) or (members.shares(conversation) and _open(conversation, note))


def host_rules(conversation: Conversation) -> dict[str, Note]:
    """The rules of every host, which the user manages from anywhere."""
    return {id: note for id, note in Notebook.of(conversation.home).notes().items() if note.scope == "host"}


def rivals(note: Note, among: dict[str, Note]) -> list[Note]:
    return [among[id] for id in note.conflicts if id in among]


def split_ref(ref: str) -> tuple[str, int | None]:
    """The id and revision in `k7m2p`, `k7m2p@2` or `[note:k7m2p@2]`."""
    found = _REF.fullmatch(ref.strip("[]#\"'`,").lower())
    return (found[1], int(found[2]) if found[2] else None) if found else ("", None)


def named(conversation: Conversation, ref: str) -> tuple[Note, int | None]:
    """The note that the user means, and the revision if the id names one."""
    id, number = split_ref(ref)
    if note := listed(conversation).get(id) or host_rules(conversation).get(id):
        return note, number
    raise MemlabError("not_found", f"There is no note or rule {ref!r:.40} here. `notes` and `rules` show their ids.")


def _of_another(conversation: Conversation, note: Note) -> bool:
    """Whether it is the model's, from another conversation, and not accepted."""
    accepted = note.author == "user" or note.now.state in ("active", "retired")
    return not accepted and note.conversation != conversation.id


def _open(conversation: Conversation, note: Note) -> bool:
    return members.Member(conversation.home, note.conversation).is_open(note.place.partition(" ")[2])


class NoteSource:
    """Notes as records, for `read`, `why` and a packet that is sent again. Only what holds or once held is in it."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._notes = Notebook.of(conversation.home).notes(*places(conversation))

    def get(self, seq: int) -> Record | None:
        return (found := self._find(seq)) and found[0].record(found[1])

    def by_ref(self, ref: str) -> Record | None:
        id, number = split_ref(ref)
        revisions = self._notes[id].revisions if id in self._notes else []
        return next((self.get(one.seq) for one in reversed(revisions) if number in (None, one.number)), None)

    def text(self, seq: int, start: int = 0, end: int | None = None) -> str:
        return found[1].text[start:end] if (found := self._find(seq)) else ""

    def _find(self, seq: int) -> tuple[Note, Revision] | None:
        for note in self._notes.values():
            for revision, _ in note.periods[-1:] if note.kind == "rule" else note.periods:
                if revision.seq == seq and revision.state != "quarantined" and recallable(self._conversation, note):
                    return note, revision
        return None
