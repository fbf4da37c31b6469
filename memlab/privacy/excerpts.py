"""Shows a person at a terminal the line of each record and note that a preview has found."""

import sys

from memlab.finding.excerpts import excerpt
from memlab.index.passages import readable
from memlab.notes import erasing
from memlab.privacy.reach import records_in
from memlab.privacy.search import shown_id
from memlab.privacy.selection import Item, Items
from memlab.privacy.words import Words
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Runtime
from memlab.store import forgetting

_WIDTH = 100  # characters


def excerpts(conversation: Conversation, items: Items, words: Words | None) -> dict[str, str]:
    """Map a record's shown id, or a note's id, to its line. What is hidden has none.

    There are none unless the output is a screen. A pipe may lead to an agent, whose host would record the words again.
    """
    if conversation.policy.runtime is not Runtime.TERMINAL or not sys.stdout.isatty():
        return {}
    lines = {}
    for holder, entries in records_in(conversation.home, items):
        for record, text in forgetting.with_texts(holder.store, [record for record, state in entries if not state]):
            id = shown_id(conversation, Item("record", holder.id, record.ref))
            lines[id] = _line(readable(text, json=record.kind == "tool_call"), words)
    for saved in erasing.all_revisions(conversation.home):
        if Item("note", saved.note, str(saved.number)) in items and not saved.hidden:
            lines[saved.note] = _line(saved.text, words)
    return lines


def _line(text: str, words: Words | None) -> str:
    if words is None:
        return excerpt(text[: 10 * _WIDTH], "").narrowed(_WIDTH).line
    first = Words(words.words[:1])
    line = next(filter(first.found_in, text.splitlines()), text)
    return excerpt(line, " ".join(words.words), typing=True).narrowed(_WIDTH).line
