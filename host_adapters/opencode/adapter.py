"""Answers the plugin's requests. Each one about a session also carries that session's messages since its cursor."""

import os
import sqlite3
import threading
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from host_adapters.common.rewriting import RewritingHost, step_options, step_reply, time_of
from host_adapters.common.shim import run
from host_adapters.common.values import MALFORMED, Json
from host_adapters.opencode import database, forks, importing
from host_adapters.opencode.messages import Messages, events_in, finished
from host_adapters.opencode.version2 import converted
from memlab import BaseLab, Imported, MemlabError, Session, tr

_MAIN_FILE = "plugins/memlab.js"
_PLUGIN = """\
import { memlab, setup } from $hooks/index.js

const command = $command

// OpenCode 1 calls `server`, and OpenCode 2 calls `setup`.
export default { id: 'memlab', server: (input) => memlab(input, command), setup: (context) => setup(context, command) }
"""
_TERMINAL_PLUGIN = """\
import { setup } from $hooks/tui.js

export default { id: 'memlab-terminal', setup }
"""
_PROBE = {
    "event": "idle",
    "session": {"id": "doctor", "time": {"created": 1}},
    "cursor": 0,
    "messages": [{"info": {"role": "user", "time": {"created": 1}}, "parts": [{"type": "text", "text": "Recorded?"}]}],
}
_QUOTED_WHOLE = 1250  # characters of a result that OpenCode 2 keeps where a summary quotes the latest messages


class OpenCode(RewritingHost):
    name = "opencode"
    title = "OpenCode"
    program = "opencode"
    oldest_version = "1.18.33"
    loaders = {_MAIN_FILE: _PLUGIN, "plugins/memlab-terminal/tui.js": _TERMINAL_PLUGIN}  # noqa: RUF012
    probe = _PROBE

    def __init__(self, lab: BaseLab) -> None:
        super().__init__(lab)
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)  # by conversation

    def config_folder(self) -> Path:
        """Version 2 reads only the folder that OPENCODE_CONFIG_DIR names. Version 1 reads both, so one gets memlab."""
        usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"
        chosen = os.environ.get("OPENCODE_CONFIG_DIR")
        if chosen and not (usual / _MAIN_FILE).exists():
            return Path(chosen)
        return usual

    def resume_command(self, facts: Json) -> list[str]:
        return ["opencode", "--session", facts["id"]]

    def transcripts(self) -> list[Path]:
        return database.databases()

    def last_used(self) -> float | None:
        """Go by the sessions, since OpenCode writes to its database also when nobody uses it."""
        times = []
        for path in self.transcripts():
            with suppress(sqlite3.Error), database.opened(path) as source:
                times.append(source.last_message_time() / 1000)
        return max(times, default=None)

    def import_transcript(self, path: Path) -> Imported | list[Imported] | None:
        if path.suffix.lower() == ".json":
            return importing.import_export(self, path)
        if database.is_sqlite(path):
            return importing.import_database(self, path)
        return None

    def answer(self, payload: Json) -> Json:
        event = payload["event"]
        if event == "clients":
            from host_adapters.opencode import clients  # only a shared server pays for importing psutil

            return clients.strictest_wish(payload["pid"], _own_word(), payload.get("elsewhere", ()))._asdict()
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
        agent, messages = payload.get("agent"), _new_messages(session, payload)
        progress = {"cursor": payload["cursor"], "runSwitch": payload.get("runSwitch", "")}
        _set_run_switch(session, "")
        for start, end in payload.get("barred", ()):
            session.exclude(time_of(start), time_of(end + 1))
        if not agent and not progress["cursor"] and not forks.begin(self, session, payload["session"], messages):
            _offer_continue(session, payload.get("previous"), messages)
        log = Messages(self, session, agent, progress["cursor"], progress["runSwitch"])
        log.store(messages, payload.get("title"))
        if log.unreadable:
            self.report("opencode message", MemlabError("unreadable", tr("A message of OpenCode could not be read.")))
        if not log.lost:
            progress = {"cursor": log.reached, "runSwitch": log.run_switch_there}
            if log.summarized and not agent:
                session.compacted([])  # the next step says what has left
        return progress | {"turnSwitch": log.run_switch}


def _new_messages(session: Session, payload: Json) -> list[Json]:
    """Take them from the request, or from the database where the plugin of version 2 may have missed some."""
    if payload.get("gap"):
        id = payload.get("agent") or session.id
        with session.guard("opencode database"):
            for path in database.databases(payload.get("database")):
                with database.opened(path) as source:
                    if source.has(id):
                        return source.messages(id, payload["cursor"])
    return converted(payload["messages"])


def _own_word() -> str:
    return os.environ.get("MEMLAB", "").strip().lower()


def _set_run_switch(session: Session, clients_word: str) -> None:
    """Apply the stricter of what the server's own environment and its clients ask for."""
    if clients_word == "off" or (clients_word and _own_word() in ("", "on")):
        session.set_run_switch(clients_word, f"MEMLAB={clients_word} in an attached client")
    else:
        session.set_run_switch(_own_word())


def _offer_continue(session: Session, previous: object, messages: list[Json]) -> None:
    """Offer it by name, since OpenCode does not say which session was on the screen before /new."""
    if not isinstance(previous, dict) or any(finished(message) for message in messages if message):
        return
    if session.offer_continue(previous["id"]):
        session.notify(tr('memlab: `/memory-lab continue` makes "{title}" recallable here.', title=previous["title"]))


def _step(session: Session, payload: Json) -> Json:
    session.set_run_tools(payload.get("hasTools", True))
    quoted: list[str] = []
    if payload.get("quotedFrom"):
        with session.guard("opencode database"):
            quoted = _quoted_ids(payload.get("database"), session.id, payload["quotedFrom"], payload["shown"][0][0])
    prompt = [payload["prompt"]] if payload.get("prompt") else []
    events = [event for message in converted(prompt) for event in events_in(message)]
    return step_reply(session.pre_step(events, **step_options(payload, quoted)))


@lru_cache(maxsize=16)
def _quoted_ids(chosen: str | None, session: str, first: str, _compacted_at: int) -> list[str]:
    """List the events that the model still sees, word for word, in the summary of OpenCode 2."""
    ids = []
    for path in database.databases(chosen):
        with database.opened(path) as source:
            for message in source.quoted(session, first):
                with suppress(*MALFORMED):
                    events = events_in(message)
                    ids += [one.id for one in events if one.kind != "tool_result" or _is_quoted_whole(one.id, one.text)]
    return ids


def _is_quoted_whole(id: str, text: str) -> bool:
    return len(text) <= _QUOTED_WHOLE and not id.startswith("cut-")
