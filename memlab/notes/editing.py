"""Saves and changes notes and rules. Every change is a new revision, checked and written in one transaction."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Literal, NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.index.terms import terms
from memlab.ingest.clean import WITHHELD, redacted, well_formed
from memlab.notes import rules, visibility
from memlab.notes.comparing import CLASSES, classify, conflict
from memlab.notes.model import ARRIVED, GAVE_WAY, PROPOSED_RULE, SETTING, USER, Evidence, Note, Revision, State
from memlab.notes.notebook import Notebook, local_place, local_places
from memlab.redact import MASK
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Write
from memlab.sharing.members import Member
from memlab.store.record import make_ref
from memlab.store.records import Records

LONGEST = 1000  # characters
MOST_PROPOSED = 50  # the model's notes that one conversation may have waiting
MEANINGS = ("changed", "misspoke", "misrecorded")
_COVERED = 0.6  # the share of a note's terms that a passage must hold to be its source


class Written(NamedTuple):
    note: Note
    outcome: Literal["saved", "repeated", "revised", "unchanged", "restored", "withdrawn"]


class Editor:
    """Makes the changes of one transaction, for one conversation."""

    def __init__(self, conversation: Conversation, db: sqlite3.Connection) -> None:
        self.conversation = conversation
        self.db = db
        self.notebook = Notebook.of(conversation.home)

    def insert(self, kind: str, place: str, author: str, text: str, state: State, evidence: Sequence[Evidence]) -> Note:
        return self.append(self.add_note(kind, place, author, self.conversation.id), 1, text, state, "saved", evidence)

    def add_note(self, kind: str, place: str, author: str, conversation: str) -> str:
        """Add a note that has no revision yet, and return its id."""
        id = self._new_id()
        self.db.execute("INSERT INTO notes VALUES (?, ?, ?, ?, ?, 0)", (id, kind, place, author, conversation))
        return id

    def revise(
        self,
        note: Note,
        reason: str,
        text: str = "",
        state: State = "active",
        evidence: Sequence[Evidence] = (),
        restores: int | None = None,
    ) -> Note:
        """Append a revision. Without new words it keeps the present ones, and their evidence."""
        if state == "active" and note.kind in ("rule", PROPOSED_RULE):
            rules.check_room(self.conversation, text or note.now.text, note.place, replacing=note.id)
            self.set_kind(note.id, "rule")
        number = note.now.number + 1
        return self.append(note.id, number, text or note.now.text, state, reason, evidence or note.support, restores)

    def add_evidence(self, id: str, number: int, evidence: Sequence[Evidence]) -> None:
        rows = [(id, *one._replace(revision=number)) for one in evidence]
        self.db.executemany("INSERT INTO evidence VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def reinstate(self, id: str, state: State) -> None:
        """Take a note back out of retirement. A rule has to be accepted again."""
        note = self.notebook.get(id)
        if note.is_rule:
            self.db.execute("UPDATE notes SET author = ?1, conversation = ?1 WHERE id = ?2", (ARRIVED, id))
            self.set_kind(id, PROPOSED_RULE)
        self.revise(note, "rolled back", state=state)

    def set_kind(self, id: str, kind: str) -> None:
        self.db.execute("UPDATE notes SET kind = ? WHERE id = ?", (kind, id))

    def set_place(self, id: str, place: str) -> None:
        self.db.execute("UPDATE notes SET place = ? WHERE id = ?", (place, id))

    def set_conflict(self, id: str, other: str) -> None:
        self.db.execute("INSERT OR IGNORE INTO conflicts VALUES (?1, ?2), (?2, ?1)", (id, other))

    def in_conflict(self, id: str, other: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM conflicts WHERE note = ? AND other = ?", (id, other)).fetchone())

    def set_watched(self, id: str, number: int) -> None:
        self.db.execute("UPDATE notes SET watched = ? WHERE id = ?", (number, id))

    def overrule(self, winner: Note, loser: Note) -> bool:
        """End a conflict in the places where the winner holds. Say whether the loser still holds elsewhere."""
        if winner.place in (USER, loser.place):
            self.revise(loser, GAVE_WAY + winner.id, state="retired")
            return False
        self.db.execute("DELETE FROM conflicts WHERE note = ? AND other = ?", (loser.id, winner.id))
        return True

    def reopen_conflicts(self, note: Note) -> bool:
        """Undo `overrule` for a note that was retired in this conversation's places only. Say whether it was."""
        here = visibility.in_scope(self.conversation)
        winners = [id for id in note.overruled_by if id in here]
        self.db.executemany("INSERT OR IGNORE INTO conflicts VALUES (?, ?)", [(note.id, id) for id in winners])
        return bool(winners)

    def keep_both(self, one: Note, other: Note) -> None:
        self.db.execute("DELETE FROM conflicts WHERE note IN (?1, ?2) AND other IN (?1, ?2)", (one.id, other.id))

    def mark_conflicts(self, note: Note) -> None:
        if not _can_conflict(note):
            return
        others = self.notebook.notes() if note.place == USER else visibility.in_scope(self.conversation)
        marked = {note.id, *note.overruled_by}
        for other in others.values():
            decided = other.id in marked or note.id in other.overruled_by
            if not decided and _can_conflict(other) and conflict(note.now.text, other.now.text):
                self.set_conflict(note.id, other.id)

    def append(
        self,
        id: str,
        number: int,
        text: str,
        state: State,
        reason: str,
        evidence: Sequence[Evidence],
        restores: int | None = None,
        at: float | None = None,
    ) -> Note:
        """New words are compared with the others afresh. Accepting a note leaves the user's decisions as they are."""
        before = self.db.execute("SELECT state FROM revisions WHERE note = ? ORDER BY number DESC", (id,)).fetchone()
        accepted = reason == "accepted" and before == ("proposed",)
        row = (id, number, text, state, reason, time.time() if at is None else at, restores)
        self.db.execute("INSERT INTO revisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)
        self.add_evidence(id, number, evidence)
        if not accepted:
            self.db.execute("DELETE FROM conflicts WHERE ?1 IN (note, other)", (id,))
            self.mark_conflicts(self.notebook.get(id))
        return self.notebook.get(id)

    def _new_id(self) -> str:
        while True:
            id = make_ref(os.urandom(8).hex())
            if not self.db.execute("SELECT 1 FROM notes WHERE id = ?", (id,)).fetchone():
                return id


@contextmanager
def transaction(conversation: Conversation) -> Iterator[Editor]:
    with Notebook.of(conversation.home).write() as db:
        yield Editor(conversation, db)
    conversation.home.projects.keep(conversation.project)


def remember(
    conversation: Conversation,
    text: str,
    *,
    author: str = "user",
    everywhere: bool = False,
    kind: str = "",
    evidence: Sequence[Evidence] = (),
) -> Written:
    conversation.policy.require(Write.CONTENT)
    text, has_secret = cleaned(conversation, text)
    state: State = "active"
    if author == "model":
        state = "proposed"
        conversation.manifest.save()  # its note lasts only as long as the conversation does
    if has_secret:
        state = "quarantined"
    evidence = evidence or [evidence_for(conversation, text, author)]
    with transaction(conversation) as editor:
        known = [note for note in visibility.listed(conversation).values() if note.kind in CLASSES]
        if author == "model":  # the answer must not tell it of a note that it may not see
            known = [
                one for one in known if one.conversation == conversation.id or visibility.recallable(conversation, one)
            ]
        for note in known:
            if note.now.text == text:
                return Written(_repeat(editor, note, state, everywhere, kind, evidence), "repeated")
        waiting = [note for note in known if note.conversation == conversation.id and note.now.state != "active"]
        if author == "model" and len(waiting) >= MOST_PROPOSED:
            raise MemlabError("too_many", f"{MOST_PROPOSED} notes already wait for the user. This one was not saved.")
        place = USER if everywhere else local_place(conversation)
        return Written(editor.insert(kind or classify(text), place, author, text, state, evidence), "saved")


def _repeat(editor: Editor, note: Note, state: State, everywhere: bool, kind: str, said: Sequence[Evidence]) -> Note:
    if state == "active" and note.now.state != "active" and not editor.reopen_conflicts(note):
        note = editor.revise(note, "accepted")
    if kind:
        editor.set_kind(note.id, kind)
    if everywhere and note.place != USER:
        editor.set_place(note.id, USER)
        editor.mark_conflicts(editor.notebook.get(note.id))
    editor.add_evidence(note.id, note.now.number, said)
    return editor.notebook.get(note.id)


def add_rule(conversation: Conversation, text: str, place: str) -> Written:
    conversation.policy.require(Write.CONTENT)
    text = without_secret(conversation, text)
    same_scope = local_places(conversation) if place == local_place(conversation) else [place]
    with transaction(conversation) as editor:
        for rule in editor.notebook.notes(*same_scope).values():
            if rule.is_rule and rule.now.text == text and rule.now.state == "active":
                return Written(rule, "unchanged")
        rules.check_room(conversation, text, place)
        evidence = [Evidence(0, "user", time.time(), conversation.id)]
        return Written(editor.insert("rule", place, "user", text, "active", evidence), "saved")


def correct(conversation: Conversation, ref: str, text: str, meaning: str, *, rule: bool = False) -> Written:
    conversation.policy.require(Write.CONTENT)
    note, aimed = target(conversation, ref, rule)
    if note.is_persona or note.kind == SETTING:
        message = tr(
            "Only the model words {id}. `rollback` takes it back, and `rule` gives your own order.", id=note.id
        )
        raise MemlabError("wrong_kind", message)
    if meaning == "misrecorded":
        text = _checked_against_source(conversation, note, text)
    text = without_secret(conversation, text)
    evidence = note.support
    if not rule and meaning != "misrecorded":
        found = evidence_for(conversation, text, "user")
        # The record of the old words resembles the new ones too, and is no source of them.
        if (found.conversation, found.record) in {(one.conversation, one.record) for one in note.evidence}:
            found = found._replace(record=None, start=0, end=0)
        evidence = [found]
    with transaction(conversation) as editor:
        note, _ = target(conversation, ref, rule)
        if any(one.text == text for one in note.revisions if one is note.now or one.number - 1 == aimed):
            return Written(note, "unchanged")
        check_aim(note, aimed)
        return Written(editor.revise(note, meaning, text, "active", evidence), "revised")


def roll_back(conversation: Conversation, ref: str, to: int | None, *, rule: bool = False) -> Written:
    """Go back to a revision, by default the one before the last change. Asked twice, it goes back once."""
    conversation.policy.require(Write.CONTENT)
    with transaction(conversation) as editor:
        note, aimed = target(conversation, ref, rule)
        if to is None and aimed in (None, note.now.number) and editor.reopen_conflicts(note):
            return Written(editor.notebook.get(note.id), "restored")
        if to == note.now.number or _is_rolled_back(note, aimed, to):
            return Written(note, "unchanged")
        check_aim(note, aimed)
        earlier = [one for one in note.revisions[:-1] if to in (None, one.number)]
        if to is None and _is_withdrawn(note):
            return Written(note, "unchanged")
        if _rollback_withdraws(note, earlier, to):
            return Written(editor.revise(note, "rolled back", state="retired"), "withdrawn")
        if not earlier and to:
            raise MemlabError("no_revision", tr("{id} has no revision {number}.", id=note.id, number=to))
        if not earlier:
            raise MemlabError("no_revision", tr("{id} has no earlier revision.", id=note.id))
        back = earlier[-1]
        evidence = [one for one in note.evidence if one.revision == back.number]
        return Written(editor.revise(note, "rolled back", back.text, back.state, evidence, back.number), "revised")


def _rollback_withdraws(note: Note, earlier: Sequence[Revision], to: int | None) -> bool:
    """Say whether it goes back to before the first persona, or to before the model's rule was accepted."""
    if note.is_persona:
        return not earlier and to is None
    return note.is_rule and note.author == "model" and any(one.state == "proposed" for one in earlier[-1:])


def _is_withdrawn(note: Note) -> bool:
    return note.now.state == "retired" and note.now.reason == "rolled back" and note.now.restores is None


def _is_rolled_back(note: Note, aimed: int | None, to: int | None) -> bool:
    """Say whether the revision after the one aimed at, or else the latest, is this very rollback."""
    number = note.now.number if aimed is None else aimed + 1
    return any(one.number == number and one.restores and to in (None, one.restores) for one in note.revisions)


def watch(conversation: Conversation, ref: str, on: bool) -> Written:
    conversation.policy.require(Write.CONTENT)
    with transaction(conversation) as editor:
        note, _ = visibility.named(conversation, ref)
        if bool(note.watched) == on:
            return Written(note, "unchanged")
        editor.set_watched(note.id, note.now.number if on else 0)
        return Written(editor.notebook.get(note.id), "saved")


def target(conversation: Conversation, ref: str, rule: bool) -> tuple[Note, int | None]:
    """Find the note or the rule to change. Rules have commands of their own, which ask first at a terminal."""
    note, aimed = visibility.named(conversation, ref)
    if note.kind == PROPOSED_RULE:
        message = tr("{id} is a proposed rule. `inbox accept` or `inbox dismiss` decides on it.", id=note.id)
        raise MemlabError("wrong_kind", message)
    if note.is_rule and not rule:
        message = tr("{id} is a rule. `rules edit`, `rules rollback` and `rules delete` change it.", id=note.id)
        raise MemlabError("wrong_kind", message)
    if rule and not note.is_rule:
        message = tr("{id} is a note. `correct`, `rollback` and `notes delete` change it.", id=note.id)
        raise MemlabError("wrong_kind", message)
    return note, aimed


def check_aim(note: Note, aimed: int | None) -> None:
    """Refuse a change that names a revision other than the latest."""
    if aimed not in (None, note.now.number):
        message = tr(
            "{id} is at revision {latest}, not {aimed}, so nothing was changed. It says: {text}\n"
            "Name {ref} to change that.",
            id=note.id,
            latest=note.now.number,
            aimed=aimed,
            text=note.now.text,
            ref=note.ref,
        )
        raise MemlabError("stale_revision", message)


def _can_conflict(note: Note) -> bool:
    return note.kind in CLASSES and note.now.state in ("active", "proposed")


def cleaned(conversation: Conversation, text: str) -> tuple[str, bool]:
    """Return the text as it is stored, and whether it held a secret."""
    text = "\n".join(line.rstrip() for line in well_formed(text).strip("\ufeff").strip().splitlines())
    if len(text) > 1 and text[0] + text[-1] in ('""', "“”") and text[0] not in text[1:-1]:
        text = text[1:-1].strip()
    if not text:
        raise MemlabError("usage", tr("There are no words to save."))
    if len(text) > LONGEST:
        message = tr("A note or rule may have {most:,} characters, not {length:,}.", most=LONGEST, length=len(text))
        raise MemlabError("too_long", message)
    masked = redacted(conversation, text)
    if masked == WITHHELD:
        raise MemlabError("redactor_failed", tr("A redactor failed, so nothing was saved. `status` names it."))
    return masked, masked != text or MASK in text


def without_secret(conversation: Conversation, text: str) -> str:
    text, has_secret = cleaned(conversation, text)
    if has_secret:
        raise MemlabError("secret", tr("That holds a secret, so nothing was saved: {text}", text=text))
    return text


def evidence_for(conversation: Conversation, text: str, who: str) -> Evidence:
    """Find the passage that says it: this conversation's before a shared one's, and the user's own words first.

    Without one, the command itself is the source.
    """
    from memlab.recall import Query, find

    command = Evidence(0, who, time.time(), conversation.id)
    wanted = set(terms(text))
    if not wanted:
        return command
    passages = []
    for hit in find(conversation, Query(text, explicit=True, records_only=True)):
        for span, passage in zip(hit.spans, hit.passages, strict=True):
            covered = len(wanted.intersection(terms(passage))) / len(wanted)
            if covered >= _COVERED:
                preference = not hit.origin, hit.record.kind == "user", covered, hit.record.at
                passages.append((preference, hit.origin, hit.record.ref, span))
    for _, origin, ref, (start, end) in sorted(passages, reverse=True):
        store = conversation.source(origin)
        holder = Member.at(conversation.home, store.db.path.parent) if isinstance(store, Records) else None
        if holder:
            return command._replace(conversation=holder.id, record=ref, start=start, end=end)
    return command


def _source_text(conversation: Conversation, note: Note) -> str | None:
    """Return the passage that the note's present words came from, unless its conversation is off or kept out."""
    for evidence in note.support:
        is_own = evidence.conversation == conversation.id
        if not evidence.record or not (is_own or visibility.is_open(conversation, evidence.conversation)):
            continue
        store = Member(conversation.home, evidence.conversation).store
        with closing(store.db):
            record = store.by_ref(evidence.record)
            if record:
                return store.text(record.seq, evidence.start, evidence.end).strip()
    return None


def _checked_against_source(conversation: Conversation, note: Note, text: str) -> str:
    """Return the words for a misrecorded note: those given, if its source bears them out, or else the source's."""
    source = _source_text(conversation, note)
    if source is None and not text:
        message = tr("{id} has no source record to repair it from. Give the right words.", id=note.id)
        raise MemlabError("no_source", message)
    if source and text and set(terms(text)) - set(terms(source)) - set(terms(note.now.text)):
        message = tr(
            "The source of {id} does not say that. Leave out the text to take the source's own words, "
            "or use --misspoke or --changed.",
            id=note.id,
        )
        raise MemlabError("not_in_source", message)
    return text or source or ""
