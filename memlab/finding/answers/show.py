"""`show`: one conversation's outline."""

from memlab.finding import display
from memlab.finding.answers.pages import page, text_of
from memlab.finding.answers.sessions import summary_facts
from memlab.finding.filters import Filters
from memlab.finding.options import Given
from memlab.finding.outline import outline_of
from memlab.finding.reach import Reach
from memlab.i18n import tr
from memlab.transfer.sessions import folder_of
from memlab.types import CommandResult

_TURNS = 30  # on a page


def answer(reach: Reach, given: Given, _: Filters) -> CommandResult:
    outline = outline_of(reach, given.words)
    shown, further = page(outline.turns, given.page, _TURNS)
    lines = display.outline_heading(outline)
    branch = outline.summary.branch
    for turn in shown:
        lines += ["", *display.turn(turn, branch)]
        branch = turn.branch or branch
    hints = [*further, tr("`read <id>` shows a whole record.")]
    if outline.resume:
        hints.append(tr("Resume it with: {command}", command=outline.resume))
    elif outline.summary.machine:
        hints.append(tr("It can be resumed only on {machine}.", machine=outline.summary.machine))
    if "page" not in given.options:
        shown = outline.turns
    facts = summary_facts(outline.summary, folder_of(reach.home, outline.summary.id))
    data = {**facts, "turns": [turn._asdict() for turn in shown], "resume": outline.resume}
    return CommandResult(text_of(lines, hints), data)
