"""Runs a line through the command table, after the user has answered the question that it asks, if any."""

from typing import NamedTuple

from memlab.commands import table
from memlab.console import search
from memlab.console.language import Language
from memlab.console.render import render
from memlab.console.visit import Visit
from memlab.errors import MemlabError
from memlab.store.files import digest

_MOST_PREVIEWED = 200


class Answer(NamedTuple):
    done: bool  # the command ran, and succeeded
    message: str = ""  # plain text
    dialog: str = ""  # HTML to show in its place


def answer(visit: Visit, language: Language, line: str) -> Answer:
    try:
        command, rest = table.parse(visit.lab.home, line)
        if not visit.id and not command.standalone:
            raise MemlabError("no_session", "Choose a conversation first.")
        if (question := command.question(rest)) and "confirmed" not in visit.query:
            return Answer(False, dialog=render("dialogs/question", visit, language, question=question, line=line))
        if (shown := visit.query.get("previewed")) and shown != _pending(visit):
            raise MemlabError("stale_preview", "Another preview was made meanwhile, so nothing was forgotten.")
        result = visit.session.command(line)
    except MemlabError as error:
        return Answer(False, language.engine(str(error)))
    if command.name == "forget preview" and result.data.get("records"):
        store = visit.session.conversation.store
        records = filter(None, (store.by_ref(one["id"]) for one in result.data["records"][:_MOST_PREVIEWED]))
        rows = [search.literally(store, record, rest) for record in records]
        dialog = render("dialogs/forget", visit, language, rows=rows, preview=result.data, previewed=_pending(visit))
        return Answer(False, dialog=dialog)
    if "verbatim" in visit.query and result.ok:
        return Answer(True, dialog=render("dialogs/output", visit, language, text=result.text, line=line))
    # The page itself shows the records and notes that a command goes on to list.
    summary, *more = result.text.split("\n")
    sentences = [summary, *(line for line in more if " · " not in line and not line.startswith(("    ", "…")))]
    return Answer(result.ok, language.engine("\n".join(sentences)))


def _pending(visit: Visit) -> str:
    """Stands for what `forget apply` would hide now. The host or another tab can change that while a dialog is open."""
    return digest(repr(visit.session.conversation.store.meta("forget")), 16)
