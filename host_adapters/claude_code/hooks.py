"""What each of Claude Code's events does in one conversation. Any subset of them makes sense."""

import os
import time

from host_adapters.claude_code import messages
from host_adapters.claude_code.follower import Transcript
from host_adapters.claude_code.payload import Payload
from host_adapters.common.replies import block, for_step
from memlab import Event, command_in


class Hook:
    def __init__(self, payload: Payload, log: Transcript) -> None:
        self.payload = payload
        self.log = log
        self.session = log.session
        self.cursor = log.cursor
        self.names_turn = bool(payload.text("prompt_id"))

    def run(self) -> str:
        if is_compaction(self.payload):
            return self._compaction()
        match self.payload.event:
            case "UserPromptSubmit" | "UserPromptExpansion":
                return self._prompt()
            case "PostToolBatch" | "PostToolUse" | "PostToolUseFailure":
                return self._tools()
            case "Stop":
                self._stop()
            case "StopFailure":
                self.cursor.turn = ""
            case "SessionEnd":
                self.cursor.turn = ""
                self.cursor.ended = time.time()
            case "SubagentStop":
                self._agent_stop()
        return self._save()

    def _prompt(self) -> str:
        payload = self.payload
        line = command_in(payload.text("prompt"))
        if line is not None:
            self.log.save()
            return block(payload.event, self.session.command(line).display, suppressOriginalPrompt=True)
        message = messages.prompt(payload.text("prompt"), human=payload.text("source") in ("", "user", "sdk"))
        if message is None or payload.event == "UserPromptExpansion":
            return self._save()
        if payload.agent:
            return self._save(message.event(message.id(payload.agent), payload.agent))
        turn = payload.text("prompt_id") or os.urandom(8).hex()
        if message.role == messages.NOTICE and self.log.path:  # the host rewords some, so its row is the record
            self._begin_round(turn, [])
            return self._save()
        event = self.log.hear(message, turn, self.names_turn)
        self._begin_round(turn, [event])
        if event.kind == "user":
            return self._step(event)
        return self._save(event)

    def _tools(self) -> str:
        events = self.payload.tool_events()
        if self.payload.agent:
            return self._save(*events)
        for event in events:
            self.log.expect(event.id, event.id)
        self._begin_round(self._turn(), events)
        answer = self._step(*events)
        for event in events:
            if event.tool == "ExitPlanMode" and event.kind == "tool_result" and not event.is_error:
                self.session.approve_plan(event.id)  # the result quotes the plan as the user left it
        return answer

    def _stop(self) -> None:
        message = messages.answer(self.payload.text("last_assistant_message"))
        if message:
            self.log.pending.append(self.log.hear(message, self._turn(), self.names_turn))
        self._begin_round("", [])

    def _agent_stop(self) -> None:
        agent = self.payload.agent
        if not agent or self.payload.fields.get("agent_type") == "":  # the host's own helpers have no type
            return
        log = Transcript(self.log.host, self.session, self.payload.path("agent_transcript_path"), agent)
        message = messages.answer(self.payload.text("last_assistant_message"))
        if message:
            self.log.read_agent(log, message.event(message.id(agent), agent))
        else:
            self.log.read_agent(log)

    def _compaction(self) -> str:
        payload, cursor = self.payload, self.cursor
        if payload.text("trigger") == "manual" or payload.text("prompt_id") not in ("", cursor.turn):
            cursor.turn = ""
        # PreCompact does not promise a compaction, so it counts only where no transcript will tell.
        happened = payload.event != "PreCompact" or self.log.path is None
        cursor.rewritten = bool(payload.text("memlab_rewritten"))
        if happened and not cursor.rewritten:  # otherwise the rows will say what the mod has kept
            self.log.compacting(mid_turn=bool(cursor.turn))
        if payload.event == "SessionStart" and cursor.turn:
            return self._step()
        return self._save()

    def _turn(self) -> str:
        return self.payload.text("prompt_id") or self.cursor.turn or os.urandom(8).hex()

    def _begin_round(self, turn: str, events: list[Event]) -> None:
        self.cursor.turn = turn
        self.cursor.round = [event.id for event in events]
        self.cursor.compacted = False

    def _step(self, *events: Event) -> str:
        """Record the events, and answer with any packet."""
        return for_step(self.payload.event, self.log.step(*events, planning=self.payload.planning))

    def _save(self, *events: Event) -> str:
        """Record the events, and answer with nothing."""
        self.log.save(*events)
        return ""


def is_compaction(payload: Payload) -> bool:
    """Whether the hook reports a compaction of the conversation itself, not of a subagent."""
    started = payload.event == "SessionStart" and payload.text("source") == "compact"
    return (started or payload.event in ("PreCompact", "PostCompact")) and not payload.agent
