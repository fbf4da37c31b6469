"""Answers Gemini CLI's hooks. Each is a new process, so whatever a hook does not need is imported late."""

import os
import time
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from host_adapters.common.jsonl import Rows
from host_adapters.common.neighbours import last_used
from host_adapters.common.replies import block, for_step, reply
from host_adapters.common.values import session_id
from host_adapters.gemini import messages
from host_adapters.gemini.transcript import Transcript
from memlab import Check, Conversation, Event, Host, Imported, Session, command_in, digest, is_own_tool

SEAL = "MEMLAB_SEAL"  # a secret that the extension gives to its hooks and its server
_TICKET = "conversation"
_JUST_NOW = 60  # seconds


def gemini_folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"

    def hook(self, payload: Mapping[str, Any]) -> str:
        session, event = self.session(session_id(payload), payload.get("cwd")), payload.get("hook_event_name", "")
        match event:
            case "BeforeTool" if is_own_tool(payload["tool_name"]):
                return reply(event, tool_input={**payload["tool_input"], _TICKET: _ticket(session.id)})
            case "SessionStart" if payload.get("source") == "clear":
                return reply(event, notice=self._offer(session))
            case "SessionEnd" if payload.get("reason") == "clear":
                if session.conversation.folder.exists():
                    session.conversation.manifest.describe(cleared=True)
                    session.conversation.writer.set_meta({})
            case "BeforeAgent":
                return _prompt(_read(session, payload), messages.without_hooks(payload["prompt"]))
            case "AfterTool":
                return _tool(_read(session, payload), payload)
            case "AfterAgent":
                _answered(_read(session, payload), payload)
        return ""

    def bind(self, tool: str, arguments: Mapping[str, Any], meta: Mapping[str, Any]) -> Session:
        """The server is told nothing of conversations, so a hook adds a ticket that the model cannot make."""
        import hmac

        ticket = str(arguments.get(_TICKET))
        id = ticket.rpartition(".")[0]
        if os.environ.get(SEAL) and hmac.compare_digest(ticket.encode(), _ticket(id).encode()):
            return self.session(id)
        return super().bind(tool, arguments, meta)

    def present(self) -> bool:
        return gemini_folder().is_dir()

    def install(self) -> list[str]:
        from host_adapters.gemini import extension

        return extension.install(self, gemini_folder(), SEAL)

    def uninstall(self) -> list[str]:
        from host_adapters.gemini import extension

        return extension.uninstall(gemini_folder())

    def doctor(self) -> list[Check]:
        from host_adapters.gemini import extension

        return extension.doctor(self, gemini_folder())

    def transcripts(self) -> list[Path]:
        return sorted(gemini_folder().glob("tmp/*/chats"))

    def import_transcript(self, path: Path) -> Imported | None:
        header = next(islice(Rows(path), 1), {})
        if not isinstance(id := header.get("sessionId"), str) or "projectHash" not in header:
            return None
        if header.get("kind") == "subagent":
            log = Transcript(self.session(path.parent.name), path, id)
            log.read()
            log.save()
            log.session.agent_ended(id)
            return log.imported
        marker = path.parent.with_name(".project_root")
        log = Transcript(self.session(id, marker.read_text("utf-8").strip() if marker.is_file() else None), path)
        if log.state.get("place") and not any(row.get("model") for row in Rows(path)):
            return log.imported  # the empty file that a resume leaves beside the real one
        log.read()
        _end_turn(log)
        return log.imported

    def _offer(self, session: Session) -> str | None:
        """The hook that ended the cleared conversation has just marked it, unless that one was empty."""
        home, left = self.lab.home, last_used(session, cleared=True)
        if left and time.time() - home.last_use(Conversation.of(home, left).folder) < _JUST_NOW:
            return session.offer_continue(left)
        return None


def _ticket(id: str) -> str:
    import hmac

    return f"{id}.{hmac.new(os.environ.get(SEAL, '').encode(), id.encode(), 'sha256').hexdigest()[:32]}"


def _read(session: Session, payload: Mapping[str, Any]) -> Transcript:
    log = Transcript(session, Path(payload.get("transcript_path") or ""))
    if log.path.is_file():
        log.read()
    return log


def _end_turn(log: Transcript, *events: Event) -> None:
    if log.path.is_file():
        log.read_agents()
        log.follow_context(between_turns=True)
    log.save(*events)


def _prompt(log: Transcript, text: str) -> str:
    _end_turn(log)
    if (line := command_in(text)) is not None:
        return block("BeforeAgent", messages.verbatim(log.session.command(line).display), decision="deny")
    return for_step("BeforeAgent", log.session.pre_step(messages.prompt_events(log.prompt_id(text), text)))


def _tool(log: Transcript, payload: Mapping[str, Any]) -> str:
    """The hook has the whole result, which the file gets only later and cut short."""
    call = {"name": payload["tool_name"], "args": payload["tool_input"]}
    if not log.path.is_file():
        call["id"] = _own_id(payload)
    elif id := log.open_call(call["name"], call["args"]):
        call["id"] = id
        log.read_agents()
        log.follow_context(between_turns=False)
    else:  # a subagent's call, which its own file has
        log.save()
        return ""
    response = payload["tool_response"]
    text = response["error"]["message"] if response.get("error") else messages.text_of(response.get("llmContent"))
    log.save(messages.call_event(call), messages.result_event(call, text, bool(response.get("error"))))
    return for_step("AfterTool", log.session.pre_step())


def _answered(log: Transcript, payload: Mapping[str, Any]) -> None:
    if log.path.is_file():
        _end_turn(log)
    else:
        log.state["turn"] = id = _own_id(payload)
        _end_turn(log, Event(f"assistant-{id}", "assistant", payload["prompt_response"]))


def _own_id(payload: Mapping[str, Any]) -> str:
    """For when the host keeps no file, as on a full disk."""
    return digest(repr(payload), 12)
