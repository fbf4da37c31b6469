"""Answers the plugin's requests. Each one about a session also carries that session's new log entries."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from host_adapters.common.shim import ShimHost, run
from host_adapters.common.values import Json, text_field
from host_adapters.dsh import panels, profiles, transcript, watched
from host_adapters.dsh.log import SessionLog, Speaker, call_event_id, events_of, first_unread, is_compaction
from memlab import RECEIPT_MARK, Check, Imported, MemlabError, Session, Usage, current_language, tr


class Dsh(ShimHost):
    name = "dsh"
    title = "DeepSeek Harness"
    archives = True
    program = "dsh"
    oldest_version = "0.2.1"

    def present(self) -> bool:
        return bool(profiles.existing())

    def install(self) -> list[str]:
        return profiles.install(self)

    def uninstall(self) -> list[str]:
        lines = profiles.uninstall()
        transcript.exclude_unwatched(self, profiles.dsh_home())
        watched.remove(profiles.dsh_home())
        return lines

    def doctor(self) -> list[Check]:
        return profiles.doctor(self)

    def transcripts(self) -> list[Path]:
        return [profiles.dsh_home() / "sessions"]

    def import_transcript(self, path: Path) -> Imported | None:
        return transcript.read(self, path, profiles.dsh_home())

    def installed_file(self) -> Path:
        return profiles.dsh_home() / profiles.PACKAGE / "installed.json"

    def resume_command(self, facts: Mapping[str, Any]) -> list[str]:
        """`dsh web` cannot be started at a conversation. This reads the next prompt from the terminal."""
        return ["dsh", "headless", "--session-id", facts["id"], "-"]

    def language(self, payload: Json) -> str | None:
        """Only DSH's page has a language."""
        return text_field(payload, "language")

    def answer(self, payload: Json) -> Json:
        return {**self._answer(payload), "language": current_language()}

    def _answer(self, payload: Json) -> Json:
        event = payload["event"]
        if event == "form-saved":
            self.form_saved(payload["form"])
            return {}
        if event == "settings":
            return panels.form(self.lab)

        root = payload["root"]
        session = self.session(root["id"], root.get("cwd"), payload["form"])
        if payload.get("cwd") not in (None, root.get("cwd")):  # the project that the agent has gone into may be off
            self.session(root["id"], payload["cwd"])
        reply: dict[str, Any] = {}
        if event == "open":
            reply["cursor"] = first_unread(
                session, payload["header"], payload["inherited"], payload.get("lastInherited")
            )
        elif event == "poll":
            reply["revision"] = session.state.revision
        else:
            reply = self._record_and_answer(session, payload)
        return reply | panels.switch(session)

    def _record_and_answer(self, session: Session, payload: Json) -> dict[str, Any]:
        speaker = Speaker.of(payload["header"])
        reply: dict[str, Any] = {"stored": self._record(session, payload)}
        if payload.get("switchOff"):  # after the entries: the plugin has withheld those that came after the click
            reply["switchedOff"] = session.command("off").ok
        if "surface" in payload and payload["event"] not in ("step", "tool") and not speaker.agent:
            session.report(planning=_planning(payload), usage=_usage(payload))
        match payload["event"]:
            case "step" if not speaker.agent:
                reply |= _step(session, speaker, payload)
            case "turn-end" if speaker.agent:
                session.agent_ended(speaker.agent)
            case "command" | "tool":
                reply |= run(session, payload)
            case "chip":
                reply |= panels.chip(session, payload.get("line"))
        return reply

    def _record(self, session: Session, payload: Json) -> bool:
        """Store the request's log entries. Return False if they must be sent again."""
        entries = payload.get("events")
        if not entries:  # nothing is written: the chip asks about every blank conversation
            return True
        log = SessionLog(self, session, payload["header"], watched.Watched(payload.get("watched"), payload["header"]))
        log.cwd = payload.get("batchCwd")
        for entry in entries:
            log.take(entry)
        log.next_seq = payload["cursor"]
        log.save()
        log.note_title()
        if log.unreadable:
            self.report("dsh log", MemlabError("unreadable", tr("An entry of DSH's log could not be read.")))
        if log.lost:
            return False
        if "surface" in payload and not log.agent:
            if any(map(is_compaction, entries)):
                visible, receipts = _seen(payload["surface"])
                session.compacted(keep=visible + receipts)
            plan = _plan_event_id(log.approved_plans, payload["surface"])
            if plan:
                session.approve_plan(plan)
        return True


def _step(session: Session, speaker: Speaker, payload: Json) -> Json:
    # These messages open the step, and reach the log only after it.
    incoming = [event for message in payload["incoming"] for event in events_of(message, speaker)]
    visible, receipts = _seen(payload["surface"])
    step = session.pre_step(
        incoming,
        visible=visible + [event.id for event in incoming],
        receipts=receipts,
        planning=_planning(payload),
        usage=_usage(payload),
    )
    return {
        "packet": {"id": step.packet.id, "text": step.packet.text} if step.packet else None,
        "replacements": {id: text for id, text in step.replacements.items() if id not in step.restored},
        "restored": step.restored,  # by id: the exact original is in DSH's own log
        "messages": step.messages,
        "notice": step.notice,
        "deadlineMs": session.settings.deadline_ms,
    }


def _seen(surface: list[Json]) -> tuple[list[str], list[str]]:
    """List what the model sees whole, and what it sees as our receipts. A result that DSH has trimmed is neither."""
    visible = [node["id"] for node in surface if "shown" not in node]
    visible += [call_event_id(node["id"], call["id"]) for node in surface for call in node["calls"]]
    return visible, [node["id"] for node in surface if node.get("shown", "").startswith(RECEIPT_MARK)]


def _plan_event_id(approved: set[str], surface: list[Json]) -> str | None:
    """Find the call of exit_plan_mode, which holds the plan, among the calls that were answered with an approval."""
    if not approved:
        return None
    for node in reversed(surface):
        for call in node["calls"]:
            if call["id"] in approved and call["name"] == "exit_plan_mode":
                return call_event_id(node["id"], call["id"])
    return None


def _planning(payload: Json) -> bool | None:
    plan = payload.get("plan")
    if not plan:
        return None
    return bool(plan["active"] != plan["pending"])  # pending: the user asked for the opposite


def _usage(payload: Json) -> Usage:
    pressure, totals = payload.get("contextPressure", {}), payload.get("tokenUsage", {})
    return Usage(
        context_tokens=pressure.get("projectedTokens"),
        context_window=pressure.get("contextWindow"),
        input_tokens=totals.get("uncachedInputTokens"),
        cache_read_tokens=totals.get("cacheReadTokens"),
        cache_write_tokens=totals.get("cacheWriteTokens"),
        output_tokens=totals.get("outputTokens"),
    )
