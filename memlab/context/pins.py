"""Brings pinned records back once they have left the model's context."""

from memlab.context.plan_mode import approved_plan
from memlab.runtime.conversation import Conversation
from memlab.types import Hit


def away(conversation: Conversation) -> list[Hit]:
    """List the pinned records that the model cannot see: the approved plan, then the others, newest first."""
    store = conversation.store
    records = [record for record in reversed(store.pinned()) if record.state in ("gone", "archived")]
    if len(records) > 1:
        plan = approved_plan(conversation)
        records.sort(key=lambda record: record != plan)
    texts = [store.text(record.seq, 0, conversation.budget.cap) for record in records]
    return [
        Hit(record, ((0, len(text)),), (text,), 1.0, notes=("pinned",))
        for record, text in zip(records, texts, strict=True)
    ]
