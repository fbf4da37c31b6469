"""Finds the notes and rules on a subject: what holds now, and what it replaced."""

from collections.abc import Iterator
from itertools import pairwise

from memlab.finding.subject import Subject
from memlab.history.overview import one_line
from memlab.i18n import tr
from memlab.notes import visibility
from memlab.notes.model import PERSONA, SETTING, USER, Note, Revision
from memlab.runtime.about_sections import Entry, Section
from memlab.runtime.clock import local
from memlab.sharing.members import project_of

_MOST = 8
_WIDTH = 300  # characters


def sections(subject: Subject, for_model: bool) -> list[Section]:
    notes = _notes(subject, for_model)
    holding: list[Entry] = []
    superseded: list[Entry] = []
    for note in notes.values():
        if note.kind in (PERSONA, SETTING):
            continue
        if note.is_offered or not any(_is_about(subject, revision.text) for revision in note.revisions):
            continue
        if note.now.state == "active":
            holding.append(_entry(note, note.now, tr("rule") if note.is_rule else ""))
        elif note.now.state == "proposed":
            holding.append(_entry(note, note.now, tr("not confirmed by the user")))
        superseded += _superseded(note, for_model)
    listed = []
    for name, title, entries in (
        ("notes", tr("Notes that hold"), holding),
        ("superseded", tr("Superseded"), superseded),
    ):
        entries.sort(key=lambda entry: -entry.at)
        listed.append(Section(name, title, entries[:_MOST], len(entries[_MOST:])))
    return listed


def _notes(subject: Subject, for_model: bool) -> dict[str, Note]:
    reach, asker = subject.reach, subject.reach.asker
    if for_model:
        return {id: note for id, note in visibility.in_scope(asker).items() if visibility.recallable(asker, note)}
    if not reach.is_users or (reach.project == project_of(asker) and not reach.everything):
        return visibility.listed(asker)
    if reach.everything:
        return visibility.of_any_project(reach.home)
    return visibility.of_any_project(reach.home, USER, f"project {reach.project}")


def _is_about(subject: Subject, text: str) -> bool:
    if not subject.is_file:
        return bool(subject.wording.pattern.search(text))
    file = subject.file
    return any(f"/{file.path}".endswith(f"/{path}") or file.matches(path, "") for path in file.paths_in(text))


def _superseded(note: Note, for_model: bool) -> Iterator[Entry]:
    """List the words of a note that once held, and the note itself if another won a conflict."""
    if note.now.state == "retired":
        yield _entry(note, note.now, tr("another note holds in its place"))
    elif note.now.state not in ("active", "proposed"):
        return
    if for_model and note.is_rule:  # the model must not follow earlier words
        return
    told = {note.now.text}
    for (revision, _), following in reversed(list(pairwise(note.periods))):
        if revision.text not in told and revision.state != "quarantined":
            told.add(revision.text)
            yield _entry(note, revision, tr("held until {when}", when=local(following.since).date()))


def _entry(note: Note, revision: Revision, detail: str) -> Entry:
    detail = " · ".join(filter(None, [detail, note.sender(revision)]))
    source = f"{note.origin}:{note.id}@{revision.number}"
    return Entry(one_line(revision.text, _WIDTH), detail, source, None, revision.at)
