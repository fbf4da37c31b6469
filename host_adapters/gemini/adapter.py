"""Answers Gemini CLI's hooks. One may be a new process, so whatever a hook does not need is imported late."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from host_adapters.common.clearing import left_in, own_terminal
from host_adapters.common.processes import host_process, reopened
from host_adapters.common.replies import for_step, reply, unanswered_command
from host_adapters.common.values import Json, session_id, text_field
from host_adapters.gemini import commands, messages
from host_adapters.gemini.environment import hidden_variables
from host_adapters.gemini.follower import Chat
from host_adapters.gemini.run import Run
from memlab import BaseLab, Check, Event, Host, Imported, Runtime, Session, command_in, digest, is_own_tool

SEAL = "MEMLAB_SEAL"  # a secret that the extension gives to its hooks and its server
_TICKET = "conversation"


def gemini_folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    program = "gemini"
    oldest_version = "0.61.0"
    starts_hook_processes = True

    def __init__(self, lab: BaseLab) -> None:
        if lab.runtime.in_host:
            hidden = hidden_variables(gemini_folder().parent)
            if hidden:
                lab = reopened(lab, hidden)
        super().__init__(lab)

    def hook(self, payload: Mapping[str, Any]) -> str:
        event = payload.get("hook_event_name", "")
        if event == "BeforeModel":
            line = commands.waiting_in(payload)
            if line is None:
                return ""
            return commands.in_place_of_model(self._session_of(payload).command(line).display)
        session = self._session_of(payload)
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
                return self._prompt(self._read(session, payload), payload)
            case "AfterTool":
                return _tool(self._read(session, payload), payload)
            case "AfterAgent":
                _answered(self._read(session, payload), payload)
        return ""

    def fallback_answer(self, payload: Mapping[str, Any]) -> str:
        prompt = messages.without_hooks(text_field(payload, "prompt") or "")
        if payload.get("hook_event_name") == "BeforeAgent" and command_in(prompt) is not None:
            return commands.refusal(unanswered_command())
        if commands.waiting_in(payload) is not None:
            return commands.in_place_of_model(unanswered_command())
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

    def installed_file(self) -> Path:
        from host_adapters.gemini import extension

        return extension.manifest_file(gemini_folder())

    def transcripts(self) -> list[Path]:
        return sorted(gemini_folder().glob("tmp/*/chats"))

    def resume_command(self, facts: Mapping[str, Any]) -> list[str]:
        return ["gemini", "--resume", facts["id"]]

    def import_transcript(self, path: Path) -> Imported | None:
        from host_adapters.gemini import importing

        return importing.read(self, path)

    def _run(self, payload: Json) -> Run | None:
        process = host_process()
        if process is None or not self.lab.runtime.in_host:
            return None
        folders = [Path(payload.get("cwd") or "") / ".gemini", gemini_folder()]
        return Run(process, [folder / "settings.json" for folder in folders])

    def _has_tools(self, run: Run) -> bool:
        """Where hooks can be handed to the server, one that does its own work shows that the run has no server."""
        has_server = self.lab.runtime is Runtime.SERVER or os.name != "posix"
        return has_server and run.may_call_tools

    def _prompt(self, log: Chat, payload: Json) -> str:
        text = messages.without_hooks(payload["prompt"])
        log.end_turn()
        line = command_in(text)
        if line is None:
            return for_step("BeforeAgent", log.step(*messages.prompt_events(log.reader.prompt_id(text), text)))
        run = self._run(payload)
        if run and log.path and commands.may_pass(payload["prompt"], run):
            return ""
        return commands.refusal(log.session.command(line).display)

    def _session_of(self, payload: Json) -> Session:
        session = self.session(session_id(payload), text_field(payload, "cwd"))
        run = self._run(payload)
        if run and not self._has_tools(run):
            session.set_run_tools(False)
        return session

    def _read(self, session: Session, payload: Json) -> Chat:
        log = Chat(self, session, Path(payload.get("transcript_path") or ""))
        log.read()
        return log


def _ticket(id: str) -> str:
    import hmac

    return f"{id}.{hmac.new(os.environ.get(SEAL, '').encode(), id.encode(), 'sha256').hexdigest()[:32]}"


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
        log.end_turn()
    else:
        log.state["turn"] = id = _own_id(payload)
        log.end_turn(Event(f"assistant-{id}", "assistant", payload["prompt_response"]))


def _own_id(payload: Json) -> str:
    """Make an id for when the host keeps no file, as on a full disk."""
    return digest(repr(payload), 12)
