"""T2: a second retriever in a process of its own, behind MCP. While it is off, a hook pays one look at the settings."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section, hookimpl
from memlab.store.record import Record
from memlab.types import Hit

if TYPE_CHECKING:
    from memlab.recall import Query

FOLDER = "t2"  # in a conversation's folder: its mirror. In the home: what all conversations share


def in_use(conversation: Conversation) -> bool:
    """Even the smoke test writes, so T2 rests while nothing may be stored."""
    settings = conversation.settings
    return settings.t2 and settings.records


@hookimpl
def memlab_stored(conversation: Conversation, records: Sequence[Record]) -> None:
    if records and in_use(conversation):
        from memlab.semantic.mirror_state import begin

        begin(conversation, records[0].seq - 1)
        wake(conversation)


@hookimpl
def memlab_recovered(conversation: Conversation) -> None:
    if in_use(conversation):
        wake(conversation)


@hookimpl
def memlab_retrieve(conversation: Conversation, query: "Query") -> Sequence[Hit] | None:
    if not in_use(conversation):
        return None
    from memlab.semantic.searching import retrieve

    try:
        return retrieve(conversation, query)
    finally:
        wake(conversation)


@hookimpl
def memlab_forgotten(conversation: Conversation, purge: bool, deleted: bool) -> None:
    if (conversation.folder / FOLDER).exists():
        from memlab.semantic import erasing

        if deleted:
            erasing.remove(conversation)
        else:
            (erasing.purge if purge else erasing.hide)(conversation)
            wake(conversation)  # to refill the mirror or, with T2 off, to end the server again


@hookimpl
def memlab_status(conversation: Conversation) -> Section:
    from memlab.semantic.health import section

    return section(conversation)


def wake(conversation: Conversation) -> None:
    """Have the server started and the mirror brought up to date, if this process works in the background."""
    conversation.later("t2", _attend)


def _attend(conversation: Conversation) -> None:
    from memlab.semantic.mirror_thread import MirrorThread

    MirrorThread.of(conversation.home).attend(conversation)
