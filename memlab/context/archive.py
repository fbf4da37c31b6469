"""The archive stage of a step: it runs a pass if one is due, then tells the host what to replace in its context."""

import time
from collections import defaultdict

from memlab.context import usage
from memlab.context.archive_plan import blocked, make_plan
from memlab.context.receipts import FORGOTTEN, receipt, returned
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation
from memlab.store.changes import Archive, Change, Move, Restore
from memlab.store.context import Placed
from memlab.store.lifecycle import State, Transition
from memlab.types import Step


def run(conversation: Conversation, step: Step) -> None:
    plan = make_plan(conversation, unseen_after=step.position)
    if plan.due:
        conversation.writer.submit(Move(Transition.ARCHIVE, [record.seq for record, _ in plan.receipts(conversation)]))
    if step.receipts:
        reconcile(conversation, step)
    deliver(conversation, step)


def cancel_unwanted(conversation: Conversation) -> set[int]:
    """Take back the pending receipts that a switch or a pin has ruled out since, and return their seqs."""
    store = conversation.store
    unwanted = store.receipts.pending_seqs()
    if unwanted and not blocked(conversation):
        unwanted.intersection_update(record.seq for record in store.pinned())
    if unwanted:
        conversation.writer.submit(Move(Transition.CANCEL_ARCHIVE, sorted(unwanted)))
    return unwanted


def reconcile(conversation: Conversation, step: Step) -> None:
    """Handle a receipt that the host shows where the store has an original: a lost restore, or a fork's receipt."""
    store = conversation.store
    records = store.context.among(step.receipts, "shown")
    if not records:
        return
    restored = store.receipts.restored_since(min(record.seq for record in records))
    lost = [record.seq for record in records if record.seq in restored]
    if lost:
        conversation.writer.submit(Move(Transition.RETRY_RESTORE, lost))
    inherited = [record for record in records if record.seq not in restored]
    if inherited:
        conversation.writer.submit(
            Archive(time.time(), [(record.seq, len(receipt(conversation, record))) for record in inherited]),
            Move(Transition.SEND_RECEIPT, [record.seq for record in inherited]),
        )


def due(conversation: Conversation, step: Step) -> list[Placed]:
    """List what waits for this step, and what the host shows whole although it is archived."""
    context = conversation.store.context
    waiting: list[State] = ["archiving", "restoring", "returning"]
    if not step.visible:
        return context.placed(waiting)
    placed = context.placed([*waiting, "archived"])
    return [one for one in placed if one.state != "archived" or one.event_id in step.visible]


def deliver(conversation: Conversation, step: Step) -> None:
    """Fill in the step's replacements, and note that the host has them."""
    waiting = due(conversation, step)
    if not waiting:
        return
    store = conversation.store
    unwanted = cancel_unwanted(conversation)
    waiting = [one for one in waiting if one.seq not in unwanted]
    pending = store.receipts.pending_seqs()
    sizes: list[tuple[int, int]] = []  # of the receipts that are new
    records = store.many(one.seq for one in waiting)  # without the forgotten ones
    cache = conversation.resources.get("receipts", _ReceiptCache).current(conversation)
    restored: list[int] = []
    moves: dict[Transition, list[int]] = defaultdict(list)
    for seq, event_id, state in waiting:
        record = records.get(seq)
        if state == "returning":
            if record:
                step.messages.append(returned(conversation, record))
            restored.append(seq)
        elif state == "restoring" and record:
            step.replacements[event_id] = store.text(seq)
            step.restored.append(event_id)
            restored.append(seq)
        else:
            if record and seq not in cache:
                cache[seq] = receipt(conversation, record)
            step.replacements[event_id] = cache.get(seq, FORGOTTEN)
            if seq in pending:
                sizes.append((seq, len(step.replacements[event_id])))
            if state == "archiving":
                moves[Transition.SEND_RECEIPT].append(seq)
            elif state == "restoring":
                moves[Transition.REFUSE_RESTORE].append(seq)
    changes: list[Change] = [Move(transition, seqs) for transition, seqs in moves.items()]
    if sizes:
        changes.insert(0, Archive(time.time(), sizes))
    if restored:
        changes.append(Restore(restored))
    if changes and not deadline.missed():
        saved_before = store.receipts.savings().characters
        conversation.writer.submit(*changes)
        usage.adjust(conversation, saved_before - store.receipts.savings().characters)


class _ReceiptCache:
    """Keeps the receipts' texts, since a host that builds each request anew needs all of them at every step."""

    def __init__(self) -> None:
        self._texts: dict[int, str] = {}
        self._version: object = None

    def current(self, conversation: Conversation) -> dict[int, str]:
        version = (conversation.store.forget_count(), conversation.settings.tools)
        if version != self._version:
            self._texts = {}
            self._version = version
        return self._texts

    def close(self) -> None:
        self._texts = {}
