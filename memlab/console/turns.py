"""Explains what each prompt or failed command was given, and what a prompt would be given now."""

from typing import NamedTuple

from memlab.commands.reading import reason_for
from memlab.console import search, timeline
from memlab.console.timeline import Row
from memlab.context.inject import is_at_failure
from memlab.context.packets import rebuild
from memlab.errors import MemlabError
from memlab.i18n import language
from memlab.recall import head_and_tail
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
    cause: Row | None  # the prompt or the failed result. None after a compaction, and where it is forgotten
    at_failure: bool
    packet: Explained | None = None
    altered: bool = False  # some of what was sent can no longer be shown


class Page(NamedTuple):
    turns: list[Turn]  # newest first
    newer: int | None
    older: int | None


def page(conversation: Conversation, sent_only: bool, start: int | None) -> Page:
    log = conversation.store.recalls
    recalls = log.back_from(start, PAGE + 1, sent_only)
    newer = older = None
    if start:
        newer = max((recall.number for recall in log.after(start, PAGE, sent_only)), default=None)
    if len(recalls) > PAGE:
        older = recalls[PAGE].number
    return Page([_turn(conversation, recall) for recall in recalls[:PAGE]], newer, older)


def trial(session: Session, prompt: str) -> Explained | None:
    """Explain the packet that a prompt would get now. A failure is raised, since it is not "nothing matched"."""
    faults = session.conversation.faults
    before = faults.latest
    with language("en"):  # the model would read it
        packet = session.recall(prompt)
    if packet:
        return _explained(session.conversation, packet, prompt)
    if faults.latest and faults.latest is not before:
        raise MemlabError(faults.latest.code, faults.latest.message)
    return None


def _turn(conversation: Conversation, recall: Recall) -> Turn:
    store = conversation.store
    cause = store.by_event(recall.prompt) if recall.prompt else None
    turn = Turn(recall, timeline.row(store, cause) if cause else None, is_at_failure(recall))
    if recall.packet_id is None:
        return turn
    with language("en"):  # as the model read it
        packet = rebuild(conversation, recall)
    if packet is None:
        return turn._replace(altered=True)
    asking = []
    if recall.prompt is None:
        asking = store.prompts(1, through=recall.after_seq)
    elif cause and not turn.at_failure:
        asking = [cause]
    asked = "".join(head_and_tail(store, record, _ASKED) for record in asking)
    sent = sum(len(recall.contents.get(part, ())) for part in ("preface", "hits", "history"))
    left = len(packet.preface + packet.hits + packet.history)
    return turn._replace(packet=_explained(conversation, packet, asked), altered=left != sent)


def _explained(conversation: Conversation, packet: Packet, prompt: str) -> Explained:
    ranked = [(hit, "") for hit in packet.preface]
    ranked += [(hit, reason_for(packet, hit, prompt)) for hit in packet.hits]
    reasons = [Reason(search.excerpt(conversation, hit, prompt), hit.relevance, why) for hit, why in ranked]
    return Explained(packet.text, reasons)
