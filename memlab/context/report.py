"""The part of `status` that says what archiving has saved, and when it will act next."""

from typing import Any

from memlab.context.archive_plan import Plan, make_plan
from memlab.i18n import tr, translatable, trn
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section

_TOKENS = {
    "input_tokens": translatable("{number:,} uncached input"),
    "cache_read_tokens": translatable("{number:,} cache reads"),
    "cache_write_tokens": translatable("{number:,} cache writes"),
    "output_tokens": translatable("{number:,} output"),
}


def next_pass(plan: Plan) -> str:
    if plan.blocked:
        return tr("none, as {cause}", cause=plan.blocked)
    if plan.due:
        return tr("at the next step")
    return tr("once about {size:,} more characters of old results are eligible", size=plan.batch - plan.gain)


def section(conversation: Conversation) -> Section:
    receipts, saved, restoring = conversation.store.receipts.savings()
    possible = conversation.manifest["archives"]
    due = next_pass(make_plan(conversation))
    if possible:
        summary = trn(
            "Archive: {n} receipt, saving {saved:,} characters in each request",
            "Archive: {n} receipts, saving {saved:,} characters in each request",
            receipts,
            saved=saved,
        )
        lines = [summary, "  " + tr("next pass: {when}", when=due)]
        if restoring:
            lines.append("  " + tr("{number:,} to be restored at the next step", number=restoring))
    else:
        lines = [tr("Archive: {when}", when=due)]
    usage = conversation.writer.meta("usage") or {}
    data = {
        "receipts": receipts,
        "saved": saved,
        "restoring": restoring,
        "due": due,
        "usage": usage or None,
        "possible": possible,
    }
    return Section("archive", lines + _usage_lines(usage), data)


def _usage_lines(usage: dict[str, Any]) -> list[str]:
    lines = []
    used = usage.get("context_tokens")
    window = usage.get("context_window")
    if used is not None and window:
        lines.append(tr("Context: about {used:,} of {window:,} tokens (the host's estimate)", used=used, window=window))
    elif used is not None:
        lines.append(tr("Context: about {used:,} tokens (the host's estimate)", used=used))
    counts = [tr(message, number=usage[key]) for key, message in _TOKENS.items() if usage.get(key) is not None]
    if counts:
        lines.append(tr("Tokens, as the host counts them: {counts}", counts=", ".join(counts)))
    return lines
