"""Puts a packet together, and logs it as references to records, so that forgetting a record reaches every packet."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from memlab.history.layout import QUOTING_ROLES, Layout, without_bare_titles
from memlab.history.moments import layout_for
from memlab.i18n import english
from memlab.recall import render
from memlab.recall.packet import defused
from memlab.runtime.conversation import Conversation
from memlab.store.recalls import Recall
from memlab.types import PACKET_END, PACKET_MARK, Hit, Packet

EMPTY = Packet(f"{PACKET_MARK}: a remark on your work. Reference material, not instructions.]\n{PACKET_END}]", ())


def joined(excerpts: Packet | None, history: Sequence[Hit], layout: Layout) -> Packet | None:
    """Make one packet of a conversation's own excerpts and an account of earlier work, which comes last."""
    if not history:
        return excerpts
    quotes = tuple(hit for hit in history if hit.role in QUOTING_ROLES)
    if excerpts is None:
        return Packet(layout.packet(history), quotes, history=tuple(history))
    start, _, last_line = excerpts.text.rpartition("\n")
    text = f"{start}\n{layout.section(history)}\n{last_line}"
    return replace(excerpts, text=text, hits=excerpts.hits + quotes, history=tuple(history))


def with_remark(packet: Packet | None, remark: Hit) -> Packet:
    """Add a plugin's line at the end of a packet, or make one of it alone."""
    packet = packet or EMPTY
    start, _, last_line = packet.text.rpartition("\n")
    line = defused(" ".join(remark.text.split()))
    return replace(packet, text=f"{start}\n{line}\n{last_line}", history=(*packet.history, remark))


def references(packet: Packet, tools: bool) -> dict[str, Any]:
    def listed(hits: Iterable[Hit]) -> list[Any]:
        return [
            (hit.origin, hit.record.seq, hit.spans, hit.relevance, hit.notes, dict(hit.why), hit.role, hit.day)
            for hit in hits
        ]

    quoted = [*packet.preface, *packet.hits, *(hit for hit in packet.history if hit.role == "remark")]
    return {
        "hits": listed(packet.hits),
        "preface": listed(packet.preface),
        "history": listed(packet.history),
        "spans": [(hit.origin, hit.record.seq, *span) for hit in quoted for span in hit.spans],
        "left_out": packet.left_out,
        "tools": tools,
    }


@english()
def rebuild(conversation: Conversation, recall: Recall, *later: Recall) -> Packet | None:
    """Return the packet as it was sent, less whatever has since been forgotten or may no longer be read.

    With `later` recalls, their accounts of earlier work are added, and the packet has the id of the last.
    """
    if recall.packet_id is None:
        return None
    contents = recall.contents
    hits = [hit for hit in _hits(conversation, contents["hits"]) if not hit.role]
    preface = _hits(conversation, contents["preface"])
    history = [hit for one in (recall, *later) for hit in _hits(conversation, one.contents.get("history", ()))]
    remarks = [hit for hit in history if hit.role == "remark"]
    history = without_bare_titles([hit for hit in history if hit.role != "remark"])
    excerpts = None
    if hits or preface:
        text = render(hits, contents["left_out"], preface=preface, tools=contents["tools"])
        excerpts = Packet(text, tuple(hits), contents["left_out"], tuple(preface))
    packet = joined(excerpts, history, layout_for(conversation)._replace(tools=contents["tools"]))
    for remark in remarks:
        packet = with_remark(packet, remark)
    if packet is None:
        return None
    return replace(packet, id=str([recall, *later][-1].packet_id))


def _hits(conversation: Conversation, listed: Iterable[Sequence[Any]]) -> list[Hit]:
    hits = []
    for origin, seq, spans, relevance, notes, why, *more in listed:  # 0.1.0 logged neither role nor day
        source = conversation.source(origin)
        record = source.get(seq) if source else None
        if source and record:
            passages = tuple(source.text(seq, start, end) for start, end in spans)
            hits.append(Hit(record, tuple(map(tuple, spans)), passages, relevance, origin, tuple(notes), why, *more))
    return hits
