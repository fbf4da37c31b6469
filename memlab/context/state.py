"""The one account of a conversation's state, which `status`, the hosts' chips and the console all show."""

from functools import cached_property
from typing import Any, Literal, NamedTuple

from memlab.context import archive_plan, growth, plan_mode, usage
from memlab.context.inject import OUTCOMES, asked_for
from memlab.context.packets import rebuild
from memlab.i18n import tr, trn
from memlab.runtime.config import combine
from memlab.runtime.conversation import Conversation
from memlab.runtime.settings import Scope
from memlab.store.files import digest, stat
from memlab.store.record import Record
from memlab.types import Hit
from memlab.wording import characters, moment

Switch = Literal["on", "off", "paused", "not storing"]  # paused: by a mistake in a settings file


class ContextSize(NamedTuple):
    """What the model sees now. Sizes are characters of recorded text, without the host's own prompt and summaries."""

    records: int  # that it sees whole
    recallable: int  # the other records
    plain: int  # had memlab done nothing
    saved: int  # by receipts
    injected: int  # by packets
    tokens: int | None  # the host's estimate, if it has made one since the last compaction
    window: int | None

    @property
    def characters(self) -> int:
        return self.plain - self.saved + self.injected


class Archiving(NamedTuple):
    possible: bool  # in this host
    blocked: str  # why nothing is archived now; empty if nothing is in the way
    receipts: int  # that the model sees
    saved: int  # characters, in each request
    pending: int  # results that become receipts at the next step
    pending_saved: int
    restoring: int  # results that come back at the next step
    ever: int  # results that have had a receipt

    @property
    def pending_line(self) -> str:
        return trn(
            "{n} result will become a receipt at the next step, saving {size}.",
            "{n} results will become receipts at the next step, saving {size}.",
            self.pending,
            size=characters(self.pending_saved),
        )

    @property
    def summary(self) -> str:
        """Say what is saved now, and what changes at the next step."""
        sentences = []
        if self.receipts:
            size = characters(self.saved)
            sentences.append(trn("{n} receipt saves {size}.", "{n} receipts save {size}.", self.receipts, size=size))
        if self.pending:
            sentences.append(self.pending_line)
        if self.restoring:
            sentences.append(
                trn(
                    "{n} result comes back at the next step.", "{n} results come back at the next step.", self.restoring
                )
            )
        if sentences:
            return " ".join(sentences)
        if self.ever:
            return tr("No receipt is in context now.")
        return tr("Nothing archived yet.")


class LastRecall(NamedTuple):
    """The latest recall that sent a packet."""

    at: float
    size: int
    hits: tuple[Hit, ...]  # rules and pins first; without what has been forgotten since
    in_context: bool
    asked: str  # the prompt
    is_latest: bool  # no recall has come up empty since

    @property
    def when(self) -> str:
        return moment(self.at)


class PlanState(NamedTuple):
    waiting: bool  # archiving and recall wait for an approval
    record: Record | None  # the approved plan


class SettingState(NamedTuple):
    value: Any
    source: str
    own: Any  # what is set at this scope, or None
    inherited: Any  # what holds once that is unset


class ConversationState:
    """Make one for each request. A part is read when it is first used, and raises if the store cannot be read."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._store = conversation.store

    @property
    def switch(self) -> Switch:
        settings = self._conversation.settings
        if settings.held:
            return "paused"
        if settings.records:
            return "on"
        if settings.enabled:
            return "not storing"
        return "off"

    @cached_property
    def context(self) -> ContextSize:
        store = self._store
        whole = store.context.visible_count() + len(store.receipts.pending())
        figures = usage.latest(self._conversation)
        return ContextSize(
            records=whole,
            recallable=sum(kind.records for kind in store.tally().values()) - whole,
            plain=store.context.full_size(),
            saved=store.receipts.savings().characters,
            injected=store.recalls.live_size(),
            tokens=figures.context_tokens,
            window=figures.context_window,
        )

    @cached_property
    def growth(self) -> growth.Growth:
        """The context's size at each record. Its last point is the present."""
        now = self.context
        return growth.measure(self._store, growth.Point(self._store.position, now.plain, now.saved, now.injected))

    @cached_property
    def archive(self) -> Archiving:
        savings = self._store.receipts.savings()
        pending = archive_plan.pending(self._conversation)
        return Archiving(
            possible=self._conversation.manifest["archives"],
            blocked=archive_plan.blocked(self._conversation),
            receipts=savings.receipts,
            saved=savings.characters,
            pending=len(pending),
            pending_saved=archive_plan.saved_by(pending),
            restoring=savings.restoring,
            ever=self._store.receipts.count(),
        )

    @cached_property
    def next_pass(self) -> str:
        """Say when results will next be archived."""
        plan = archive_plan.make_plan(self._conversation)
        if plan.blocked:
            return tr("none, as {cause}", cause=plan.blocked)
        if self._conversation.manifest.get("archives_by_compacting") and not self.archive.pending:
            if "mode" not in self._conversation.settings.sources:
                return tr("when the host compacts by itself, in place of its summary")
            if plan.due:
                return tr("when this turn has ended")
        if plan.due or self.archive.pending:
            return tr("at the next step")
        return tr("once about {size:,} more characters of old results are eligible", size=plan.batch - plan.gain)

    @cached_property
    def last_recall(self) -> LastRecall | None:
        sent = self._store.recalls.latest(with_packet=True)
        if sent is None:
            return None
        packet = rebuild(self._conversation, sent)
        hits: tuple[Hit, ...] = ()
        if packet:
            hits = (*packet.preface, *packet.hits, *(hit for hit in packet.history if hit.role == "remark"))
        asked = asked_for(self._conversation, sent)
        return LastRecall(sent.at, sent.size, hits, bool(sent.live), asked, self.last_outcome == "injected")

    @cached_property
    def last_outcome(self) -> str | None:
        """The key in OUTCOMES for the latest attempt to recall, with or without a packet."""
        latest = self._store.recalls.latest()
        return latest.outcome if latest else None

    @property
    def silence(self) -> str:
        """Say why the latest attempt to recall sent nothing. Empty if it sent a packet, or there was none."""
        latest = self._store.recalls.latest()
        if latest is None or latest.packet_id:
            return ""
        return tr("No packet at {time}: {reason}.", time=moment(latest.at), reason=tr(OUTCOMES[latest.outcome]))

    @cached_property
    def plan(self) -> PlanState:
        return PlanState(plan_mode.waiting(self._conversation), plan_mode.approved_plan(self._conversation))

    def setting(self, key: str, scope: Scope = "conversation") -> SettingState:
        """Describe a setting as one scope has it. Secrets in a value are masked."""
        conversation = self._conversation
        config, project = conversation.home.config.layer, conversation.project
        if scope == "conversation":
            layers = [conversation.control.layer]
            with_own, without = conversation.settings, conversation.layers.settings_without(key)
        elif scope == "project":
            layers = config.of_project(project) if project else []
            with_own, without = combine(config, *layers), combine(config)
        else:
            layers = [config]
            with_own, without = combine(config), combine()
        own = None
        if any(key in layer.values for layer in layers):
            own = combine(*layers).entry(key)["value"]
        return SettingState(**with_own.entry(key), own=own, inherited=without.entry(key)["value"])

    @property
    def revision(self) -> str:
        """A short text that changes whenever the state may have changed. It is cheap enough to poll."""
        conversation = self._conversation
        files = [stat(conversation.folder / name) for name in ("records.db", "records.db-wal", "control.json")]
        stamps = [(file.st_mtime_ns, file.st_size) for file in files if file and file.st_size]
        return digest(repr((stamps, conversation.home.config.layer, conversation.settings)), 12)
