"""Decides which results to archive, and when. The automatic pass, `dry-run`, `now` and `compact` all ask here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from memlab.context import usage
from memlab.context.plan_mode import waiting
from memlab.context.receipts import TYPICAL_SIZE, receipt
from memlab.i18n import tr, translatable
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Write
from memlab.store.record import Record

KEEP = 4  # the latest results, which the model is probably still working with
# A pass voids the provider's cache from its first change on, so it waits until it saves half of what must then
# be read again, within these bounds in characters.
LEAST_BATCH, MOST_BATCH = 12_000, 40_000
SMALLEST = 500  # a shorter result would not get much shorter
USUAL_WINDOW = 128_000  # tokens, where the host does not say
LONG_TURN = 0.25  # the share of the window at which one turn's results count as filling it
FULL = 0.6  # the share of the host's context window that counts as full; hosts compact at about 0.8
READ_BACK = 30  # records for which a result that the model read back is left alone
MOST = 500  # results in one automatic pass
SPARED = "spared"  # in `meta`: the seqs of the results that were restored while their receipts were still pending
FIXED = "fixed"  # in `meta`: the seqs of the results in whose place the host can put no receipt

Trigger = Literal["automatic", "now", "compact"]
_ALTERED = {
    "redacted": translatable("changed by redaction"),
    "cut": translatable("cut to the size limit"),
    "image": translatable("holds an image"),
}


@dataclass
class Plan:
    eligible: list[Record] = field(default_factory=list)
    skipped: list[tuple[Record, str]] = field(default_factory=list)  # with the reason, not yet translated
    blocked: str = ""  # why there are no passes at all
    batch: int = LEAST_BATCH

    @property
    def gain(self) -> int:
        """An estimate of the characters that a pass would save."""
        return sum(record.size - TYPICAL_SIZE for record in self.eligible)

    @property
    def due(self) -> bool:
        return self.gain >= self.batch

    def receipts(self, conversation: Conversation) -> Iterator[tuple[Record, str]]:
        for record in self.eligible:
            text = receipt(conversation, record)
            if len(text) < record.size:
                yield record, text


def blocked(conversation: Conversation) -> str:
    """Say why nothing can be archived now, or return an empty string."""
    settings = conversation.settings
    if not conversation.manifest["archives"]:
        return tr("this host cannot change what the model sees")
    if not conversation.policy.allows(Write.CONTENT):
        return tr("memory is off")
    if settings.mode == "recall-only":
        return tr("the mode is recall-only")
    if waiting(conversation):
        return tr("plan first is waiting for approval")
    return ""


def pending(conversation: Conversation) -> list[tuple[Record, str]]:
    """List the results that become receipts at the next step, each with its receipt."""
    if blocked(conversation):
        return []
    records = conversation.store.receipts.pending()
    return [(record, receipt(conversation, record)) for record in records if not record.pinned]


def saved_by(receipts: Iterable[tuple[Record, str]]) -> int:
    return sum(record.size - len(text) for record, text in receipts)


def make_plan(conversation: Conversation, trigger: Trigger = "automatic", unseen_after: int | None = None) -> Plan:
    """Results past the seq `unseen_after` came with the running step, so the model may not have seen them."""
    cause = blocked(conversation)
    if cause:
        return Plan(blocked=cause)
    store = conversation.store
    results = store.context.shown_results(SMALLEST)
    if not results:
        return Plan()
    compacting = trigger == "compact"
    last_seq = store.position
    turn_start = _turn_start(conversation, in_step=unseen_after is not None)
    oldest_kept = _oldest_kept(conversation, 1 if compacting else KEEP, unseen_after)
    restored = store.receipts.restored_since(results[0].seq).union(conversation.writer.meta(SPARED) or ())
    fixed = set(conversation.writer.meta(FIXED) or ())
    figures = usage.latest(conversation)
    window = figures.context_window or USUAL_WINDOW
    full = (figures.context_tokens or 0) > FULL * window
    takes_running_turn = (
        compacting
        or full
        or conversation.settings.mode == "step"
        or store.context.results_size(turn_start) > LONG_TURN * window * usage.CHARACTERS_A_TOKEN
    )

    def reason_to_keep(record: Record) -> str:
        if record.pinned:
            return translatable("pinned")
        if record.altered:
            return _ALTERED[record.altered]
        if record.seq in fixed:
            return translatable("not replaceable in this host")
        if record.seq >= oldest_kept:
            return translatable("among the latest results")
        if record.read_at and last_seq - record.read_at < READ_BACK:
            return translatable("just read back")
        if record.seq in restored and not compacting:
            return translatable("restored")
        if record.seq > turn_start and not takes_running_turn:
            return translatable("in the running turn")
        return ""

    plan = Plan()
    for record in results:
        reason = reason_to_keep(record)
        if reason:
            plan.skipped.append((record, reason))
        elif compacting or len(plan.eligible) < MOST:
            plan.eligible.append(record)
    if plan.due and not full:
        read_again = store.context.shown_size(after=plan.eligible[0].seq - 1) - plan.gain
        plan.batch = min(MOST_BATCH, max(LEAST_BATCH, read_again // 2))
    return plan


def _turn_start(conversation: Conversation, in_step: bool) -> int:
    """Return the seq after which the running turn begins."""
    store = conversation.store
    if not in_step:
        newest = store.latest()
        if newest and newest.kind == "assistant":  # a command between turns: the last turn has its answer
            return newest.seq
    return next((prompt.seq for prompt in store.prompts(1)), 0)


def _oldest_kept(conversation: Conversation, keep: int, unseen_after: int | None) -> int:
    """The latest results stay, and so do all of the last step's, however many it had."""
    context = conversation.store.context
    oldest = min(context.nth_latest_result(keep), context.latest_non_result() + 1)
    if unseen_after is not None and unseen_after < oldest:
        seen_through = context.latest_message(unseen_after) or unseen_after
        oldest = min(oldest, seen_through + 1)
    return oldest
