"""Lists what waits for the user's decision as cards, and carries out an action on exactly one of them."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.notes import candidates, editing, erasing, setting_changes, visibility
from memlab.notes.candidates import Candidate
from memlab.notes.model import PROPOSED_RULE, SETTING, Note
from memlab.notes.notebook import Notebook
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Write

Kind = Literal["candidate", "proposal", "conflict", "quarantined", "changed"]
# A note's bare id means the first of its cards in this order.
ACTIONS: dict[Kind, tuple[str, ...]] = {
    "candidate": ("accept", "dismiss"),
    "proposal": ("accept", "dismiss"),
    "quarantined": ("dismiss",),
    "changed": ("accept", "dismiss"),
    "conflict": ("resolve", "dismiss"),
}
_TARGET = re.compile(rf"(?:({'|'.join(ACTIONS)}):)?([^+\s]*)(?:[+\s]+(\S+))?")


class Card(NamedTuple):
    kind: Kind
    notes: tuple[Note, ...] = ()  # two for a conflict, the older first
    candidate: Candidate | None = None

    @property
    def ids(self) -> list[str]:
        if self.candidate:
            return [self.candidate.id]
        return [note.id for note in self.notes]

    @property
    def ref(self) -> str:
        """Names this card and no other, and only for as long as it says the same."""
        if self.candidate:
            return f"candidate:{self.candidate.id}@{len(self.candidate.sentences)}"
        return f"{self.kind}:{'+'.join(note.ref for note in reversed(self.notes))}"


class Outcome(NamedTuple):
    kind: Kind
    note: Note | None = None  # what is left of the card
    overruled: tuple[Note, ...] = ()  # the notes that were retired here, and still hold in other projects


class _Target(NamedTuple):
    """What the user named: `k7m2p`, `proposal:k7m2p@1`, or `k7m2p+w4x9c` for a conflict."""

    kind: str | None
    revisions: dict[str, int | None]  # by id, in the order given

    @classmethod
    def parse(cls, text: str) -> "_Target":
        found = _TARGET.fullmatch(text.strip(" `\"'").lower())
        if not found:
            raise MemlabError("usage", tr("Name one item by its id, or a conflict by the ids of its two notes."))
        return cls(found[1], dict(visibility.split_ref(ref) for ref in found.groups()[1:] if ref is not None))

    @property
    def id(self) -> str:
        return next(iter(self.revisions))

    def names(self, card: Card) -> bool:
        return self.kind in (None, card.kind) and self.revisions.keys() <= set(card.ids)


def note_cards(conversation: Conversation) -> Iterator[Card]:
    notes = visibility.listed(conversation)
    for note in notes.values():
        if note.now.state == "proposed":
            yield Card("proposal", (note,))
        if note.now.state == "quarantined":
            yield Card("quarantined", (note,))
        for rival in visibility.rivals(note, notes):
            if rival.now.seq > note.now.seq and PROPOSED_RULE not in (note.kind, rival.kind):
                yield Card("conflict", (note, rival))
        if 0 < note.watched < note.now.number:
            yield Card("changed", (note,))


def cards(conversation: Conversation) -> list[Card]:
    found = [Card("candidate", candidate=candidate) for candidate in candidates.find(conversation)]
    return [*note_cards(conversation), *found]


def short_id(card: Card, among: list[Card]) -> str:
    """Return the least that the user must type to hit this card and no other."""
    id = card.ids[-1]
    sharing_it = _in_order([other for other in among if id in other.ids])
    if len(sharing_it) == 1 or (card is sharing_it[0] and card.kind != "conflict"):
        return id
    if card.kind == "conflict":
        return "+".join(reversed(card.ids))
    return f"{card.kind}:{id}"


def proposed_rule(conversation: Conversation, ref: str) -> Note | None:
    """Return the rule that accepting this card would put in force."""
    note = visibility.listed(conversation).get(_Target.parse(ref).id)
    if note and note.kind == PROPOSED_RULE:
        return note
    return None


def act(conversation: Conversation, action: str, ref: str) -> Outcome:
    """Accept, resolve or dismiss a card."""
    conversation.policy.require(Write.CONTROL if action == "dismiss" else Write.CONTENT)
    target = _Target.parse(ref)
    if not any(map(target.names, note_cards(conversation))):
        (card,) = _choose(cards(conversation), action, target)
        assert card.candidate
        return _act_on_candidate(conversation, action, card.candidate, target.revisions[target.id])
    with Notebook.of(conversation.home).db.locked():  # of two requests at once, the second finds the card gone
        chosen = _choose(list(note_cards(conversation)), action, target)
        kind = chosen[0].kind
        notes = {note.id: note for card in chosen for note in card.notes}
        for id, aimed in target.revisions.items():
            editing.check_aim(notes[id], aimed)
        if action == "dismiss" and kind in ("proposal", "quarantined"):
            erasing.purge(conversation.home, [(target.id, notes[target.id].now.number)])
            return Outcome(kind)
        note = notes.pop(target.id)
        with editing.transaction(conversation) as editor:
            overruled = _act_on_note(editor, action, kind, note, list(notes.values()))
        return Outcome(kind, visibility.listed(conversation)[note.id], overruled)


def _act_on_note(editor: editing.Editor, action: str, kind: Kind, note: Note, rivals: list[Note]) -> tuple[Note, ...]:
    if kind == "changed":
        editor.set_watched(note.id, note.now.number)
        return ()
    if action == "dismiss":
        editor.keep_both(note, rivals[0])
        return ()
    if note.kind == SETTING:
        setting_changes.apply(editor, note)
        return ()
    if note.kind == PROPOSED_RULE:  # it takes the place of the rule that it changes, and that one's room
        rivals = visibility.rivals(note, visibility.listed(editor.conversation))
        for rival in rivals:
            editor.overrule(note, rival)
        editor.revise(note, "accepted")
        return ()
    if note.now.state == "proposed":
        editor.revise(note, "accepted")
    return tuple(rival for rival in rivals if editor.overrule(note, rival))


def _act_on_candidate(conversation: Conversation, action: str, candidate: Candidate, seen: int | None) -> Outcome:
    """`seen` is how many times it had been said when the user was shown it."""
    if Candidate(candidate.sentences[:seen]).text != candidate.text:
        message = tr(
            "{id} has new words, so nothing was changed. It says: {text}", id=candidate.id, text=candidate.text
        )
        raise MemlabError("stale_revision", message)
    note = None
    if action == "accept":
        same = [one.evidence for one in reversed(candidate.sentences) if one.text == candidate.text]
        similar = [one.evidence for one in candidate.sentences if one.text != candidate.text]
        note = editing.remember(conversation, candidate.text, evidence=same + similar).note
    with editing.transaction(conversation) as editor:
        editor.db.executemany("INSERT OR IGNORE INTO dismissed VALUES (?)", [(one.key,) for one in candidate.sentences])
    return Outcome("candidate", note)


def _choose(among: list[Card], action: str, target: _Target) -> list[Card]:
    """Find the card that is meant. Only `resolve` with one id means several: that note holds against all its rivals."""
    named = _in_order([card for card in among if target.names(card)])
    if not named:
        message = tr("Nothing in the inbox has the id {id}. `inbox` lists what is there.", id=f"{target.id!r:.40}")
        raise MemlabError("not_found", message)
    fitting = [card for card in named if action in ACTIONS[card.kind]]
    if not fitting and named[0].kind == "quarantined":
        message = tr("{id} held a secret. `correct {id} <text>` rewrites it without one.", id=target.id)
        raise MemlabError("secret", message)
    if not fitting:
        commands = ", ".join(f"`inbox {name} {target.id}`" for name in ACTIONS[named[0].kind])
        message = tr("That does not apply to {id}. Use one of {commands}.", id=target.id, commands=commands)
        raise MemlabError("usage", message)
    if action == "resolve":
        return fitting
    if fitting[0].kind == "conflict" and len(fitting) > 1:
        commands = ", ".join(f"`inbox dismiss {short_id(card, among)}`" for card in fitting)
        message = tr("{id} is in several conflicts. Use one of {commands}.", id=target.id, commands=commands)
        raise MemlabError("usage", message)
    return fitting[:1]


def _in_order(cards: list[Card]) -> list[Card]:
    return sorted(cards, key=lambda card: list(ACTIONS).index(card.kind))
