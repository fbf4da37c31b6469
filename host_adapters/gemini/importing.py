"""Imports a chat file: a journal, or the one JSON object that older versions of Gemini CLI wrote."""

from pathlib import Path
from typing import Any

from host_adapters.common.jsonl import Rows, first_row
from host_adapters.common.values import Json, as_object, parse_json, text_field
from host_adapters.gemini.follower import Chat
from host_adapters.gemini.transcript import history_in
from memlab import Host, Imported, digest


def read(host: Host, path: Path) -> Imported | None:
    whole = _whole_chat(path)
    header = whole or first_row(path)
    id = text_field(header, "sessionId")
    if id is None or "projectHash" not in header:
        return None
    agent = None
    if header.get("kind") == "subagent":
        agent, session = id, host.session(path.parent.name)
    else:
        session = host.session(id, _workspace(host, path, header))
    log: Chat
    if whole:
        log = _OldChat(host, session, None, agent)
        log.take_chat(whole)
    else:
        log = Chat(host, session, path, agent)
        if log.offset and not any(map(_has_answer, Rows(path))):
            return log.imported  # the empty file that a resume leaves beside the real one
        log.read()
    if agent:
        log.save(*log.reader.finish())
        session.agent_ended(agent)
    else:
        log.end_turn()
    return log.imported


def _workspace(host: Host, path: Path, header: Json) -> str | None:
    """Older versions name the project only by a hash of its path, which may be that of a folder known to memlab."""
    marker = path.parent.with_name(".project_root")
    if marker.is_file():
        return marker.read_text("utf-8").strip()
    known = {str(Path.cwd()), *(facts["workspace"] for facts in host.lab.conversations() if facts.get("workspace"))}
    return next((folder for folder in known if digest(folder, 64) == header["projectHash"]), None)


def _has_answer(row: Json) -> bool:
    return any(as_object(message).get("model") for message in history_in(row) or [row])


def _whole_chat(path: Path) -> Json:
    """Return the file's object, or an empty one if it is no such chat. Raise ValueError for one that is damaged."""
    if path.suffix.lower() != ".json":
        return {}
    content = path.read_bytes()
    if b'"projectHash"' not in content or b'"messages"' not in content:
        return {}
    chat = as_object(parse_json(content))
    if isinstance(chat.get("messages"), list):
        return chat
    return {}


class _OldChat(Chat):
    """Has no cursor: the file is written anew each time, and a resume goes on in a journal, whose cursor must stay."""

    def load_cursor(self, saved: Any) -> None:
        super().load_cursor(None)

    def dump_cursor(self) -> None:
        return None

    def take_chat(self, chat: Json) -> None:
        """Those versions wrote no copies, so each answer is the real model's, also where it names none."""
        for message in map(as_object, chat["messages"]):
            if message.get("type") == "gemini" and not message.get("model"):
                message = {**message, "model": "gemini"}
            self.take({"type": None, **message})
        self.take({"$set": {"summary": chat.get("summary")}})
