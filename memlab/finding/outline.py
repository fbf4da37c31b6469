"""Gives one conversation turn by turn, and the command that resumes it."""

import os
import shlex
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

from memlab.base_lab import BaseLab
from memlab.finding.listing import Summary, summaries_of, summary_of_turns
from memlab.finding.paths import relative
from memlab.finding.reach import Reach
from memlab.finding.recorded import Recorded
from memlab.history import messages
from memlab.history.overview import changes_in, one_line
from memlab.history.turns import Turn, read_turns
from memlab.ingest.branches import is_erased

_REQUEST, _ANSWER = 160, 240  # characters


class TurnLine(NamedTuple):
    number: int
    at: float
    branch: str | None
    request: str
    request_id: str
    answer: str  # empty if the turn was cut short before any
    answer_id: str | None
    changed: list[str]
    results: list[str]  # commits and pull requests
    commands: int
    failures: int


class Outline(NamedTuple):
    summary: Summary
    turns: list[TurnLine]
    resume: str | None  # a line for the user's shell


def outline_of(reach: Reach, name: str) -> Outline:
    """`name` is an id, its start, or a tag."""
    conversation = reach.named(name)
    turns = list(read_turns(conversation.store))
    lines = [_line(conversation, number, turn) for number, turn in enumerate(turns, 1)]
    return Outline(summary_of_turns(reach, conversation, turns), lines, resume_line(reach, conversation))


def part_of_outline(reach: Reach, name: str, seqs: range, numbers: Iterable[int]) -> Outline:
    """Read only the turns with these numbers, which span these seqs.

    It is for a conversation that is too long to read whole, so the summary is the index's.
    """
    conversation = reach.named(name)
    turns = read_turns(conversation.store, seqs.start - 1, len(seqs))
    lines = [_line(conversation, number, turn) for number, turn in zip(numbers, turns, strict=False)]
    summary = summaries_of(reach, [conversation])[conversation.id]
    return Outline(summary, lines, resume_line(reach, conversation))


def gist(message: str, length: int = _ANSWER) -> str:
    """Give the start of an answer on one line, without its lead-in and the marks of headings."""
    lines = messages.lines(message[messages.past_lead_in(message) :][: 4 * length]) or [message]
    return one_line(" ".join(line.lstrip("# ").replace("**", "") for line in lines if line.strip("-`|: ")), length)


def _line(conversation: Recorded, number: int, turn: Turn) -> TurnLine:
    answer = turn.answer or turn.report
    request = ""
    if turn.request:
        request = turn.request.text
    elif turn.first.kind == "user":
        request = messages.command_named(conversation.store.text(turn.first.seq, 0, 2000))
    paths = dict.fromkeys(relative(change.path, conversation.workspace) for change in changes_in([turn]))
    branch = None
    if turn.branch and not is_erased(turn.branch):
        branch = turn.branch
    return TurnLine(
        number=number,
        at=turn.first.at,
        branch=branch,
        request=one_line(request, _REQUEST),
        request_id=conversation.ref(turn.first.ref),
        answer=gist(answer.text) if answer else "",
        answer_id=conversation.ref(answer.record.ref) if answer else None,
        changed=list(paths),
        results=[one_line(quote.text.replace("] ", " ", 1), _REQUEST) for quote in [*turn.commits, *turn.pulls]],
        commands=len(turn.runs),
        failures=sum(run.failed for run in turn.runs),
    )


def resume_line(reach: Reach, conversation: Recorded) -> str | None:
    """Ask the conversation's host for its command. One from another machine cannot be resumed here."""
    manifest = conversation.manifest
    hosts = dict(reach.home.hooks.collect("memlab_hosts", tuple).results)
    if manifest.get("machine") or manifest.get("host") not in hosts:
        return None
    arguments = None
    with reach.home.faults.guard("resume command"):
        arguments = hosts[manifest["host"]](BaseLab(reach.home)).resume_command(manifest)
    if not arguments:
        return None
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    workspace = manifest.get("workspace")
    if not workspace or workspace == str(reach.asker.workspace):
        return join(arguments)
    return f"{join(['cd', workspace])} && {join(arguments)}"
