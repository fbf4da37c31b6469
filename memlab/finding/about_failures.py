"""Finds the failures around a subject: errors that name it, and commands that failed while it was being changed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memlab.finding import passages
from memlab.finding.excerpts import call_line, excerpt
from memlab.finding.file_turns import turn_around
from memlab.finding.outline import gist
from memlab.finding.recorded import Recorded
from memlab.finding.subject import Subject
from memlab.history import tools
from memlab.history.failures import find_fixes, first_error_line
from memlab.history.overview import one_line
from memlab.history.turns import read_turns
from memlab.i18n import tr
from memlab.index.passages import unescaped
from memlab.runtime.about_sections import Entry, Quote, Section
from memlab.store.record import Record

_MOST = 4
_LATEST_CHANGED = 4  # conversations
_LATEST_FAILURES = 40  # of each
_FIX_WITHIN = 60  # records after a failure
_WIDTH = 160  # characters
_OUTPUT_READ = 8000


class _Failure(NamedTuple):
    conversation: Recorded
    result: Record
    line: str


def section(subject: Subject) -> Section:
    alike: dict[str, list[_Failure]] = {}
    for failure in [*_naming(subject), *_while_changing(subject)]:
        if all(failure.result != other.result for others in alike.values() for other in others):
            alike.setdefault(re.sub(r"\d+", "", failure.line), []).append(failure)
    entries = [_entry(failures) for failures in list(alike.values())[:_MOST]]
    return Section("failures", tr("Failures"), entries, len(alike) - len(entries))


def _naming(subject: Subject) -> Iterator[_Failure]:
    """Quote the line that names it if that tells of trouble, and else the first that does."""
    for found in subject.find(passages.of_kind("error"))[: 2 * _MOST]:
        output = found.conversation.store.text(found.record.seq, 0, _OUTPUT_READ)
        if not tools.was_refused(found.record, output):
            naming = excerpt(found.text, subject.wording.text).line
            line = first_error_line(naming) or first_error_line(output) or naming
            yield _failure(found.conversation, found.record, line)


def _failure(conversation: Recorded, result: Record, line: str) -> _Failure:
    if conversation.workspace:
        line = line.replace(f"{conversation.workspace}/", "")
    return _Failure(conversation, result, one_line(line, _WIDTH))


def _while_changing(subject: Subject) -> Iterator[_Failure]:
    latest = sorted(subject.changes, key=lambda one: -subject.changes[one][-1].at)[:_LATEST_CHANGED]
    for conversation in latest:
        store = conversation.store
        seqs = {change.turn: change.seq for change in subject.changes[conversation]}.values()
        turns = [turn_around(store, seq) for seq in seqs]
        for result in store.failures(_LATEST_FAILURES):
            if tools.is_shell(result) and any(result.seq in turn for turn in turns):
                output = store.text(result.seq, 0, _OUTPUT_READ)
                line = first_error_line(output)
                if line and not tools.was_refused(result, output):
                    yield _failure(conversation, result, line)


def _entry(failures: list[_Failure]) -> Entry:
    conversation, result, line = failures[0]
    call = conversation.store.call_of(result)
    command, quotes = "", []
    if call:
        command = call_line(call.tool, conversation.store.text(call.seq, 0, _OUTPUT_READ), conversation.workspace)
        quotes = list(_way_past(conversation, call))
    count = len({failure.conversation for failure in failures})
    return Entry(line, command, conversation.ref(result.ref), conversation.id, result.at, quotes, count=count)


def _way_past(conversation: Recorded, call: Record) -> Iterator[Quote]:
    store = conversation.store
    fixes = find_fixes(list(read_turns(store, call.seq - 1, _FIX_WITHIN)))
    fix = next(fixes, None)
    if fix is None or fix.failed.seq != call.seq:
        return
    places = [(tr("Cause"), fix.diagnosis), *((tr("What worked"), step) for step in fix.steps)]
    for label, place in places:
        record = None
        if place:
            record = store.get(place.seq)
        if place and record:
            text = store.text(*place)
            if record.kind == "tool_call":
                yield Quote(label, f"$ {one_line(unescaped(text), _WIDTH)}", conversation.ref(record.ref))
            else:
                yield Quote(label, gist(text, _WIDTH), conversation.ref(record.ref))
