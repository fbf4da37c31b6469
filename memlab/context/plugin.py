"""Old tool results become receipts, and come back on request. Pinned records come back by themselves."""

from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section, hookimpl
from memlab.types import Hit, Step


@hookimpl(tryfirst=True)
def memlab_step(conversation: Conversation, step: Step) -> None:
    if conversation.manifest["archives"]:
        from memlab.context.archive import run

        run(conversation, step)


@hookimpl
def memlab_preface(conversation: Conversation) -> list[Hit]:
    store = conversation.store
    away = [record for record in reversed(store.pinned()) if record.state in ("gone", "archived")]
    texts = [store.text(record.seq, 0, conversation.budget.cap) for record in away]
    return [
        Hit(record, ((0, len(text)),), (text,), 1.0, notes=("pinned",))
        for record, text in zip(away, texts, strict=True)
    ]


@hookimpl
def memlab_status(conversation: Conversation) -> Section:
    from memlab.context.report import section

    return section(conversation)
