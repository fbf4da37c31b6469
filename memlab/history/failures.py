"""Finds the commands that failed in a conversation, and what then got past each failure."""

import re
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memlab.history import tools
from memlab.history.turns import Place, Run, Turn
from memlab.index.passages import without_controls

_MOST_LINES = 24  # error lines of one output: half from each end
_SHORTEST_LINE = 14  # letters
_SHORT_OUTPUT = 10  # lines
_MOST_RUNS = 10  # commands after a failure within which the way past it must lie
_MOST_STEPS = 2
_MOST_EDITS = 3  # more than these are work on the code, and no remedy that carries over
_SAME_TASK = 0.6  # the share of a failed command's words that another try has

_TROUBLE = re.compile(
    r"error|fail|fatal|panic|exception|cannot|can't|could ?n[o']t|unable|\bnot?\b|denied|refus|reject|unknown|unrecog"
    r"|illegal|invalid|undefined|unexpected|missing|ignored|must|requir|timed? ?out|conflict|already|[×✗✘]|错误|失败"
)
_TROUBLE_HINTS = re.compile(rf"^.*?(?:{_TROUBLE.pattern}).*$", re.MULTILINE)
# Lines that only say that something failed, or how often.
_VERDICT = re.compile(
    r"exit(?:ed)?(?: with)?(?: code| status)?\W+#|# (?:errors?|issues?|problems?|fail|tests?)"
    r"|(?:task|run|command) failed|^failed: |expect\(received|assertion failed$|\bwarn|\bpass|^\W*[$#]"
)
_RUNNER = re.compile(r"^(?:\[[\w:@/.-]+\] |[@\w/.-]+[: ][\w:-]+: (?=\S*\s))")
_PLACE = re.compile(r"(?<![\w@/.-])(?:(?:[a-z]:)?[\w.~-]*(?:[/\\][\w.@\[\]-]+)+|[\w.-]+\.[a-z]{1,4}(?=[:(]\d))")
_NUMBER = re.compile(r"\b[0-9a-f]{7,}\b|(?<![a-z\d])\d+(?:\.\d+)*")
_WORD = re.compile(r"(?<=-)[a-z]\b|[^\W\d_]{2,}|[^\x00-\x7f\W]")
_WRONG_PLACE = re.compile(r"not found|no such|not match|ignored", re.IGNORECASE)
_FILTER = re.compile(r"\| *(?:head|tail|grep)\b.*", re.DOTALL)
_PLUMBING = re.compile(rf"2>&1|^cd \S+ && |{_FILTER.pattern}|(?:-m|--body|--title|body=) ?[\"'].*|<<.*", re.DOTALL)


class Fix(NamedTuple):
    """A failure that was overcome."""

    lines: list[int]  # see `error_lines`
    command: list[int]  # see `command_words`
    failed: Place  # the command
    diagnosis: Place | None  # what the assistant made of the failure
    steps: list[Place]  # the commands that got past it
    edits: list[Place]  # the calls that changed files on the way


def error_lines(output: str) -> list[int]:
    """Return checksums of the lines that say what went wrong, in order, without the paths and numbers that vary."""
    found: dict[int, None] = {}
    lines = _TROUBLE_HINTS.findall(without_controls(output).lower().removeprefix("output: "))  # as Gemini CLI begins
    for line in dict.fromkeys(lines):
        plain = _RUNNER.sub("", line[:300].strip())
        if "no such file" not in plain and "conflict in" not in plain:  # there the path is the cause
            plain = _PLACE.sub("/", plain)
        plain = _NUMBER.sub("#", plain)
        words = _WORD.findall(plain)
        if sum(map(len, words)) >= _SHORTEST_LINE and not _VERDICT.search(plain):
            found[zlib.crc32(" ".join(words).encode())] = None
    checksums = list(found)
    if len(checksums) > _MOST_LINES:
        return checksums[: _MOST_LINES // 2] + checksums[-_MOST_LINES // 2 :]
    return checksums


def first_error_line(output: str) -> str:
    """Return the first line that says what went wrong, or nothing."""
    lines = without_controls(output).split("\n")
    return next((line for line in lines if error_lines(line)), "")


def command_words(command: str) -> list[int]:
    """Return checksums of the words that say what a command does."""
    words = _WORD.findall(_PLACE.sub("", _PLUMBING.sub("", command[:1000].lower())))
    return [zlib.crc32(word.encode()) for word in dict.fromkeys(words) if word != "run"]


def overlap(first: Sequence[int], second: Sequence[int]) -> float:
    """Return the share of the first that the second has too."""
    return len({*first} & {*second}) / max(1, len(first))


def find_fixes(turns: Sequence[Turn]) -> Iterator[Fix]:
    """Find the failures that were overcome in their own turn or the next, where the user may have said how."""
    for at, turn in enumerate(turns):
        nearby = turns[at : at + 2]
        runs = [run for one in nearby for run in one.runs]
        for position, run in enumerate(turn.runs):
            if run.failed:
                later = [other for other in runs[position + 1 :] if other.result.agent == run.result.agent]
                fix = _fix(run, later, nearby)
                if fix:
                    yield fix


def _fix(failure: Run, later: Sequence[Run], turns: Sequence[Turn]) -> Fix | None:
    """Follow the commands after a failure up to the first other try that is rid of it."""
    lines = error_lines(failure.output)
    if not lines:
        return None
    words = command_words(failure.command)
    if not tools.only_looks(failure.command):
        later = [run for run in later if not tools.only_looks(run.command)]
    elif "no such file" in failure.output.lower():
        return None  # the agent looked in the wrong place, which is no obstacle
    steps: list[Run] = []
    last_try = failure
    for run in later[:_MOST_RUNS]:
        own_words = command_words(run.command)
        remaining = error_lines(run.output)
        gone = [line for line in lines if line not in remaining]
        is_try = overlap(words, own_words) >= _SAME_TASK or overlap(own_words, words) == 1
        if not (is_try or _clears_and_goes_on(run, failure)):
            if not (run.failed or (_FILTER.search(run.command) and (remaining or "| grep" in run.command))):
                steps.append(run)
        elif not gone or (run.failed and len(gone) < len(lines) / 2):
            steps, last_try = [], run  # nothing so far has helped
        elif not _may_hide(run, failure):
            if _is_variant(run, failure) and not run.failed:
                if len(steps) > _MOST_STEPS:
                    return None  # by now it is another job that uses the same program
                steps.append(run)
            elif run.failed and not steps:
                continue
            fix = Fix(gone, words, failure.call.place, None, [step.call.place for step in steps[-_MOST_STEPS:]], [])
            explained = _explained(fix, range(last_try.result.seq, run.call.record.seq), turns)
            if explained or own_words == words:
                return explained
    return None


def _clears_and_goes_on(run: Run, failure: Run) -> bool:
    """Tell whether a command acts on a file that the error names, such as a lock, and then takes up the last step."""
    clearing, _, going_on = run.command.rpartition(" && ")
    last_step = command_words(failure.command.rpartition(" && ")[2])
    if overlap(last_step, command_words(going_on)) < 1 or clearing.startswith("cd "):
        return False
    return not {*_PLACE.findall(clearing)}.isdisjoint(_PLACE.findall(first_error_line(failure.output)))


def _may_hide(run: Run, failure: Run) -> bool:
    """Tell whether a filter, which hides the exit code, may have hidden the error as well."""
    found = _FILTER.search(run.command)
    if not found or _FILTER.search(failure.command):
        return False
    return "grep" in found[0] or failure.output.count("\n") > run.output.count("\n") + _SHORT_OUTPUT


def _is_variant(run: Run, failure: Run) -> bool:
    """Tell whether another try asks for the same in another way. To ask for less, or for more besides, is no way."""
    failed, other = (" ".join(_PLUMBING.sub("", one.command).split()) for one in (failure, run))
    if other == failed:
        return run.command.startswith("cd ") and not failure.command.startswith("cd ")
    if other.startswith(f"{failed} &&") or other in failed.split(" && "):
        return False
    if other.startswith("git stash") and not failed.startswith("git "):
        return False  # it only asks whether the failure is an old one
    if {*command_words(other)} - {*command_words(failed)}:
        return bool(_PLACE.search(failed)) or not _PLACE.search(other)
    if _PLACE.findall(other) == _PLACE.findall(failed):
        return True  # an option was left out
    return _WRONG_PLACE.search(failure.output[:500]) is not None


def _explained(fix: Fix, between: range, turns: Sequence[Turn]) -> Fix | None:
    """Add the edits made between two tries, and the last words before the first change. None if nothing changed."""
    edits = [edit.call.place for turn in turns for edit in turn.edits if edit.call.record.seq in between]
    if edits:  # the commands after an edit only check it
        fix = fix._replace(steps=[step for step in fix.steps if step < edits[0]])
    if len(edits) > _MOST_EDITS or not (edits or fix.steps):
        return None
    first_change = min(place.seq for place in [*edits, *fix.steps])
    remarks = [
        said.quote.place
        for turn in turns
        for said in turn.said
        if said.by != "tool" and between.start < said.quote.record.seq < first_change
    ]
    return fix._replace(diagnosis=max(remarks, default=None), edits=edits)
