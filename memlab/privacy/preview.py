"""`forget preview`: selects what a request means, keeps the selection for `forget apply`, and describes it."""

import re
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from memlab.errors import MemlabError
from memlab.i18n import tr, trn
from memlab.notes import erasing
from memlab.privacy import reach, wording
from memlab.privacy.excerpts import excerpts
from memlab.privacy.hide import still_hidden
from memlab.privacy.search import Scope, with_notes
from memlab.privacy.selection import Items, Journal, Selection, fingerprint, revisions_in
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Runtime
from memlab.transfer import exports
from memlab.types import CommandResult
from memlab.wording import listing

_MOST_LISTED = 200


@dataclass
class _Rest:
    """What a preview has to say besides the things that match."""

    copies: Items  # selected too, though they are beyond the scope
    hidden: Items  # match, but are hidden already and not selected
    notes_outside: set[str]
    other_conversations: int = 0
    settings: list[Path] = field(default_factory=list)
    of_plugins: list[str] = field(default_factory=list)  # sentences on other places that have the words


def split_all(rest: str) -> tuple[bool, str]:
    """Take the option --all from either end of the line. After `--`, everything is text."""
    found = re.fullmatch(r"(--all(?:\s+|$))?(?:--\s+(.*)|(.*?)(\s+--all)?)", rest.strip(), re.DOTALL)
    assert found
    leading, literal, text, trailing = found.groups("")
    return bool(leading or trailing), literal or text


def preview(conversation: Conversation, rest: str) -> CommandResult:
    home = conversation.home
    everywhere, request = split_all(rest)
    _keep(conversation, None, everywhere)  # whatever happens next, `apply` must not act on an older preview
    if everywhere and not conversation.policy.runtime.owns_all:
        message = tr("--all works at a terminal and in the console. Run `memlab forget preview --all <words>` there.")
        raise MemlabError("usage", message)
    scope = Scope(conversation, everywhere)
    found, words = scope.find(request)
    matched = frozenset(found.items if everywhere else found.items - found.hidden)
    copies = reach.copies(home, matched)
    items = with_notes(home, matched | copies)
    staying = found.notes_outside - {id for id, _ in revisions_in(items)}
    more = _Rest(copies, frozenset(found.hidden) - items, staying)
    if words and everywhere:
        more.settings = scope.settings_holding(words)
    elif words:
        more.other_conversations = scope.others_holding(words, ignored=items)
    if words:
        more.of_plugins = scope.plugins_holding(words)
    if items:
        files = {item for item in items if item.kind == "file"}
        selection = Selection(conversation.id, items, everywhere, still_hidden(home, items) - files, found.quote)
        _keep(conversation, selection, everywhere)
    return _describe(conversation, items, more, excerpts(conversation, items - copies, words))


def _keep(conversation: Conversation, selection: Selection | None, everywhere: bool) -> None:
    if not conversation.home.path.is_dir():
        return
    with Journal.edit(conversation.home) as journal:
        journal.drop_previews(conversation)
        if selection:
            journal.previews.append(selection)
        if conversation.policy.runtime is Runtime.TERMINAL:
            journal.terminal_all_at = time.time() if everywhere else 0.0


def _describe(conversation: Conversation, items: Items, more: _Rest, quoted: dict[str, str]) -> CommandResult:
    home = conversation.home
    records = wording.record_lines(conversation, items - more.copies)
    notes = wording.note_lines(conversation, items)
    files = wording.file_lines(conversation, items)
    copies = Counter(item.holder for item in sorted(more.copies))
    paths = erasing.exports_holding(home, revisions_in(items))
    for holder, entries in reach.records_in(home, items):
        paths += exports.holding(holder, [record for record, _ in entries])

    remarks = [tr("Also in the export {path}", path=path) for path in paths]
    for id, number in copies.items():
        remarks.append(
            trn("Also {n} record in conversation {id}", "Also {n} records in conversation {id}", number, id=id)
        )
    staying = [line.data["note"] for line in notes if not line.data["whole"]]
    remarks += [tr("The note {id} stays, without the earlier revisions listed.", id=id) for id in staying]
    remarks += map(wording.outside_note_remark, sorted(more.notes_outside))
    if more.other_conversations:
        remarks.append(wording.others_remark(more.other_conversations))
    if more.hidden:
        remarks.append(tr("Hidden already, but not erased: {amount}.", amount=wording.amount(more.hidden)))
    remarks += listing(
        [tr("{path} has these words in a name or a setting, and stays.", path=path) for path in more.settings]
    )
    remarks += more.of_plugins

    lines = [_headline(items, bool(remarks))]
    lines += listing([_quoting(_record_text(line), quoted.get(line.data["id"])) for line in records], _MOST_LISTED)
    lines += [_quoting(line.text, quoted.get(line.data["note"])) for line in notes]
    lines += [line.text for line in files]
    data = {
        "records": [line.data for line in records],
        "receipts": [line.data["id"] for line in records if line.data["receipt"]],
        "exports": list(map(str, paths)),
        "copies": dict(copies),
        "notes": [line.data["note"] for line in notes if line.data["whole"]],
        "notes_staying": [*staying, *sorted(more.notes_outside)],
        "files": [line.data["path"] for line in files],
        "other_conversations": more.other_conversations,
        "revisions": [line.data for line in notes],
        "selected": wording.amount(items) if items else "",
        "remarks": remarks,
        "fingerprint": fingerprint(items),
    }
    return CommandResult("\n".join(lines + remarks), data)


def _headline(items: Items, has_remarks: bool) -> str:
    if items:
        return tr("{amount} would be forgotten. `forget apply` hides exactly these.", amount=wording.amount(items))
    if has_remarks:
        return tr("No record or note that can be recalled here matches.")
    return tr("No record matches, so there is nothing to forget.")


def _quoting(label: str, line: str | None) -> str:
    return f"{label}\n    {line}" if line else label


def _record_text(line: wording.Line) -> str:
    if line.data["forgotten"]:
        return tr("{record} · hidden already", record=line.text)
    return line.text
