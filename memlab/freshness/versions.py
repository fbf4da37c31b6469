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
from memlab.store.records import FileVersion, Records

State = Literal["current", "changed", "gone", "unsure", "unchecked"]

_OLD_ENOUGH = 600  # seconds. An event may come late and without its time, so a younger file is compared too
_TICK = 2  # seconds: two writes this close can leave a file the same time


class Checked(NamedTuple):
    record: Record
    path: str
    state: State


def note_versions(conversation: Conversation, records: Sequence[Record]) -> None:
    assert conversation.workspace
    store = conversation.store
    workspace = Workspace(conversation.workspace)
    versions = []
    for record in records:
        name = _file_name(store, workspace, record)
        if name is not None:
            versions.append(_version_seen(store, workspace, record, name))
    if versions:
        conversation.writer.submit(AddFileVersions(versions))


def _version_seen(store: Records, workspace: Workspace, record: Record, name: str) -> FileVersion:
    """Describe the file as it is now if that is what the record saw. Otherwise give only its name."""
    if record.kind == "tool_result":
        file = workspace.file(name)
        if isinstance(file, File):
            age = record.at - file.modified / 1e9
            if age > _OLD_ENOUGH or (age >= 0 and _compare(store, record, file) != "differs"):
                return FileVersion(record.seq, name, file.size, file.modified, file.digest)
    return FileVersion(record.seq, name)


def check(store: Records, workspace: Workspace, records: Sequence[Record]) -> Iterator[Checked]:
    """Give the state of each of the records that holds the content of a file in the workspace."""
    records = [record for record in records if may_hold_file(record)]
    noted = store.file_versions(record.seq for record in records)
    for record in records:
        version = noted.get(record.seq)
        if version is None:  # it came through the spool, or holds no file
            name = _file_name(store, workspace, record)
            if not name:
                continue
            version = FileVersion(record.seq, name)
        file = workspace.file(version.path)
        if not isinstance(file, File):
            yield Checked(record, version.path, file)
        elif version.modified is None:
            yield Checked(record, version.path, _state_by_text(store, record, file))
        else:
            yield Checked(record, version.path, _state_by_version(record, version, file))


def _file_name(store: Records, workspace: Workspace, record: Record) -> str | None:
    given = named_path(record, arguments(store, record))
    if not given:
        return None
    name = workspace.name(given)
    if name and by_shell(record) and not isinstance(workspace.file(name), File):
        return None  # the shell may have been in another folder
    return name


def _state_by_text(store: Records, record: Record, file: File) -> State:
    match = _compare(store, record, file)
    if match == "differs":
        return "changed"
    if match == "whole" or file.modified / 1e9 <= record.at:
        return "current"
    return "unsure"


def _state_by_version(record: Record, version: FileVersion, file: File) -> State:
    if file.size != version.size:
        return "changed"
    if file.modified == version.modified and (record.at - file.modified / 1e9 > _TICK or not version.digest):
        return "current"
    if not version.digest or not file.digest:
        return "unsure"
    if file.digest == version.digest:
        return "current"
    return "changed"


def _compare(store: Records, record: Record, file: File) -> Match:
    if record.altered == "image" or record.size > 2 * MOST_BYTES or file.text is None:
        return "unknown"
    if record.kind != "tool_call":
        return compare(store.text(record.seq), file.text)
    written = arguments(store, record).get("content")
    if not isinstance(written, str):
        return "unknown"
    return compare(written, file.text)
