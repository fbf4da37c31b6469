"""Answers the plugin's requests. Each one about a session also carries that session's messages since its cursor."""

import os
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from host_adapters.common.shim import ShimHost, run
from host_adapters.common.values import MALFORMED, Json, parse_json
from host_adapters.opencode import forks, loader
from host_adapters.opencode.messages import RESULT, Messages, events_in, finished, shown_ids
from memlab import BaseLab, Check, Imported, MemlabError, Session, Usage, tr


def config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"


class OpenCode(ShimHost):
    name = "opencode"
    title = "OpenCode"
    archives = True
    keeps_receipts = False

    def __init__(self, lab: BaseLab) -> None:
        super().__init__(lab)
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)  # by conversation

    def present(self) -> bool:
        return config_folder().is_dir()

    def install(self) -> list[str]:
        return loader.install(self, config_folder())

    def uninstall(self) -> list[str]:
        return loader.uninstall(config_folder())

    def doctor(self) -> list[Check]:
        return loader.doctor(self, config_folder())

    def import_transcript(self, path: Path) -> Imported | None:
        """Read a file from `opencode export`. OpenCode itself keeps its sessions in a database."""
        if path.suffix.lower() != ".json":
            return None
        try:
            export = parse_json(path.read_bytes())
            info, messages = export["info"], list(export["messages"])
            agent = info["id"] if info.get("parentID") else None
            session = self.session(info.get("parentID") or info["id"], info["directory"])
        except (ValueError, LookupError, TypeError, AttributeError):
            return None
        if not agent and not session.cursor:
            with suppress(*MALFORMED):  # counted below
                forks.begin(self, session, info, messages)
        log = Messages(self, session, agent)
        for message in messages:
            log.take(message)
        log.save()
        if agent:
            session.agent_ended(agent)
        return log.imported

    def answer(self, payload: Json) -> Json:
        event = payload["event"]
        if event == "clients":
            from host_adapters.opencode import clients  # only a shared server pays for importing psutil

            return clients.strictest_wish(payload["pid"], payload["port"], _own_word())._asdict()
        info, agent = payload["session"], payload.get("agent")
        session = self.session(info["id"], info.get("directory"))
        if event == "open" and agent:
            return {"cursor": 0}
        if event == "open":
            return {"cursor": session.cursor or 0}
        with self._locks[session.id]:  # a subagent's request must not change the run switch under its parent's
            reply = self._record(session, payload)
            word = payload.get("clientsWord", reply["turnSwitch"])
            _set_run_switch(session, word)
            match event:
                case "step" if not agent and word != "off":  # without an answer the plugin keeps the last receipts
                    reply |= _step(session, payload)
                case "idle" if agent:
                    session.agent_ended(agent)
                case "command":
                    reply |= run(session, payload) | {"notice": session.notice()}
                case "tool":
                    reply |= run(session, payload)
        return reply

    def _record(self, session: Session, payload: Json) -> dict[str, Any]:
        """Store the request's messages. Return where the plugin is to go on, and the present turn's run switch."""
        agent, messages = payload.get("agent"), payload["messages"]
        progress = {"cursor": payload["cursor"], "runSwitch": payload.get("runSwitch", "")}
        _set_run_switch(session, "")
        if not agent and not progress["cursor"] and not forks.begin(self, session, payload["session"], messages):
            _offer_continue(session, payload)
        log = Messages(self, session, agent, progress["cursor"], progress["runSwitch"])
        for message in messages:
            log.take(message)
        log.save()
        if log.unreadable:
            self.report("opencode message", MemlabError("unreadable", tr("A message of OpenCode could not be read.")))
        if not log.lost:
            progress = {"cursor": log.reached, "runSwitch": log.run_switch_there}
            if log.summarized and not agent:
                session.compacted([])  # the next step says what has left
        return progress | {"turnSwitch": log.run_switch}


def _own_word() -> str:
    return os.environ.get("MEMLAB", "").strip().lower()


def _set_run_switch(session: Session, clients_word: str) -> None:
    """Apply the stricter of what the server's own environment and its clients ask for."""
    if clients_word == "off" or (clients_word and _own_word() in ("", "on")):
        session.set_run_switch(clients_word, f"MEMLAB={clients_word} in an attached client")
    else:
        session.set_run_switch(_own_word())


def _offer_continue(session: Session, payload: Json) -> None:
    """Offer it by name, since OpenCode does not say which session was on the screen before /new."""
    previous = payload.get("previous")
    if not isinstance(previous, dict) or any(map(finished, payload["messages"])):
        return
    if session.offer_continue(previous["id"]):
        session.notify(tr('memlab: `/memory-lab continue` makes "{title}" recallable here.', title=previous["title"]))


def _step(session: Session, payload: Json) -> Json:
    step = session.pre_step(
        events_in(payload["prompt"]) if payload.get("prompt") else (),
        visible=shown_ids(payload["shown"]),
        planning=payload.get("planning"),
        usage=Usage(payload.get("contextTokens"), payload.get("contextWindow")),
    )
    # Each request starts from the originals, so a result comes back by getting no receipt.
    receipts = {id.removeprefix(RESULT): text for id, text in step.replacements.items() if id not in step.restored}
    return {
        "packet": step.packet.text if step.packet else None,
        "receipts": receipts,
        "restored": step.messages,
        "notice": step.notice,
    }
