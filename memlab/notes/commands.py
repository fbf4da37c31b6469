"""Defines the commands for notes and rules."""

import re

from memlab.errors import MemlabError
from memlab.i18n import tr, translatable, trn
from memlab.index.terms import terms
from memlab.notes import display, editing, erasing, export, rules, setting_changes, visibility
from memlab.notes.comparing import CLASSES
from memlab.notes.editing import Written
from memlab.notes.model import PERSONA, SETTING, USER, Note
from memlab.notes.notebook import local_place
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Write
from memlab.types import CommandResult
from memlab.wording import listing

_MOST_LISTED = 50
_SPOKEN = {"i misspoke": "misspoke", "it changed": "changed", "you misrecorded": "misrecorded"}
_MEANING = re.compile(rf"({'|'.join([*_SPOKEN, *editing.MEANINGS])})(?:\s*[:,：，]\s*|$)", re.IGNORECASE)
_EFFECTS = {
    "changed": translatable(
        "The old words held until now, and still answer a question about before. "
        "If they never held, roll back and use --misspoke."
    ),
    "misspoke": translatable("The old words never held, and are not recalled again."),
    "misrecorded": translatable("The old words were a wrong record, and are not recalled again."),
}


def split_options(line: str, *allowed: str) -> tuple[dict[str, str], str]:
    """Split a line into the options at either end and the text between.

    An allowed name that ends in `=` takes a value. All that follows `-- ` is text.
    """
    any_option = "|".join(name.replace("=", r"[= ]\s*\S+") for name in allowed)
    leading = re.compile(rf"--({any_option})(?:\s+|$)", re.IGNORECASE)
    trailing = re.compile(rf"\s--({any_option})$", re.IGNORECASE)
    options: dict[str, str] = {}
    while not line.startswith("-- "):
        option = leading.match(line) or trailing.search(line)
        if option is None:
            break
        name, *value = option[1].lower().replace("=", " ", 1).split()
        options[name] = "".join(value)
        line = (line[: option.start()] + line[option.end() :]).strip()
    if line.startswith("--") and not line.startswith("-- "):
        message = tr(
            "{word} is none of {options}. Put `--` before text that begins so.",
            word=f"{line.split()[0]!r:.30}",
            options=", ".join(f"--{name.replace('=', ' NAME')}" for name in allowed),
        )
        raise MemlabError("usage", message)
    return options, line.removeprefix("-- ")


def remember(conversation: Conversation, rest: str) -> CommandResult:
    options, text = split_options(rest, "global", "as=")
    kind = options.get("as", "")
    if kind and kind not in CLASSES:
        raise MemlabError("usage", tr("--as takes one of {classes}.", classes=", ".join(CLASSES)))
    if re.match(r"book:[0-9a-f]{6}", text):
        from memlab.library.source import as_note

        text = as_note(conversation, text)
    written = editing.remember(conversation, text, everywhere="global" in options, kind=kind)
    note = written.note
    if note.now.state == "quarantined":
        summary = tr("Quarantined as {id}: it held a secret, which is masked. It will never be recalled.", id=note.id)
    elif written.outcome == "repeated":
        summary = tr("Note {id} says that already, and now has this as further evidence.", id=note.id)
    else:
        summary = tr("Saved note {id} for {scope}.", id=note.id, scope=display.scope_label(note))
    more = [display.as_text(conversation, rival) for rival in display.shown_rivals(conversation, note)]
    if more:
        more.append(tr("Both are kept and marked. `inbox resolve {id}` keeps only the new one.", id=note.id))
    if note.kind == "preference" and note.now.state == "active":
        more.append(tr("A note comes back when a prompt is about it. `rule <text>` is always in context."))
    return _result(conversation, written, summary, *more)


def list_notes(conversation: Conversation, words: str) -> CommandResult:
    kinds = (*CLASSES, PERSONA, SETTING)
    notes = [note for note in reversed(visibility.listed(conversation).values()) if note.kind in kinds]
    if words:
        wanted = set(terms(words))

        def score(note: Note) -> int:
            text = f"{note.id} {note.kind} {note.now.text}"
            return len(wanted.intersection(terms(text))) + (words.casefold() in text.casefold())

        notes = sorted(filter(score, notes), key=score, reverse=True)
    if notes:
        summary = trn("{n} note.", "{n} notes.", len(notes))
    elif words:
        summary = tr("No note matches.")
    else:
        summary = tr("There are no notes here. `remember <text>` saves one.")
    return _listing(conversation, notes, "notes", summary)


def show(conversation: Conversation, ref: str) -> CommandResult:
    note, _ = visibility.named(conversation, ref)
    if note.is_rule:
        summary = trn("Rule {id} has {n} revision.", "Rule {id} has {n} revisions.", len(note.revisions), id=note.id)
    else:
        summary = trn("Note {id} has {n} revision.", "Note {id} has {n} revisions.", len(note.revisions), id=note.id)
    lines = [summary, display.as_text(conversation, note), *display.history(note)]
    return CommandResult("\n".join(lines), display.as_json(conversation, note))


def correct(conversation: Conversation, rest: str) -> CommandResult:
    found = re.fullmatch(r"((?:--\S+\s+)*)([^-\s]\S*)\s*(.*)", rest, re.DOTALL)
    if not found:
        raise MemlabError("usage", tr("Usage: `correct <id> [--changed|--misspoke|--misrecorded] <text>`."))
    before, ref, after = found.groups()
    options, text = split_options(before + after, *editing.MEANINGS)
    if len(options) > 1:
        raise MemlabError("usage", tr("Choose one of --changed, --misspoke and --misrecorded."))
    meaning = next(iter(options), "changed")
    spoken = _MEANING.match(text)
    if spoken and not options and not after.startswith("-- "):
        meaning = _SPOKEN.get(spoken[1].lower(), spoken[1].lower())
        text = text[spoken.end() :]
    return _revised(conversation, editing.correct(conversation, ref, text, meaning), tr(_EFFECTS[meaning]))


def roll_back(rule: bool, conversation: Conversation, rest: str) -> CommandResult:
    found = re.fullmatch(r"(\S+)(?:\s+@?([0-9]{1,9}))?", rest)
    if not found:
        raise MemlabError("usage", tr("Name an id, and perhaps the number of the revision to go back to."))
    if editing.target(conversation, found[1], rule)[0].kind == SETTING:
        written = setting_changes.undo(conversation, found[1])
        summary = tr("Undone. In force here: {setting}.", setting=setting_changes.in_force(conversation, written.note))
        return _result(conversation, written, summary)
    written = editing.roll_back(conversation, found[1], int(found[2]) if found[2] else None, rule=rule)
    if written.outcome == "withdrawn":
        summary = tr("It is no longer sent. A model that has it keeps it until its next compaction.")
        return _result(conversation, written, summary)
    if written.outcome == "restored":
        return _result(conversation, written, tr("Note {id} is recalled in this project again.", id=written.note.id))
    effect = tr("It is back at what revision {number} said.", number=written.note.now.restores)
    return _revised(conversation, written, effect)


def delete(rule: bool, conversation: Conversation, ref: str) -> CommandResult:
    named, _ = editing.target(conversation, ref, rule)
    copies = conversation.hooks.call("memlab_copies", conversations=[], notes=[named.id]).results
    note = erasing.delete(conversation, ref, rule=rule)
    if rule:
        summary = trn(
            "Deleted rule {id} and its {n} revision for good.",
            "Deleted rule {id} and its {n} revisions for good.",
            len(note.revisions),
            id=note.id,
        )
    else:
        summary = trn(
            "Deleted note {id} and its {n} revision for good.",
            "Deleted note {id} and its {n} revisions for good.",
            len(note.revisions),
            id=note.id,
        )
    remarks = [tr("A model that was already sent it still sees it until its next compaction.")]
    if any(one.record for one in note.evidence):
        remarks.append(tr("The record that it came from stays; `forget` removes that."))
    lines = [summary, " ".join(remarks), *(line for one in copies for line in one.lines)]
    return CommandResult("\n".join(lines), {"deleted": note.id} | {one.name: one.data for one in copies})


def export_notes(conversation: Conversation, where: str) -> CommandResult:
    path, written = export.write(conversation, where.strip("\"'"))
    rule_count = sum(note.is_rule for note in written)
    note_count = len(written) - rule_count
    text = tr(
        "Wrote {notes} and {rules} to {path}",
        notes=trn("{n} note", "{n} notes", note_count),
        rules=trn("{n} rule", "{n} rules", rule_count),
        path=path,
    )
    return CommandResult(text, {"path": str(path), "notes": note_count, "rules": rule_count})


def add_rule(conversation: Conversation, rest: str) -> CommandResult:
    options, text = split_options(rest, "global", "user", "project", "host=")
    written = editing.add_rule(conversation, text, _place_of_rule(conversation, options))
    rule = written.note
    if written.outcome == "unchanged":
        return _result(conversation, written, tr("Rule {id} says that already.", id=rule.id))
    summary = tr("Saved rule {id} for {scope}.", id=rule.id, scope=display.scope_label(rule))
    effects = [
        tr("It goes to the model with the next prompt, at the start of a conversation and after each compaction.")
    ]
    if not conversation.settings.inject:
        effects.append(tr("Not here, though, until `inject on`."))
    return _result(conversation, written, summary, " ".join(effects))


def list_rules(conversation: Conversation, _: str) -> CommandResult:
    in_force = rules.in_force(conversation)
    found = list(({rule.id: rule for rule in in_force} | visibility.host_rules(conversation)).values())
    used = sum(rules.cost(rule.now.text) for rule in in_force)
    summary = tr("There are no rules here. `rule <text>` adds one.")
    if found:
        summary = trn(
            "{n} rule. Those in force here take {used:,} of {budget:,} characters.",
            "{n} rules. Those in force here take {used:,} of {budget:,} characters.",
            len(found),
            used=used,
            budget=rules.BUDGET,
        )
    return _listing(conversation, found, "rules", summary, used=used, budget=rules.BUDGET)


def edit_rule(conversation: Conversation, rest: str) -> CommandResult:
    ref, *text = rest.split(None, 1)
    written = editing.correct(conversation, ref, "".join(text), "changed", rule=True)
    return _revised(conversation, written, tr("It goes to the model with the next prompt."))


def _place_of_rule(conversation: Conversation, options: dict[str, str]) -> str:
    if len(options) > 1:
        raise MemlabError("usage", tr("A rule has one scope: --project (the default), --global or --host NAME."))
    if "global" in options or "user" in options:
        return USER
    if "host" not in options:
        return local_place(conversation)
    hosts = {name for name, _ in conversation.home.hooks.collect("memlab_hosts", tuple).results}
    hosts |= {conversation.manifest.get("host")} - {None}
    if options["host"] not in hosts:
        raise MemlabError("unknown_host", tr("--host takes one of {hosts}.", hosts=", ".join(sorted(hosts))))
    return f"host {options['host']}"


def _result(conversation: Conversation, written: Written, summary: str, *more: str) -> CommandResult:
    data = {**display.as_json(conversation, written.note), "outcome": written.outcome}
    return CommandResult("\n".join([summary, display.as_text(conversation, written.note), *more]), data)


def _revised(conversation: Conversation, written: Written, effect: str) -> CommandResult:
    id, number = written.note.id, written.note.now.number
    if written.outcome == "unchanged":
        summary = tr("That was done already, so {id} stays at revision {number}.", id=id, number=number)
        return _result(conversation, written, summary)
    if written.note.is_rule:
        summary = tr("Rule {id} is now at revision {number}.", id=id, number=number)
    else:
        summary = tr("Note {id} is now at revision {number}.", id=id, number=number)
    return _result(conversation, written, summary, effect)


def _listing(conversation: Conversation, notes: list[Note], key: str, summary: str, **more: int) -> CommandResult:
    lines = [summary, *listing([display.as_text(conversation, note) for note in notes], _MOST_LISTED)]
    project = conversation.project
    if notes and conversation.policy.allows(Write.STATE):
        conversation.home.projects.keep(project)  # what the user has seen here stays here through a rename
    if project and project.left:
        lines.append(
            tr("Those of {name}, which this folder was in, stayed there. `bank` says more.", name=project.left)
        )
    return CommandResult("\n".join(lines), {key: [display.as_json(conversation, note) for note in notes], **more})
