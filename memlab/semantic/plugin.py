"""Search by meaning: a second retriever in a process of its own, behind MCP. The setting `t2` turns it on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section, hookimpl
from memlab.runtime.settings import Scope
from memlab.semantic.activation import FOLDER, in_use
from memlab.store.record import Record
from memlab.types import Hit

if TYPE_CHECKING:
    from memlab.recall import Query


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
def memlab_similar(conversation: Conversation, query: "Query") -> Sequence[Hit] | None:
    if not in_use(conversation):
        return None
    from memlab.semantic.searching import similar_messages

    try:
        return similar_messages(conversation, query)
    finally:
        wake(conversation)


@hookimpl
def memlab_forgotten(conversation: Conversation, purge: bool, deleted: bool) -> None:
    if not (conversation.folder / FOLDER).exists():
        return
    from memlab.semantic import erasing

    if deleted:
        erasing.remove(conversation)
        return
    if purge:
        erasing.purge(conversation)
    else:
        erasing.hide(conversation)
    wake(conversation)  # to refill the mirror or, if the setting is off, to end the server again


@hookimpl
def memlab_check_setting(conversation: Conversation, scope: Scope, key: str, value: object) -> MemlabError | None:
    """Refuse to turn search by meaning on unless its server works."""
    if key != "t2" or not value:
        return None
    from memlab.semantic.control import refusal_to_turn_on

    return refusal_to_turn_on(conversation, scope)


@hookimpl
def memlab_setting_changed(conversation: Conversation, key: str) -> None:
    if key in ("t2", "share") and in_use(conversation) and conversation.manifest.saved:
        from memlab.semantic.mirror_state import begin

        begin(conversation, conversation.store.position)
        wake(conversation)


@hookimpl
def memlab_status(conversation: Conversation) -> Section:
    from memlab.semantic.health import section

    return section(conversation)


def wake(conversation: Conversation) -> None:
    """Have the server started and the mirror brought up to date, if this process works in the background."""
    conversation.later("t2", _watch)


def _watch(conversation: Conversation) -> None:
    from memlab.semantic.mirror_thread import MirrorThread

    MirrorThread.of(conversation.home).watch(conversation)
