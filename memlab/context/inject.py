"""The recall stage: whether this step gets a packet, and the log of why."""

import os
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from memlab.context.packets import rebuild, references
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import hookimpl
from memlab.types import Packet, Step

if TYPE_CHECKING:
    from memlab.recall import Query

OUTCOMES = {
    "injected": "a packet was sent",
    "inject_off": "automatic recall was off",
    "planning": "plan first was waiting for approval",
    "all_visible": "the model still saw everything that is recorded",
    "no_match": "nothing outside the model's context matched well enough",
    "late": "the host had stopped waiting",
    "failed": "recall failed",
}


def packet_for(conversation: Conversation, query: "Query | None") -> Packet | None:
    from memlab.recall import compose, find

    settings, budget = conversation.settings, conversation.budget
    preface = [hit for hits in conversation.hooks.call("memlab_preface").results for hit in hits]
    if preface:
        sent = conversation.store.sent()
        preface = [hit for hit in preface if (hit.origin, hit.record.seq) not in sent]
    ahead = {(hit.origin, hit.record.seq) for hit in preface}
    hits = [hit for hit in find(conversation, query) if (hit.origin, hit.record.seq) not in ahead] if query else []
    return compose(
        hits, limit=settings.limit, preface=preface, cap=budget.cap, measure=budget.measure, tools=settings.tools
    )


@hookimpl(trylast=True)
def memlab_step(conversation: Conversation, step: Step) -> None:
    settings, store = conversation.settings, conversation.store
    if not settings.enabled:
        return
    prompt = step.prompt
    latest = store.last_recall()
    # A recall that is only in the spool, or that no-store never writes, still counts as done.
    done, done_at = conversation.writer.unsaved.get("recalled") or (None, 0)
    if prompt and prompt.id != done and not store.db.rows("SELECT 1 FROM recalls WHERE prompt = ?", prompt.id):
        _recall(conversation, step, prompt.id)
    elif (conversation.writer.meta("compacted_at") or 0) > max(done_at, latest.at if latest else 0):
        _recall(conversation, step, None)
    elif latest and step.visible is not None and latest.packet_id not in step.visible and settings.inject:
        step.packet = None if step.paused else rebuild(conversation, latest)  # this host keeps no packets


def _recall(conversation: Conversation, step: Step, prompt_id: str | None) -> None:
    from memlab.recall import Query, task_query

    packet, outcome = None, "failed"
    if not conversation.settings.inject:
        outcome = "inject_off"
    elif step.paused:
        outcome = "planning"
    else:
        with conversation.faults.guard("recall"):
            if prompt_id and step.prompt:
                stored = conversation.store.first("event_id = ?", prompt_id)
                query: Query | None = Query(step.prompt.text, step.prompt.at, prompt=stored.seq if stored else None)
            else:
                query = task_query(conversation)
            packet = packet_for(conversation, query)
            outcome = "injected" if packet else "no_match" if conversation.store.newest_hidden() else "all_visible"
    if packet and deadline.missed():
        packet, outcome = None, "late"
    step.packet = packet = packet and replace(packet, id=f"memlab-{os.urandom(8).hex()}")
    entry = {
        "at": (now := time.time()),
        "prompt": prompt_id,
        "outcome": outcome,
        "packet_id": packet and packet.id,
        "size": len(packet.text) if packet else 0,
        "contents": packet and references(packet, conversation.settings.tools),
    }
    if conversation.writer.submit(("log_recall", entry)) != "stored":
        conversation.writer.unsaved["recalled"] = step.prompt and step.prompt.id, now
