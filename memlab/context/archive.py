"""The archive stage: run a pass if one is due, then tell the host how its context differs from the store's."""

import json
import time
from collections.abc import Iterable

from memlab.context.archive_plan import make_plan
from memlab.context.receipts import FORGOTTEN, receipt, returned
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation
from memlab.store.changes import EACH, Change
from memlab.store.record import Record
from memlab.types import Step


def archiving(receipts: Iterable[tuple[Record, str]]) -> Change:
    return "archive", {"at": time.time(), "sizes": [(record.seq, len(text)) for record, text in receipts]}


def run(conversation: Conversation, step: Step) -> None:
    plan = make_plan(conversation, unseen_after=step.position)
    if plan.due:
        conversation.writer.submit(archiving(plan.receipts(conversation)))
    if step.receipts:
        _heal(conversation, step)
    _deliver(conversation, step)


def _heal(conversation: Conversation, step: Step) -> None:
    """The host shows a receipt for what the store has as an original: a restore that was lost, or a fork's receipt."""
    store = conversation.store
    ours = store.select(f"event_id IN {EACH} AND +state = 'shown'", json.dumps(list(step.receipts)))
    lost = [one for one in ours if store.db.value("SELECT restored_at FROM receipts WHERE seq = ?", one.seq)]
    if lost:
        conversation.writer.submit(_state(lost, "restoring"))
    if inherited := [record for record in ours if record not in lost]:
        receipts = archiving((record, receipt(conversation, record)) for record in inherited)
        conversation.writer.submit(receipts, _state(inherited, "archived"))


def _deliver(conversation: Conversation, step: Step) -> None:
    store = conversation.store
    states = ["archiving", "restoring", "returning", *(["archived"] if step.visible else [])]
    sql = f"SELECT seq, event_id, state FROM records WHERE state != 'gone' AND state IN {EACH} ORDER BY +seq"
    due = [
        row for row in store.db.rows(sql, json.dumps(states)) if row[2] != "archived" or row[1] in (step.visible or ())
    ]
    if not due:
        return
    records = store.many(seq for seq, _, _ in due)  # without the forgotten ones
    cache = conversation.resources.get("receipts", _Receipts).current(conversation)
    after: dict[str, list[int]] = {"archived": [], "shown": [], "gone": []}
    for seq, event_id, state in due:
        record = records.get(seq)
        if state == "returning":
            step.messages += [returned(conversation, record)] if record else []
            after["gone"].append(seq)
        elif state == "restoring" and record:
            step.replacements[event_id] = store.text(seq)
            step.restored.append(event_id)
            after["shown"].append(seq)
        else:
            if seq not in cache:
                cache[seq] = receipt(conversation, record) if record else FORGOTTEN
            step.replacements[event_id] = cache[seq]
            after["archived"] += [seq] if state != "archived" else []
    changes = [
        ("set_state" if state == "archived" else "restore", {"seqs": seqs, "state": state})
        for state, seqs in after.items()
        if seqs
    ]
    if changes and not deadline.missed():
        conversation.writer.submit(*changes)


def _state(records: Iterable[Record], state: str) -> Change:
    return "set_state", {"seqs": [record.seq for record in records], "state": state}


class _Receipts:
    """A host that builds each request anew needs every receipt at every step."""

    def __init__(self) -> None:
        self._texts: dict[int, str] = {}
        self._made_under: object = None

    def current(self, conversation: Conversation) -> dict[int, str]:
        under = conversation.store.db.value("SELECT max(number) FROM audit"), conversation.settings.tools
        if under != self._made_under:  # something was forgotten, or brought back
            self._texts, self._made_under = {}, under
        return self._texts

    def close(self) -> None:
        self._texts = {}
