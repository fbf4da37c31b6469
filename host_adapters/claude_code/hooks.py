"""What each of Claude Code's events does in one conversation. Any subset of them makes sense."""

import os
import time

from host_adapters.claude_code import messages
from host_adapters.claude_code.follower import Follower
from host_adapters.claude_code.payload import Payload
from host_adapters.common.replies import block, for_step
from memlab import Event, command_in


class Hook:
    def __init__(self, payload: Payload, follower: Follower, saves: bool) -> None:
        """`saves` is False while another thread reads the history, and so owns the cursor."""
        self.payload = payload
        self.follower = follower
        self.session = follower.session
        self.cursor = follower.cursor
        self.saves = saves
        self.named = bool(payload.text("prompt_id"))

    def run(self) -> str:
        payload = self.payload
        if is_compaction(payload):
            return self._compaction()
        match payload.event:
            case "UserPromptSubmit" | "UserPromptExpansion":
                return self._prompt()
            case "PostToolBatch" | "PostToolUse" | "PostToolUseFailure":
                return self._tools()
            case "Stop":
                self._stop()
            case "StopFailure":
                self.cursor.turn = ""
            case "SessionEnd":
                self.cursor.turn, self.cursor.ended = "", time.time()
            case "SubagentStop":
                self._agent_stop()
        self._save()
        return ""

    def _prompt(self) -> str:
        payload, text = self.payload, self.payload.text("prompt")
        if (line := command_in(text)) is not None:
            self._save()
            return block(payload.event, self.session.command(line).display, suppressOriginalPrompt=True)
        message = messages.prompt(text, payload.text("source") in ("", "user", "sdk"))
        if message is None or payload.event == "UserPromptExpansion":
            self._save()
            return ""
        if payload.agent:
            self._save(message.event(message.id(payload.agent), payload.agent))
            return ""
        turn = payload.text("prompt_id") or os.urandom(8).hex()
        if message.role == messages.NOTICE and self.follower.path:  # the host rewords some, so its row is the record
            self._begin_round(turn, [])
            self._save()
            return ""
        event = self.follower.hear(message, turn, self.named)
        self._begin_round(turn, [event])
        if event.kind == "user":
            return self._step(event)
        self._save(event)
        return ""

    def _tools(self) -> str:
        events = self.payload.tool_events()
        if self.payload.agent:
            self._save(*events)
            return ""
        for event in events:
            self.follower.expect(event.id, event.id)
        self._begin_round(self._turn(), events)
        answer = self._step(*events)
        for event in events:
            if event.tool == "ExitPlanMode" and event.kind == "tool_result" and not event.is_error:
                self.session.approve_plan(event.id)  # the result quotes the plan as the user left it
        return answer

    def _stop(self) -> None:
        if message := messages.answer(self.payload.text("last_assistant_message")):
            self.follower.waiting.append(self.follower.hear(message, self._turn(), self.named))
        self._begin_round("", [])

    def _agent_stop(self) -> None:
        payload = self.payload
        if payload.agent and payload.fields.get("agent_type") != "":  # the host's own helpers have no type
            message = messages.answer(payload.text("last_assistant_message"))
            last = [message.event(message.id(payload.agent), payload.agent)] if message else []
            self.follower.read_agent(payload.path("agent_transcript_path"), payload.agent, last)

    def _compaction(self) -> str:
        payload, cursor = self.payload, self.cursor
        if payload.text("trigger") == "manual" or payload.text("prompt_id") not in ("", cursor.turn):
            cursor.turn = ""
        # PreCompact does not promise a compaction, so it counts only where no transcript will tell.
        if payload.event != "PreCompact" or self.follower.path is None:
            self.follower.compacting(mid_turn=bool(cursor.turn))
        if payload.event == "SessionStart" and cursor.turn:
            return self._step()
        self._save()
        return ""

    def _turn(self) -> str:
        return self.payload.text("prompt_id") or self.cursor.turn or os.urandom(8).hex()

    def _begin_round(self, turn: str, events: list[Event]) -> None:
        self.cursor.turn, self.cursor.round, self.cursor.compacted = turn, [event.id for event in events], False

    def _step(self, *events: Event) -> str:
        read = self.follower.waiting
        if any(event.kind == "user" for event in read):  # a step would take it for the prompt to recall for
            self._save()
        cursor = self.cursor.dump() if self.saves and not self.follower.tally.lost else None
        step = self.session.pre_step([*self.follower.take(), *events], planning=self.payload.planning, cursor=cursor)
        return for_step(self.payload.event, step)

    def _save(self, *events: Event) -> None:
        if self.saves:
            self.follower.save(events)
        else:
            self.session.ingest([*self.follower.take(), *events])


def is_compaction(payload: Payload) -> bool:
    """Of the conversation itself, not of a subagent."""
    started = payload.event == "SessionStart" and payload.text("source") == "compact"
    return (started or payload.event in ("PreCompact", "PostCompact")) and not payload.agent
