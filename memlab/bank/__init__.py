"""A project's memory: the user's notes and rules, and recall across its conversations once the user shares.

Every hook process imports this file, so the rest is imported only where a home has notes or shares.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from memlab.core.conversation import Conversation
from memlab.core.extensions import Section, hookimpl
from memlab.core.home import Home
from memlab.core.types import Hit
from memlab.store.database import Database
from memlab.store.record import Record, Source

if TYPE_CHECKING:
    from memlab.recall import Query

NOTES, BANKS = "notes", "banks"  # folders of the home


def _has(home: Home, folder: str) -> bool:
    return (home.path / folder).is_dir()


@hookimpl
def memlab_preface(conversation: Conversation) -> list[Hit] | None:
    if not _has(conversation.home, NOTES):
        return None
    from memlab.bank import rules

    return rules.preface(conversation)


@hookimpl(specname="memlab_retrieve")
def memlab_retrieve_notes(conversation: Conversation, query: "Query") -> list[Hit] | None:
    if not _has(conversation.home, NOTES):
        return None
    from memlab.bank import matching

    return matching.find(conversation, query)


@hookimpl
def memlab_retrieve(conversation: Conversation, query: "Query") -> list[Hit] | None:
    if not conversation.settings.share:
        return None
    from memlab.bank import recalling

    return recalling.find(conversation, query)


@hookimpl
def memlab_review(conversation: Conversation, hits: list[Hit]) -> None:
    if _has(conversation.home, NOTES):
        from memlab.bank import matching, ratings

        matching.review(conversation, hits)
        ratings.apply(conversation, hits)


@hookimpl
def memlab_source(conversation: Conversation, origin: str) -> Source | None:
    from memlab.bank import reading, recalling

    if origin in ("note", "rule"):
        return reading.NoteSource(conversation) if conversation.settings.enabled else None
    return recalling.source(conversation, origin)


@hookimpl
def memlab_stored(conversation: Conversation) -> None:
    if conversation.settings.share or _has(conversation.home, BANKS):
        from memlab.bank import sharing

        sharing.stored(conversation)


@hookimpl
def memlab_forgotten(conversation: Conversation, records: Sequence[Record], purge: bool, deleted: bool) -> None:
    from memlab.bank import erasing, sharing

    if _has(conversation.home, NOTES):
        erasing.forgotten(conversation, records, purge, deleted)
    sharing.forgotten(conversation, purge, deleted)


@hookimpl
def memlab_recovered(conversation: Conversation, records: Sequence[Record]) -> None:
    from memlab.bank import erasing

    erasing.recovered(conversation, records)
    memlab_stored(conversation)


@hookimpl
def memlab_databases(home: Home) -> Iterable[Database]:
    from memlab.bank.notebook import Notebook

    return [Notebook.of(home).db]


@hookimpl
def memlab_status(conversation: Conversation) -> Section:
    from memlab.bank import report

    return report.section(conversation)
