"""What is read straight from a store, with no index: a conversation's own past, and that of one it continues."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from memlab.history import brief, tools
from memlab.history.failures import error_lines, find_fixes, overlap
from memlab.history.layout import Layout
from memlab.history.past import Source
from memlab.history.remedies import Known
from memlab.history.turns import Edit, Place, Run, has_patched, read_edits, read_run, read_turns, run_of
from memlab.runtime.conversation import Conversation
from memlab.store.record import Record
from memlab.store.records import Records
from memlab.types import Hit

_MOST_RECORDS = 1000  # the latest of a long conversation
_PROGRESS = 600  # characters
_MOST_FILES = 10
_MOST_COMMANDS = 3
_COMMAND_LENGTH = 90
_MOST_FAILURES = 100
_MOST_ALIKE = 3
_AFTER_FAILURE = 80  # records within which the way past it is looked for


class _Call(NamedTuple):
    record: Record
    result: Record | None


def brief_of(other: Conversation, prompt: str, is_new: Callable[[Hit], bool], layout: Layout, room: int) -> list[Hit]:
    """Describe the conversation that the user has continued, unless a packet in context does."""
    store = other.store
    source = Source.of(other.tag, other.manifest, store)
    turns = [turn.outline() for turn in read_turns(store, max(0, store.position - _MOST_RECORDS))]
    title = next((turn.title for turn in turns if turn.title), None)
    work = brief.Work(source, turns, title, "continued here")
    if not turns or not brief.is_new(work, is_new):
        return []
    return brief.compose([work], brief.changed_files([work], [], prompt), layout, room)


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
    for record in reversed(store.uses_of(tools.SHELLS | tools.MAY_EDIT, store.position - _MOST_RECORDS)):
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


def fixes(conversation: Conversation, lines: Sequence[int]) -> list[Known]:
    """Find the ways past these error lines that have left the context, or lie in a continued conversation."""
    sources = [Source.of(other.tag, other.manifest, other.store) for other in conversation.continued()]
    if conversation.store.context.newest_unseen():
        sources.append(Source("", (), conversation.store))
    known = []
    for source in sources:
        store = source.store
        alike = 0
        for result in store.failures(_MOST_FAILURES):
            if alike == _MOST_ALIKE:
                break
            if result.visible and not source.origin:
                continue
            run = run_of(store, result)
            if run and overlap(lines, error_lines(run.output)):
                alike += 1
                call = run.call.record
                turns = list(read_turns(store, call.seq - 1, _AFTER_FAILURE))
                found = [fix for fix in find_fixes(turns) if fix.failed.seq == call.seq]
                known += [Known(source, result.at, fix) for fix in found]
    return [one for one in known if one.source.origin or not _is_visible(one)]


def _is_visible(known: Known) -> bool:
    places = [*known.fix.steps, *known.fix.edits]
    return all(record.visible for record in known.source.store.many(place.seq for place in places).values())
