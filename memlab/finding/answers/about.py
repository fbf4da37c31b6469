"""`about`: the sections on a file, a symbol or a name."""

from memlab.finding import display
from memlab.finding.about import about
from memlab.finding.answers.pages import left_out, text_of
from memlab.finding.filters import Filters
from memlab.finding.options import Given
from memlab.finding.reach import Reach
from memlab.i18n import tr
from memlab.types import CommandResult


def answer(reach: Reach, given: Given, _: Filters) -> CommandResult:
    sections = about(reach, given.words)
    name = " ".join(given.words.split())[:200]
    lines = [tr("About {name}", name=name)]
    if not sections:
        lines = [tr("Nothing that is recorded names {name}.", name=name)]
    for section in sections:
        lines += ["", *display.section(section)]
    hints = left_out(reach, searched=True)
    if sections:
        hints.append(tr("`read <id>` shows a source, `show <id>` its conversation, and `recall` finds more."))
    else:
        hints.append(tr("`recall` also searches what tools returned."))
    listed = [
        {
            **section._asdict(),
            "entries": [
                {**one._asdict(), "quotes": [quote._asdict() for quote in one.quotes]} for one in section.entries
            ],
        }
        for section in sections
    ]
    return CommandResult(text_of(lines, hints), {"name": name, "sections": listed})
