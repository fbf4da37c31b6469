"""Answers the plugin's requests. Each one about a session also carries that session's messages since its cursor."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from host_adapters.common.neighbours import last_used
from host_adapters.common.shim import ShimHost, run
from host_adapters.common.tally import Tally
from host_adapters.common.values import MALFORMED, Json
from host_adapters.opencode import loader
from host_adapters.opencode.messages import RESULT, created, events_in, finished, is_summary, shown_ids
from memlab import Check, Event, Imported, Session, Usage


def config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"


class OpenCode(ShimHost):
    name = "opencode"
    title = "OpenCode"
    archives = True
    keeps_receipts = False

    def present(self) -> bool:
        return config_folder().is_dir()

    def install(self) -> list[str]:
        return loader.install(self, config_folder())

    def uninstall(self) -> list[str]:
        return loader.uninstall(config_folder())

    def doctor(self) -> list[Check]:
        return loader.doctor(self, config_folder())

    def import_transcript(self, path: Path) -> Imported | None:
        """A file from `opencode export`. OpenCode itself keeps its sessions in a database."""
        if path.suffix.lower() != ".json":
            return None
        try:
            export = json.loads(path.read_bytes())
            info, messages = export["info"], export["messages"]
            root, agent = (info["parentID"], info["id"]) if info.get("parentID") else (info["id"], None)
            session = self.session(root, info["directory"])
        except (ValueError, LookupError, TypeError):
            return None
        if not agent and not session.cursor:
            _begin(session, info, messages)
        tally, events = Tally(), []
        for message in messages:
            try:
                events += list(events_in(message, agent))
            except MALFORMED:
                tally.unreadable += 1
        tally.add(session.ingest(events))
        if agent:
            session.agent_ended(agent)
        return tally.imported(session.id)

    def answer(self, payload: Mapping[str, Any]) -> Json:
        event = payload["event"]
        info, agent = payload["session"], payload.get("agent")
        session = self.session(info["id"], info.get("directory"))
        if event == "open":
            return {"cursor": 0 if agent else session.cursor or 0}
        messages, cursor = payload["messages"], payload["cursor"]
        if not agent and not cursor and not _begin(session, info, messages):
            _offer(session, payload.get("previous"), messages, told=event != "command")
        reply: dict[str, Any] = {"cursor": _record(session, agent, messages, cursor)}
        match event:
            case "step" if not agent:
                reply |= _step(session, payload)
            case "idle" if agent:
                session.agent_ended(agent)
            case "command" | "tool":
                reply |= run(session, payload)
        return reply


def _begin(session: Session, info: Json, messages: list[Json]) -> bool:
    """True for a fork, which has messages older than itself. It names no parent, but begins as its parent did."""
    if not messages:
        return False
    session.conversation.manifest.describe(began=created(messages[0]))
    inherited = [message for message in messages if created(message) < info["time"]["created"]]
    if inherited and (parent := last_used(session, began=created(messages[0]))):
        last = next((events[-1] for message in reversed(inherited) if (events := list(events_in(message)))), None)
        session.fork_from(parent, last.id if last else "none")
    return bool(inherited)


def _offer(session: Session, previous: str | None, messages: list[Json], told: bool) -> None:
    """After /new, the session exists only from its first prompt or command."""
    fresh = not any(map(finished, messages))
    if fresh and previous and previous != session.id and (offer := session.offer_continue(previous)) and told:
        session.conversation.notices.add(offer)


def _record(session: Session, agent: str | None, messages: list[Json], cursor: int) -> int:
    """Returns the time up to which messages need not be sent again."""
    events: list[Event] = []
    for message in messages:
        with session.conversation.faults.guard("opencode message"):  # one that cannot be read must not hold up the rest
            events += events_in(message, agent)
    done = [message for message in messages if finished(message)]
    reached = max(map(created, done), default=cursor)
    if session.ingest(events, cursor=None if agent or reached == cursor else reached).lost:
        return cursor
    if not agent and any(map(is_summary, done)):
        session.compacted([])  # the next step says what has left
    return reached


def _step(session: Session, payload: Mapping[str, Any]) -> Json:
    step = session.pre_step(
        events_in(payload["prompt"]) if payload.get("prompt") else (),
        visible=shown_ids(payload["shown"]),
        planning=payload.get("planning"),
        usage=Usage(payload.get("contextTokens"), payload.get("contextWindow")),
    )
    # Each request starts from the originals, so a result comes back by getting no receipt.
    receipts = {id.removeprefix(RESULT): text for id, text in step.replacements.items() if id not in step.restored}
    return {
        "packet": step.packet and step.packet.text,
        "receipts": receipts,
        "restored": step.messages,
        "notice": step.notice,
    }
