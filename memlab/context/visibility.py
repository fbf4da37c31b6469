"""Keeps the store's idea of what the model sees in line with the host's."""

import time
from collections.abc import Collection

from memlab.context import usage
from memlab.runtime.conversation import Conversation
from memlab.store.changes import Change, Leave, Move, SetMeta, SetPackets
from memlab.store.lifecycle import Transition
from memlab.types import Step


def compacted(conversation: Conversation, ids: Collection[str] | None, keep: Collection[str], packets: bool) -> None:
    """Note that these events (None: all) have left the context, but for those to keep."""
    leaving = None if ids is None else list(ids)
    conversation.writer.set_meta({"compacted_at": time.time()}, Leave(leaving, list(keep), keep_packets=packets))
    usage.outdate(conversation)


def cleared(conversation: Conversation, ids: Collection[str]) -> None:
    in_context = conversation.store.context.states().keys() & ids
    if in_context:
        conversation.writer.submit(Leave(sorted(in_context)))


def still_visible(conversation: Conversation, ids: Collection[str]) -> None:
    """Take back a departure: these events, these packets and the packets of these prompts are in context."""
    packets = SetPackets(conversation.store.recalls.packets_of(ids), live=True)
    conversation.writer.submit(*_reappearing(conversation, ids, Transition.REAPPEAR), packets)


def follow(conversation: Conversation, step: Step) -> None:
    """Bring the store up to date with `step.visible`. Writes only what differs."""
    if step.visible is None:
        return
    store = conversation.store
    seen = set(step.visible)
    if step.prompt:
        seen.add(step.prompt.id)
    states = store.context.states()
    changes = _reappearing(conversation, seen - states.keys(), Transition.REAPPEAR)
    changes += _reappearing(conversation, step.receipts - states.keys(), Transition.REAPPEAR_AS_RECEIPT)
    left = {id for id in states.keys() - seen - step.receipts if states[id] not in ("agent", "returning")}
    if left:
        changes.append(Leave(list(left)))
        if any(prompt.event_id in left for prompt in store.prompts(1)):
            changes.append(SetMeta({"compacted_at": time.time()}))
    packets = store.recalls.live_and_latest()
    if not left:  # else all are stated again, since `Leave` takes a prompt's packet with it
        packets = [packet for packet in packets if packet.live != (packet.packet_id in seen)]
    for live in (True, False):
        numbers = [packet.number for packet in packets if (packet.packet_id in seen) == live]
        if numbers:
            changes.append(SetPackets(numbers, live))
    if changes:
        conversation.writer.submit(*changes)


def _reappearing(conversation: Conversation, ids: Collection[str], transition: Transition) -> list[Change]:
    if not ids:
        return []
    seqs = [record.seq for record in conversation.store.context.among(ids, "gone")]
    if not seqs:
        return []
    return [Move(transition, seqs)]
