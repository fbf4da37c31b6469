"""Explains what each prompt or failed command was given, and what a prompt would be given now."""

from typing import NamedTuple

from memlab.commands.reading import reason_for
from memlab.console import search, timeline
from memlab.console.timeline import Row
from memlab.context.inject import is_at_failure, preview
from memlab.context.packets import rebuild
from memlab.i18n import english
from memlab.recall import head_and_tail
from memlab.runtime.conversation import Conversation
from memlab.runtime.faults import Fault
from memlab.runtime.hooks import collecting_failures
from memlab.store.recalls import Recall
from memlab.types import Packet

PAGE = 10
_MOST_TURNS = 5 * PAGE  # to which a page grows while it follows a host
_ASKED = 3000  # characters of a long prompt in which its matching words are looked for


class Reason(NamedTuple):
    row: Row
    relevance: float
    why: str  # empty for a rule or a pin, which is sent whatever the prompt says


class Explained(NamedTuple):
    text: str
    reasons: list[Reason]  # best first


class Trial(NamedTuple):
    packet: Explained | None
    outcome: str  # one of OUTCOMES
    failures: list[Fault]  # of plugins, whose hits may be missing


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


def page(conversation: Conversation, sent_only: bool, start: int | None, reach: int | None = None) -> Page:
    """`reach` is the oldest turn that the browser shows already, which stays on the page when new ones arrive."""
    log = conversation.store.recalls
    recalls = log.back_from(start, (_MOST_TURNS if reach else PAGE) + 1, sent_only)
    length = PAGE
    if reach:
        length = max(PAGE, sum(recall.number >= reach for recall in recalls[:_MOST_TURNS]))
    newer = None
    if start:
        newer = max((recall.number for recall in log.after(start, PAGE, sent_only)), default=None)
    older = next((recall.number for recall in recalls[length:]), None)
    return Page([_turn(conversation, recall) for recall in recalls[:length]], newer, older)


def trial(conversation: Conversation, prompt: str) -> Trial:
    """Explain what a prompt would get if it were sent now."""
    with collecting_failures() as failures, english():  # the model would read it
        packet, outcome = preview(conversation, prompt)
    return Trial(_explained(conversation, packet, prompt) if packet else None, outcome, failures)


def _turn(conversation: Conversation, recall: Recall) -> Turn:
    store = conversation.store
    cause = store.by_event(recall.prompt) if recall.prompt else None
    turn = Turn(recall, timeline.row(store, cause) if cause else None, is_at_failure(recall))
    if recall.packet_id is None:
        return turn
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
    reasons = [Reason(search.placed(conversation, hit, prompt), hit.relevance, why) for hit, why in ranked]
    return Explained(packet.text, reasons)
