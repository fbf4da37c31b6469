"""Answers Codex's hooks. Codex starts a server for each thread, a subagent's included."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from host_adapters.codex import plugin
from host_adapters.codex.rollout import Rollout, agent_of, header_of
from host_adapters.common.neighbours import last_used
from host_adapters.common.readers import Readers
from host_adapters.common.replies import block, for_step, reply
from host_adapters.common.values import as_text, session_id
from memlab import BaseLab, Check, Event, Host, Imported, Session, command_in

_IN_A_HOOK = 2**23  # bytes of rollout; a longer history is read in the background
# Codex's own. On Windows our parent is a virtual environment's launcher, which is a new one for each thread.
_PROCESS = None if os.name == "nt" else os.getppid()


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


class Codex(Host):
    name = "codex"
    title = "Codex"

    def __init__(self, lab: BaseLab) -> None:
        super().__init__(lab)
        self._readers = Readers(self, _IN_A_HOOK)
        self._agents: dict[str, Rollout] = {}

    def hook(self, payload: Mapping[str, Any]) -> str:
        session = self.session(session_id(payload), payload.get("cwd"))
        if payload.get("transcript_path", "") is None:  # --ephemeral, or a side conversation: Codex saves nothing
            return _command(session, payload, "This conversation is ephemeral, so memlab does not record it.") or ""
        path = Path(payload.get("agent_transcript_path") or payload.get("transcript_path") or "")
        header = header_of(path) if path.is_file() else {}
        if agent := payload.get("agent_id") or (header and agent_of(header)):
            self._follow_agent(session, path, agent, payload)
            return ""
        session.conversation.manifest.describe(process=_PROCESS)
        if (environment := self.lab.home.environment).values:
            # Codex's background server has the variable of the run that started it, which need not be this one.
            session.conversation.notices.add(f"memlab is not recording: {environment.source}. {plugin.ENVIRONMENT}")
        with self._readers.turn(session.id) as reads:
            log = Rollout(session, path)
            if reads and not header:
                log.save(*_heard(log, payload))
            elif reads and not self._readers.defer(session, log.unread, lambda: _read_all(session, path)):
                log.read()
                log.save()
            return _answer(log, payload)

    def bind(self, tool: str, arguments: Mapping[str, Any], meta: Mapping[str, Any]) -> Session:
        """`sessionId` is the root's also in a subagent's thread."""
        return self.session(meta["sessionId"]) if meta.get("sessionId") else super().bind(tool, arguments, meta)

    def present(self) -> bool:
        return codex_home().is_dir()

    def install(self) -> list[str]:
        return plugin.install(self, codex_home())

    def uninstall(self) -> list[str]:
        return plugin.uninstall(codex_home())

    def doctor(self) -> list[Check]:
        return plugin.doctor(self, codex_home())

    def transcripts(self) -> list[Path]:
        return [codex_home() / "sessions", codex_home() / "archived_sessions"]

    def import_transcript(self, path: Path) -> Imported | None:
        if not (header := header_of(path)):
            return None
        session, agent = self.session(header.get("session_id") or header["id"], header.get("cwd")), agent_of(header)
        imported = _read_all(session, path, agent)
        if agent:
            session.agent_ended(agent)
        return imported

    def _follow_agent(self, session: Session, path: Path, agent: str, payload: Mapping[str, Any]) -> None:
        with self._readers.turn(agent):
            log = self._agents.setdefault(agent, Rollout(session, path, agent))
            if path.is_file():
                log.read()
            else:
                log.waiting += _heard(log, payload)
            log.save()
            if payload.get("hook_event_name") == "SubagentStop":
                session.agent_ended(agent)
                del self._agents[agent]


def _read_all(session: Session, path: Path, agent: str | None = None) -> Imported:
    log = Rollout(session, path, agent)
    log.read()
    log.save()
    return log.imported


def _answer(log: Rollout, payload: Mapping[str, Any]) -> str:
    session, event = log.session, payload.get("hook_event_name", "")
    if event == "UserPromptSubmit":
        prompt = log.message("user", payload["prompt"], payload.get("turn_id"))
        return _command(session, payload) or _step(log, event, prompt)
    if event == "SessionStart" and payload.get("source") == "compact" and log.mid_turn:
        return _step(log, event)
    if event == "SessionStart" and payload.get("source") == "clear":
        offer = (left := last_used(session, process=_PROCESS)) and session.offer_continue(left)
        return reply(event, notice=offer and offer.replace("/memory-lab", "$memory-lab"))
    return ""


def _command(session: Session, payload: Mapping[str, Any], instead: str | None = None) -> str | None:
    if (line := command_in(payload.get("prompt") or "")) is None:
        return None
    return block("UserPromptSubmit", instead or session.command(line).display)


def _step(log: Rollout, event: str, *events: Event) -> str:
    return for_step(event, log.session.pre_step(events, planning=log.state.get("planning")))


def _heard(log: Rollout, payload: Mapping[str, Any]) -> list[Event]:
    """What the hook itself says, for when the rollout is not there to read."""
    log.state["turn"] = payload.get("turn_id") or log.state.get("turn")
    match payload.get("hook_event_name"):
        case "PostToolUse":
            id, name = payload["tool_use_id"], payload["tool_name"]
            return [
                log.tool("tool_call", id, as_text(payload["tool_input"]), tool=name),
                log.tool("tool_result", id, as_text(payload["tool_response"]), tool=name),
            ]
        case "Stop" | "SubagentStop":
            return [log.message("assistant", payload.get("last_assistant_message") or "")]
        case "PostCompact" if not log.agent:
            log.session.compacted()
    return []
