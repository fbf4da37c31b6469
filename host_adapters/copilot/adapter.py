"""Answers Copilot CLI's hooks. A payload does not name its event, so it is known by its fields."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from host_adapters.common.clearing import left_in, own_terminal
from host_adapters.common.hook_host import HookHost
from host_adapters.common.host_files import OwnFile, SharedFile
from host_adapters.common.jsonl import first_row
from host_adapters.common.markdown import code_block
from host_adapters.common.values import Json, dump_json, text_field
from host_adapters.copilot.log import EventLog, prompt_id
from memlab import Event, Imported, Session, Step, command_in, tr

_CALLER = "memlab/conversation"  # a key of a call's `_meta`, which a hook can set and the model cannot
_OUR_SKILL = re.compile(r'The user explicitly invoked the "/memory-lab" skill\..*?\n(\$memory-lab.*)</skill-', re.S)
_HOST_PROMPTS = ("The user explicitly invoked the ", "You have not yet marked the task as complete", "<system_")


class Copilot(HookHost):
    name = "copilot"
    title = "GitHub Copilot CLI"
    program = "copilot"
    oldest_version = "1.0.102"
    without_server = r"--disable-mcp-server[=\0]memlab\0|--available-tools(?!((?!\0-).)*memlab)"
    sample_prompt: ClassVar[Json] = {"sessionId": "doctor", "timestamp": 0, "prompt": "Does this get recorded?"}

    def folder(self) -> Path:
        return Path(os.environ.get("COPILOT_HOME") or "~/.copilot").expanduser()

    def files(self) -> list[OwnFile]:
        return [
            OwnFile(self.folder() / "hooks" / "memlab.json", "copilot/hooks.json"),
            OwnFile(self.folder() / "skills" / "memory-lab" / "SKILL.md", "copilot/SKILL.md"),
            SharedFile(self.folder() / "mcp-config.json", "copilot/mcp-config.json"),
        ]

    def hook(self, payload: Mapping[str, Any]) -> str:
        id = text_field(payload, "parentAgentId") or text_field(payload, "sessionId")
        if id is None or "hook_event_name" in payload:  # VS Code runs the same file, with payloads of its own
            return ""
        if "parentAgentId" in payload and not self._log_path(id).parent.is_dir():
            return ""  # a subagent's subagent, whose conversation is not named
        if "serverName" in payload:
            if payload["serverName"] != "memlab":
                return ""
            return dump_json({"metaToUse": {**payload.get("_meta", {}), _CALLER: id}})
        session = self.session(id, text_field(payload, "cwd"))
        session.set_facts(process=own_terminal(self.lab))
        with EventLog(self, session, self._log_path(id)) as log:
            log.catch_up()
            return self._answer(log, payload)

    def typed_command(self, payload: Json) -> str | None:
        prompt = text_field(payload, "prompt") or ""
        skill = _OUR_SKILL.match(prompt)
        return command_in(skill[1] if skill else prompt)

    def command_reply(self, text: str) -> str:
        """Not `decision: block`, after which the terminal keeps waiting. The model later sees `responseContent`."""
        handled = {"handled": True, "handledBy": "memlab", "responseContent": tr("Answered by memlab.")}
        return _shown(code_block(text)) + dump_json(handled)

    def bind(self, tool: str, arguments: Mapping[str, Any], meta: Mapping[str, Any]) -> Session:
        if _CALLER in meta:
            return self.session(meta[_CALLER])
        return super().bind(tool, arguments, meta)

    def resume_command(self, facts: Mapping[str, Any]) -> list[str]:
        return ["copilot", f"--resume={facts['id']}"]

    def transcripts(self) -> list[Path]:
        return [self.folder() / "session-state"]

    def import_transcript(self, path: Path) -> Imported | None:
        match first_row(path):
            case {"type": "session.start", "data": {"sessionId": str(id)} as start}:
                log = EventLog(self, self.session(id, start.get("context", {}).get("cwd")), path)
                log.read()
                log.save()
                log.note_title()
                return log.imported
        return None

    def _log_path(self, id: str) -> Path:
        return self.folder() / "session-state" / id / "events.jsonl"

    def _answer(self, log: EventLog, payload: Json) -> str:
        notice = None
        match payload:
            case {"toolResult": {"textResultForLlm": str(text)}, "parentAgentId": _}:
                log.save(*log.urgent_result(payload, text))
            case {"parentAgentId": _}:
                pass
            case {"toolResult": {"textResultForLlm": str(text)}}:
                return _for_step(log.step(*log.urgent_result(payload, text)))
            case {"prompt": str(prompt)}:
                return self._prompt(log, payload, prompt)
            case {"stopReason": _} | {"reason": _}:  # the answer is in no payload, and the session's end tries again
                if "stopReason" in payload:
                    log.state["awaited"] = payload["timestamp"]
                log.wait_for(lambda: log.state.get("stopped", 0) >= log.state.get("awaited", 0))
            case {"source": "new"}:
                left = left_in(own_terminal(self.lab), self, log.session)
                if left:
                    notice = log.session.offer_continue(left)
        log.save()
        log.note_title()
        return _shown(notice)

    def _prompt(self, log: EventLog, payload: Json, prompt: str) -> str:
        line = self.typed_command(payload)
        if line is not None:
            log.save()
            return self.command_reply(log.session.command(line).display)
        if prompt.startswith(_HOST_PROMPTS):
            return _for_step(log.step())
        return _for_step(log.step(Event(prompt_id(payload), "user", prompt)))


def _for_step(step: Step) -> str:
    if step.packet:
        return _shown(step.notice) + dump_json({"additionalContext": step.packet.text})
    return _shown(step.notice)


def _shown(text: str | None) -> str:
    """Return the line of a hook's output that shows the user this text, and the model nothing."""
    if text:
        return dump_json({"type": "progress", "message": text}) + "\n"
    return ""
