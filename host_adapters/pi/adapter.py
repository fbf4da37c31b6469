"""Answers the extension's requests. Each one carries the session's header, and the path of its file."""

import os
from pathlib import Path

from host_adapters.common.jsonl import first_row, plain_name
from host_adapters.common.rewriting import RewritingHost, step_options, step_reply
from host_adapters.common.shim import run
from host_adapters.common.values import Json, text_field
from host_adapters.pi.sessions import conversation_in, conversation_of, inherit
from host_adapters.pi.transcript import Transcript, prompt_events
from memlab import Imported, Session

_EXTENSION = """\
import { memlab } from $hooks/index.js

export default (pi) => memlab(pi, $command)
"""
_PROBE = {
    "event": "step",
    "header": {"id": "doctor", "cwd": "/"},
    "file": "not written yet",
    "shown": [],
    "prompt": {"role": "user", "content": "Recorded?", "timestamp": 1},
}


class Pi(RewritingHost):
    name = "pi"
    title = "pi"
    program = "pi"
    oldest_version = "1.0.3"
    loaders = {"extensions/memlab.js": _EXTENSION}  # noqa: RUF012
    probe = _PROBE

    def config_folder(self) -> Path:
        return Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser()

    def transcripts(self) -> list[Path]:
        return [Path(os.environ.get("PI_CODING_AGENT_SESSION_DIR") or self.config_folder() / "sessions").expanduser()]

    def resume_command(self, facts: Json) -> list[str]:
        return ["pi", "--session", facts.get("pi_id", facts["id"])]

    def import_transcript(self, path: Path) -> Imported | None:
        if plain_name(path).suffix != ".jsonl":
            return None
        header = first_row(path)
        if conversation_of(header) is None:
            return None
        session = self._open(header, path)
        with Transcript(self, session, path) as log:
            log.read()
            log.save()
        return log.imported

    def answer(self, payload: Json) -> Json:
        file = text_field(payload, "file")
        path = Path(file) if file else None
        session = self._open({"type": "session", **payload["header"]}, path)
        if file is None and not self.lab.settings.run_switch:
            session.set_run_switch("no-store", "pi --no-session")
        reply: dict[str, object] = {}
        with Transcript(self, session, path) as log:
            log.catch_up()
            if payload["event"] == "step":
                session.set_run_tools(payload.get("hasTools", True))
                return step_reply(log.step(*prompt_events(payload.get("prompt")), **step_options(payload)))
            log.save()
        if payload["event"] == "new":
            _offer_continue(session, payload)
        if payload["event"] in ("command", "tool"):
            reply = run(session, payload)
        if payload["event"] != "tool":
            reply["notice"] = session.notice()
        return reply

    def _open(self, header: Json, path: Path | None) -> Session:
        session = self.session(conversation_of(header) or "", header["cwd"])
        if session.id != header["id"]:
            session.set_facts(pi_id=header["id"])
        if not session.cursor:
            inherit(self, session, header, path)
        return session


def _offer_continue(session: Session, payload: Json) -> None:
    previous = conversation_in(text_field(payload, "previous"))
    offer = session.offer_continue(previous) if previous else None
    if offer:
        session.notify(offer)
