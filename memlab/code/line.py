"""The line that tells the model of the users of what it has changed. It has names and paths, and no source text."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import groupby

from memlab.code.checkout import Checkout
from memlab.code.edits import code_edits_after, name_in
from memlab.code.findings import ORIGIN, Finding, Findings
from memlab.code.graph import Graph, file_id
from memlab.code.users import Sureness
from memlab.library import shelf
from memlab.runtime.conversation import Conversation
from memlab.store.record import Record
from memlab.types import Hit

_LONGEST = 500  # characters, unless one definition alone needs more
_MOST_FILES = {Sureness.SURE: 6, Sureness.LIKELY: 4, Sureness.NAME_ONLY: 3}
_LABELS = {
    Sureness.SURE: "sure, by import or type",
    Sureness.LIKELY: "likely, by name",
    Sureness.NAME_ONLY: "unsure, same name only",
}


def take(conversation: Conversation, room: int) -> Hit | None:
    """Return the line that waits, once. One that does not fit goes on waiting."""
    kept = Findings(conversation)
    findings = kept.waiting()
    touched = _touched(conversation, kept.through)
    if any((one.book, one.file) in touched for one in findings):  # the change may have been taken back
        return None
    left = [one._replace(users=[user for user in one.users if (one.book, user[1]) not in touched]) for one in findings]
    left = sorted((one for one in left if one.users), key=lambda one: one.users[0][0])
    text = _write(conversation, left)
    if conversation.budget.measure(text) > room:
        return None
    kept.settle(findings)
    record = conversation.store.get(max(one.call for one in left)) if text else None
    if record is None:
        return None
    kept.note_sent(record.seq, left)
    return Hit(record, ((0, len(text)),), (text,), 1.0, ORIGIN, role="remark")


class SentLines:
    """Writes a line again for `why` and the console, under the record of its edit, while the book and the edit last."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation

    def get(self, seq: int) -> Record | None:
        return self._conversation.store.get(seq) if self.text(seq) else None

    def by_ref(self, ref: str) -> Record | None:
        record = self._conversation.store.by_ref(ref)
        return self.get(record.seq) if record else None

    def text(self, seq: int, start: int = 0, end: int | None = None) -> str:
        return _write(self._conversation, Findings(self._conversation).sent(seq))[start:end]


def _touched(conversation: Conversation, after: int) -> set[tuple[str, int]]:
    """List the files that were edited after a record, each as its book's key and its id."""
    edits = code_edits_after(conversation, after)
    roots = {book.key: book.root_for(conversation) for book in shelf.books(conversation)}
    return {(key, file_id(name_in(root, edit))) for key, root in roots.items() for edit in edits}


def _write(conversation: Conversation, findings: Sequence[Finding]) -> str:
    sentences: list[str] = []
    for book in shelf.books(conversation):
        # A damaged graph is made again at its next use, without the changes that a line refers to.
        with closing(Checkout(conversation, book)) as checkout, suppress(sqlite3.DatabaseError):
            own = [one for one in findings if one.book == book.key and conversation.store.get(one.call)]
            sentences += filter(None, (_sentence(checkout.graph, one) for one in own))
    sentences = list(dict.fromkeys(sentences))
    shown = sentences[:1]
    while len(shown) < len(sentences) and len(" ".join(sentences[: len(shown) + 1])) <= _LONGEST:
        shown.append(sentences[len(shown)])
    if len(shown) < len(sentences):
        shown.append(f"More changed definitions with such users: {len(sentences) - len(shown)}.")
    return " ".join(shown)


def _sentence(graph: Graph, finding: Finding) -> str:
    change = graph.change(finding.change)
    groups: list[str] = []
    for level, users in groupby(finding.users, key=lambda user: Sureness(user[0])):
        ids = [id for _, id in users]
        if level is Sureness.NAME_ONLY and len(ids) > _MOST_FILES[level]:  # a common word, which alone is worth no line
            if groups:
                groups.append(f"perhaps {len(ids)} more ({_LABELS[level]})")
            continue
        names = list(filter(None, map(graph.name_of, ids[: _MOST_FILES[level]])))
        more = f" and {len(ids) - len(names)} more" if len(ids) > len(names) else ""
        if names:
            groups.append(f"{', '.join(names)}{more} ({_LABELS[level]})")
    if change is None or not groups:
        return ""
    symbol = change.symbol
    what = f"The signature of `{symbol.full_name}` in {symbol.file} changed"
    if not change.after:
        what = f"`{symbol.full_name}` is gone from {symbol.file}"
    return f"{what}. Its users that you have not edited: {'; '.join(groups)}."
