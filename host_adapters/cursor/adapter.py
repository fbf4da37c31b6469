"""Answers Cursor's hooks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from host_adapters.common.editor import EditorHost, message_event, tool_events, unquoted
from host_adapters.common.host_files import OwnFile, SharedFile
from host_adapters.common.values import Json, dump_json, text_field
from memlab import MemlabError, Session, Step, digest, is_own_tool, tr


class Cursor(EditorHost):
    name = "cursor"
    title = "Cursor"
    sample_prompt: ClassVar[Json] = {
        "hook_event_name": "beforeSubmitPrompt",
        "conversation_id": "doctor",
        "prompt": "Does this get recorded?",
    }

    def folder(self) -> Path:
        return Path.home() / ".cursor"

    def files(self) -> list[OwnFile]:
        return [SharedFile(self.folder() / name, f"cursor/{name}") for name in ("hooks.json", "mcp.json")]

    def hook(self, payload: Mapping[str, Any]) -> str:
        id = text_field(payload, "conversation_id")
        if id is None:
            raise MemlabError("bad_payload", tr("A hook came without a conversation_id."))
        roots = payload.get("workspace_roots") or [None]
        session = self.session(id, _folder(roots[0]))
        tool = payload.get("tool_name", "").removeprefix("MCP:")
        match payload["hook_event_name"]:
            case "beforeSubmitPrompt":
                self.announcements.end_turn(session)
                return self._prompt(session, payload)
            case "preToolUse" if is_own_tool(tool):
                self.announcements.announce(session, tool, unquoted(payload["tool_input"]))
            case "postToolUse":
                return dump_json(_context(session.pre_step(tool_events(payload, tool, payload.get("tool_output")))))
            case "postToolUseFailure":  # it can add no context, so what worked before comes with the next result
                session.ingest(tool_events(payload, tool, payload.get("error_message"), failed=True))
            case "afterAgentResponse":
                self.announcements.end_turn(session)
                session.ingest([message_event("assistant", payload["text"], _message_id(payload, payload["text"]))])
            case "preCompact":
                session.compacted()
        return ""

    def command_reply(self, text: str) -> str:
        return dump_json({"continue": False, "user_message": text})

    def _prompt(self, session: Session, payload: Json) -> str:
        line = self.typed_command(payload)
        if line is not None:
            return self.command_reply(session.command(line).display)
        step = session.pre_step([message_event("user", payload["prompt"], _message_id(payload, payload["prompt"]))])
        return dump_json({"continue": True, **_context(step)})


def _message_id(payload: Json, text: str) -> str | None:
    """A generation lasts from one prompt to the next, and may have several answers."""
    generation = text_field(payload, "generation_id")
    if generation:
        return f"{generation}-{digest(text, 6)}"
    return None


def _context(step: Step) -> dict[str, str]:
    if step.packet:
        return {"additional_context": step.packet.text}
    return {}


def _folder(root: str | None) -> str | None:
    """A root on Windows may be spelled as a URL's path: /c:/work."""
    if root and root[:1] == "/" and root[2:3] == ":":
        return root[1:]
    return root
