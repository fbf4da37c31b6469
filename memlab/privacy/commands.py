"""The `forget` commands. Hosts log and upload what a command prints, so only a screen is shown a record's words."""

import time
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import tr, trn
from memlab.notes import erasing
from memlab.privacy import leftovers, reach, reserve, wording
from memlab.privacy.hide import hide, reversible, still_hidden, unhide
from memlab.privacy.preview import split_all
from memlab.privacy.purge import purge
from memlab.privacy.search import Scope, are_short_ids, with_notes
from memlab.privacy.selection import Item, Items, Journal, Selection, fingerprint, is_stand_in, note_items, of_kind
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section
from memlab.runtime.home import Home
from memlab.runtime.policy import Write
from memlab.store import forgetting
from memlab.types import CommandResult
from memlab.wording import listing, moment

_MOST_IDS = 10  # in the hint on how to erase what was just hidden
_FOLLOWS_ALL = 3600  # seconds for which the terminal's next commands refer to a preview with --all that hid nothing


class Question(NamedTuple):
    text: str
    lines: list[str]  # what would be erased
    fingerprint: str  # changes when that does
    items: Items = frozenset()


def apply(conversation: Conversation, _: str) -> CommandResult:
    home = conversation.home
    selection = Journal.read(home).preview_of(conversation)
    if selection is None:
        raise MemlabError("no_preview", tr("Nothing is waiting. Run `forget preview <ids or words>` first."))
    with Journal.edit(home) as journal:  # first, so that an undo or a purge finds what a failure leaves half done
        journal.hidden = [*(one for one in journal.hidden if one.id != selection.id), selection]
    hide(conversation, selection.items)
    with Journal.edit(home) as journal:
        journal.previews = [one for one in journal.previews if one.id != selection.id]
    hidden = still_hidden(home, selection.items)
    ids = _record_ids(conversation, hidden)
    few = len(hidden) == len(ids) <= _MOST_IDS
    text = tr(
        "{amount} forgotten. `forget undo` brings them back; `forget purge {ids}` erases them.",
        amount=wording.amount(hidden),
        ids=" ".join(ids) if few else "all",
    )
    copies = _copies(conversation, hidden)
    lines = [text, *(line for one in copies for line in one.lines), wording.elsewhere_remark()]
    data = {"ids": ids, "notes": _note_ids(hidden)}
    return CommandResult("\n".join(lines), data | {one.name: one.data for one in copies})


def undo(conversation: Conversation, ids: str) -> CommandResult:
    home = conversation.home
    selection = None if ids else _last_applied(conversation)
    if selection:
        chosen = reversible(home, selection.items - selection.hidden_before)
    else:
        chosen = reversible(home, _with_dependents(home, _to_bring_back(conversation, ids)))
    unhide(home, chosen)
    # A note stays hidden with a record that it was made from. A file is back once the journal no longer lists it.
    back = chosen - still_hidden(home, chosen - frozenset(of_kind(chosen, "file")))
    if not back and not selection:
        message = tr("No hidden record is left to bring back. A purged one is gone for good.")
        raise MemlabError("nothing_to_undo", message)
    with Journal.edit(home) as journal:
        journal.close(back)
        if selection:
            journal.close(chosen | selection.hidden_before, only=selection)
    text = tr("{amount} back.", amount=wording.amount(back))
    return CommandResult(text, {"ids": _record_ids(conversation, back), "notes": _note_ids(back)})


def status(conversation: Conversation, _: str) -> CommandResult:
    hidden = _waiting(conversation)
    audit = forgetting.audit(conversation.store)
    when = {ref: row.at for row in audit for ref in row.ids}
    states = {"hidden": tr("hidden"), "purged": tr("purged"), "purging": tr("purge unfinished: run it again")}
    records = wording.record_lines(conversation, hidden | _own(conversation, "purged"))
    notes = wording.note_lines(conversation, hidden)
    files = wording.file_lines(conversation, hidden)
    listed = []
    for text, data in records:
        listed.append(f"{text} · {states[data['forgotten']]}")
        if data["id"] in when:
            listed[-1] += f" {moment(when[data['id']])}"
    listed += [f"{line.text} · {states['hidden']}" for line in notes + files]
    unerased = sum(line.data["forgotten"] == "hidden" for line in records) + len(notes) + len(files)
    headline = tr("Nothing is forgotten here.")
    if listed:
        headline = tr("{hidden} hidden, {purged} purged.", hidden=f"{unerased:,}", purged=f"{len(listed) - unerased:,}")
    data = {
        "records": [line.data for line in records],
        "notes": [line.data for line in notes],
        "files": [line.data for line in files],
        "audit": [row._asdict() for row in audit],
    }
    return CommandResult("\n".join([headline, *listing(listed, 200)]), data)


def erase(conversation: Conversation, ids: str) -> CommandResult:
    home = conversation.home
    items = _to_erase(conversation, ids)
    data: dict[str, object] = {"ids": _record_ids(conversation, items), "notes": _note_ids(items)}
    copies = _copies(conversation, items)
    data |= {one.name: one.data for one in copies}
    search = leftovers.Search(conversation, items)
    done = purge(home, items)
    with Journal.edit(home) as journal:
        journal.close(items)
        for selection in journal.hidden_by(conversation):  # another conversation may have erased some of it
            journal.close(selection.items - still_hidden(home, selection.items), only=selection)
    left = search.run(done)
    for_good = bool(items) and left.for_good and not copies

    amounts = {"amount": wording.amount(items), "files": trn("{n} file", "{n} files", done.files_checked)}
    if not done.files_checked:
        headline = _notes_erased(items, for_good)
    elif for_good:
        headline = tr("{amount} erased for good, and checked in {files}.", **amounts)
    else:
        headline = tr("{amount} erased, and checked in {files}.", **amounts)
    lines = [headline, *left.lines, *(line for one in copies for line in one.lines), wording.elsewhere_remark()]
    lines += [tr("Deleted, as it could not be edited: {path}", path=path) for path in done.deleted]
    figures = {"files_checked": done.files_checked, "deleted": list(map(str, done.deleted))}
    return CommandResult("\n".join(lines), {**data, **figures, "shared": left.shared, "for_good": for_good})


def erase_question(conversation: Conversation, ids: str) -> Question:
    """Say what `forget purge` would erase now, for whoever asks the user first."""
    conversation.policy.require(Write.CONTROL)
    conversation.refresh()
    with reserve.released(conversation.home):
        items = _to_erase(conversation, ids)
        lines = wording.record_lines(conversation, items)
        lines += wording.note_lines(conversation, items) + wording.file_lines(conversation, items)
    text = tr("Erase {amount} for good? This cannot be undone.", amount=wording.amount(items))
    return Question(text, [line.text for line in lines], fingerprint(items), items)


def check_question(conversation: Conversation, ids: str, answered: str) -> None:
    """Raise unless `forget purge` would still erase just what the question with this fingerprint showed."""
    if erase_question(conversation, ids).fingerprint != answered:
        raise MemlabError("stale_preview", tr("What is hidden has changed meanwhile, so nothing was erased."))


def needs_no_conversation(home: Home, name: str, rest: str) -> bool:
    """Whether this command, typed at a terminal without --session, is a preview with --all or follows one."""
    if name == "forget preview":
        return split_all(rest)[0]
    if not name.startswith("forget ") or not (rest.lower() in ("", "all") or are_short_ids(rest)):
        return False
    journal = Journal.read(home)
    if not journal.terminal_all_at:
        return False
    return time.time() - journal.terminal_all_at < _FOLLOWS_ALL or any(one.everywhere for one in journal.hidden)


def _copies(conversation: Conversation, items: Items) -> list[Section]:
    """Ask the plugins where else the items are kept. One that fails may have copies too."""
    holders = {item.holder for item in items if item.kind in ("record", "title")}
    copies, failures = conversation.hooks.call("memlab_copies", conversations=holders, notes=_note_ids(items))
    if failures:
        lines = [tr("Copies elsewhere could not be looked for. {cause}", cause=fault.text) for fault in failures]
        copies.append(Section("unchecked", lines, {"codes": [fault.code for fault in failures]}))
    return copies


def _own(conversation: Conversation, *states: str) -> Items:
    entries = forgetting.forgotten(conversation.store)
    return frozenset(Item("record", conversation.id, record.ref) for record, state in entries if state in states)


def _waiting(conversation: Conversation) -> Items:
    """Return what is hidden in this conversation or by it, and not erased yet."""
    home = conversation.home
    journal = Journal.read(home)
    items = _own(conversation, "hidden", "purging").union(*(one.items for one in journal.hidden_by(conversation)))
    # A journal that was damaged no longer lists the notes.
    items |= note_items(erasing.hidden_by(conversation)).difference(*(one.items for one in journal.hidden))
    return still_hidden(home, with_notes(home, items))


def _named(conversation: Conversation, ids: str) -> Items:
    return Scope(conversation, everywhere=is_stand_in(conversation)).named(ids)


def _with_dependents(home: Home, items: Items) -> Items:
    return with_notes(home, items | reach.copies(home, items))


def _last_applied(conversation: Conversation) -> Selection | None:
    selections = reversed(Journal.read(conversation.home).hidden_by(conversation))
    return next((one for one in selections if reversible(conversation.home, one.items)), None)


def _to_bring_back(conversation: Conversation, ids: str) -> Items:
    if ids.lower() == "all":
        return reversible(conversation.home, _waiting(conversation))
    if ids:
        return reversible(conversation.home, _named(conversation, ids))
    hidden = _own(conversation, "hidden")  # by another conversation, or before the journal was kept
    for row in reversed(forgetting.audit(conversation.store)):
        together = hidden & {Item("record", conversation.id, ref) for ref in row.ids}
        if together and row.action == "hidden":
            return together
    return frozenset()


def _to_erase(conversation: Conversation, ids: str) -> Items:
    if ids.lower() != "all":
        return _with_dependents(conversation.home, _named(conversation, ids))
    # With nothing left to erase, `all` checks the files again for what was purged before.
    items = _waiting(conversation) or _own(conversation, "purged")
    if not items and not Journal.read(conversation.home).hidden_by(conversation):
        message = tr("Nothing is hidden. Name the records by id, or run `forget apply` first.")
        raise MemlabError("not_found", message)
    return _with_dependents(conversation.home, items)


def _notes_erased(items: Items, for_good: bool) -> str:
    if for_good:
        return tr("{amount} erased for good.", amount=wording.amount(items))
    return tr("{amount} erased.", amount=wording.amount(items))


def _record_ids(conversation: Conversation, items: Items) -> list[str]:
    return [line.data["id"] for line in wording.record_lines(conversation, items)]


def _note_ids(items: Items) -> list[str]:
    return sorted({item.holder for item in of_kind(items, "note")})
