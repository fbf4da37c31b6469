"""The version of a file that a record saw, and what has become of that file.

A version is noted only if the file has not changed between the read and its event. Otherwise the record's own text
stands for the version. Nothing is noted later, so a check can never make a stale record current.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from memlab.freshness.compare import Match, compare
from memlab.freshness.tools import by_shell, may_hold_file, named_path
from memlab.freshness.workspace import MOST_BYTES, File, Workspace
from memlab.runtime.calls import arguments
from memlab.runtime.conversation import Conversation
from memlab.store.changes import AddFileVersions
from memlab.store.record import Record
from memlab.store.records import FileVersion, Store

State = Literal["current", "changed", "gone", "unsure", "unchecked"]

_SETTLED = 600  # seconds. An event may come late and without its time, so a file younger than this is compared too
_TICK = 2  # seconds: two writes this close can leave a file the same time


class Checked(NamedTuple):
    record: Record
    path: str
    state: State


def note(conversation: Conversation, records: Sequence[Record]) -> None:
    assert conversation.workspace
    store, workspace = conversation.store, Workspace(conversation.workspace)
    versions = []
    for record in records:
        if (name := _name(store, workspace, record)) is None:
            continue
        version = FileVersion(record.seq, name)
        if record.kind == "tool_result" and isinstance(file := workspace.file(name), File):
            age = record.at - file.modified / 1e9
            if age > _SETTLED or (age >= 0 and _compare(store, record, file) != "differs"):
                version = FileVersion(record.seq, name, file.size, file.modified, file.digest)
        versions.append(version)
    if versions:
        conversation.writer.submit(AddFileVersions(versions))


def check(store: Store, workspace: Workspace, records: Sequence[Record]) -> Iterator[Checked]:
    """Those of the records that hold the content of a file in the workspace, each with its state."""
    records = [record for record in records if may_hold_file(record)]
    noted = store.file_versions(record.seq for record in records)
    for record in records:
        version = noted.get(record.seq)
        if version is None and (name := _name(store, workspace, record)):  # it came through the spool
            version = FileVersion(record.seq, name)
        if version:
            file = workspace.file(version.path)
            yield Checked(
                record, version.path, _state(store, record, version, file) if isinstance(file, File) else file
            )


def _name(store: Store, workspace: Workspace, record: Record) -> str | None:
    given = named_path(record, arguments(store, record))
    name = workspace.name(given) if given else None
    if name and by_shell(record) and not isinstance(workspace.file(name), File):
        return None  # the shell may have been in another folder
    return name


def _state(store: Store, record: Record, version: FileVersion, file: File) -> State:
    if version.modified is None:
        match = _compare(store, record, file)
        if match in ("whole", "differs"):
            return "current" if match == "whole" else "changed"
        return "current" if file.modified / 1e9 <= record.at else "unsure"
    if file.size != version.size:
        return "changed"
    if file.modified == version.modified and (record.at - file.modified / 1e9 > _TICK or not version.digest):
        return "current"
    if version.digest and file.digest:
        return "current" if file.digest == version.digest else "changed"
    return "unsure"


def _compare(store: Store, record: Record, file: File) -> Match:
    if record.altered == "image" or record.size > 2 * MOST_BYTES or file.text is None:
        return "unknown"
    if record.kind == "tool_call":
        written = arguments(store, record).get("content")
        return compare(written, file.text) if isinstance(written, str) else "unknown"
    return compare(store.text(record.seq), file.text)
