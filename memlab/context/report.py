"""What archiving has saved, and when it will act next."""

from memlab.context.archive_plan import Plan, make_plan
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section

_TOKENS = {
    "input_tokens": "uncached input",
    "cache_read_tokens": "cache reads",
    "cache_write_tokens": "cache writes",
    "output_tokens": "output",
}


def next_pass(plan: Plan) -> str:
    if plan.blocked:
        return f"none, as {plan.blocked}"
    if plan.due:
        return "at the next step"
    return f"once about {plan.batch - plan.gain:,} more characters of old results are eligible"


def section(conversation: Conversation) -> Section:
    receipts, saved, restoring = conversation.store.receipts.savings()
    due = next_pass(make_plan(conversation))
    held = f"{receipts:,} receipt{'s' * (receipts != 1)}, saving {saved:,} characters in each request"
    lines = [f"Archive: {held}", f"  next pass: {due}"]
    lines += [f"  {restoring:,} to be restored at the next step"] if restoring else []
    lines = lines if conversation.manifest["archives"] else [f"Archive: {due}"]
    usage = conversation.writer.meta("usage") or {}
    if usage.get("context_tokens") is not None:
        window = f" of {usage['context_window']:,}" if usage.get("context_window") else ""
        lines.append(f"Context: about {usage['context_tokens']:,}{window} tokens (the host's estimate)")
    if tokens := [f"{usage[key]:,} {name}" for key, name in _TOKENS.items() if usage.get(key) is not None]:
        lines.append(f"Tokens, as the host counts them: {', '.join(tokens)}")
    data = {"receipts": receipts, "saved": saved, "restoring": restoring, "due": due, "usage": usage or None}
    return Section("archive", lines, {**data, "possible": conversation.manifest["archives"]})
