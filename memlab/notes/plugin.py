"""Implements the hooks for notes and rules. Every hook process imports this file, and the rest only when needed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Tool, hookimpl
from memlab.runtime.home import NOTES, Home
from memlab.store.record import Record, Source
from memlab.types import Hit

if TYPE_CHECKING:
    from memlab.recall import Query


def _has_notes(home: Home) -> bool:
    return (home.path / NOTES).is_dir()


@hookimpl
def memlab_stored(conversation: Conversation) -> None:
    conversation.home.projects.keep(conversation.project)


@hookimpl
def memlab_preface(conversation: Conversation) -> list[Hit] | None:
    if not _has_notes(conversation.home):
        return None
    from memlab.notes import rules

    hits = rules.preface(conversation)
    if conversation.settings.persona:
        from memlab.notes import persona

        hits += persona.preface(conversation)
    return hits


@hookimpl
def memlab_tools(home: Home) -> list[Tool]:
    from memlab.notes import tool

    return [tool.offered(home)]


@hookimpl
def memlab_check_setting(conversation: Conversation, scope: str, key: str, value: object) -> MemlabError | None:
    if (scope, key, value) == ("project", "persona", True) and not conversation.home.settings.persona:
        message = tr("There is one persona for all projects, and it is off. `config set persona on` turns it on.")
        return MemlabError("persona_off", message)
    return None


@hookimpl
def memlab_retrieve(conversation: Conversation, query: "Query") -> list[Hit] | None:
    if query.records_only or not _has_notes(conversation.home):
        return None
    from memlab.notes import search

    return search.find(conversation, query)


@hookimpl
def memlab_review(conversation: Conversation, hits: list[Hit]) -> None:
    if _has_notes(conversation.home):
        from memlab.notes import ratings, search

        search.mark_corrected(conversation, hits)
        ratings.apply(conversation, hits)


@hookimpl
def memlab_source(conversation: Conversation, origin: str, for_user: bool) -> Source | None:
    if origin not in ("note", "rule") or not conversation.settings.enabled:
        return None
    from memlab.notes import visibility

    if for_user:
        return visibility.UsersNoteSource(conversation)
    return visibility.NoteSource(conversation)


@hookimpl
def memlab_forgotten(conversation: Conversation, records: Sequence[Record], purge: bool, deleted: bool) -> None:
    if _has_notes(conversation.home):
        from memlab.notes import erasing

        erasing.forgotten(conversation, records, purge, deleted)


@hookimpl
def memlab_recovered(conversation: Conversation, records: Sequence[Record]) -> None:
    from memlab.notes import erasing

    erasing.recovered(conversation, records)


@hookimpl
def memlab_project_counts(conversation: Conversation) -> dict[str, int]:
    from memlab.notes import comparing, inbox, rules, visibility

    notes = [note for note in visibility.listed(conversation).values() if note.kind in comparing.CLASSES]
    in_force = rules.in_force(conversation)
    return {
        "notes": sum(note.now.state == "active" for note in notes),
        "rules": len(in_force),
        "rule_characters": sum(rules.cost(rule.now.text) for rule in in_force),
        "inbox": len(list(inbox.note_cards(conversation))),  # without candidates, which take a search to find
    }
