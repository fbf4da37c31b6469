"""The part of `status` that says how large the context is, what archiving saves, and when it will act next."""

from memlab.context import usage
from memlab.context.state import ConversationState
from memlab.i18n import tr, translatable, trn
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section
from memlab.wording import characters

_TOKENS = {
    "input_tokens": translatable("{number:,} uncached input"),
    "cache_read_tokens": translatable("{number:,} cache reads"),
    "cache_write_tokens": translatable("{number:,} cache writes"),
    "output_tokens": translatable("{number:,} output"),
}


def section(conversation: Conversation) -> Section:
    state = ConversationState(conversation)
    archive = state.archive
    lines = [tr("Archive: {when}", when=state.next_pass)]
    if archive.possible:
        summary = trn(
            "Archive: {n} receipt, saving {saved:,} characters in each request",
            "Archive: {n} receipts, saving {saved:,} characters in each request",
            archive.receipts,
            saved=archive.saved,
        )
        lines = [summary, "  " + tr("next pass: {when}", when=state.next_pass)]
        if archive.pending:
            lines[1] = "  " + archive.pending_line
        if archive.restoring:
            lines.append("  " + tr("{number:,} to be restored at the next step", number=archive.restoring))
    lines.append(_context_line(state))
    figures = usage.latest(conversation)._asdict()
    counts = [tr(message, number=figures[key]) for key, message in _TOKENS.items() if figures[key] is not None]
    if counts:
        lines.append(tr("Tokens, as the host counts them: {counts}", counts=", ".join(counts)))
    data = {
        **archive._asdict(),
        "due": state.next_pass,
        "usage": conversation.writer.meta("usage"),
        "context_characters": state.context.characters,
    }
    return Section("archive", lines, data)


def _context_line(state: ConversationState) -> str:
    context = state.context
    recorded = characters(context.characters)
    if context.tokens is None:
        return tr("Context: {recorded} of recorded text", recorded=recorded)
    if context.window:
        return tr(
            "Context: about {used:,} of {window:,} tokens (the host's estimate), with {recorded} of recorded text",
            used=context.tokens,
            window=context.window,
            recorded=recorded,
        )
    return tr(
        "Context: about {used:,} tokens (the host's estimate), with {recorded} of recorded text",
        used=context.tokens,
        recorded=recorded,
    )
