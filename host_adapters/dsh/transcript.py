"""Reads session logs from disk, for `memlab import`. It shares its events and its cursor with the live path."""

from contextlib import suppress
from datetime import timedelta
from itertools import groupby
from pathlib import Path

from host_adapters.common.jsonl import Rows
from host_adapters.common.values import MALFORMED, Json, text_field
from host_adapters.dsh.headers import LOG_NAME, VERSION, find_header, read_header, root_header
from host_adapters.dsh.log import (
    SessionLog,
    first_unread,
    is_compaction,
    is_withheld,
    kind_skipped,
    message_of,
    time_of,
)
from host_adapters.dsh.watched import FOLDER, Watched
from memlab import Event, Host, Imported, MemlabError, Session, tr


def read(host: Host, path: Path, dsh_home: Path) -> Imported | None:
    header = read_header(path)
    if header is None:
        return None
    if header["version"] != VERSION:
        if any(path.parent.glob(LOG_NAME)):
            return None  # DSH keeps the old file beside the upgraded one
        message = tr(
            "This DSH log has version {found}; memlab reads {known}, from DSH 0.2.",
            found=header["version"],
            known=VERSION,
        )
        raise MemlabError("unknown_format", message)
    sessions = path.absolute().parent.parent.parent
    watched = sessions.parent / FOLDER
    if not watched.is_dir() and find_header(dsh_home / "sessions", header["id"]):  # it is a copy of a log there
        watched = dsh_home / FOLDER
    session = _session(host, sessions, header)
    log = _LogFile(host, session, header, Watched(watched, header), path)
    log.start_at(first_unread(session, header, *_inheritance(path, header)))
    log.read()
    log.save()
    log.note_title()
    if log.agent:
        session.agent_ended(log.agent)
    elif log.surface.compacted and log.stored:
        session.compacted(log.surface.compacted)
    return log.imported


def exclude_unwatched(host: Host, dsh_home: Path) -> None:
    """Have memlab itself keep out what the plugin has withheld, so that the plugin's list can be deleted."""
    if not (dsh_home / FOLDER).is_dir():
        return
    for path in (dsh_home / "sessions").glob(f"*/*/{LOG_NAME}"):
        header = read_header(path)
        if header is None:
            continue
        watched = Watched(dsh_home / FOLDER, header)
        if path.stat().st_mtime * 1000 < watched.since:
            continue
        session = _session(host, dsh_home / "sessions", header)
        messages = []
        for entry in Rows(path):
            with suppress(*MALFORMED):
                if entry.get("surfaceOp") == "append":
                    messages.append((is_withheld(entry, watched), time_of(entry["time"])))
        for withheld, run in groupby(messages, key=lambda message: message[0]):
            times = [time for _, time in run]
            if withheld:
                session.exclude(min(times), max(times) + timedelta(milliseconds=0.5))
        if watched.is_switching_off:
            session.command("off")


def _session(host: Host, sessions: Path, header: Json) -> Session:
    root = root_header(sessions, header)
    return host.session(root["id"], text_field(root, "cwd"))


class _LogFile(SessionLog):
    """Reads a whole file, since only its start tells what a compaction took away."""

    def start_at(self, seq: int) -> None:
        self.surface = _Surface()
        self._start = seq
        self._unbroken_to = 0  # the cursor stops at the first gap, so that a repaired file is read from there

    def events_in(self, row: Json) -> list[Event]:
        if row["type"] == "session":
            return []
        events = super().events_in(row)
        self.surface.add(row, [event.id for event in events])
        seq = int(row["seq"])
        if seq == self._unbroken_to:
            self._unbroken_to += 1
        if seq < self._start:
            return []
        if events:
            self.next_seq = max(self._start, self._unbroken_to)
        events = [event for event in events if event.call_id or event.text.strip()]
        if not events and row.get("surfaceOp"):  # only a message has one
            self.skipped[kind_skipped(row, self.watched)] += 1
        return events


class _Surface:
    """Replays what the model saw, to learn which events were compacted away."""

    def __init__(self) -> None:
        self._seqs: list[int] = []
        self._ids: list[list[str]] = []
        self.compacted: list[str] = []

    def add(self, entry: Json, ids: list[str]) -> None:
        operation = entry.get("surfaceOp")
        if not operation:
            return
        span = slice(len(self._seqs), None)
        if operation != "append":
            span = slice(self._seqs.index(operation["startSeq"]), self._seqs.index(operation["endSeq"]) + 1)
            ids = [id for node in self._ids[span] for id in node]
            if is_compaction(entry):
                self.compacted += ids
                ids = []
        self._seqs[span] = [entry["seq"]]
        self._ids[span] = [ids]


def _inheritance(path: Path, header: Json) -> tuple[int, str | None]:
    """Return how many entries a fork copied from its parent, and the id of the last message among them."""
    found: tuple[int, str | None] = 0, None
    if not header.get("isSeeded"):
        return found
    message = None
    for entry in Rows(path):
        with suppress(*MALFORMED):
            if entry["type"] == "session/end-seed" and entry["data"].get("inherited"):
                found = int(entry["seq"]), message
            elif entry.get("surfaceOp") == "append":
                message = str(message_of(entry)["id"])
    return found
