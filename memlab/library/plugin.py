"""Implements the hooks of the library. Until a book is added, each costs one `stat`, and nothing else is imported."""

from collections.abc import Callable, Iterator

from memlab.recall import Query
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section, hookimpl
from memlab.runtime.home import LIBRARY, Home
from memlab.store.record import Source
from memlab.types import Check, Hit


def _has_books(home: Home) -> bool:
    return (home.path / LIBRARY).is_dir()


@hookimpl
def memlab_retrieve(conversation: Conversation, query: Query) -> list[Hit] | None:
    if query.records_only or not _has_books(conversation.home):
        return None
    from memlab.library import recalling

    return recalling.find(conversation, query)


@hookimpl
def memlab_source(conversation: Conversation, origin: str) -> Source | None:
    if origin != "book" or not _has_books(conversation.home):
        return None
    from memlab.library.source import BookSource

    return BookSource(conversation)


@hookimpl
def memlab_status(conversation: Conversation) -> Section | None:
    if not _has_books(conversation.home):
        return None
    from memlab.library import report

    return report.status(conversation)


@hookimpl
def memlab_holding(conversation: Conversation, holds: Callable[[str], bool], everywhere: bool) -> Iterator[str]:
    if _has_books(conversation.home):
        from memlab.library import report

        yield from report.holding(conversation, holds, everywhere)


@hookimpl
def memlab_checks(home: Home) -> Iterator[Check]:
    if _has_books(home):
        from memlab.library import checkup

        yield from checkup.examine(home)
