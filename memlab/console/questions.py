"""Words the question that a command asks first, around the thing that it would change."""

from collections.abc import Sequence
from typing import NamedTuple

from memlab.console import hidden
from memlab.console.naming import project_name, title
from memlab.console.visit import Visit
from memlab.i18n import tr, translatable
from memlab.notes import display, inbox, visibility
from memlab.notes.commands import split_options
from memlab.privacy import commands as forgetting
from memlab.runtime.extensions import Command

_INSTRUCTS = translatable("A rule instructs every agent in its scope as if you had said it.")


class Question(NamedTuple):
    title: str
    detail: str = ""
    quotes: Sequence[tuple[str, str]] = ()  # texts, each under a label
    things: hidden.Listing | None = None  # what would be erased
    fingerprint: str = ""  # changes when that does
    is_final: bool = False


def ask(visit: Visit, command: Command, rest: str) -> Question | None:
    """Return None if the command asks nothing."""
    asked = Question(command.question(rest))
    if not asked.title:
        return _about_the_data(visit, command, rest)
    if command.name == "forget purge":
        return _erase(visit, rest)
    if command.name in ("notes delete", "rules delete"):
        return _delete(visit, rest)
    if command.name in ("rule", "rules edit", "rules rollback"):
        return _instruct(visit, command.name, rest)._replace(detail=tr(_INSTRUCTS))
    if command.name in ("set", "project set", "config set"):
        return asked._replace(quotes=_place(visit, command.name))
    if command.name == "share on":
        return asked._replace(quotes=_place(visit, "project set"))
    if command.name == "adopt-allow on":
        return asked._replace(quotes=_place(visit, "set"))
    return asked._replace(detail=tr(command.help), quotes=[("", rest)] if rest else [])


def _about_the_data(visit: Visit, command: Command, rest: str) -> Question | None:
    conversation = visit.session.conversation
    lines = command.ask(conversation, rest) if command.ask else ""
    if not lines:
        return None
    rule = inbox.proposed_rule(conversation, rest) if command.name == "inbox accept" else None
    if rule:
        sender = rule.sender(rule.now)
        label = tr("From {sender}", sender=sender) if sender else tr("By the model")
        return Question(tr("Add this rule?"), tr(_INSTRUCTS), [(label, rule.now.text)])
    facts, _, question = lines.rpartition("\n")
    return Question(question, quotes=[("", facts)] if facts else [])


def _erase(visit: Visit, ids: str) -> Question:
    asked = forgetting.erase_question(visit.session.conversation, ids)
    things = hidden.of_items(visit, asked.items)
    return Question(asked.text, things=things, fingerprint=asked.fingerprint, is_final=True)


def _delete(visit: Visit, ref: str) -> Question:
    note, _ = visibility.named(visit.session.conversation, ref)
    asked = tr("Delete this rule for good?") if note.is_rule else tr("Delete this note for good?")
    detail = tr("Its earlier revisions go with it. This cannot be undone.")
    return Question(asked, detail, [(display.scope_label(note), note.now.text)], is_final=True)


def _instruct(visit: Visit, name: str, rest: str) -> Question:
    if name == "rule":
        options, text = split_options(rest, "global", "user", "project", "host=")
        return Question(tr("Add this rule?"), quotes=[(_scope(visit, options), text)])
    ref, *after = rest.split(None, 1)
    note, _ = visibility.named(visit.session.conversation, ref)
    text = "".join(after)
    if name == "rules rollback":
        texts = {str(revision.number): revision.text for revision in note.revisions}
        text = texts.get(text.removeprefix("@"), tr("What it said before its last change."))
    quotes = [(tr("It says now"), note.now.text), (tr("It will say"), text)]
    return Question(tr("Change this rule?"), quotes=quotes)


def _scope(visit: Visit, options: dict[str, str]) -> str:
    if "global" in options or "user" in options:
        return tr("every project")
    if "host" in options:
        return tr("host {name}", name=options["host"])
    return tr("this project") if visit.session.project else tr("this conversation")


def _place(visit: Visit, name: str) -> list[tuple[str, str]]:
    conversation = visit.session.conversation
    if name == "set":
        return [(tr("This conversation"), title(conversation) or conversation.id)]
    if name == "project set" and conversation.project:
        return [(tr("This project"), project_name(conversation.project.name))]
    return []
