"""The commands for notes and rules, and the model's tool to propose a note."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from memlab.commands.wording import count, listing, moment
from memlab.errors import MemlabError
from memlab.index.terms import terms
from memlab.notes import erasing, export, reading, rules, writing
from memlab.notes.display import describe
from memlab.notes.note import USER, Note
from memlab.notes.notebook import local_place
from memlab.notes.statements import CLASSES
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command, Tool
from memlab.types import CommandResult

_SPOKEN = {"i misspoke": "misspoke", "it changed": "changed", "you misrecorded": "misrecorded"}
_MEANING = re.compile(rf"({'|'.join([*_SPOKEN, *writing.MEANINGS])})(?:\s*[:,：，]\s*|$)", re.IGNORECASE)
_EFFECT = {
    "changed": "The old words held until now, and still answer a question about before. "
    "If they never held, roll back and use --misspoke.",
    "misspoke": "The old words never held, and are not recalled again.",
    "misrecorded": "The old words were a wrong record, and are not recalled again.",
}


def options(rest: str, *allowed: str) -> tuple[dict[str, str], str]:
    """The options at either end of a line, and the text between. A name that ends in `=` takes a value.

    All that follows `-- ` is text.
    """
    one = "|".join(f"{name[:-1]}[= ]\\s*\\S+" if name.endswith("=") else name for name in allowed)
    found = {}
    first, last = (re.compile(form, re.IGNORECASE) for form in (rf"--({one})(?:\s+|$)", rf"\s--({one})$"))
    while not rest.startswith("-- ") and (option := first.match(rest) or last.search(rest)):
        name, *value = option[1].lower().replace("=", " ", 1).split()
        found[name], rest = "".join(value), (rest[: option.start()] + rest[option.end() :]).strip()
    if rest.startswith("--") and not rest.startswith("-- "):
        names = ", ".join(f"--{name.replace('=', ' NAME')}" for name in allowed)
        raise MemlabError("usage", f"{rest.split()[0]!r:.30} is none of {names}. Put `--` before text that begins so.")
    return found, rest.removeprefix("-- ")


def line(conversation: Conversation, note: Note) -> str:
    marks = [note.ref, note.kind, _where(note), moment(note.now.at)]
    marks += ["the model's"] if note.author == "model" else []
    marks += [note.now.state] if note.now.state != "active" else []
    marks += [f"said {len(note.support)} times"] if len(note.support) > 1 else []
    marks += [f"conflicts with {other.id}" for other in _rivals(conversation, note)]
    return f"{' · '.join(marks)}\n    {note.now.text.replace(chr(10), chr(10) + '    ')}"


def remember(conversation: Conversation, rest: str) -> CommandResult:
    chosen, text = options(rest, "global", "as=")
    if (kind := chosen.get("as", "")) and kind not in CLASSES:
        raise MemlabError("usage", f"--as takes one of {', '.join(CLASSES)}.")
    written = writing.remember(conversation, text, everywhere="global" in chosen, kind=kind)
    note = written.note
    if note.now.state == "quarantined":
        summary = f"Quarantined as {note.id}: it held a secret, which is masked. It will never be recalled."
    elif written.outcome == "repeated":
        summary = f"Note {note.id} says that already, and now has this as further evidence."
    else:
        summary = f"Saved note {note.id} for {_where(note)}."
    more = [line(conversation, other) for other in _rivals(conversation, note)]
    more += [f"Both are kept and marked. `inbox resolve {note.id}` keeps only the new one."] if more else []
    if note.kind == "preference" and note.now.state == "active":
        more.append("A note comes back when a prompt is about it. `rule <text>` is always in context.")
    return _result(conversation, written, summary, *more)


def propose(conversation: Conversation, arguments: Mapping[str, Any]) -> CommandResult:
    if not isinstance(text := arguments["text"], str):
        raise MemlabError("usage", "memory_note takes `text` as a string.")
    note, outcome = writing.remember(conversation, text, author="model")
    if note.now.state == "quarantined":
        summary = "That held a secret, so it was masked and will never be recalled."
    elif outcome == "repeated":
        summary = f"note:{note.ref} says that already."
    else:
        summary = f"Proposed as note:{note.ref}. It counts as yours, not the user's; they can accept it in their inbox."
    return CommandResult(summary, {"id": note.id, "state": note.now.state, "outcome": outcome})


def list_notes(conversation: Conversation, words: str) -> CommandResult:
    notes = [note for note in reversed(reading.listed(conversation).values()) if note.kind != "rule"]
    if words:
        wanted = set(terms(words))

        def score(note: Note) -> int:
            said = f"{note.id} {note.kind} {note.now.text}"
            return len(wanted.intersection(terms(said))) + (words.casefold() in said.casefold())

        notes = sorted(filter(score, notes), key=score, reverse=True)
    empty = "No note matches." if words else "There are no notes here. `remember <text>` saves one."
    return _list(conversation, notes, "notes", f"{count(len(notes), 'note')}." if notes else empty)


def show(conversation: Conversation, ref: str) -> CommandResult:
    note, _ = reading.named(conversation, ref)
    data = describe(conversation, note)
    lines = [
        f"{note.origin.capitalize()} {note.id} has {count(len(note.revisions), 'revision')}.",
        line(conversation, note),
    ]
    for revision in reversed(data["revisions"]):
        back = f" to {revision['restores']}" if revision["restores"] else ""
        until = f" · held until {moment(revision['until'])}" if revision["until"] else ""
        lines += [f"Revision {revision['number']} · {moment(revision['at'])} · {revision['reason']}{back}{until}"]
        lines += [f"    {revision['text']}"]
        for source in revision["sources"]:
            what = f"record {source['record']}" if source["record"] else "no record"
            lines += [
                f"    source: {source['who']}, {moment(source['at'])}, {what}, conversation {source['conversation']}"
            ]
    return CommandResult("\n".join(lines), data)


def correct(conversation: Conversation, rest: str) -> CommandResult:
    if not (found := re.fullmatch(r"((?:--\S+\s+)*)([^-\s]\S*)\s*(.*)", rest, re.DOTALL)):
        raise MemlabError("usage", "Usage: `correct <id> [--changed|--misspoke|--misrecorded] <text>`.")
    chosen, text = options(found[1] + found[3], *writing.MEANINGS)
    ref, meanings = found[2], list(chosen)
    if not meanings and not found[3].startswith("-- ") and (spoken := _MEANING.match(text)):
        meanings, text = [_SPOKEN.get(spoken[1].lower(), spoken[1].lower())], text[spoken.end() :]
    if len(meanings) > 1:
        raise MemlabError("usage", "Choose one of --changed, --misspoke and --misrecorded.")
    meaning = meanings[0] if meanings else "changed"
    return _revised(conversation, writing.correct(conversation, ref, text, meaning), _EFFECT[meaning])


def roll_back(rule: bool, conversation: Conversation, rest: str) -> CommandResult:
    if not (found := re.fullmatch(r"(\S+)(?:\s+@?([0-9]{1,9}))?", rest)):
        raise MemlabError("usage", "Name an id, and perhaps the number of the revision to go back to.")
    written = writing.roll_back(conversation, found[1], int(found[2]) if found[2] else None, rule=rule)
    return _revised(conversation, written, f"It is back at what revision {written.note.now.restores} said.")


def delete(rule: bool, conversation: Conversation, ref: str) -> CommandResult:
    note = erasing.delete(conversation, ref, rule=rule)
    text = f"Deleted {note.origin} {note.id} and its {count(len(note.revisions), 'revision')} for good."
    text += "\nA model that was already sent it still sees it until its next compaction."
    if any(one.record for one in note.evidence):
        text += " The record that it came from stays; `forget` removes that."
    return CommandResult(text, {"deleted": note.id})


def export_notes(conversation: Conversation, where: str) -> CommandResult:
    path, notes = export.write(conversation, where.strip("\"'"))
    ruled = sum(note.kind == "rule" for note in notes)
    text = f"Wrote {count(len(notes) - ruled, 'note')} and {count(ruled, 'rule')} to {path}"
    return CommandResult(text, {"path": str(path), "notes": len(notes) - ruled, "rules": ruled})


def add_rule(conversation: Conversation, rest: str) -> CommandResult:
    chosen, text = options(rest, "global", "user", "project", "host=")
    if len(chosen) > 1:
        raise MemlabError("usage", "A rule has one scope: --project (the default), --global or --host NAME.")
    place = USER if chosen.keys() & {"global", "user"} else local_place(conversation)
    if "host" in chosen:
        hosts = {name for name, _ in conversation.home.hooks.collect("memlab_hosts", tuple).results}
        hosts |= {conversation.manifest.get("host")} - {None}
        if chosen["host"] not in hosts:
            raise MemlabError("unknown_host", f"--host takes one of {', '.join(sorted(hosts))}.")
        place = f"host {chosen['host']}"
    rule, outcome = written = writing.add_rule(conversation, text, place)
    if outcome == "unchanged":
        return _result(conversation, written, f"Rule {rule.id} says that already.")
    effect = "It goes to the model with the next prompt, at the start of a conversation and after each compaction."
    effect += "" if conversation.settings.inject else " Not here, though, until `inject on`."
    return _result(conversation, written, f"Saved rule {rule.id} for {_where(rule)}.", effect)


def list_rules(conversation: Conversation, _: str) -> CommandResult:
    in_force = rules.in_force(conversation)
    found = list(({rule.id: rule for rule in in_force} | reading.host_rules(conversation)).values())
    used = sum(rules.cost(rule.now.text) for rule in in_force)
    summary = f"{count(len(found), 'rule')}. Those in force here take {used:,} of {rules.BUDGET:,} characters."
    summary = summary if found else "There are no rules here. `rule <text>` adds one."
    return _list(conversation, found, "rules", summary, used=used, budget=rules.BUDGET)


def edit_rule(conversation: Conversation, rest: str) -> CommandResult:
    ref, *text = rest.split(None, 1)
    written = writing.correct(conversation, ref, "".join(text), "changed", rule=True)
    return _revised(conversation, written, "It goes to the model with the next prompt.")


def _where(note: Note) -> str:
    places = {"user": "every project", "project": "this project", "conversation": "this conversation"}
    return places.get(note.scope, note.place)


def _rivals(conversation: Conversation, note: Note) -> list[Note]:
    return reading.rivals(note, reading.listed(conversation)) if note.conflicts else []


def _result(conversation: Conversation, written: writing.Written, summary: str, *more: str) -> CommandResult:
    data = {**describe(conversation, written.note), "outcome": written.outcome}
    return CommandResult("\n".join([summary, line(conversation, written.note), *more]), data)


def _revised(conversation: Conversation, written: writing.Written, effect: str) -> CommandResult:
    note = written.note
    if written.outcome == "unchanged":
        return _result(
            conversation, written, f"That was done already, so {note.id} stays at revision {note.now.number}."
        )
    return _result(
        conversation, written, f"{note.origin.capitalize()} {note.id} is now at revision {note.now.number}.", effect
    )


def _list(conversation: Conversation, notes: list[Note], key: str, summary: str, **more: int) -> CommandResult:
    lines = listing([line(conversation, note) for note in notes], 50)
    return CommandResult("\n".join([summary, *lines]), {key: [describe(conversation, note) for note in notes], **more})


_read = partial(Command, group="Notes", standalone=True)
_change = partial(_read, changes=True)
_ask = partial(_change, confirm="A rule instructs every agent in its scope as if you had said it. Go on?")
COMMANDS = [
    _change("remember", remember, "Save a note for this project; with --global, for all of them.", "<text>"),
    _read("notes", list_notes, "List the notes, or those with these words.", "[words]"),
    _read("notes show", show, "A note's or rule's revisions, with their reasons and sources.", "<id>"),
    _change("notes export", export_notes, "Write the rules and notes as a MEMORY.md.", "[path]"),
    _change("notes delete", partial(delete, False), "Erase a note for good.", "<id>", confirm="Erase it for good?"),
    _change("correct", correct, "Revise a note: --changed (the default), --misspoke or --misrecorded.", "<id> <text>"),
    _change("rollback", partial(roll_back, False), "Take back a note's last change.", "<id> [revision]"),
    _ask("rule", add_rule, "Add a standing instruction for this project, or --global, or --host NAME.", "<text>"),
    _read("rules", list_rules, "List the rules, and how much of their budget they take."),
    _ask("rules edit", edit_rule, "Give a rule new words.", "<id> <text>"),
    _ask("rules rollback", partial(roll_back, True), "Take back a rule's last change.", "<id> [revision]"),
    _change("rules delete", partial(delete, True), "Erase a rule for good.", "<id>", confirm="Erase it for good?"),
]
TOOLS = [
    Tool(
        "memory_note",
        "Propose one lasting fact, decision or lesson about this project as a note. No secrets or task progress.",
        {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
        propose,
    )
]
