"""Runs a line through the command table, after the user has answered the question that it asks, if any."""

import sqlite3
from collections.abc import Mapping
from typing import Any, NamedTuple

from memlab.commands import table
from memlab.console import questions, search, toasts
from memlab.console.render import render
from memlab.console.visit import Visit
from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.notes import erasing
from memlab.privacy import commands as forgetting
from memlab.privacy.preview import split_all
from memlab.privacy.selection import Journal, fingerprint
from memlab.runtime.extensions import Command
from memlab.runtime.faults import explain
from memlab.transfer.sessions import open_conversation

_MOST_PREVIEWED = 200


class Answer(NamedTuple):
    done: bool  # the command ran, and succeeded
    message: str = ""  # plain text
    dialog: str = ""  # HTML to show in its place


def answer(visit: Visit, line: str) -> Answer:
    try:
        command, rest = table.parse(visit.lab.home, line)
        if not visit.id and _needs_conversation(command, rest):
            raise MemlabError("no_session", tr("Choose a conversation first."))
        question = None if "confirmed" in visit.query else questions.ask(visit, command, rest)
        if question:
            return Answer(False, dialog=render("dialogs/question", visit, question=question, line=line))
        _check_unchanged(visit, command, rest)
        result = visit.session.command(line)
        if command.name in ("forget apply", "forget purge"):
            visit.searches.clear()  # one of them may be what has just been forgotten
        if command.name == "forget preview" and result.data.get("selected"):
            return Answer(False, dialog=_preview(visit, result.data, split_all(rest)[1]))
    except (MemlabError, sqlite3.Error, OSError) as error:
        return Answer(False, str(explain(error)))
    # A toast would be gone before the user has read what is left over.
    leaves_something = result.data.get("remarks") or result.data.get("for_good") is False
    if result.ok and "verbatim" in visit.query:
        return Answer(True, dialog=render("dialogs/output", visit, text=result.text, line=line))
    if result.ok and leaves_something:
        return Answer(True, dialog=render("dialogs/remarks", visit, lines=result.text.split("\n")))
    return Answer(result.ok, toasts.message(command.name, result))


def _needs_conversation(command: Command, rest: str) -> bool:
    if command.name == "forget preview":
        return not split_all(rest)[0]
    return not command.standalone and not command.name.startswith("forget ")


def _check_unchanged(visit: Visit, command: Command, rest: str) -> None:
    """Refuse a command if the host or another tab changed what it acts on while its dialog was open."""
    shown = visit.query.get("previewed")
    if not shown:
        return
    conversation = visit.session.conversation
    if command.name == "forget purge":
        forgetting.check_question(conversation, rest, shown)
        return
    waiting = Journal.read(conversation.home).preview_of(conversation)
    if waiting is None or fingerprint(waiting.items) != shown:
        raise MemlabError("stale_preview", tr("Another preview was made meanwhile, so nothing was forgotten."))


def _preview(visit: Visit, preview: Mapping[str, Any], request: str) -> str:
    """Render a preview with its texts, since the user owns all that the console shows. Hidden ones stay hidden."""
    home = visit.lab.home
    records = []
    for facts in preview["records"][:_MOST_PREVIEWED]:
        store = open_conversation(home, facts["conversation"]).store
        record = store.by_event(facts["event_id"])
        records.append((facts, search.literal_excerpt(store, record, request) if record else None))
    texts = {(one.note, one.number): one.text for one in erasing.all_revisions(home) if not one.hidden}
    notes = [(note, texts.get((note["note"], note["revisions"][-1]))) for note in preview["revisions"]]
    return render("dialogs/forget", visit, records=records, notes=notes, preview=preview)
