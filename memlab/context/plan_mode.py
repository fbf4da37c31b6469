"""Plan first: archiving and recall wait until a plan is approved, and that plan then stays in context."""

from memlab.runtime.conversation import Conversation
from memlab.store.changes import Pin
from memlab.store.record import Record


def waiting(conversation: Conversation) -> bool:
    return conversation.settings.planfirst and conversation.writer.meta("plan") != "approved"


def follow_host(conversation: Conversation, planning: bool) -> None:
    """Entering the host's own plan mode starts a new wait, and leaving it ends the wait."""
    if not conversation.settings.planfirst:
        return
    was_planning = conversation.writer.meta("plan") == "host"
    if planning and not was_planning:
        conversation.writer.set_meta({"plan": "host"})
    elif was_planning and not planning:
        conversation.writer.set_meta({"plan": "approved"})


def approve(conversation: Conversation, plan: Record | None) -> None:
    if plan:
        conversation.writer.set_meta({"plan": "approved"}, Pin([plan.seq]))
    else:
        conversation.writer.set_meta({"plan": "approved"})
