"""A packet is logged as references to records, never as text, so that forgetting a record reaches every packet."""

from collections.abc import Iterable
from typing import Any

from memlab.runtime.conversation import Conversation
from memlab.store.records import Recall
from memlab.types import Hit, Packet


def references(packet: Packet, tools: bool) -> dict[str, Any]:
    def listed(hits: Iterable[Hit]) -> list[Any]:
        return [(hit.origin, hit.record.seq, hit.spans, hit.relevance, hit.notes, dict(hit.why)) for hit in hits]

    return {
        "hits": listed(packet.hits),
        "preface": listed(packet.preface),
        "spans": [(hit.origin, hit.record.seq, *span) for hit in packet.preface + packet.hits for span in hit.spans],
        "left_out": packet.left_out,
        "tools": tools,
    }


def rebuild(conversation: Conversation, recall: Recall) -> Packet | None:
    """The packet as it was sent, less whatever has since been forgotten or may no longer be read."""
    from memlab.recall import render

    def found(part: str) -> tuple[Hit, ...]:
        hits = []
        for origin, seq, spans, relevance, notes, why in recall.contents[part]:
            if (source := conversation.source(origin)) and (record := source.get(seq)):
                passages = tuple(source.text(seq, start, end) for start, end in spans)
                hits.append(Hit(record, tuple(map(tuple, spans)), passages, relevance, origin, tuple(notes), why))
        return tuple(hits)

    if recall.packet_id is None:
        return None
    hits, preface, left_out = found("hits"), found("preface"), recall.contents["left_out"]
    if not hits and not preface:
        return None
    text = render(hits, left_out, preface=preface, tools=recall.contents["tools"])
    return Packet(text, hits, left_out, preface, recall.packet_id)
