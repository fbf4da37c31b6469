"""Plan first: archiving and recall wait until a plan is approved, and that plan then stays in context."""

from memlab.runtime.conversation import Conversation
from memlab.store.changes import Pin
from memlab.store.record import Record

# The values of "plan" in `meta`. It is None before the first plan.
_IN_HOST = "host"  # the host's own plan mode is on
_APPROVED = "approved"
_APPROVED_EARLY = "approved early"  # through memlab, while the host's plan mode is still on


def waiting(conversation: Conversation) -> bool:
    return conversation.settings.planfirst and conversation.writer.meta("plan") not in (_APPROVED, _APPROVED_EARLY)


def restart(conversation: Conversation) -> None:
    """Wait for a new plan, whatever was approved before."""
    if conversation.writer.meta("plan") in (_APPROVED, _APPROVED_EARLY):
        conversation.writer.set_meta({"plan": None})


def follow_host(conversation: Conversation, planning: bool) -> None:
    """Entering the host's own plan mode starts a new wait, and leaving it ends the wait."""
    if not conversation.settings.planfirst:
        return
    was_planning = conversation.writer.meta("plan") in (_IN_HOST, _APPROVED_EARLY)
    if planning and not was_planning:
        conversation.writer.set_meta({"plan": _IN_HOST})
    elif was_planning and not planning:
        conversation.writer.set_meta({"plan": _APPROVED})


def approved_plan(conversation: Conversation) -> Record | None:
    """Find the plan that was approved last, unless the user has unpinned it."""
    note = conversation.writer.meta("approved_plan")
    record = conversation.store.by_event(note["event_id"]) if note else None
    if record and record.pinned:
        return record
    return None


def approve(conversation: Conversation, plan: Record | None, by_host: bool = False) -> None:
    """End the wait, and pin the plan in the place of the one before. A pin that the user made stays."""
    writer = conversation.writer
    stage = _APPROVED
    if not by_host and writer.meta("plan") == _IN_HOST:
        stage = _APPROVED_EARLY
    before = approved_plan(conversation)
    if plan is None or plan == before:
        writer.set_meta({"plan": stage})
        return
    changes = [Pin([plan.seq])]
    if before and not writer.meta("approved_plan")["pinned_by_user"]:
        changes.append(Pin([before.seq], pinned=False))
    note = {"event_id": plan.event_id, "pinned_by_user": bool(plan.pinned)}
    writer.set_meta({"plan": stage, "approved_plan": note}, *changes)
