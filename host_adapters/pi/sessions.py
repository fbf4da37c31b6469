"""Names a session by its file's header, and gives a fork its parent's past and settings."""

import re
from contextlib import suppress
from pathlib import Path

from host_adapters.common.jsonl import Rows, first_row
from host_adapters.common.rewriting import fork
from host_adapters.common.values import MALFORMED, Json, text_field, time_field
from host_adapters.pi.transcript import Messages
from memlab import Host, Session, digest

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def conversation_of(header: Json) -> str | None:
    """Return None if this is no header of pi's. An id that the user chose is unique only within its folder."""
    id, folder = text_field(header, "id"), text_field(header, "cwd")
    if header.get("type") != "session" or id is None or folder is None:
        return None
    if _UUID.fullmatch(id):
        return id
    return f"{id}-{digest(folder, 8)}"


def conversation_in(file: str | None) -> str | None:
    """Name the session in a file. If that is gone, its name still ends with an id of pi's own making."""
    if file is None:
        return None
    with suppress(OSError):
        return conversation_of(first_row(Path(file)))
    found = _UUID.search(Path(file).name)
    return found[0] if found else None


def inherit(host: Host, session: Session, header: Json, path: Path | None) -> None:
    """A fork's file begins with copies of its parent's entries, which are older than its header."""
    parent, forked = conversation_in(text_field(header, "parentSession")), time_field(header, "timestamp")
    if parent is None or forked is None:
        return
    messages = Messages({})
    inherited: list[str] = []
    for row in Rows(path) if path and path.is_file() else ():
        with suppress(*MALFORMED):
            inherited += [event.id for event in messages.events_in(row["message"]) if event.at and event.at <= forked]
    fork(host, session, parent, inherited, forked)
