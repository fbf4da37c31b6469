"""Routes each of Claude Code's hooks to its conversation."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from host_adapters.claude_code.binding import Calls
from host_adapters.claude_code.follower import Transcript, import_transcript
from host_adapters.claude_code.forks import Origin, possible_parents
from host_adapters.claude_code.hooks import Hook, is_compaction
from host_adapters.claude_code.payload import Payload
from host_adapters.common.clearing import left_in, own_terminal
from host_adapters.common.processes import host_process
from host_adapters.common.replies import reply
from host_adapters.common.values import dump_json, session_id
from memlab import BaseLab, Check, Host, Imported, Session, is_own_tool, tr, trn

_NO_HISTORY_VARIABLE = "CLAUDE_CODE_SKIP_PROMPT_HISTORY"
_NO_HISTORY_OPTION = "--no-session-persistence"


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
        self._latest = ""  # a server belongs to one terminal, so this is what a /clear leaves
        self._terminal = own_terminal(lab)
        self._arguments: list[str] = []  # Claude Code's own
        self._no_history: str | None = None
        if lab.runtime.in_host:
            process = host_process()
            if process:
                self._arguments = process.arguments
            self._no_history = _asks_for_no_history(self._arguments)

    def session(self, id: str, workspace: str | None = None, form: Mapping[str, Any] | None = None) -> Session:
        session = super().session(id, workspace, form)
        if self._no_history and not self.lab.settings.run_switch:
            session.set_run_switch("no-store", self._no_history)
        return session

    def hook(self, payload: Mapping[str, Any]) -> str:
        fields = Payload(payload)
        session = self.session(session_id(payload), fields.text("cwd") or None)
        previous, self._latest = self._latest, session.id
        if fields.event == "PreToolUse":
            if is_own_tool(fields.text("tool_name")):
                return self._calls.announce(session.id, fields)
            return ""
        if fields.event == "MemlabMod":
            return self._answer_mod(session, fields)
        session.set_facts(process=self._terminal)
        answer = self._follow(session, fields)
        if fields.event == "SessionStart" and fields.text("source") == "clear":
            return reply(fields.event, notice=self._offer_continue(session, previous))
        return answer

    def bind(self, tool: str, arguments: Mapping[str, Any], meta: Mapping[str, Any]) -> Session:
        id = self._calls.claim(tool, arguments, meta)
        if id:
            return self.session(id)
        return super().bind(tool, arguments, meta)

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
        return import_transcript(self, path)

    def _follow(self, session: Session, payload: Payload) -> str:
        """Read what is new in the transcript, then handle the hook."""
        with Transcript(self, session, payload.transcript) as log:
            if is_compaction(payload):
                log.catch_up()  # what it left unread would later count as said after the compaction
            else:
                log.catch_up(log.hook_bytes)
            return Hook(payload, log).run()

    def _offer_continue(self, session: Session, previous: str) -> str | None:
        left: str | None = previous
        if previous in ("", session.id):
            left = left_in(self._terminal, self, session)
        if left:
            return session.offer_continue(left)
        return None

    def _answer_mod(self, session: Session, payload: Payload) -> str:
        """The mod asks for the chip's text. With `command` it runs one first; with `forked_at` it reports a fork."""
        answer: dict[str, Any] = {}
        uuids = payload.value("forked_at")
        if payload.transcript and isinstance(uuids, list) and not session.settings.run_switch:
            self._start_fork(session, possible_parents(payload.transcript, uuids, self._arguments))
        if "command" in payload.fields:
            self._follow(session, payload)  # so that `on` and `off` divide the rows where the user sees them do
            result = session.command(payload.text("command"))
            answer = {"text": result.display, "ok": result.ok}
        return dump_json({**answer, "chip": _chip(session)})

    def _start_fork(self, session: Session, parents: list[Path]) -> None:
        """Of several possible parents none is taken. The fork then gets its past from its own transcript."""
        if len(parents) == 1:
            with Transcript(self, session) as log:
                log.inherit(Origin(parents[0]))
                log.save()
        elif any(not self.session(path.stem).settings.enabled for path in parents):
            session.command("off")


def _asks_for_no_history(arguments: list[str]) -> str | None:
    """Name the switch by which this run keeps Claude Code itself from saving the conversation."""
    if os.environ.get(_NO_HISTORY_VARIABLE, "").strip().lower() in ("1", "true", "yes", "on"):
        return _NO_HISTORY_VARIABLE
    if _NO_HISTORY_OPTION in arguments:
        return _NO_HISTORY_OPTION
    return None


def _chip(session: Session) -> str:
    settings = session.settings
    if settings.held:
        return tr("memlab paused")
    if not settings.enabled:
        return tr("memlab off")
    with session.guard("chip"):
        hits = session.last_hits
        if not hits:
            if settings.records:
                return tr("memlab on")
            return tr("memlab not storing")
        if settings.records:
            return trn("memlab on · {n} hit", "memlab on · {n} hits", hits)
        return trn("memlab not storing · {n} hit", "memlab not storing · {n} hits", hits)
    return tr("memlab fault: see /memory-lab status")
