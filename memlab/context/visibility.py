"""Keeps the store's idea of what the model sees in line with the host's."""

import json
import time
from collections.abc import Collection

from memlab.runtime.conversation import Conversation
from memlab.store.changes import EACH, Change
from memlab.types import Step


def compacted(conversation: Conversation, ids: Collection[str] | None, keep: Collection[str], packets: bool) -> None:
    leave = {"ids": None if ids is None else list(ids), "keep": list(keep), "keep_packets": packets}
    conversation.writer.set_meta({"compacted_at": time.time()}, ("leave", leave))


def still_visible(conversation: Conversation, ids: Collection[str]) -> None:
    """Take back a departure: these events, these packets and the packets of these prompts are in context."""
    listed = json.dumps(list(ids))
    packets = conversation.store.recalls(
        f"packet_id IN {EACH} OR (packet_id NOT NULL AND prompt IN {EACH})", listed, listed
    )
    conversation.writer.submit(
        *_returned(conversation, ids, "shown"), _packets([row.number for row in packets], live=True)
    )


def follow(conversation: Conversation, step: Step) -> None:
    """Bring the store up to date with `step.visible`. Writes only what differs."""
    if step.visible is None:
        return
    store = conversation.store
    seen = step.visible | {step.prompt.id} if step.prompt else step.visible
    held = dict(store.db.rows("SELECT event_id, state FROM records WHERE state != 'gone'"))
    changes = _returned(conversation, seen - held.keys(), "shown")
    changes += _returned(conversation, step.receipts - held.keys(), "archived")
    left = {id for id in held.keys() - seen - step.receipts if held[id] not in ("agent", "returning")}
    if left:
        changes.append(("leave", {"ids": list(left)}))
        if any(prompt.event_id in left for prompt in store.prompts(1)):
            changes.append(("set_meta", {"values": {"compacted_at": time.time()}}))
    packets = store.db.rows(
        """SELECT number, packet_id, live FROM recalls WHERE live
           UNION SELECT * FROM (SELECT number, packet_id, live FROM recalls ORDER BY number DESC LIMIT 1)"""
    )
    for live in (True, False):
        if numbers := [number for number, id, was in packets if (id in seen) == live and (left or was != live)]:
            changes.append(_packets(numbers, live))
    if changes:
        conversation.writer.submit(*changes)


def _returned(conversation: Conversation, ids: Collection[str], state: str) -> list[Change]:
    if not ids:
        return []
    records = conversation.store.select(f"event_id IN {EACH} AND +state = 'gone'", json.dumps(list(ids)))
    return [("set_state", {"seqs": [record.seq for record in records], "state": state})] if records else []


def _packets(numbers: list[int], live: bool) -> Change:
    return "set_packets", {"numbers": numbers, "live": live}
