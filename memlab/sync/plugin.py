"""Implements the hooks of sync. Until it is set up, each costs one `stat`, and nothing else of it is imported."""

from collections.abc import Collection, Iterator, Sequence

from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section, hookimpl
from memlab.runtime.home import SYNC, Home
from memlab.runtime.policy import Runtime
from memlab.store.record import Record
from memlab.types import Check


def _is_set_up(home: Home) -> bool:
    return (home.path / SYNC).is_dir()


def _runs_in_background(home: Home) -> bool:
    return home.policy.runtime is Runtime.SERVER and _is_set_up(home)


@hookimpl
def memlab_serving(home: Home) -> None:
    if _runs_in_background(home):
        from memlab.sync import background

        background.wake(home)


@hookimpl
def memlab_stored(conversation: Conversation, records: Sequence[Record]) -> None:
    if any(record.kind in ("user", "assistant") for record in records) and _runs_in_background(conversation.home):
        from memlab.sync import background

        background.wake(conversation.home, background.AFTER_AN_ANSWER)


@hookimpl
def memlab_forgotten(conversation: Conversation, deleted: bool) -> None:
    if deleted and _is_set_up(conversation.home):
        from memlab.sync import deletions

        deletions.note(conversation)
    memlab_recovered(conversation)


@hookimpl
def memlab_recovered(conversation: Conversation) -> None:
    if _runs_in_background(conversation.home):
        from memlab.sync import background

        background.wake(conversation.home, background.AFTER_FORGETTING)


@hookimpl
def memlab_setting_changed(conversation: Conversation, key: str) -> None:
    if key in ("private", "enabled"):
        memlab_recovered(conversation)


@hookimpl
def memlab_status(conversation: Conversation) -> Section | None:
    if not _is_set_up(conversation.home):
        return None
    from memlab.sync import report

    return report.section(conversation)


@hookimpl
def memlab_copies(conversation: Conversation, conversations: Collection[str], notes: Collection[str]) -> Section | None:
    if not _is_set_up(conversation.home):
        return None
    from memlab.sync import report

    return report.copies_section(conversation.home, conversations, notes)


@hookimpl
def memlab_checks(home: Home) -> Iterator[Check]:
    if _is_set_up(home):
        from memlab.sync import checkup

        yield from checkup.examine(home)
