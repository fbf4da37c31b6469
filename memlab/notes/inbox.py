"""What waits for the user's word. Nothing else waits for it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from memlab.errors import MemlabError
from memlab.notes import candidates, erasing, reading, writing
from memlab.notes.candidates import Candidate
from memlab.notes.note import Note
from memlab.notes.notebook import Notebook, check_writable
from memlab.runtime.conversation import Conversation

Kind = Literal["candidate", "proposal", "conflict", "quarantined", "changed"]
ACTIONS: dict[Kind, tuple[str, ...]] = {
    "candidate": ("accept", "dismiss"),
    "proposal": ("accept", "dismiss"),
    "conflict": ("resolve", "dismiss"),
    "quarantined": ("dismiss",),
    "changed": ("accept", "dismiss"),
}


class Item(NamedTuple):
    kind: Kind
    notes: tuple[Note, ...] = ()  # two for a conflict
    candidate: Candidate | None = None

    @property
    def ids(self) -> list[str]:
        return [self.candidate.id] if self.candidate else [note.id for note in self.notes]


def note_items(conversation: Conversation) -> Iterator[Item]:
    notes = reading.listed(conversation)
    for note in notes.values():
        if note.now.state in ("proposed", "quarantined"):
            yield Item("proposal" if note.now.state == "proposed" else "quarantined", (note,))
        for other in reading.rivals(note, notes):
            if other.now.seq > note.now.seq:
                yield Item("conflict", (note, other))
        if 0 < note.watched < note.now.number:
            yield Item("changed", (note,))


def items(conversation: Conversation) -> Iterator[Item]:
    yield from note_items(conversation)
    for candidate in candidates.find(conversation):
        yield Item("candidate", candidate=candidate)


def act(conversation: Conversation, action: str, ref: str) -> tuple[Item, Note | None]:
    """Accept, resolve or dismiss the item with this id. Returns it, and the note that is left of it."""
    check_writable(conversation, removing=action == "dismiss")
    id, aimed = reading.split_ref(ref)
    item, notebook = _item(conversation, action, id), Notebook.of(conversation.home)
    if candidate := item.candidate:
        if action == "accept":
            said = [one.evidence for one in reversed(candidate.sayings) if one.text == candidate.text]
            said += [one.evidence for one in candidate.sayings if one.text != candidate.text]
            kept = writing.remember(conversation, candidate.text, evidence=said).note
        with notebook.write() as db:
            db.executemany("INSERT OR IGNORE INTO dismissed VALUES (?)", [(one.name,) for one in candidate.sayings])
        return item, kept if action == "accept" else None
    if action == "dismiss" and item.kind in ("proposal", "quarantined"):
        erasing.delete(conversation, ref)
        return item, None
    with notebook.write() as db:
        note, _ = reading.named(conversation, id)
        writing.check_aim(note, aimed)
        if item.kind == "changed":
            db.execute("UPDATE notes SET watched = ? WHERE id = ?", (note.now.number, id))
        elif action == "dismiss":
            db.execute("DELETE FROM conflicts WHERE ?1 IN (note, other)", (id,))
        else:
            for other in reading.rivals(note, reading.listed(conversation)) if action == "resolve" else ():
                writing.revise(db, notebook, other, f"gave way to {id}", state="retired")
            if note.now.state == "proposed":
                writing.revise(db, notebook, note, "accepted")
        return item, notebook.get(id)


def _item(conversation: Conversation, action: str, id: str) -> Item:
    others = []
    for item in items(conversation):
        if id in item.ids:
            if action in ACTIONS[item.kind]:
                return item
            others.append(item)
    if not others:
        raise MemlabError("not_found", f"Nothing in the inbox has the id {id!r:.40}. `inbox` lists what is there.")
    if others[0].kind == "quarantined":
        raise MemlabError("secret", f"{id} held a secret. `correct {id} <text>` rewrites it without one.")
    allowed = " or ".join(f"`inbox {name} {id}`" for name in ACTIONS[others[0].kind])
    raise MemlabError("usage", f"That does not apply to {id}. Use {allowed}.")
