"""What each prompt was given, and why; and what a prompt would be given now."""

from typing import NamedTuple

from memlab.console import search, timeline
from memlab.console.timeline import Row
from memlab.context.packets import rebuild
from memlab.errors import MemlabError
from memlab.i18n import language
from memlab.recall import explain, head_and_tail
from memlab.runtime.conversation import Conversation
from memlab.session import Session
from memlab.store.recalls import Recall
from memlab.types import Packet

PAGE = 10
_ASKED = 3000  # characters of a long prompt in which its matching words are looked for


class Reason(NamedTuple):
    row: Row
    relevance: float
    why: str  # empty for a rule or a pin, which is sent whatever the prompt says


class Explained(NamedTuple):
    text: str
    reasons: list[Reason]  # best first


class Turn(NamedTuple):
    recall: Recall
    prompt: Row | None  # None after a compaction, and where it is forgotten
    packet: Explained | None
    altered: bool  # some of what was sent can no longer be shown


class Page(NamedTuple):
    turns: list[Turn]  # newest first
    newer: int | None
    older: int | None


def page(conversation: Conversation, sent_only: bool, start: int | None) -> Page:
    log = conversation.store.recalls
    recalls = log.back_from(start, PAGE + 1, sent_only)
    newer = log.after(start, PAGE, sent_only) if start else []
    turns = [_turn(conversation, recall) for recall in recalls[:PAGE]]
    return Page(turns, newer[-1].number if newer else None, recalls[PAGE].number if recalls[PAGE:] else None)


def trial(session: Session, prompt: str) -> Explained | None:
    faults = session.conversation.faults
    before = faults.latest
    with language("en"):  # the model would read it
        packet = session.recall(prompt)
    if not packet and (fault := faults.latest) and fault is not before:  # a failure is not "nothing matched"
        raise MemlabError(fault.code, fault.message)
    return _explained(session.conversation, packet, prompt) if packet else None


def _turn(conversation: Conversation, recall: Recall) -> Turn:
    store = conversation.store
    if recall.prompt:
        asking = prompt = store.by_event(recall.prompt)
    else:
        prompt = None
        asking = next(iter(store.prompts(1, through=recall.after_seq)), None)
    packet = rebuild(conversation, recall)
    held = len(recall.contents["hits"] + recall.contents["preface"]) if recall.packet_id else 0
    return Turn(
        recall,
        prompt and timeline.row(store, prompt),
        _explained(conversation, packet, head_and_tail(store, asking, _ASKED) if asking else "") if packet else None,
        held != (len(packet.hits + packet.preface) if packet else 0),
    )


def _explained(conversation: Conversation, packet: Packet, prompt: str) -> Explained:
    ranked = [(hit, "") for hit in packet.preface] + [(hit, explain(hit, prompt)) for hit in packet.hits]
    reasons = [Reason(search.excerpt(conversation, hit, prompt), hit.relevance, why) for hit, why in ranked]
    return Explained(packet.text, reasons)
