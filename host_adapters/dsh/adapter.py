"""Answers the plugin's requests. Each one about a session also carries that session's new log entries."""

from pathlib import Path
from typing import Any

from host_adapters.common.shim import ShimHost, run
from host_adapters.common.values import Json
from host_adapters.dsh import panels, profiles, transcript
from host_adapters.dsh.log import Speaker, call_event_id, events_in, events_of, first_unread, is_compaction
from memlab import RECEIPT_MARK, Check, Event, Imported, Session, Usage


class Dsh(ShimHost):
    name = "dsh"
    title = "DeepSeek Harness"
    archives = True

    def present(self) -> bool:
        return bool(profiles.existing())

    def install(self) -> list[str]:
        return profiles.install(self)

    def uninstall(self) -> list[str]:
        return profiles.uninstall()

    def doctor(self) -> list[Check]:
        return profiles.doctor(self)

    def transcripts(self) -> list[Path]:
        return [profiles.dsh_home() / "sessions"]

    def import_transcript(self, path: Path) -> Imported | None:
        return transcript.read(self, path)

    def answer(self, payload: Json) -> Json:
        event = payload["event"]
        if event == "settings":
            return panels.form(self.lab)

        header, root = payload["header"], payload["root"]
        session, speaker = self.session(root["id"], root.get("cwd"), payload["form"]), Speaker.of(header)
        if event == "open":
            return {"cursor": first_unread(session, header, payload["inherited"], payload.get("lastInherited"))}
        reply: dict[str, Any] = {"stored": _record(session, speaker, payload)}
        match event:
            case "step" if not speaker.agent:
                reply |= _step(session, speaker, payload)
            case "turn-end" if speaker.agent:
                session.agent_ended(speaker.agent)
            case "command" | "tool":
                reply |= run(session, payload)
            case "chip":
                reply |= panels.chip(session, payload.get("line"), payload["form"])
        return reply


def _record(session: Session, speaker: Speaker, payload: Json) -> bool:
    """False if the entries must be sent again."""
    entries = payload.get("events", ())
    events: list[Event] = []
    for entry in entries:
        with session.conversation.faults.guard("dsh log"):  # one that cannot be read must not hold up the rest
            events += events_in(entry, speaker)
    # With nothing to store, nothing is written: the chip asks about every blank conversation.
    if entries and session.ingest(events, cursor=None if speaker.agent else payload["cursor"]).lost:
        return False
    if "surface" in payload and not speaker.agent:
        if any(map(is_compaction, entries)):
            visible, receipts = _seen(payload["surface"])
            session.compacted(keep=visible + receipts)
        if plan := _approved_plan(events, payload["surface"]):
            session.approve_plan(plan)
    return True


def _step(session: Session, speaker: Speaker, payload: Json) -> Json:
    # These messages open the step, and reach the log only after it.
    incoming = [event for message in payload["incoming"] for event in events_of(message, speaker)]
    visible, receipts = _seen(payload["surface"])
    plan = payload.get("plan")
    step = session.pre_step(
        incoming,
        visible=visible + [event.id for event in incoming],
        receipts=receipts,
        planning=plan and plan["active"] != plan["pending"],  # pending: the user has asked for the opposite
        usage=_usage(payload.get("contextPressure", {}), payload.get("tokenUsage", {})),
    )
    return {
        "packet": step.packet and {"id": step.packet.id, "text": step.packet.text},
        "replacements": {id: text for id, text in step.replacements.items() if id not in step.restored},
        "restored": step.restored,  # by id: the exact original is in DSH's own log
        "messages": step.messages,
        "notice": step.notice,
        "deadlineMs": session.settings.deadline_ms,
    }


def _seen(surface: list[Json]) -> tuple[list[str], list[str]]:
    """What the model sees whole, and what as our receipts. A result that DSH has trimmed is neither."""
    visible = [node["id"] for node in surface if "shown" not in node]
    visible += [call_event_id(node["id"], call["id"]) for node in surface for call in node["calls"]]
    return visible, [node["id"] for node in surface if node.get("shown", "").startswith(RECEIPT_MARK)]


def _approved_plan(events: list[Event], surface: list[Json]) -> str | None:
    """The call of exit_plan_mode, which holds the plan, if one of these results says that the user approved it."""
    approved = {
        event.call_id for event in events if event.kind == "tool_result" and event.text.startswith("Plan approved")
    }
    for node in reversed(surface if approved else ()):
        for call in node["calls"]:
            if call["id"] in approved and call["name"] == "exit_plan_mode":
                return call_event_id(node["id"], call["id"])
    return None


def _usage(pressure: Json, totals: Json) -> Usage:
    return Usage(
        context_tokens=pressure.get("projectedTokens"),
        context_window=pressure.get("contextWindow"),
        input_tokens=totals.get("uncachedInputTokens"),
        cache_read_tokens=totals.get("cacheReadTokens"),
        cache_write_tokens=totals.get("cacheWriteTokens"),
        output_tokens=totals.get("outputTokens"),
    )
