"""`sessions`: a page of conversations."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memlab.errors import MemlabError
from memlab.finding import display
from memlab.finding.answers.pages import left_out, page, text_of
from memlab.finding.filters import Filters
from memlab.finding.listing import Described, Summary, find_conversations, summaries
from memlab.finding.options import Given
from memlab.finding.reach import Reach
from memlab.i18n import tr, trn
from memlab.runtime.manifest import TAG_LENGTH
from memlab.transfer.sessions import folder_size
from memlab.types import CommandResult

_LATEST, _BEST_FITS = 15, 8  # on a page


def answer(reach: Reach, given: Given, filters: Filters) -> CommandResult:
    """With `--json` the data has every page, unless one is asked for."""
    first, _, rest = given.words.partition(" ")
    if first == "delete" and len(rest) >= TAG_LENGTH and reach.meant_by(rest):
        raise MemlabError("usage", tr("`memlab sessions delete <id>`, at a terminal, deletes a conversation."))
    found = find_conversations(reach, given.words, filters)
    if "all" not in given.options:
        found.sort(key=lambda one: one.conversation.project != reach.project)
    per_page = _LATEST
    if given.words:
        per_page = _BEST_FITS
    on_page, further = page(found, given.page, per_page)
    shown = in_data = summaries(on_page, among=found)
    if "json" in given.options and "page" not in given.options:
        in_data = summaries(found)
    folders = {one.conversation.id: one.conversation.folder_name for one in found}
    listed = {one.id: summary_facts(one, f"{reach.home.sessions}/{folders[one.id]}") for one in in_data}
    lines = [_sessions_heading(reach, given, filters, found)]
    if shown:
        lines.append("")
    for one in shown:
        lines += display.conversation(
            one, listed[one.id]["bytes"], is_foreign="all" in given.options or one.project != reach.project
        )
    hints = [*further, *left_out(reach, searched=bool(given.words))]
    if shown:
        hints.append(tr("`show <id>` gives a conversation's outline, and the command that resumes it."))
    data = {"sessions": list(listed.values()), "total": len(found), "pages": -(-len(found) // per_page)}
    return CommandResult(text_of(lines, hints), data)


def _sessions_heading(reach: Reach, given: Given, filters: Filters, found: Sequence[Described]) -> str:
    here = sum(one.conversation.project == reach.project for one in found)
    if not found and reach.is_users and not (reach.listed or reach.elsewhere):
        return tr(
            "Nothing has been recorded in {home} yet. `memlab import PATH` reads past transcripts.",
            home=reach.home.path,
        )
    if not found and (given.words or filters != Filters()):
        return tr("No conversation matches.")
    if not found:
        return tr("Nothing has been recorded in this conversation yet.")
    if given.words:
        return trn("{n} conversation matches, best first.", "{n} conversations match, best first.", len(found))
    if "all" in given.options or here in (0, len(found)):
        return trn("{n} conversation, latest first.", "{n} conversations, latest first.", len(found))
    return trn(
        "{n} conversation of this project, latest first, and then {others:,} of others.",
        "{n} conversations of this project, latest first, and then {others:,} of others.",
        here,
        others=len(found) - here,
    )


def summary_facts(summary: Summary, folder: Path | str) -> dict[str, Any]:
    return {**summary._asdict(), "bytes": folder_size(folder), "last_use": summary.ended}
