"""Joins the code graph to the library, `about` and the agent's steps. It loads nothing until a book has code."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from memlab.code.findings import ORIGIN, Findings
from memlab.history import tools
from memlab.runtime import about_sections
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section, hookimpl
from memlab.runtime.home import LIBRARY, Home
from memlab.store.record import Record, Source
from memlab.types import Check, Hit

if TYPE_CHECKING:
    from memlab.library.scanning import Scan
    from memlab.library.shelf import Book

_MOST_REREAD = 20  # records without an edit. Noting that they have none costs a write


@hookimpl
def memlab_book_scanned(conversation: Conversation, book: "Book", scan: "Scan") -> Section | None:
    from memlab.code.scanned import read_code

    return read_code(conversation, book, scan)


@hookimpl
def memlab_about(
    conversation: Conversation, name: str, project: str | None, for_model: bool
) -> list[about_sections.Section] | None:
    if not _any_code(conversation):
        return None
    from memlab.code import about

    return about.sections(conversation, name, project, for_model)


@hookimpl
def memlab_stored(conversation: Conversation, records: Sequence[Record]) -> None:
    if not _any_code(conversation) or "machine" in conversation.manifest:  # that one edited other files
        return
    if any(map(_may_end_edit, records)):
        conversation.later("code graph", _follow_edits)
    if any(record.kind == "user" for record in records):
        conversation.later("code graph of the worktree", _follow_worktree)


@hookimpl
def memlab_remark(conversation: Conversation, room: int) -> Hit | None:
    if not _any_code(conversation):
        return None
    if not conversation.home.background.enabled:
        _follow_edits_in_hook(conversation)
    if not Findings(conversation).waiting():
        return None
    from memlab.code.line import take

    return take(conversation, room)


@hookimpl
def memlab_source(conversation: Conversation, origin: str) -> Source | None:
    if origin != ORIGIN:
        return None
    from memlab.code.line import SentLines

    return SentLines(conversation)


@hookimpl
def memlab_holding(conversation: Conversation, holds: Callable[[str], bool], everywhere: bool) -> Iterator[str]:
    if _any_code(conversation):
        from memlab.code.forgetting import holding

        yield from holding(conversation, holds, everywhere)


@hookimpl
def memlab_checks(home: Home) -> Iterator[Check]:
    if (home.path / LIBRARY).is_dir():
        from memlab.code import checkup

        yield from checkup.examine(home)


def _any_code(conversation: Conversation) -> bool:
    library = conversation.home.path / LIBRARY
    return library.is_dir() and any(library.glob("*/code.db"))


def _may_end_edit(record: Record) -> bool:
    """A result may lack its tool's name, and a shell command may apply a patch."""
    return record.kind == "tool_result" and (not record.tool or tools.may_edit(record) or tools.is_shell(record))


def _follow_edits_in_hook(conversation: Conversation) -> None:
    from memlab.code.edits import code_edits_after

    kept, position = Findings(conversation), conversation.store.position
    if code_edits_after(conversation, kept.through):
        _follow_edits(conversation, in_hook=True)
    elif position - kept.through > _MOST_REREAD:
        kept.save(position, kept.waiting())


def _follow_edits(conversation: Conversation, in_hook: bool = False) -> None:
    from memlab.code.impact import follow_edits

    follow_edits(conversation, in_hook)


def _follow_worktree(conversation: Conversation) -> None:
    from memlab.code.impact import follow_worktree

    follow_worktree(conversation)
