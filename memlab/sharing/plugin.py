"""The hooks of sharing. Every hook process imports this file, so the rest is imported only when needed."""

from memlab.recall import Query
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section, hookimpl
from memlab.runtime.home import BANKS
from memlab.sharing import isolation
from memlab.store.record import Source
from memlab.types import Hit, Step


@hookimpl
def memlab_retrieve(conversation: Conversation, query: Query) -> list[Hit] | None:
    """Serve explicit searches. What other conversations have to say to a prompt is for `memlab.history` to decide."""
    if not (query.explicit and conversation.settings.share):
        return None
    from memlab.sharing import recalling

    return recalling.find(conversation, query)


@hookimpl
def memlab_step(conversation: Conversation, step: Step) -> None:
    if step.prompt and not conversation.settings.share and not conversation.manifest.get(isolation.CHECKED):
        isolation.tell_once(conversation)


@hookimpl
def memlab_source(conversation: Conversation, origin: str) -> Source | None:
    if origin in ("note", "rule"):
        return None
    from memlab.sharing import recalling

    return recalling.source(conversation, origin)


@hookimpl
def memlab_stored(conversation: Conversation) -> None:
    if conversation.settings.share or (conversation.home.path / BANKS).is_dir():
        from memlab.sharing import upkeep

        upkeep.stored(conversation)


@hookimpl
def memlab_forgotten(conversation: Conversation, purge: bool, deleted: bool) -> None:
    from memlab.sharing import upkeep

    upkeep.forgotten(conversation, purge, deleted)


@hookimpl
def memlab_recovered(conversation: Conversation) -> None:
    memlab_stored(conversation)


@hookimpl
def memlab_status(conversation: Conversation) -> Section:
    from memlab.sharing import report

    return report.section(conversation)
