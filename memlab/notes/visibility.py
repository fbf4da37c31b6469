"""Decides which notes and rules a conversation may see."""

import re

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.notes import persona
from memlab.notes.model import PERSONA, PROPOSED_RULE, SETTING, Note, Revision
from memlab.notes.notebook import Notebook, places
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import Home
from memlab.sharing import members
from memlab.store.record import Record

_REF = re.compile(r"(?:(?:note|rule):)?(\w+)(?:@(\d{1,9}))?")


def in_scope(conversation: Conversation) -> dict[str, Note]:
    """Return everything in the conversation's places, including the model's notes from other conversations."""
    return Notebook.of(conversation.home).notes(*places(conversation))


def listed(conversation: Conversation) -> dict[str, Note]:
    """Return what the user is shown here, in any state."""
    here = {id: note for id, note in in_scope(conversation).items() if is_listed(conversation, note)}
    return here | persona.stored(conversation.home)


def is_listed(conversation: Conversation, note: Note) -> bool:
    """Say whether the user is shown a note of one of this conversation's places."""
    return note.is_offered or not _is_foreign_proposal(conversation, note) or is_open(conversation, note.conversation)


def of_any_project(home: Home, *places: str) -> dict[str, Note]:
    """Return what the user is shown of these places, or of all, from outside them: none of the model's proposals."""
    notes = Notebook.of(home).notes(*places)
    return {id: note for id, note in notes.items() if note.author == "user" or note.now.state != "proposed"}


def recallable(conversation: Conversation, note: Note) -> bool:
    """Say whether the model may be given a note of one of this conversation's places."""
    if note.is_persona:
        return persona.is_sent(conversation, note)
    if note.kind in (PROPOSED_RULE, SETTING):
        return False
    if note.now.state != "proposed" or note.is_offered:
        return note.now.state == "active"
    if not _is_foreign_proposal(conversation, note):
        return True
    return members.shares(conversation) and is_open(conversation, note.conversation)


def host_rules(conversation: Conversation) -> dict[str, Note]:
    """Return the rules of every host, which the user manages from anywhere."""
    return {id: note for id, note in Notebook.of(conversation.home).notes().items() if note.scope == "host"}


def rivals(note: Note, among: dict[str, Note]) -> list[Note]:
    """List the notes that conflict with this one."""
    return [among[id] for id in note.conflicts if id in among]


def split_ref(ref: str) -> tuple[str, int | None]:
    """Return the id and revision in `k7m2p`, `k7m2p@2` or `[note:k7m2p@2]`."""
    found = _REF.fullmatch(ref.strip("[]#\"'`,").lower())
    if not found:
        return "", None
    if not found[2]:
        return found[1], None
    return found[1], int(found[2])


def named(conversation: Conversation, ref: str) -> tuple[Note, int | None]:
    """Return the note that the user means, and the revision if the id names one."""
    id, number = split_ref(ref)
    note = listed(conversation).get(id) or host_rules(conversation).get(id)
    if id == PERSONA:
        note = persona.latest(conversation.home)
        if note is None:
            raise MemlabError("not_found", tr("There is no persona. With `persona` on, the model may write one."))
    if note is None:
        message = tr("There is no note or rule {id} here. `notes` and `rules` show their ids.", id=f"{ref!r:.40}")
        raise MemlabError("not_found", message)
    return note, number


def _is_foreign_proposal(conversation: Conversation, note: Note) -> bool:
    """Say whether a note is the model's, from another conversation, and not accepted."""
    accepted = note.author == "user" or note.now.state in ("active", "retired")
    return not accepted and note.conversation != conversation.id


def is_open(conversation: Conversation, other_id: str) -> bool:
    """Say whether another conversation is still there, on and not private."""
    project = conversation.project.name if conversation.project else ""
    return members.Member(conversation.home, other_id).is_open(project)


class NoteSource:
    """Presents notes as records, for `read`, `why` and a packet that is sent again. It has what holds or once held."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._notes = in_scope(conversation) | persona.stored(conversation.home)

    def get(self, seq: int) -> Record | None:
        found = self._find(seq)
        if found is None:
            return None
        note, revision = found
        return note.record(revision)

    def by_ref(self, ref: str) -> Record | None:
        id, number = split_ref(ref)
        if id not in self._notes:
            return None
        latest_first = reversed(self._notes[id].revisions)
        return next((self.get(one.seq) for one in latest_first if number in (None, one.number)), None)

    def text(self, seq: int, start: int = 0, end: int | None = None) -> str:
        found = self._find(seq)
        if found is None:
            return ""
        return found[1].text[start:end]

    def _find(self, seq: int) -> tuple[Note, Revision] | None:
        for note in self._notes.values():
            for revision, _ in note.periods:
                if revision.seq == seq and revision.state != "quarantined" and self._has(note, revision):
                    return note, revision
        return None

    def _has(self, note: Note, revision: Revision) -> bool:
        is_earlier_rule = note.is_rule and revision is not note.now
        return not is_earlier_rule and recallable(self._conversation, note)


class UsersNoteSource(NoteSource):
    """Has also what only the user is shown, such as a rule's earlier words and a note that gave way to another."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._notes = listed(conversation)
        if conversation.policy.runtime.owns_all:
            self._notes |= of_any_project(conversation.home)

    def _has(self, note: Note, revision: Revision) -> bool:
        return not note.is_offered and note.kind != SETTING
