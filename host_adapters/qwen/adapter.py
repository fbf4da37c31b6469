"""Answers Qwen Code's hooks."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from host_adapters.common.hook_host import HookHost, setting_in
from host_adapters.common.host_files import OwnFile
from host_adapters.common.jsonl import first_row
from host_adapters.common.replies import reply
from host_adapters.common.values import Json, session_id, text_field
from host_adapters.qwen.chat import Chat, batch_events
from memlab import BaseLab, Event, Imported


class Qwen(HookHost):
    name = "qwen"
    title = "Qwen Code"
    program = "qwen"
    oldest_version = "0.24.4"
    without_server = r"--allowed-mcp-server-names(?!((?!\0-).)*memlab)"
    sample_prompt: ClassVar[Json] = {"hook_event_name": "UserPromptSubmit", "session_id": "doctor", "prompt": "Hello."}

    def __init__(self, lab: BaseLab) -> None:
        super().__init__(lab)
        self._notices: dict[str, str] = {}  # by conversation. Qwen Code shows only the Stop hook's

    def folder(self) -> Path:
        return Path(os.environ.get("QWEN_HOME") or "~/.qwen").expanduser()

    def files(self) -> list[OwnFile]:
        names = ("hooks/hooks.json", "commands/memory-lab.md", "qwen-extension.json")
        return [OwnFile(self.folder() / "extensions" / "memlab" / name, f"qwen/{name}") for name in names]

    def hook(self, payload: Mapping[str, Any]) -> str:
        session = self.session(session_id(payload), text_field(payload, "cwd"))
        if not self.lab.settings.run_switch and self._records_no_chat(session.facts.get("workspace", "")):
            session.set_run_switch("no-store", "chatRecording")
        if payload["hook_event_name"] == "PreToolUse":
            self.announcements.announce(session, payload["tool_name"], payload["tool_input"])
            return ""
        with Chat(self, session, Path(payload.get("transcript_path") or "")) as log:
            log.catch_up()
            return self._answer(log, payload)

    def language(self, payload: Mapping[str, Any]) -> str | None:
        chosen = setting_in(self.folder(), "language")
        return None if chosen == "auto" else chosen

    def resume_command(self, facts: Mapping[str, Any]) -> list[str]:
        return ["qwen", "--resume", facts["id"]]

    def transcripts(self) -> list[Path]:
        return [Path(os.environ.get("QWEN_RUNTIME_DIR") or self.folder()).expanduser() / "projects"]

    def import_transcript(self, path: Path) -> Imported | None:
        match first_row(path):
            case {"sessionId": str(id), "cwd": str(cwd), "agentId": str(agent), "message": {"parts": _}}:
                log = Chat(self, self.session(id, cwd))
                log.read_agent(Chat(self, log.session, path, agent))
            case {"sessionId": str(id), "cwd": str(cwd), "parentUuid": _} as row if _is_qwens(row):
                log = Chat(self, self.session(id, cwd), path)
                log.read()
                log.save()
            case _:
                return None
        return log.imported

    def _answer(self, log: Chat, payload: Json) -> str:
        event, agent = payload["hook_event_name"], text_field(payload, "agent_id")
        match event:
            case "SubagentStop" if agent:
                log.read_subagent(agent, payload.get("last_assistant_message", "").strip())
            case "PostToolBatch" if agent:
                log.save(*batch_events(payload["tool_calls"], agent))
            case "PostToolBatch":
                return self._step(log, payload, *batch_events(payload["tool_calls"]))
            case "UserPromptSubmit" if not agent and log.begins_turn(payload):
                line = self.typed_command(payload)
                if line is None:
                    return self._step(log, payload, *log.hear(payload["prompt"]))
                log.save()
                return self.command_reply(log.session.command(line).display)
            case "SessionStart" if "#" in payload.get("prompt_id", ""):  # of /clear, in the conversation that it left
                self._hold(log, log.session.offer_continue(payload["prompt_id"].partition("#")[0]))
            case "Stop":
                self.announcements.end_turn(log.session)
                log.save(*log.hear_answer(payload.get("last_assistant_message") or ""))
                return reply(event, notice=self._notices.pop(log.session.id, None))
        log.save()
        return ""

    def _step(self, log: Chat, payload: Json, *events: Event) -> str:
        step = log.step(*events, planning=payload.get("permission_mode") == "plan")
        self._hold(log, step.notice)
        return reply(payload["hook_event_name"], context=step.packet.text if step.packet else None)

    def _hold(self, log: Chat, notice: str | None) -> None:
        if notice:
            self._notices[log.session.id] = f"{self._notices.get(log.session.id, '')}\n{notice}".strip()

    def _records_no_chat(self, workspace: str) -> bool:
        """Tell whether the user has asked Qwen Code itself not to save the conversation."""
        if self.was_started_with(r"--no-chat-recording\0|--chat-recording[=\0]false\0"):
            return True
        return (
            setting_in(Path(workspace, ".qwen"), "chatRecording") or setting_in(self.folder(), "chatRecording")
        ) == "false"


def _is_qwens(row: Json) -> bool:
    """Claude Code's rows have the same outer fields."""
    return "systemPayload" in row or "parts" in row.get("message", {})
