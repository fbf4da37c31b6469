"""Answers TRAE's hooks, in its international and its Chinese edition."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from host_adapters.common.editor import EditorHost, message_event, tool_events, unquoted
from host_adapters.common.host_files import OwnFile, SharedFile
from host_adapters.common.replies import reply
from host_adapters.common.values import Json, session_id, text_field
from memlab import Event, Session, is_own_tool, tr

_EDITIONS = {".trae": "Trae", ".trae-cn": "Trae CN"}  # the folder in the user's home, and that of its settings


class Trae(EditorHost):
    name = "trae"
    title = "TRAE"
    sample_prompt: ClassVar[Json] = {"hook_event_name": "UserPromptSubmit", "session_id": "doctor", "prompt": "Hello."}

    def folder(self) -> Path:
        return _folders()[0]

    def files(self) -> list[OwnFile]:
        files: list[OwnFile] = []
        for folder in _folders():
            servers = _settings_root() / _EDITIONS[folder.name] / "User" / "mcp.json"
            files += [SharedFile(folder / "hooks.json", "trae/hooks.json"), SharedFile(servers, "trae/mcp.json")]
        return files

    def install(self) -> list[str]:
        enable = tr(
            "In TRAE, open Settings > Hooks, enable the global hooks, and let them run outside the sandbox, "
            "from which they may not reach memlab's data folder."
        )
        return [*super().install(), enable]

    def hook(self, payload: Mapping[str, Any]) -> str:
        session = self.session(session_id(payload), text_field(payload, "cwd"))
        event = payload["hook_event_name"]
        match event:
            case "UserPromptSubmit":
                self.announcements.end_turn(session)
                line = self.typed_command(payload)
                if line is not None:
                    return self.command_reply(session.command(line).display)
                return _step(session, event, [message_event("user", payload["prompt"])])
            case "PreToolUse" if is_own_tool(payload["tool_name"]):
                self.announcements.announce(session, payload["tool_name"], unquoted(payload["tool_input"]))
            case "PostToolUse":
                return _step(session, event, tool_events(payload, payload["tool_name"], payload.get("tool_response")))
            case "Stop":
                self.announcements.end_turn(session)
                session.ingest([message_event("assistant", payload.get("last_assistant_message") or "")])
        return ""


def _step(session: Session, event: str, events: list[Event]) -> str:
    packet = session.pre_step(events).packet
    return reply(event, context=packet.text if packet else None)


def _folders() -> list[Path]:
    """List the editions that the user has, or else the international one."""
    folders = [Path.home() / name for name in _EDITIONS]
    return [folder for folder in folders if folder.is_dir()] or folders[:1]


def _settings_root() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA") or Path.home() / "AppData" / "Roaming")
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
