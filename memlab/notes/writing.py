"""Saving and changing notes and rules. Every change is a new revision, checked and written in one transaction."""

import os
import sqlite3
import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

from memlab.errors import MemlabError
from memlab.ingest.clean import WITHHELD, redacted, well_formed
from memlab.notes import reading, rules, sources
from memlab.notes.note import USER, Evidence, Note, State
from memlab.notes.notebook import Notebook, check_writable, local_place
from memlab.notes.statements import classify, relation
from memlab.redact.view import MASK
from memlab.runtime.conversation import Conversation
from memlab.store.changes import make_ref

LONGEST = 1000  # characters
MOST_PROPOSED = 50  # the model's notes that one conversation may have waiting
MEANINGS = ("changed", "misspoke", "misrecorded")


class Written(NamedTuple):
    note: Note
    outcome: Literal["saved", "repeated", "revised", "unchanged"]


def remember(
    conversation: Conversation,
    text: str,
    *,
    author: str = "user",
    everywhere: bool = False,
    kind: str = "",
    evidence: Sequence[Evidence] = (),
) -> Written:
    check_writable(conversation)
    text, secret = _cleaned(conversation, text)
    state: State = "quarantined" if secret else "active" if author == "user" else "proposed"
    if author == "model":
        conversation.manifest.save()  # its note lasts only as long as the conversation does
    evidence = evidence or [sources.evidence_for(conversation, text, author)]
    place, notebook = USER if everywhere else local_place(conversation), Notebook.of(conversation.home)
    with notebook.write() as db:
        known = [note for note in reading.listed(conversation).values() if note.kind != "rule"]
        for note in known:
            unseen = author == "model" and note.conversation != conversation.id
            if (unseen and not reading.recallable(conversation, note)) or relation(note.now.text, text) != "repeat":
                continue
            if state == "active" and note.now.state != "active":
                revise(db, notebook, note, "accepted", state=state)
            if everywhere:
                db.execute("UPDATE notes SET place = ? WHERE id = ?", (USER, note.id))
            if kind:
                db.execute("UPDATE notes SET kind = ? WHERE id = ?", (kind, note.id))
            _add_evidence(db, note.id, notebook.get(note.id).now.number, evidence)
            return Written(notebook.get(note.id), "repeated")
        waiting = [note for note in known if note.conversation == conversation.id and note.now.state != "active"]
        if author == "model" and len(waiting) >= MOST_PROPOSED:
            raise MemlabError("too_many", f"{MOST_PROPOSED} notes already wait for the user. This one was not saved.")
        id = _insert(db, conversation, kind or classify(text), place, author, text, state)
        _add_evidence(db, id, 1, evidence)
        _find_conflicts(db, notebook, notebook.get(id))
        return Written(notebook.get(id), "saved")


def add_rule(conversation: Conversation, text: str, place: str) -> Written:
    check_writable(conversation)
    text, notebook = _without_secret(conversation, text), Notebook.of(conversation.home)
    with notebook.write() as db:
        for rule in notebook.notes(place).values():
            if rule.kind == "rule" and relation(rule.now.text, text) == "repeat":
                return Written(rule, "unchanged")
        rules.check_room(notebook, text, place)
        id = _insert(db, conversation, "rule", place, "user", text, "active")
        _add_evidence(db, id, 1, [Evidence(0, "user", time.time(), conversation.id)])
        return Written(notebook.get(id), "saved")


def correct(conversation: Conversation, ref: str, text: str, meaning: str, *, rule: bool = False) -> Written:
    check_writable(conversation)
    notebook, (note, aimed) = Notebook.of(conversation.home), target(conversation, ref, rule)
    if meaning == "misrecorded":
        text = sources.repaired(conversation, note, text)
    text = _without_secret(conversation, text)
    if rule or meaning == "misrecorded":
        evidence = note.support
    else:
        found = sources.evidence_for(conversation, text, "user")
        # The record of the old words resembles the new ones too, and is no source of them.
        old = (found.conversation, found.record) in {(one.conversation, one.record) for one in note.evidence}
        evidence = [found._replace(record=None, start=0, end=0) if old else found]
    with notebook.write() as db:
        note, _ = target(conversation, ref, rule)
        if any(one.text == text for one in note.revisions if one is note.now or one.number - 1 == aimed):
            return Written(note, "unchanged")
        check_aim(note, aimed)
        return Written(revise(db, notebook, note, meaning, text=text, state="active", evidence=evidence), "revised")


def roll_back(conversation: Conversation, ref: str, to: int | None, *, rule: bool = False) -> Written:
    """Go back to a revision, by default the one before the last change. Asked twice, it goes back once."""
    check_writable(conversation)
    notebook = Notebook.of(conversation.home)
    with notebook.write() as db:
        note, aimed = target(conversation, ref, rule)
        made = note.revisions[-1:] + [one for one in note.revisions if one.number - 1 == aimed]
        done = [one for one in made if one.restores and to in (None, one.restores) and aimed in (None, one.number - 1)]
        if done or to == note.now.number:
            return Written(note, "unchanged")
        check_aim(note, aimed)
        earlier = [one for one in note.revisions[:-1] if to in (None, one.number)]
        if not earlier:
            raise MemlabError("no_revision", f"{note.id} has no {f'revision {to}' if to else 'earlier revision'}.")
        back = earlier[-1]
        evidence = [one for one in note.evidence if one.revision == back.number]
        return Written(
            revise(db, notebook, note, "rolled back", back.text, back.state, evidence, back.number), "revised"
        )


def watch(conversation: Conversation, ref: str, on: bool) -> Written:
    check_writable(conversation)
    notebook = Notebook.of(conversation.home)
    with notebook.write() as db:
        note, _ = reading.named(conversation, ref)
        if bool(note.watched) == on:
            return Written(note, "unchanged")
        db.execute("UPDATE notes SET watched = ? WHERE id = ?", (note.now.number if on else 0, note.id))
        return Written(notebook.get(note.id), "saved")


def target(conversation: Conversation, ref: str, rule: bool) -> tuple[Note, int | None]:
    """Rules have commands of their own, which the command line runs only after asking."""
    note, aimed = reading.named(conversation, ref)
    if (note.kind == "rule") != rule:
        hint = (
            "`correct`, `rollback` and `notes delete`" if rule else "`rules edit`, `rules rollback` and `rules delete`"
        )
        raise MemlabError("wrong_kind", f"{note.id} is a {note.origin}. {hint} change it.")
    return note, aimed


def revise(
    db: sqlite3.Connection,
    notebook: Notebook,
    note: Note,
    reason: str,
    text: str = "",
    state: State = "active",
    evidence: Sequence[Evidence] = (),
    restores: int | None = None,
) -> Note:
    """Append a revision. Without new words it keeps the present ones, and their evidence."""
    if note.kind == "rule":
        rules.check_room(notebook, text, note.place, replacing=note.id)
    number = note.now.number + 1
    row = (note.id, number, text or note.now.text, state, reason, time.time(), restores)
    db.execute("INSERT INTO revisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)
    _add_evidence(db, note.id, number, evidence or note.support)
    _find_conflicts(db, notebook, notebook.get(note.id))
    return notebook.get(note.id)


def check_aim(note: Note, aimed: int | None) -> None:
    if aimed not in (None, note.now.number):
        raise MemlabError(
            "stale_revision",
            f"{note.id} is at revision {note.now.number}, not {aimed}, so nothing was changed. "
            f"It says: {note.now.text}\nName {note.ref} to change that.",
        )


def _cleaned(conversation: Conversation, text: str) -> tuple[str, bool]:
    """The text as it is stored, and whether it held a secret."""
    text = "\n".join(line.rstrip() for line in well_formed(text).strip("\ufeff").strip().splitlines())
    if len(text) > 1 and text[0] + text[-1] in ('""', "“”") and text[0] not in text[1:-1]:
        text = text[1:-1].strip()
    if not text:
        raise MemlabError("usage", "There are no words to save.")
    if len(text) > LONGEST:
        raise MemlabError("too_long", f"A note or rule may have {LONGEST:,} characters, not {len(text):,}.")
    masked = redacted(conversation, text)
    if masked == WITHHELD:
        raise MemlabError("redactor_failed", "A redactor failed, so nothing was saved. `status` names it.")
    return masked, masked != text or MASK in text


def _without_secret(conversation: Conversation, text: str) -> str:
    text, secret = _cleaned(conversation, text)
    if secret:
        raise MemlabError("secret", f"That holds a secret, so nothing was saved: {text}")
    return text


def _insert(
    db: sqlite3.Connection, conversation: Conversation, kind: str, place: str, author: str, text: str, state: State
) -> str:
    while db.execute("SELECT 1 FROM notes WHERE id = ?", (id := make_ref(os.urandom(8).hex()),)).fetchone():
        pass
    db.execute("INSERT INTO notes VALUES (?, ?, ?, ?, ?, 0)", (id, kind, place, author, conversation.id))
    db.execute("INSERT INTO revisions VALUES (NULL, ?, 1, ?, ?, 'saved', ?, NULL)", (id, text, state, time.time()))
    return id


def _add_evidence(db: sqlite3.Connection, id: str, number: int, evidence: Sequence[Evidence]) -> None:
    db.executemany(
        "INSERT INTO evidence VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", [(id, number, *one[1:]) for one in evidence]
    )


def _find_conflicts(db: sqlite3.Connection, notebook: Notebook, note: Note) -> None:
    db.execute("DELETE FROM conflicts WHERE ?1 IN (note, other)", (note.id,))
    for other in notebook.notes(*(() if note.place == USER else (USER, note.place))).values():
        both = all(one.kind != "rule" and one.now.state in ("active", "proposed") for one in (note, other))
        if both and other.id != note.id and relation(note.now.text, other.now.text) == "conflict":
            db.execute("INSERT INTO conflicts VALUES (?1, ?2), (?2, ?1)", (note.id, other.id))
