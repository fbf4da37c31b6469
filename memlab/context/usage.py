"""Keeps the host's token figures true between two of its reports."""

from memlab.runtime.conversation import Conversation
from memlab.types import Usage

CHARACTERS_A_TOKEN = 4


def latest(conversation: Conversation) -> Usage:
    return Usage(**conversation.writer.meta("usage") or {})


def report(conversation: Conversation, usage: Usage) -> None:
    if usage != latest(conversation):
        conversation.writer.set_meta({"usage": usage._asdict()})


def adjust(conversation: Conversation, characters: int) -> None:
    """A host counts before it applies a step's replacements, which make the context longer by so many characters."""
    usage = latest(conversation)
    if usage.context_tokens:
        tokens = max(0, usage.context_tokens + characters // CHARACTERS_A_TOKEN)
        report(conversation, usage._replace(context_tokens=tokens))


def outdate(conversation: Conversation) -> None:
    """After a compaction the context's size is unknown until the host reports again."""
    report(conversation, latest(conversation)._replace(context_tokens=None))
