"""Reads a session log from disk, for `memlab import`. It shares its events and its cursor with the live path."""

import glob
from contextlib import suppress
from pathlib import Path

from host_adapters.common.jsonl import Rows
from host_adapters.common.tally import Tally
from host_adapters.common.values import MALFORMED, Json
from host_adapters.dsh.log import Speaker, events_in, first_unread, is_compaction, message_of
from memlab import Event, Host, Imported, MemlabError, Session

VERSION = 4
_BATCH = 1_000_000  # characters


def read(host: Host, path: Path) -> Imported | None:
    if not (header := _header(path)):
        return None
    if header["version"] != VERSION:
        if any(path.parent.glob(f"session.v{VERSION}.jsonl*")):
            return None  # DSH keeps the old file beside the upgraded one
        raise MemlabError(
            "unknown_format", f"This DSH log has version {header['version']}; memlab reads {VERSION}, from DSH 0.2."
        )
    root = _root(path, header)
    session = host.session(root["id"], cwd if isinstance(cwd := root.get("cwd"), str) else None)
    start = first_unread(session, header, *(_inheritance(path) if header.get("isSeeded") else (0, None)))
    return _ingest(session, Speaker.of(header), Rows(path), start).imported(session.id)


def _ingest(session: Session, speaker: Speaker, rows: Rows, start: int) -> Tally:
    tally = Tally()
    batch: list[Event] = []
    size, cursor, surface = 0, start, _Surface()

    def flush() -> None:
        # The cursor stops at the first gap, so that a mended file is read from there.
        whole = not (speaker.agent or rows.unreadable or tally.unreadable or tally.lost)
        tally.add(session.ingest(batch, cursor=cursor if whole else None))
        batch.clear()

    for entry in rows:
        try:
            events = events_in(entry, speaker)
            surface.add(entry, [event.id for event in events])
            if events and entry["seq"] >= start:
                batch += events
                size += sum(len(event.text) for event in events)
                cursor = max(cursor, int(entry["seq"]) + 1)
        except MALFORMED:
            tally.unreadable += 1
        if size > _BATCH:
            flush()
            size = 0
    if batch:
        flush()
    if speaker.agent:
        session.agent_ended(speaker.agent)
    elif surface.compacted and tally.stored:
        session.compacted(surface.compacted)
    tally.unreadable += rows.unreadable
    return tally


class _Surface:
    """Replays what the model saw, to learn which events were compacted away."""

    def __init__(self) -> None:
        self._seqs: list[int] = []
        self._ids: list[list[str]] = []
        self.compacted: list[str] = []

    def add(self, entry: Json, ids: list[str]) -> None:
        if not (operation := entry.get("surfaceOp")):
            return
        span = slice(len(self._seqs), None)
        if operation != "append":
            span = slice(self._seqs.index(operation["startSeq"]), self._seqs.index(operation["endSeq"]) + 1)
            ids = [id for node in self._ids[span] for id in node]
            if is_compaction(entry):
                self.compacted += ids
                ids = []
        self._seqs[span], self._ids[span] = [entry["seq"]], [ids]


def _header(path: Path) -> Json | None:
    first = next(iter(Rows(path)), {})
    ours = first.get("type") == "session" and isinstance(first.get("id"), str) and "createdAt" in first
    return first if ours and isinstance(first.get("version"), int) else None


def _root(path: Path, header: Json) -> Json:
    """A subagent's ancestors lie in sibling folders, under any project of the same DSH home."""
    projects, seen = path.absolute().parent.parent.parent, set()
    while header.get("origin") == "subagent" and (parent := header.get("parentSession")) and str(parent) not in seen:
        seen.add(parent := str(parent))
        logs = projects.glob(f"*/{glob.escape(Path(parent).name)}/session.v{VERSION}.jsonl*")
        header = next(filter(None, map(_header, logs)), {"id": parent})
    return header


def _inheritance(path: Path) -> tuple[int, str | None]:
    """How many entries a fork copied from its parent, and the last message among them."""
    found: tuple[int, str | None] = 0, None
    message = None
    for entry in Rows(path):
        with suppress(*MALFORMED):
            if entry["type"] == "session/end-seed" and entry["data"].get("inherited"):
                found = int(entry["seq"]), message
            elif entry.get("surfaceOp") == "append":
                message = str(message_of(entry)["id"])
    return found
