"""Routes each of Claude Code's hooks to its conversation."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from host_adapters.claude_code import mod
from host_adapters.claude_code.binding import TOOL_PREFIX, Calls
from host_adapters.claude_code.follower import Transcript, import_transcript
from host_adapters.claude_code.forks import Origin, possible_parents
from host_adapters.claude_code.hooks import Hook, is_compaction
from host_adapters.claude_code.payload import Payload
from host_adapters.common.clearing import left_in, own_terminal
from host_adapters.common.processes import host_process
from host_adapters.common.replies import block, reply, unanswered_command
from host_adapters.common.values import as_object, dump_json, parse_json, session_id, text_field
from memlab import BaseLab, Check, Host, Imported, Runtime, Session, command_in, is_own_tool

_NO_HISTORY_VARIABLE = "CLAUDE_CODE_SKIP_PROMPT_HISTORY"
_NO_HISTORY_OPTION = "--no-session-persistence"
_MOD_EVENT = "MemlabMod"
_FIRST_WITH_MODS = (2, 1, 287)  # it also hides a tool for apps from the model
# After a mod's compaction, earlier versions resume with every message twice: the copies' rows link to the originals.
_FIRST_TO_ARCHIVE = (2, 1, 347)


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


class ClaudeCode(Host):
    name = "claude-code"
    title = "Claude Code"
    program = "claude"
    oldest_version = "2.1.157"  # the first to load a plugin from skills/
    archives = True
    # Otherwise the model must find a tool with ToolSearch before it can follow a packet's hint.
    tool_meta: ClassVar[Mapping[str, Any]] = {"anthropic/alwaysLoad": True}

    def __init__(self, lab: BaseLab) -> None:
        super().__init__(lab)
        self._calls = Calls()
        self._latest = ""  # a server belongs to one terminal, so this is what a /clear leaves
        self._terminal = own_terminal(lab)
        self._arguments: list[str] = []  # Claude Code's own
        self._no_history: str | None = None
        self._has_tools = lab.runtime is not Runtime.ONE_SHOT  # a tool call is bound by a hook of the same process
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

    def archives_in(self, facts: Mapping[str, Any]) -> bool:
        return bool(facts.get("archives_by_compacting"))

    def lists_hook(self, client: str, version: str) -> bool:
        return client == "claude-code" and _numbers(version) >= _FIRST_WITH_MODS

    def hook(self, payload: Mapping[str, Any]) -> str:
        if "workspace_roots" in payload:  # Cursor and TRAE can run these hooks too, and have adapters of their own
            return ""
        fields = Payload(payload)
        if fields.text("tool_name") == f"{TOOL_PREFIX}hook":  # the mod's own requests raise tool hooks too
            return ""
        session = self.session(session_id(payload), fields.text("cwd") or None)
        previous, self._latest = self._latest, session.id
        self._note_mod(session, fields)
        if fields.event == "PreToolUse":
            if is_own_tool(fields.text("tool_name")):
                return self._calls.announce(session.id, fields)
            return ""
        if fields.event == _MOD_EVENT:
            return self._answer_mod(session, fields)
        session.set_facts(process=self._terminal)
        answer = self._follow(session, fields)
        if fields.event == "SessionStart" and fields.text("source") == "clear":
            return reply(fields.event, notice=self._offer_continue(session, previous))
        return answer

    def language(self, payload: Mapping[str, Any]) -> str | None:
        return self._language

    @cached_property
    def _language(self) -> str | None:
        with suppress(OSError, ValueError):
            return text_field(as_object(parse_json((config_folder() / "settings.json").read_bytes())), "language")
        return None

    def fallback_answer(self, payload: Mapping[str, Any]) -> str:
        fields = Payload(payload)
        if command_in(fields.text("prompt")) is None and "command" not in payload:
            return ""
        text = unanswered_command()
        if fields.event == _MOD_EVENT:
            return dump_json({"text": text, "ok": False})
        return block(fields.event, text, suppressOriginalPrompt=True)

    def bind(self, tool: str, arguments: Mapping[str, Any], meta: Mapping[str, Any]) -> Session:
        id = self._calls.claim(tool, arguments, meta)
        if id:
            return self.session(id)
        return super().bind(tool, arguments, meta)

    def resume_command(self, facts: Mapping[str, Any]) -> list[str]:
        return [self.program, "--resume", facts["id"]]

    def installed_file(self) -> Path:
        from host_adapters.claude_code import installer

        return installer.manifest_path(config_folder())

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

    def _note_mod(self, session: Session, payload: Payload) -> None:
        """The mod adds to each prompt's hook, and to its own requests, the version and whether it has our tools."""
        tools = payload.text("memlab_tools")
        if tools:
            self._has_tools = tools == "yes"
        if payload.event == "PreToolUse":  # only our own tools have this hook. A slow server's come in mid-turn
            self._has_tools = True
        session.set_run_tools(self._has_tools)
        if payload.event in ("UserPromptSubmit", _MOD_EVENT):
            archives = _numbers(payload.text("memlab_version")) >= _FIRST_TO_ARCHIVE  # a run without the mod names none
            if archives != self.archives_in(session.facts):
                session.set_facts(archives=archives, archives_by_compacting=archives)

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
        """Answer with the chip's text, after a command, a compaction or the report of a fork.

        With `results`, the answer also says whether a pass is `due`.
        """
        answer: dict[str, Any] = {}
        uuids = payload.value("forked_at")
        if payload.transcript and isinstance(uuids, list) and not session.settings.run_switch:
            self._start_fork(session, possible_parents(payload.transcript, uuids, self._arguments))
        shown = None
        if "command" in payload.fields or "results" in payload.fields:
            self._follow(session, payload)  # so that `on` and `off` divide the rows where the user sees them do
        if "results" in payload.fields:
            shown = mod.compare(session, payload)
        if "command" in payload.fields:
            result = session.command(payload.text("command"))
            answer = {"text": result.display, "ok": result.ok}
        if shown and self.archives_in(session.facts):
            if "compaction" in payload.fields:
                answer = mod.answer_compaction(session, payload, shown)
            else:
                answer["due"] = session.wants_pass(shown)
        return dump_json({**answer, "chip": mod.chip(session)})

    def _start_fork(self, session: Session, parents: list[Path]) -> None:
        """Of several possible parents none is taken. The fork then gets its past from its own transcript."""
        if len(parents) == 1:
            with Transcript(self, session) as log:
                log.inherit(Origin(parents[0]))
                log.save()
        elif any(not self.session(path.stem).settings.enabled for path in parents):
            session.command("off")


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d{1,9}", version)[:3])


def _asks_for_no_history(arguments: list[str]) -> str | None:
    """Name the switch by which this run keeps Claude Code itself from saving the conversation."""
    if os.environ.get(_NO_HISTORY_VARIABLE, "").strip().lower() in ("1", "true", "yes", "on"):
        return _NO_HISTORY_VARIABLE
    if _NO_HISTORY_OPTION in arguments:
        return _NO_HISTORY_OPTION
    return None
