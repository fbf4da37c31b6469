"""Archiving for a host whose context can be changed only by a compaction, which a pass then takes the place of."""

import time
from collections.abc import Collection, Mapping

from memlab.context import archive, visibility
from memlab.context.archive_plan import FIXED, Trigger, make_plan, pending
from memlab.context.receipts import receipt
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Write
from memlab.store.changes import Archive, Change, Move, Restore
from memlab.store.lifecycle import Transition
from memlab.store.record import Record
from memlab.types import Shown, Step

LEAST_FREED = 0.4  # the share of the context. With less, the next compaction would soon follow
_TIMEOUT = 10  # seconds. On a busy machine a late pass is still far quicker than a summary
_GENTLEST_FIRST: tuple[Trigger, ...] = ("now", "compact")


def compare(conversation: Conversation, shown: Shown) -> None:
    """Note the results that the host cannot replace, so that no pass chooses them."""
    store = conversation.store
    results = [*store.context.shown_results(0), *store.receipts.pending()]
    fixed = sorted(
        record.seq
        for record in results
        if record.event_id not in shown.receipts
        and shown.results.get(record.event_id, 0) < record.size  # a restore would bring more than the model had
    )
    if fixed != (conversation.writer.meta(FIXED) or []):
        conversation.writer.set_meta({FIXED: fixed})
    chosen = store.receipts.pending_seqs().intersection(fixed)
    if chosen:
        conversation.writer.submit(Move(Transition.CANCEL_ARCHIVE, sorted(chosen)))


def choose(conversation: Conversation, shown: Shown, context: int | None) -> list[Record] | None:
    """Return the results to archive besides those that wait already, or None if no pass is called for.

    `context` is the size in characters of a context that the host is about to summarise.
    """
    if not conversation.policy.allows(Write.STATE):
        return None
    deadline.extend(_TIMEOUT)
    if context is not None:
        return _in_place_of_summary(conversation, shown, context)
    archive.cancel_unwanted(conversation)
    if "mode" in conversation.settings.sources:  # a pass redraws the conversation, so it must have been asked for
        plan = make_plan(conversation)
        if plan.due:
            return [record for record, _ in plan.receipts(conversation)]
    if archive.due(conversation, _step(shown)):
        return []
    return None


def run(conversation: Conversation, shown: Shown, context: int | None) -> Step | None:
    step = _step(shown)
    archive.reconcile(conversation, step)  # only here, as a view from between two compactions may be out of date
    chosen = choose(conversation, shown, context)
    if chosen is None:
        return None
    if chosen:
        conversation.writer.submit(Move(Transition.ARCHIVE, [record.seq for record in chosen]))
    archive.deliver(conversation, step)
    return step


def rewritten(conversation: Conversation, whole: Collection[str], receipts: Collection[str]) -> None:
    """Follow a compaction that kept these events, whether the pass was made here, in a fork's parent or elsewhere."""
    visibility.still_visible(conversation, [*whole, *receipts])
    context = conversation.store.context
    changes: list[Change] = []
    restored = [record.seq for record in context.among(whole, "archived")]
    if restored:
        changes += [Move(Transition.REQUEST_RESTORE, restored), Restore(restored)]
    sizes = {record.seq: len(receipt(conversation, record)) for record in context.among(receipts, "shown")}
    if sizes:
        changes += [Archive(time.time(), list(sizes.items())), Move(Transition.SEND_RECEIPT, list(sizes))]
    if changes:
        conversation.writer.submit(*changes)


def _in_place_of_summary(conversation: Conversation, shown: Shown, context: int) -> list[Record] | None:
    store = conversation.store
    coming_back = store.many(one.seq for one in store.context.placed(["restoring", "returning"]))
    needed = LEAST_FREED * context + sum(record.size for record in coming_back.values())
    needed -= _freed(pending(conversation), shown.results)
    for trigger in _GENTLEST_FIRST:
        plan = make_plan(conversation, trigger)
        if plan.blocked:
            return None
        receipts = list(plan.receipts(conversation))
        if _freed(receipts, shown.results) >= needed:
            return [record for record, _ in receipts]
    return None


def _freed(receipts: list[tuple[Record, str]], sizes: Mapping[str, int]) -> int:
    return sum(sizes[record.event_id] - len(text) for record, text in receipts if record.event_id in sizes)


def _step(shown: Shown) -> Step:
    return Step(visible=frozenset(shown.results), receipts=shown.receipts)
