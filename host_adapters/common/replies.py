"""A hook's answer, in the format of Claude Code and the hosts that follow it."""

from typing import Any

from host_adapters.common.values import dump_json
from memlab import Step, tr


def reply(event: str, *, context: str | None = None, notice: str | None = None, **specific: Any) -> str:
    """`context` is for the model and `notice` for the user. With nothing to say, the answer is empty."""
    if context:
        specific["additionalContext"] = context
    answer: dict[str, Any] = {}
    if notice:
        answer["systemMessage"] = notice
    if specific:
        answer["hookSpecificOutput"] = {"hookEventName": event, **specific}
    if answer:
        return dump_json(answer)
    return ""


def for_step(event: str, step: Step) -> str:
    return reply(event, context=step.packet.text if step.packet else None, notice=step.notice)


def block(event: str, reason: str, *, decision: str = "block", **specific: Any) -> str:
    """Keep the prompt from the model, and show the user `reason`."""
    answer: dict[str, Any] = {"decision": decision, "reason": reason}
    if specific:
        answer["hookSpecificOutput"] = {"hookEventName": event, **specific}
    return dump_json(answer)


def unanswered_command() -> str:
    """Return what a `fallback_answer` tells the user of their command."""
    return tr("The command gave no answer in time, and may still be running. `status` shows any fault.")
