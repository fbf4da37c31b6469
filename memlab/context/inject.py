"""The recall stage: decides whether this step gets a packet, and logs why."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from memlab.context import pins, plan_mode
from memlab.context.packets import EMPTY, joined, rebuild, references, with_remark
from memlab.history import moments
from memlab.history.layout import within_limit
from memlab.history.moments import Account
from memlab.i18n import english, translatable
from memlab.ingest.clean import clean
from memlab.recall import Query, compose, find, task_query
from memlab.recall.fusion import unseen
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import hookimpl
from memlab.store.changes import LogRecall
from memlab.store.recalls import Recall
from memlab.store.record import Record
from memlab.types import Event, Hit, Packet, Step

OUTCOMES = {
    "injected": translatable("a packet was sent"),
    "off": translatable("memory was off"),
    "inject_off": translatable("automatic recall was off"),
    "planning": translatable("plan first was waiting for approval"),
    "all_visible": translatable("the model still saw everything that is recorded"),
    "no_match": translatable("nothing outside the model's context matched well enough"),
    "routine": translatable("the prompt was small talk or a routine order"),
    "not_asked": translatable("the prompt neither opened the conversation nor asked about anything earlier"),
    "in_view": translatable("the prompt was about what the model had just seen"),
    "unrelated": translatable("no earlier conversation was on this branch or about this subject"),
    "nothing_recent": translatable("there was no earlier work to report that the model had not been told of"),
    "indexing": translatable("nothing matched so far, and the project's conversations were still being indexed"),
    "no_fix": translatable("a command failed, and no way past that error was known"),
    "fix_sent": translatable("a command failed, and the model had already been told the way past that error"),
    "late": translatable("the host had stopped waiting"),
    "failed": translatable("recall failed"),
}
_MOST_FAILURES = 50  # of one turn that are looked back on

Result = tuple[Packet | None, str]  # a packet or none, and the outcome


@hookimpl(trylast=True)
def memlab_step(conversation: Conversation, step: Step) -> None:
    if not conversation.settings.enabled:
        return
    store, writer = conversation.store, conversation.writer
    latest = store.recalls.latest()
    # A recall that is only in the spool, or that no-store never writes, still counts as done.
    done, done_at = writer.unsaved.get("recalled") or (None, 0)
    done_through = writer.unsaved.get("recalled_through", 0)
    if latest:
        done_at = max(done_at, latest.at)
        done_through = max(done_through, latest.after_seq)
    if step.prompt and step.prompt.id != done and not store.recalls.tried(step.prompt.id):
        _attempt(conversation, step, step.prompt.id, partial(_at_prompt, conversation, step.prompt))
    elif _compacted_at(conversation) > done_at:
        _attempt(conversation, step, None, partial(_for_task, conversation))
    elif not step.paused:
        failure = moments.latest_failure(conversation, done_through) if conversation.settings.inject else None
        if failure:
            _attempt(conversation, step, failure.event_id, partial(_at_failure, conversation, failure), failure=True)
        else:
            _send_remarks(conversation, step)
        if latest and step.visible is not None and (conversation.settings.inject or _holds_only_pins(latest)):
            step.packet = _with_dropped(
                conversation, step.visible, latest, step.packet, logged=bool(failure or step.packet)
            )


@english()
def packet_for(conversation: Conversation, query: Query) -> Packet | None:
    """Return the packet that a prompt would get. Nothing is logged."""
    return _recall(conversation, query, partial(moments.at_prompt, conversation, query))[0]


def preview(conversation: Conversation, prompt: str) -> Result:
    """Return what this prompt would get if it were sent now, with every switch as it is. Nothing is logged."""
    if not conversation.settings.enabled:
        return None, "off"
    conversation.writer.flush()
    query = Query(clean(conversation, prompt).text)
    return _if_allowed(conversation, plan_mode.waiting(conversation), partial(_for_prompt, conversation, query))


def is_at_failure(recall: Recall) -> bool:
    return recall.outcome in ("no_fix", "fix_sent") or bool(recall.contents and recall.contents.get("failure"))


def is_remark(recall: Recall) -> bool:
    """Tell whether a packet was sent for nothing but a plugin's remark."""
    return bool(recall.contents and recall.contents.get("remark"))


def is_within_turn(recall: Recall) -> bool:
    return is_at_failure(recall) or is_remark(recall)


def asked_for(conversation: Conversation, recall: Recall) -> str:
    """Return the prompt that a recall answered, or that opened the turn in which it ran."""
    store = conversation.store
    prompts = store.prompts(1, through=recall.after_seq)
    if recall.prompt and not is_at_failure(recall):
        prompts = list(filter(None, [store.by_event(recall.prompt)]))
    return "".join(store.text(prompt.seq) for prompt in prompts)


def recalls_of_turn(conversation: Conversation) -> list[Recall]:
    """List the latest recall for a prompt or a compaction, and those within the turn since, in order."""
    recalls = []
    for recall in conversation.store.recalls.back_from(None, _MOST_FAILURES):
        recalls.append(recall)
        if not is_within_turn(recall):
            break
    return recalls[::-1]


def _holds_only_pins(recall: Recall) -> bool:
    return bool(recall.contents and recall.contents.get("only_pins"))


def _compacted_at(conversation: Conversation) -> float:
    return conversation.writer.meta("compacted_at") or 0.0


def _at_prompt(conversation: Conversation, prompt: Event) -> Result:
    stored = conversation.store.by_event(prompt.id)
    return _for_prompt(conversation, Query(prompt.text, prompt.at, prompt=stored.seq if stored else None))


def _for_prompt(conversation: Conversation, query: Query) -> Result:
    compacted = _is_first_since_compaction(conversation)
    return _recall(conversation, query, partial(moments.at_prompt, conversation, query, compacted=compacted))


def _is_first_since_compaction(conversation: Conversation) -> bool:
    """Tell whether no packet has been sent since the latest compaction."""
    compacted_at = _compacted_at(conversation)
    if not compacted_at:
        return False
    sent = conversation.store.recalls.latest(with_packet=True)
    return sent is None or sent.at < compacted_at


def _for_task(conversation: Conversation) -> Result:
    return _recall(conversation, task_query(conversation), partial(moments.after_compaction, conversation))


def _at_failure(conversation: Conversation, failure: Record) -> Result:
    account = moments.at_failure(conversation, failure, conversation.budget.cap)
    packet = joined(None, account.hits, moments.layout_for(conversation))
    if packet:
        return packet, "injected"
    return None, account.silence


def _recall(conversation: Conversation, query: Query | None, tell: Callable[[int], Account]) -> Result:
    """Fill a packet with the preface, the hits for the query, and the account that `tell` gives within a size."""
    settings, budget = conversation.settings, conversation.budget
    layout = moments.layout_for(conversation)
    preface = _preface(conversation)
    hits = find(conversation, query) if query else []
    composed = partial(compose, limit=settings.limit, preface=preface, measure=budget.measure, tools=settings.tools)
    excerpts = composed(hits, cap=budget.cap)
    if excerpts and excerpts.preface:  # a pin that had to be cut is still searched beyond the cut
        hits = unseen(hits, {(hit.origin, hit.record.seq): hit.spans for hit in excerpts.preface})
        excerpts = composed(hits, cap=budget.cap)

    room = budget.cap
    if excerpts:
        room -= budget.measure(excerpts.text)
    if excerpts and hits:  # they give up at most half of what the preface leaves
        fixed = composed([], cap=budget.cap)
        free = budget.cap - budget.measure(fixed.text if fixed else "")
        room = max(room, free // 2)
    account = Account([], "failed")
    with conversation.faults.guard("history"):
        account = tell(room)
    if excerpts and account.hits:
        told = {(hit.origin, hit.record.seq): hit.spans for hit in account.hits if hit.role == "quote"}
        excerpts = composed(unseen(hits, told), cap=budget.cap - budget.measure(layout.section(account.hits)) - 1)
    history = account.hits
    if settings.limit and history:
        history = within_limit(history, max(0, settings.limit - len(hits)))
    packet = joined(excerpts, history, layout)
    if packet:
        return packet, "injected"
    return None, _silence(conversation, query, account)


def _preface(conversation: Conversation) -> list[Hit]:
    """Collect the rules and pins that no packet in context holds."""
    return _unsent(conversation, [hit for hits in conversation.hooks.call("memlab_preface").results for hit in hits])


def _unsent(conversation: Conversation, preface: list[Hit]) -> list[Hit]:
    if not preface:
        return []
    sent = conversation.store.recalls.live_spans()
    return [hit for hit in preface if (hit.origin, hit.record.seq) not in sent]


@english()
def _if_allowed(conversation: Conversation, paused: bool, recall: Callable[[], Result]) -> Result:
    """Run a recall unless a switch stops it. Pins are the user's own order, so they come with `inject off` too."""
    settings, budget = conversation.settings, conversation.budget
    if paused:
        return None, "planning" if settings.inject else "inject_off"
    if settings.inject:
        return recall()
    pinned = _unsent(conversation, pins.away(conversation))
    packet = compose([], limit=None, preface=pinned, cap=budget.cap, measure=budget.measure, tools=settings.tools)
    if packet:
        return packet, "injected"
    return None, "inject_off"


def _silence(conversation: Conversation, query: Query | None, account: Account) -> str:
    searched_own = conversation.store.context.newest_unseen() or conversation.continued()
    if not searched_own:
        return account.silence or "all_visible"
    if account.silence in ("indexing", "failed"):
        return account.silence
    if query and query.is_prompt and moments.is_routine(query.text):
        return "routine"
    return "no_match"


def _attempt(
    conversation: Conversation, step: Step, cause: str | None, recall: Callable[[], Result], failure: bool = False
) -> None:
    """Run a recall and log it. `cause` is the event id of the prompt or of the failed result."""
    packet, outcome = None, "failed"
    with conversation.faults.guard("recall"):
        packet, outcome = _if_allowed(conversation, step.paused, recall)
    if packet and deadline.missed():
        packet, outcome = None, "late"
    elif not step.paused:
        packet = _with_remarks(conversation, packet)
    if packet:
        outcome = "injected"
    _log(conversation, step, cause, (packet, outcome), {"failure": failure})


def _send_remarks(conversation: Conversation, step: Step) -> None:
    packet = _with_remarks(conversation, None)
    if packet:
        _log(conversation, step, None, (packet, "injected"), {"remark": True})


def _with_remarks(conversation: Conversation, packet: Packet | None) -> Packet | None:
    """Add what plugins have to say at this step, as far as there is room."""
    if not conversation.settings.inject or deadline.missed():
        return packet
    budget = conversation.budget
    room = budget.cap - budget.measure((packet or EMPTY).text) - 1
    for remark in conversation.hooks.call("memlab_remark", room=room).results:
        longer = with_remark(packet, remark)
        if budget.measure(longer.text) <= budget.cap:
            packet = longer
    return packet


def _log(conversation: Conversation, step: Step, cause: str | None, result: Result, marks: dict[str, bool]) -> None:
    """Give the step its packet, if there is one, and note the attempt."""
    packet, outcome = result
    entry = LogRecall(time.time(), cause, outcome)
    if packet:
        step.packet = replace(packet, id=f"memlab-{os.urandom(8).hex()}")
        contents = references(packet, conversation.settings.tools) | marks
        if not conversation.settings.inject:
            contents["only_pins"] = True
        entry = entry._replace(packet_id=step.packet.id, size=len(packet.text), contents=contents)
    if conversation.writer.submit(entry) != "stored":
        conversation.writer.unsaved["recalled"] = step.prompt.id if step.prompt else None, entry.at
        conversation.writer.unsaved["recalled_through"] = conversation.store.position


def _with_dropped(
    conversation: Conversation, visible: frozenset[str], latest: Recall, fresh: Packet | None, logged: bool
) -> Packet | None:
    """Send this turn's packets again, as one, to a host that keeps none."""
    recalls: Sequence[Recall] = [latest]
    if logged or is_within_turn(latest):
        recalls = recalls_of_turn(conversation)
    dropped: list[Recall] = []
    for recall in recalls:
        if recall.packet_id in visible:
            dropped = []  # it may be one that was sent in the place of those before it
        elif recall.packet_id and all(recall.contents["spans"] != other.contents["spans"] for other in dropped):
            dropped.append(recall)
    while dropped:
        packet = rebuild(conversation, *dropped)
        if packet and conversation.budget.measure(packet.text) <= conversation.budget.cap:
            return replace(packet, id=(fresh or packet).id)
        del dropped[0]
    return fresh
