"""The calls that a host makes for one conversation."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar

from memlab.commands import table
from memlab.context import compaction, plan_mode, visibility
from memlab.context import usage as token_figures
from memlab.context.inject import packet_for
from memlab.context.state import ConversationState
from memlab.errors import MemlabError
from memlab.history.plugin import mark_for_indexing
from memlab.history.titles import note_title
from memlab.i18n import tr
from memlab.ingest import tombstones
from memlab.ingest.admit import ingest
from memlab.ingest.clean import clean, own_words
from memlab.ingest.fork import fork
from memlab.runtime import clock, pauses
from memlab.runtime.config import one_look
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Tool
from memlab.runtime.settings import Settings
from memlab.store.changes import EndAgent
from memlab.types import CommandResult, Event, Ingested, Packet, Shown, Step, Usage

T = TypeVar("T")


class Session:
    """Safe to share between threads. Wrong arguments raise MemlabError; any other failure is counted in `status`."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation

    @property
    def id(self) -> str:
        return self.conversation.id

    @property
    def settings(self) -> Settings:
        return self.conversation.settings

    @property
    def project(self) -> str | None:
        """The name of the project that the conversation belongs to."""
        project = self.conversation.project
        return project.name if project else None

    @property
    def facts(self) -> Mapping[str, Any]:
        """What describes the conversation: its id, host and workspace, and whatever `set_facts` has added."""
        return dict(self.conversation.manifest)

    @property
    def state(self) -> ConversationState:
        """The context's size, the savings, the last recall, plan mode and the settings, as they are now."""
        self.conversation.refresh()
        return ConversationState(self.conversation)

    @property
    def last_hits(self) -> int:
        """How many records the latest packet held."""
        last = self.state.last_recall
        return len(last.hits) if last else 0

    @property
    def cursor(self) -> Any:
        """The JSON value last given to `ingest` or `pre_step`: how far the host's own log has been read."""
        with self._guard("cursor"):
            return self.conversation.writer.meta("cursor")
        return None

    def ingest(self, events: Iterable[Event], *, cursor: Any = None) -> Ingested:
        """Record the events. They are on disk when this returns, and the cursor moves only along with them."""
        checked = _events(events)
        with self._guard("ingest", lost=len(checked)):
            return ingest(self.conversation, checked, {} if cursor is None else {"cursor": cursor})
        return Ingested(lost=len(checked))

    def pre_step(
        self,
        events: Iterable[Event] = (),
        *,
        visible: Iterable[str] | None = None,
        receipts: Iterable[str] = (),
        planning: bool | None = None,
        usage: Usage | None = None,
        cursor: Any = None,
    ) -> Step:
        """Record what is new, and say how to change the model's next request.

        visible: ids of the events whose originals the request holds, and of our packets in it. Without it,
            replacements and packets count as applied and kept.
        receipts: with `visible`, ids of the events that the request holds as our receipts.
        planning: whether the host's own plan mode is on, if it has one.
        """
        conversation, checked = self.conversation, _events(events)
        step = Step(visible=None if visible is None else _ids(visible), receipts=_ids(receipts))
        values = {} if cursor is None else {"cursor": cursor}
        if usage:
            values["usage"] = usage._asdict()
        with self._guard("step"):
            with conversation.faults.guard("store"):
                step.position = conversation.store.position
            with conversation.faults.guard("ingest", lost=len(checked)):
                ingest(conversation, checked, values, history=visible is not None)
            if conversation.settings.enabled:
                step.prompt = self._prompt(checked)
            if planning is not None:
                plan_mode.follow_host(conversation, planning)
            step.paused = plan_mode.waiting(conversation)
            visibility.follow(conversation, step)
            conversation.hooks.call("memlab_step", step=step)
        step.notice = self.notice()
        return step

    def report(self, *, planning: bool | None = None, usage: Usage | None = None) -> None:
        """Tell between two steps what `pre_step` is told, so that `state` does not lag behind the host."""
        with self._guard("report"):
            if planning is not None:
                plan_mode.follow_host(self.conversation, planning)
            if usage and self.conversation.manifest.saved and self.settings.records:
                token_figures.report(self.conversation, usage)

    def compacted(
        self, ids: Iterable[str] | None = None, *, keep: Iterable[str] = (), keep_packets: bool = True
    ) -> None:
        """These events (by default all so far) have left the model's context, but for those to keep.

        keep_packets: False if the host keeps a prompt but drops the packet that came with it.
        """
        leaving = None if ids is None else _ids(ids)
        kept = _ids(keep)
        with self._guard("compaction"):
            visibility.compacted(self.conversation, leaving, kept, keep_packets)
            if self.settings.records:
                from memlab.index.upkeep import catch_up

                catch_up(self.conversation)

    def still_visible(self, ids: Iterable[str]) -> None:
        """Correct `compacted`, for a host that names only later what it kept."""
        kept = _ids(ids)
        with self._guard("compaction"):
            visibility.still_visible(self.conversation, kept)

    def cleared(self, ids: Iterable[str]) -> None:
        """The host has emptied or replaced these results. Unlike after `compacted`, the rest of the context stands."""
        leaving = _ids(ids)
        with self._guard("compaction"):
            visibility.cleared(self.conversation, leaving)

    def showing(self, shown: Shown) -> None:
        """Say which results the model sees now. For a host with the fact `archives_by_compacting`, as are the next."""
        with self._guard("archive"):
            compaction.compare(self.conversation, shown)

    def wants_pass(self, shown: Shown, context: int | None = None) -> bool:
        """Whether the host should start a compaction, so that `archive` can answer it.

        context: the characters in a context that the host is about to summarise. It asks for a pass in place of that.
        """
        with self._guard("archive"):
            return compaction.choose(self.conversation, shown, context) is not None
        return False

    def archive(self, shown: Shown, context: int | None = None) -> Step | None:
        """Run the pass that `wants_pass` would ask for. Its replacements count as applied."""
        with self._guard("archive"):
            return compaction.run(self.conversation, shown, context)
        return None

    def rewritten(self, whole: Iterable[str], receipts: Iterable[str]) -> None:
        """The host's log shows that a compaction kept these events whole, and those as our receipts."""
        kept, replaced = _ids(whole), _ids(receipts)
        with self._guard("compaction"):
            compaction.rewritten(self.conversation, kept, replaced)

    def recall(self, prompt: str, at: datetime | None = None) -> Packet | None:
        """Return the packet that this prompt would get. Changes nothing."""
        from memlab.recall import Query

        if not isinstance(prompt, str) or not isinstance(at, datetime | None):
            raise MemlabError("bad_argument", "recall takes the prompt as a string, and `at` as a datetime or None.")
        with self._guard("recall"):
            if self.settings.enabled:
                self.conversation.writer.flush()
                return packet_for(self.conversation, Query(clean(self.conversation, prompt).text, at))
        return None

    def command(self, line: str) -> CommandResult:
        """Run what follows `/memory-lab`. Never raises."""
        return table.run(self.conversation, line)

    def tools(self) -> list[Tool]:
        """List the tools to offer the model."""
        return list(table.tools(self.conversation.home).values()) if self.settings.tools else []

    def tool(self, name: str, arguments: Mapping[str, Any]) -> CommandResult:
        """Run one of `tools` for the model. Never raises."""
        return table.run_tool(self.conversation, name, arguments)

    def agent_ended(self, agent: str) -> None:
        """A subagent's events can now be recalled here."""
        with self._guard("subagent"):
            self.conversation.writer.submit(EndAgent(agent))

    def approve_plan(self, event_id: str) -> None:
        """The user has approved the plan in this event, through the host's own plan mode."""
        with self._guard("plan"):
            if self.settings.planfirst:
                plan_mode.approve(self.conversation, self.conversation.store.by_event(event_id), by_host=True)

    def fork_from(self, parent_id: str, through: str | None = None, at: datetime | None = None) -> bool:
        """Take over the parent's settings, and its records up to the event `through`. False if it has none.

        at: when the fork was made, by default now. If the parent's last run was off, the fork is on from then.
        """
        with self._guard("fork"):
            return fork(self.conversation, Conversation.of(self.conversation.home, parent_id), through, at)
        return False

    def offer_continue(self, previous_id: str) -> str | None:
        """The user has just cleared that conversation and come to this one. Returns the line that tells them."""
        with self._guard("continue"):
            previous = Conversation.of(self.conversation.home, previous_id)
            if self.settings.records and previous.settings.enabled and previous.store.position:
                self.conversation.writer.set_meta({"previous": previous_id})
                return tr("memlab: `/memory-lab continue` makes the conversation you just left recallable here.")
        return None

    def notice(self) -> str | None:
        """Take the lines for the user that have not been shown yet. `pre_step` returns them too."""
        for mistake in self.settings.mistakes:
            self.conversation.notices.add(f"memlab: {mistake}")
        with self.conversation.home.config.users_language():
            return self.conversation.notices.take()

    def notify(self, line: str) -> None:
        """Queue a line for the user. It is shown once, through `notice` or `pre_step`."""
        self.conversation.notices.add(line)

    def set_facts(self, **facts: Any) -> None:
        """Note JSON values by which a host can find this conversation in `Lab.conversations`. Never give text.

        They are saved at once if the conversation is stored already, and otherwise with its first write.
        """
        manifest = self.conversation.manifest
        revision = manifest.revision
        manifest.describe(**facts)
        if manifest.saved and manifest.revision != revision:
            with self._guard("manifest"):
                self.conversation.writer.submit()

    def set_title(self, title: str) -> None:
        """Give the host's own title of the conversation, for `sessions` to show. Call it after `ingest`.

        It is redacted, and left out if it may tell of something that was forgotten or said while memory was off.
        """
        if not isinstance(title, str):
            raise MemlabError("bad_argument", "set_title takes the title as a string.")
        with self._guard("title"):
            if note_title(self.conversation, title):
                mark_for_indexing(self.conversation)

    def guard(self, where: str, lost: int = 0) -> AbstractContextManager[None]:
        """Count whatever the block raises in `status`, and go on after it."""
        return self.conversation.faults.guard(where, lost)

    def set_run_switch(self, word: str, source: str = "") -> None:
        """Give this conversation its own value of MEMLAB (on, off or no-store), in place of this process's.

        For a host that has learned what the user's run asked for. `source` is how `status` names the cause.
        It lasts as long as this process keeps the conversation, so say it at each hook.
        """
        self.conversation.layers.set_run_switch(word, source)

    def set_run_tools(self, offered: bool) -> None:
        """Say whether the model can call memlab's tools in this run. Without them, packets and receipts name none.

        It lasts as long as this process keeps the conversation, so say it at each hook.
        """
        self.conversation.layers.has_tools = offered

    def stored(self, ids: Iterable[str]) -> set[str] | None:
        """Pick the event ids that have a record here, be it hidden or erased. None if the store cannot say."""
        with self._guard("store"):
            self.conversation.writer.flush()
            return self.conversation.store.known(ids)
        return None

    def refused(self, events: Iterable[Event]) -> set[str]:
        """Pick the ids of the events that were forgotten, deleted or said while off, and so are never stored here."""
        listed = _events(events)
        with self._guard("tombstones"):
            return self._refused(listed)
        return set()

    def has_tombstone(self, event: Event) -> bool:
        """Whether `refused` picks this event. Unlike that, it also says yes if the tombstones cannot be read."""
        with self._guard("tombstones"):
            return bool(self._refused([event]))
        return True

    def exclude(self, start: datetime, end: datetime) -> None:
        """Never store what was said in this conversation between these times, when the host had memlab disabled."""
        with self._guard("pause"):
            scope = pauses.conversation_scope(self.id)
            self.conversation.home.tombstones.pause(scope, clock.seconds(start), clock.seconds(end))

    def _refused(self, events: list[Event]) -> set[str]:
        contents = [(event.id, clean(self.conversation, own_words(event)).text) for event in events]
        return tombstones.refused(self.conversation, contents)

    def _prompt(self, events: list[Event]) -> Event | None:
        for event in reversed(events):
            text = own_words(event) if event.kind == "user" and not event.agent else ""
            if text.strip():
                return replace(event, text=clean(self.conversation, text).text)
        return None

    @contextmanager
    def _guard(self, where: str, lost: int = 0) -> Iterator[None]:
        home, guard = self.conversation.home, self.conversation.faults.guard(where, lost)
        with home.background.foreground(), one_look(), home.config.users_language(), guard:
            self.conversation.refresh()
            yield


def _listed(values: Iterable[T], kind: type[T], code: str) -> list[T]:
    listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else None
    if listed is None or not all(isinstance(value, kind) for value in listed):
        raise MemlabError(code, f"Expected a list of {kind.__name__} values.")
    return listed


def _events(events: Iterable[Event]) -> list[Event]:
    return _listed(events, Event, "bad_event")


def _ids(ids: Iterable[str]) -> frozenset[str]:
    return frozenset(_listed(ids, str, "bad_argument"))
