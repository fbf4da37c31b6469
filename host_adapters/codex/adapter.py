"""Answers Codex's hooks. One server may get those of several threads, and of several terminals."""

import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from host_adapters.codex import plugin
from host_adapters.codex.reader import Reader
from host_adapters.codex.rollout import Rollout
from host_adapters.codex.runs import EPHEMERAL, Run, Runs
from host_adapters.codex.threads import agent_of, header_of, is_helper, name_of, repository_of, root_of
from host_adapters.common import skipped
from host_adapters.common.clearing import UNKNOWN_TERMINAL, left_in
from host_adapters.common.jsonl import Rows
from host_adapters.common.processes import reopened
from host_adapters.common.replies import block, for_step, reply, unanswered_command
from host_adapters.common.values import MALFORMED, Json, as_text, session_id, text_field
from memlab import BaseLab, Check, Event, Host, Imported, Session, command_in, tr

_OPENS_TURN = ("SessionStart", "UserPromptSubmit")
_LOOK_AGAIN = "MemlabLookAgain"  # an event of our own
_LOOK_AGAIN_AFTER = 3  # seconds


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


class Codex(Host):
    name = "codex"
    title = "Codex"
    program = "codex"
    oldest_version = "0.160.1"

    def __init__(self, lab: BaseLab) -> None:
        self._runs = Runs(lab)
        if self._runs.terminals and os.environ.get("MEMLAB"):
            lab = reopened(lab, {"MEMLAB": "on"})  # each thread gets a value of its own
        super().__init__(lab)
        self._current: dict[str, Run] = {}  # by thread
        self._cleared: set[str] = set()  # threads that /clear has begun, and that have had no offer of `continue`
        self._agents: dict[str, Rollout] = {}

    def session(self, id: str, workspace: str | None = None, form: Mapping[str, Any] | None = None) -> Session:
        session = super().session(id, workspace, form)
        run = self._current.get(id)
        if run:
            session.set_run_switch(run.switch, run.source)
        return session

    def hook(self, payload: Mapping[str, Any]) -> str:
        id = session_id(payload)
        if payload.get("transcript_path", "") is None:  # --ephemeral, or a side conversation: Codex saves nothing
            self._current[id] = EPHEMERAL
            return _refuse_command(payload, tr("This conversation is ephemeral, so memlab does not record it."))
        path = Path(payload.get("agent_transcript_path") or payload.get("transcript_path") or "")
        header = header_of(path) if path.is_file() else {}
        if is_helper(header):
            return ""
        agent = payload.get("agent_id") or agent_of(header)
        run = self._run(id, payload, agent)
        if run.undecided:  # the rollout keeps it all until then
            return _refuse_command(payload, tr("memlab is finding out which terminal this is. Try again in a moment."))
        session = self.session(id, text_field(payload, "cwd"))
        if agent:
            self._follow_agent(session, path, agent, payload)
            return ""
        session.set_facts(process=run.terminal)
        if run.notice:
            session.notify(run.notice)
        with Rollout(self, session, path if header else None) as log:
            if header:
                log.catch_up()
            else:
                log.pending += _heard(log, payload)
            return self._answer(log, run, payload)

    def fallback_answer(self, payload: Mapping[str, Any]) -> str:
        return _refuse_command(payload, unanswered_command())

    def bind(self, tool: str, arguments: Mapping[str, Any], meta: Mapping[str, Any]) -> Session:
        """`sessionId` is the root's also in a subagent's thread."""
        id = text_field(meta, "sessionId")
        if id is None:
            return super().bind(tool, arguments, meta)
        if id not in self._current:
            self._current[id] = self._runs.of(id)
        return self.session(id)

    def present(self) -> bool:
        return codex_home().is_dir()

    def install(self) -> list[str]:
        return plugin.install(self, codex_home())

    def uninstall(self) -> list[str]:
        return plugin.uninstall(codex_home())

    def doctor(self) -> list[Check]:
        return plugin.doctor(self, codex_home())

    def installed_file(self) -> Path:
        return plugin.server_file(codex_home())

    def transcripts(self) -> list[Path]:
        return [codex_home() / "sessions", codex_home() / "archived_sessions"]

    def import_transcript(self, path: Path) -> Imported | None:
        header = header_of(path)
        if not header:
            return None
        if is_helper(header):
            return Imported(root_of(header), 0, 0, skipped={skipped.OWN_REQUEST: _count_events(path, header)})
        session = self.session(root_of(header), text_field(header, "cwd"))
        session.set_facts(repository=repository_of(header))
        log = Rollout(self, session, path, agent_of(header))
        log.read_to_end()
        if log.agent:
            session.agent_ended(log.agent)
        else:
            _note_title(log)
        return log.imported

    def resume_command(self, facts: Mapping[str, Any]) -> list[str]:
        return ["codex", "resume", facts["id"]]

    def _run(self, id: str, payload: Json, agent: str | None) -> Run:
        """Look at the terminals when a turn opens. That holds for the whole turn, even if its terminal quits."""
        event, terminals = payload.get("hook_event_name"), self._runs.terminals
        if event == "SessionStart" and not agent:
            if payload.get("source") == "clear":
                self._cleared.add(id)
            if terminals and payload.get("source") == "resume":
                terminals.resumed(id)
            elif terminals and payload.get("source") != "compact":
                terminals.opened(id)
        known = self._current.get(id, EPHEMERAL)
        opens_turn = event in _OPENS_TURN and payload.get("source") != "compact" and not agent
        if opens_turn or known is EPHEMERAL or known.undecided or event == _LOOK_AGAIN:
            self._current[id] = self._runs.of(id, in_this_turn=not opens_turn)
        if terminals and terminals.awaits_log(id) and event in ("SessionStart", _LOOK_AGAIN):
            self._look_again(payload)
        return self._current[id]

    def _look_again(self, payload: Json) -> None:
        """No further hook may come, so send ourselves one when Codex's log has had its time."""

        def look() -> None:
            with self.session(session_id(payload)).guard("codex terminals"):
                self.hook({**payload, "hook_event_name": _LOOK_AGAIN})

        timer = threading.Timer(_LOOK_AGAIN_AFTER, look)
        timer.daemon = True
        timer.start()

    def _answer(self, log: Rollout, run: Run, payload: Json) -> str:
        session, event = log.session, payload.get("hook_event_name", "")
        if event == "UserPromptSubmit":
            log.save()
            offer = self._offer_continue(session, run)
            if offer:
                session.notify(offer)
            line = command_in(payload["prompt"])
            if line is not None:
                return block(event, session.command(line).display)
            return _step(log, event, log.reader.message("user", payload["prompt"], payload.get("turn_id")))
        if event == "SessionStart" and payload.get("source") == "compact" and log.mid_turn:
            return _step(log, event)
        # Without a rollout nothing says whether the command failed.
        if event == "PostToolUse" and (log.path is None or any(one.is_error for one in log.pending)):
            return _step(log, event)
        log.save()
        if event == "Stop":
            _note_title(log)
        if event == "SessionStart":
            return reply(event, notice=self._offer_continue(session, run))
        return ""

    def _offer_continue(self, session: Session, run: Run) -> str | None:
        if session.id not in self._cleared or run.terminal == UNKNOWN_TERMINAL:
            return None
        self._cleared.discard(session.id)
        left = left_in(run.terminal, self, session)
        if left is None:
            return None
        offer = session.offer_continue(left)
        if offer:
            return offer.replace("/memory-lab", "$memory-lab")
        return None

    def _follow_agent(self, session: Session, path: Path, agent: str, payload: Json) -> None:
        """A subagent's follower is kept while it runs, since only that knows how far its file was read."""
        log = self._agents.get(agent)
        if log is None or log.path is None or log.lost:
            log = self._agents[agent] = Rollout(self, session, path, agent)
        with log:
            log.read()
            if log.path is None:
                log.pending += _heard(log, payload)
            log.save()
        if payload.get("hook_event_name") == "SubagentStop":
            session.agent_ended(agent)
            self._agents.pop(agent, None)


def _refuse_command(payload: Json, reason: str) -> str:
    """Keep a `$memory-lab` prompt from the model where it cannot be run."""
    if command_in(payload.get("prompt") or "") is None:
        return ""
    return block("UserPromptSubmit", reason)


def _note_title(log: Rollout) -> None:
    if log.path is None:
        return
    name = name_of(log.path, log.session.id)
    if name:
        log.session.set_title(name)


def _count_events(path: Path, header: Json) -> int:
    reader, count = Reader({}, header["id"]), 0
    for row in Rows(path):
        with suppress(*MALFORMED):
            count += len(list(reader.read(row)))
    return count + len(list(reader.finish()))


def _step(log: Rollout, event: str, *events: Event) -> str:
    return for_step(event, log.step(*events, planning=log.state.get("planning")))


def _heard(log: Rollout, payload: Json) -> list[Event]:
    """Return what the hook itself says, for when the rollout is not there to read."""
    if payload.get("turn_id"):
        log.state["turn"] = payload["turn_id"]
    match payload.get("hook_event_name"):
        case "PostToolUse":
            id, name = payload["tool_use_id"], payload["tool_name"]
            return [
                log.reader.tools.event("tool_call", id, as_text(payload["tool_input"]), tool=name),
                log.reader.tools.event("tool_result", id, as_text(payload["tool_response"]), tool=name),
            ]
        case "Stop" | "SubagentStop":
            return [log.reader.message("assistant", payload.get("last_assistant_message") or "")]
        case "PostCompact" if not log.agent:
            log.session.compacted()
    return []
