"""What a conversation last edited and ran, read straight from its store after a compaction."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from memlab.history import tools
from memlab.history.layout import Layout
from memlab.history.past import Source
from memlab.history.turns import Edit, Place, Run, has_patched, read_edits, read_run
from memlab.runtime.calls import SHELLS
from memlab.runtime.conversation import Conversation
from memlab.store.record import Record
from memlab.store.records import Records
from memlab.types import Hit

_MOST_RECORDS = 1000  # how far back to look
_PROGRESS = 600  # characters
_MOST_FILES = 10
_MOST_COMMANDS = 3
_COMMAND_LENGTH = 90


class _Call(NamedTuple):
    record: Record
    result: Record | None


def progress(conversation: Conversation, layout: Layout, room: int) -> list[Hit]:
    """List the latest edited files and commands whose calls the model no longer sees."""
    store = conversation.store
    source = Source("", (), store, conversation.manifest.get("workspace"))
    calls = _unseen_calls(store)
    files = [hit for hit in map(source.file, _latest_paths(store, calls)) if hit]
    commands = []
    for run in reversed(_latest_runs(store, calls)):
        hit = source.quote(run.call.place, "command", _COMMAND_LENGTH)
        if hit and run.failed:
            commands.append(replace(hit, notes=("failed",)))
        elif hit:
            commands.append(hit)
    room = min(room, _PROGRESS + layout.size([]))
    while (files or commands) and layout.size(files + commands) > room:
        if len(files) > len(commands):
            files.pop()
        else:
            commands.pop(0)
    return files + commands


def _unseen_calls(store: Records) -> list[_Call]:
    """List the latest calls of shells and editing tools that the model no longer sees, newest first."""
    results: dict[str | None, Record] = {}
    calls = []
    for record in reversed(store.uses_of(SHELLS | tools.MAY_EDIT, store.position - _MOST_RECORDS)):
        if record.kind == "tool_result":
            results[record.call_id] = record
        else:
            calls.append(_Call(record, results.pop(record.call_id, None)))
    return [call for call in calls if not call.record.visible]


def _latest_paths(store: Records, calls: Sequence[_Call]) -> list[Place]:
    paths: dict[str, Place] = {}
    for call in calls:
        if len(paths) >= _MOST_FILES:
            break
        for edit in reversed(_edits(store, call)):
            paths.setdefault(edit.path, edit.call.place)
    return list(paths.values())[:_MOST_FILES]


def _edits(store: Records, call: _Call) -> list[Edit]:
    if call.result and call.result.is_error:
        return []
    edits = read_edits(store, call.record)
    if edits and not tools.may_edit(call.record):
        run = _run(store, call)
        if run is None or not has_patched(run):
            return []
    return edits


def _latest_runs(store: Records, calls: Sequence[_Call]) -> list[Run]:
    """Read the main agent's last commands, newest first. Those that only look around count if there is no other."""
    acting, looking = [], []
    for call in calls:
        run = _run(store, call)
        if run is None or run.result.agent:
            continue
        if tools.only_looks(run.command):
            looking.append(run)
        else:
            acting.append(run)
        if len(acting) == _MOST_COMMANDS:
            break
    return acting or looking[:_MOST_COMMANDS]


def _run(store: Records, call: _Call) -> Run | None:
    if call.result is None or not tools.is_shell(call.record):
        return None
    return read_run(store, call.record, call.result)
