"""Finds the chat whose messages `--session-file` or `/chat resume` has copied into this one."""

from collections.abc import Iterator, Set
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from host_adapters.common.jsonl import Rows, first_row
from host_adapters.common.values import MALFORMED, as_object, parse_json, text_field
from host_adapters.gemini import messages
from host_adapters.gemini.replay import Replay, message_key
from host_adapters.gemini.transcript import Reader

_IMPORTED = "Imported session from "
_MOST_ANCESTORS = 20


class Parent(NamedTuple):
    chat: str
    last_event: str  # the last of its events that was copied


def ancestors(path: Path, workspace: Path) -> list[str]:
    """List the chat that `--session-file` has made this one from, then the one that that was made from, and so on."""
    found: list[str] = []
    while len(found) < _MOST_ANCESTORS:
        notes = [str(row.get("content")) for row in islice(Rows(path), 2) if row.get("type") == "info"]
        if not notes or not notes[0].startswith(_IMPORTED):
            break
        path = workspace / notes[0].removeprefix(_IMPORTED)
        chat = _chat_in(path)
        if chat is None:
            break
        found.append(chat)
    return found


def copied_events(path: Path, reader: Reader) -> list[str]:
    """The copied rows are those that are older than the file."""
    began = first_row(path).get("startTime", "")
    copied = []
    for row in Rows(path):
        if row.get("model") and row.get("timestamp", "") >= began:
            break
        with suppress(*MALFORMED):
            copied += [event.id for event in reader.read(row)]
    return copied


def savers_of(path: Path, foreign: Set[str]) -> list[Parent]:
    """List the chats that can have saved a checkpoint whose messages are all among the `foreign` ones of this chat.

    A checkpoint names no chat, so that is any chat which had begun by then and holds all its prompts and answers.
    """
    found: dict[str, Parent] = {}
    for checkpoint in path.parent.parent.glob("checkpoint-*.json"):
        with suppress(*MALFORMED):
            keys = list(_checkpoint_keys(checkpoint))
            if keys and foreign >= set(keys):
                for parent in _chats_that_hold(keys, path, checkpoint.stat().st_mtime):
                    found[parent.chat] = parent
    return list(found.values())


def _checkpoint_keys(checkpoint: Path) -> Iterator[str]:
    saved = parse_json(checkpoint.read_bytes())
    for message in saved if isinstance(saved, list) else saved["history"]:
        text = messages.text_of(message.get("parts"))
        if text and not messages.written_by_host(text):
            yield message_key("user" if message["role"] == "user" else "gemini", text)


def _chats_that_hold(keys: list[str], own: Path, saved_at: float) -> Iterator[Parent]:
    for path in own.parent.glob("*.jsonl"):
        header = first_row(path)
        chat = text_field(header, "sessionId")
        if not chat or path == own or datetime.fromisoformat(header["startTime"]).timestamp() > saved_at:
            continue
        replay = Replay(path, Reader({}, chat))
        said = [key for key in keys if replay.by_text.get(key)]
        if said and all(key in replay.by_text or key in replay.foreign for key in keys):
            yield Parent(chat, max(replay.by_text[said[-1]]))


def _chat_in(path: Path) -> str | None:
    """Gemini CLI takes a journal, or an older chat that is one JSON object."""
    with suppress(OSError, ValueError):
        if path.is_file():
            return text_field(first_row(path), "sessionId") or text_field(
                as_object(parse_json(path.read_bytes())), "sessionId"
            )
    return None
