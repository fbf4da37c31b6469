"""Answers Gemini CLI's hooks. Each is a new process, so whatever a hook does not need is imported late."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from host_adapters.common.clearing import left_in, own_terminal
from host_adapters.common.jsonl import Rows, first_row
from host_adapters.common.processes import reopened
from host_adapters.common.replies import block, for_step, reply
from host_adapters.common.values import Json, session_id, text_field
from host_adapters.gemini import messages
from host_adapters.gemini.environment import hidden_variables
from host_adapters.gemini.follower import Chat
from memlab import BaseLab, Check, Event, Host, Imported, Session, command_in, digest, is_own_tool

SEAL = "MEMLAB_SEAL"  # a secret that the extension gives to its hooks and its server
_TICKET = "conversation"


def gemini_folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    starts_hook_processes = True

    def __init__(self, lab: BaseLab) -> None:
        if lab.runtime.in_host:
            hidden = hidden_variables(gemini_folder().parent)
            if hidden:
                lab = reopened(lab, hidden)
        super().__init__(lab)

    def hook(self, payload: Mapping[str, Any]) -> str:
        session = self.session(session_id(payload), text_field(payload, "cwd"))
        event = payload.get("hook_event_name", "")
        match event:
            case "BeforeTool" if is_own_tool(payload["tool_name"]):
                return reply(event, tool_input={**payload["tool_input"], _TICKET: _ticket(session.id)})
            case "SessionEnd" if payload.get("reason") == "clear":
                session.set_facts(process=own_terminal(self.lab), cleared=time.time())
            case "SessionStart" if payload.get("source") == "clear":
                left = left_in(own_terminal(self.lab), self, session)
                if left:
                    return reply(event, notice=session.offer_continue(left))
                return ""
            case "BeforeAgent":
                return _prompt(self._read(session, payload), messages.without_hooks(payload["prompt"]))
            case "AfterTool":
                return _tool(self._read(session, payload), payload)
            case "AfterAgent":
                _answered(self._read(session, payload), payload)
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
        header = first_row(path)
        id = text_field(header, "sessionId")
        if id is None or "projectHash" not in header:
            return None
        if header.get("kind") == "subagent":
            log = Chat(self, self.session(path.parent.name))
            log.read_agent(Chat(self, log.session, path, id))
            return log.imported
        marker = path.parent.with_name(".project_root")
        workspace = None
        if marker.is_file():
            workspace = marker.read_text("utf-8").strip()
        log = Chat(self, self.session(id, workspace), path)
        if log.offset and not any(row.get("model") for row in Rows(path)):
            return log.imported  # the empty file that a resume leaves beside the real one
        log.read()
        _end_turn(log)
        return log.imported

    def _read(self, session: Session, payload: Json) -> Chat:
        log = Chat(self, session, Path(payload.get("transcript_path") or ""))
        log.read()
        return log


def _ticket(id: str) -> str:
    import hmac

    return f"{id}.{hmac.new(os.environ.get(SEAL, '').encode(), id.encode(), 'sha256').hexdigest()[:32]}"


def _end_turn(log: Chat, *events: Event) -> None:
    log.follow_context(between_turns=True)
    log.save(*events)


def _prompt(log: Chat, text: str) -> str:
    _end_turn(log)
    line = command_in(text)
    if line is not None:
        return block("BeforeAgent", messages.verbatim(log.session.command(line).display), decision="deny")
    return for_step("BeforeAgent", log.step(*messages.prompt_events(log.reader.prompt_id(text), text)))


def _tool(log: Chat, payload: Json) -> str:
    """The hook has the whole result, which the file gets only later and cut short."""
    call = {"name": payload["tool_name"], "args": payload["tool_input"]}
    call["id"] = log.reader.open_call(call["name"], call["args"]) if log.path else _own_id(payload)
    if call["id"] is None:  # a subagent's call, which its own file has
        log.save()
        return ""
    log.follow_context(between_turns=False)
    response = payload["tool_response"]
    error = response.get("error")
    text = error["message"] if error else messages.text_of(response.get("llmContent"))
    return for_step("AfterTool", log.step(messages.call_event(call), messages.result_event(call, text, bool(error))))


def _answered(log: Chat, payload: Json) -> None:
    if log.path:
        _end_turn(log)
    else:
        log.state["turn"] = id = _own_id(payload)
        _end_turn(log, Event(f"assistant-{id}", "assistant", payload["prompt_response"]))


def _own_id(payload: Json) -> str:
    """Make an id for when the host keeps no file, as on a full disk."""
    return digest(repr(payload), 12)
