"""Keeps the user's verdict on a packet, which moves its hits up or down for a while."""

import json
import time
from dataclasses import replace

from memlab.context.packets import rebuild
from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.notes import persona
from memlab.notes.notebook import Notebook
from memlab.notes.visibility import split_ref
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Write
from memlab.store.database import EACH
from memlab.types import Hit

HALF_LIFE = 7 * 86400
_STEP = 1.5  # what one fresh rating multiplies or divides a hit's relevance by
_MOST = 3  # ratings count up to this many
_RECENT = 5  # packets, rated within one half-life


def rate(conversation: Conversation, value: int) -> tuple[Hit, ...]:
    """Rate the last packet's hits, or else the persona, 1 or -1. A second rating of a packet replaces the first."""
    conversation.policy.require(Write.CONTENT)
    latest = conversation.store.recalls.latest(with_packet=True)
    packet = rebuild(conversation, latest) if latest else None
    hits = packet.hits if packet and packet.hits else tuple(persona.preface(conversation))
    if not latest or not hits:
        message = tr("There is nothing to rate: this conversation's last packet, if any, has no hits.")
        raise MemlabError("no_packet", message)
    with Notebook.of(conversation.home).write() as db:
        db.execute("DELETE FROM ratings WHERE at < ?", (time.time() - 10 * HALF_LIFE,))
        rows = [(_target(conversation, hit), latest.packet_id, value, time.time()) for hit in hits]
        db.executemany("REPLACE INTO ratings VALUES (?, ?, ?, ?)", rows)
    return hits


def are_poor(conversation: Conversation) -> bool:
    """Say whether more of the recently rated packets, of any conversation, were rated down than up."""
    sql = """SELECT value, max(at) AS latest FROM ratings WHERE at > ? GROUP BY packet ORDER BY latest DESC LIMIT ?"""
    rows = Notebook.of(conversation.home).db.rows(sql, time.time() - HALF_LIFE, _RECENT)
    return bool(sum(value for value, _ in rows) < 0)


def apply(conversation: Conversation, hits: list[Hit]) -> None:
    targets, now = [_target(conversation, hit) for hit in hits], time.time()
    sql = f"SELECT target, value, at FROM ratings WHERE target IN {EACH}"
    shifts: dict[str, float] = {}
    for target, value, at in Notebook.of(conversation.home).db.rows(sql, json.dumps(targets)):
        shifts[target] = shifts.get(target, 0) + value * 0.5 ** (max(0, now - at) / HALF_LIFE)
    if not shifts:
        return
    # Each place keeps its weight, so hits that nobody rated stay in their order however they were fused.
    weights = sorted((hit.relevance for hit in hits), reverse=True)
    for at, (hit, target) in enumerate(zip(hits, targets, strict=True)):
        shift = round(max(-_MOST, min(_MOST, shifts.get(target, 0))), 2)
        if shift:
            weights[at] *= _STEP**shift
            hits[at] = replace(hit, relevance=min(1, hit.relevance * _STEP**shift), why={**hit.why, "rating": shift})
    hits[:] = [hits[at] for at in sorted(range(len(hits)), key=lambda at: -weights[at])]


def _target(conversation: Conversation, hit: Hit) -> str:
    """Name what is rated: a record whichever conversation recalls it, or a note with all its revisions."""
    name = split_ref(hit.record.ref)[0] if hit.origin == "note" else hit.record.ref
    return f"{hit.origin or conversation.tag}:{name}"
