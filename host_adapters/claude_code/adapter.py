"""The host: routes each hook to its conversation, and decides when the transcript is read."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from host_adapters.claude_code import history
from host_adapters.claude_code.binding import Calls
from host_adapters.claude_code.follower import Follower
from host_adapters.claude_code.hooks import Hook, is_compaction
from host_adapters.claude_code.payload import Payload
from host_adapters.common.neighbours import last_used
from host_adapters.common.readers import Readers
from host_adapters.common.replies import reply
from host_adapters.common.values import session_id
from memlab import BaseLab, Check, Host, Imported, Session, is_own_tool

_IN_A_HOOK = 2**21  # bytes of transcript; a longer history is read in the background


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


class ClaudeCode(Host):
    name = "claude-code"
    title = "Claude Code"
    # Otherwise the model must find a tool with ToolSearch before it can follow a packet's hint.
    tool_meta: ClassVar[Mapping[str, Any]] = {"anthropic/alwaysLoad": True}

    def __init__(self, lab: BaseLab) -> None:
        super().__init__(lab)
        self._calls = Calls()
        self._readers = Readers(self, _IN_A_HOOK)
        self._latest = ""  # a server belongs to one terminal, so this is what a /clear leaves

    def hook(self, payload: Mapping[str, Any]) -> str:
        id, fields = session_id(payload), Payload(payload)
        session = self.session(id, fields.text("cwd") or None)
        previous, self._latest = self._latest, id
        if fields.event == "PreToolUse":
            return self._calls.announce(id, fields) if is_own_tool(fields.text("tool_name")) else ""
        if fields.event == "MemlabMod":
            return self._answer_mod(session, fields)
        answer = self._follow(session, fields)
        if fields.event == "SessionStart" and fields.text("source") == "clear":
            left = previous if previous not in ("", id) else last_used(session)
            return reply(fields.event, notice=left and session.offer_continue(left))
        return answer

    def bind(self, tool: str, arguments: Mapping[str, Any], meta: Mapping[str, Any]) -> Session:
        id = self._calls.claim(tool, arguments, meta)
        return self.session(id) if id else super().bind(tool, arguments, meta)

    def present(self) -> bool:
        return config_folder().is_dir()

    def install(self) -> list[str]:
        from host_adapters.claude_code import installer

        return installer.install(self, config_folder())

    def uninstall(self) -> list[str]:
        from host_adapters.claude_code import installer

        return installer.uninstall(config_folder())

    def doctor(self) -> list[Check]:
        from host_adapters.claude_code import installer

        return installer.doctor(self, config_folder())

    def transcripts(self) -> list[Path]:
        return [config_folder() / "projects"]

    def import_transcript(self, path: Path) -> Imported | None:
        return history.import_transcript(self, path)

    def _follow(self, session: Session, payload: Payload) -> str:
        """Read what is new in the transcript, then handle the hook. Only a compaction waits for a long history."""
        waits = is_compaction(payload)
        with self._readers.turn(session.id, wait=waits) as saves:
            follower = Follower(session, payload.transcript)
            with session.conversation.faults.guard("transcript"):
                if saves and (unread := history.backlog(follower)):
                    if waits:
                        history.catch_up(self, follower)
                    elif not self._readers.defer(session, unread, lambda: self._read_all(session, payload.transcript)):
                        history.catch_up(self, follower, _IN_A_HOOK)
            return Hook(payload, follower, saves).run()

    def _read_all(self, session: Session, path: Path | None) -> None:
        follower = Follower(session, path)
        history.catch_up(self, follower)
        follower.save()

    def _answer_mod(self, session: Session, payload: Payload) -> str:
        """The mod asks for the chip's text. With `command` it runs one first; with `forked_at` it reports a fork."""
        answer: dict[str, Any] = {}
        if payload.transcript and isinstance(uuids := payload.value("forked_at"), list):
            follower = Follower(session, None)
            history.fork_at(self, follower, payload.transcript, uuids)
            follower.save()
        if "command" in payload.fields:
            self._follow(session, payload)  # so that `on` and `off` divide the rows where the user sees them do
            result = session.command(payload.text("command"))
            answer = {"text": result.display, "ok": result.ok}
        return json.dumps({**answer, "chip": _chip(session)})


def _chip(session: Session) -> str:
    settings = session.settings
    if not settings.enabled:
        return "memlab paused" if settings.held else "memlab off"
    state = "memlab on" if settings.records else "memlab not storing"
    with session.conversation.faults.guard("chip"):
        last = session.conversation.store.last_recall(with_packet=True)
        hits = len(last.contents["hits"]) + len(last.contents["preface"]) if last else 0
        return f"{state} · {hits} hit{'s' * (hits != 1)}" if hits else state
    return "memlab fault: see /memory-lab status"
