"""The `forget` commands. Hosts log and upload what a command prints, so these never print a record's words."""

import json
from collections.abc import Sequence
from functools import partial

from memlab.commands.wording import count, facts, label, listing, moment
from memlab.errors import MemlabError
from memlab.notes.erasing import touched
from memlab.privacy.hide import cascade, drop_older_formats, hide, unhide
from memlab.privacy.purge import purge
from memlab.privacy.select import copies, including_forgotten, matching
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.store.changes import EACH
from memlab.store.record import Record
from memlab.transfer.plugin import exports_holding
from memlab.types import CommandResult

ELSEWHERE = "The host's own transcript and context, and the model provider, still have their copies."


def preview(conversation: Conversation, request: str) -> CommandResult:
    store = conversation.store
    records = matching(store, request)
    others = dict(copies(conversation, records)) if records else {}
    chosen = {
        one.id: [record.seq for record in held] for one, held in {conversation: records, **others}.items() if held
    }
    if store.position:
        store.apply([("set_meta", {"values": {"forget": chosen}})])
    made, staying = touched(conversation, records, request)
    notes = [f"Also the note {id}, which was made from one of them" for id in made]
    notes += [f"{id} has these words too, and stays; `notes delete {id}` or `rules delete` erases it" for id in staying]
    if not records:
        text = "\n".join(["No record matches, so there is nothing to forget.", *notes])
        return CommandResult(text, {"records": [], "notes_staying": staying})
    exports = [str(path) for path in exports_holding(conversation, records)]
    receipts = [record.ref for record in records if record.state in ("archiving", "archived", "restoring")]
    lines = [
        f"{count(len(records), 'record')} would be forgotten. `forget apply` hides exactly these.",
        *(label(one) + " · pinned" * one.pinned + " · live receipt" * (one.ref in receipts) for one in records),
        *(f"Also in the export {path}" for path in exports),
        *(f"Also {count(len(held), 'record')} in conversation {one.id}" for one, held in others.items()),
        *notes,
    ]
    data = {"records": list(map(facts, records)), "receipts": receipts, "exports": exports}
    data |= {"notes": made, "notes_staying": staying}
    return CommandResult("\n".join(lines), {**data, "copies": {one.id: len(held) for one, held in others.items()}})


def apply(conversation: Conversation, _: str) -> CommandResult:
    if not (chosen := conversation.store.meta("forget")):
        raise MemlabError("no_preview", "Nothing is waiting. Run `forget preview <ids or words>` first.")
    hidden = {}
    for id, seqs in chosen.items():
        one = Conversation.of(conversation.home, id)
        if records := including_forgotten(one.store, f"seq IN {EACH}", json.dumps(seqs)):
            hide(one, records)
            drop_older_formats(one, records)
            cascade(one, "memlab_forgotten", records=records, purge=False, deleted=False)
        hidden[id] = [record.ref for record in records]
    conversation.store.apply([("set_meta", {"values": {"forget": None}})])
    refs = hidden[conversation.id]
    erase = " ".join(refs) if len(refs) <= 10 else "all"
    text = (
        f"{count(len(refs), 'record')} forgotten. `forget undo` brings them back; `forget purge {erase}` erases them."
    )
    return CommandResult(f"{text}\n{ELSEWHERE}", {"ids": refs})


def _named(conversation: Conversation, ids: str, everything: str) -> list[Record]:
    store = conversation.store
    if ids.lower() == "all":
        return including_forgotten(store, everything)
    found = [
        including_forgotten(store, "ref = lower(?1) OR event_id = ?1", id)[:1] for id in ids.replace(",", " ").split()
    ]
    if [] in found:
        raise MemlabError("not_found", f"Word {found.index([]) + 1} is no record's id, so nothing was changed.")
    return list(dict.fromkeys(record for (record,) in found))


def _only_hidden(conversation: Conversation, records: Sequence[Record]) -> list[Record]:
    seqs = json.dumps([record.seq for record in records])
    return including_forgotten(conversation.store, f"forgotten = 'hidden' AND seq IN {EACH}", seqs)


def undo(conversation: Conversation, ids: str) -> CommandResult:
    applied = conversation.store.db.rows("SELECT refs FROM audit WHERE action = 'hidden' ORDER BY number DESC")
    for candidates in [ids] if ids else [refs for (refs,) in applied]:
        if records := _only_hidden(conversation, _named(conversation, candidates, "forgotten IS NOT NULL")):
            for one, held in [*copies(conversation, records), (conversation, records)]:
                unhide(one, _only_hidden(one, held))
            return CommandResult(f"{count(len(records), 'record')} back.", {"ids": [one.ref for one in records]})
    raise MemlabError("nothing_to_undo", "No hidden record is left to bring back. A purged one is gone for good.")


def status(conversation: Conversation, _: str) -> CommandResult:
    store = conversation.store
    states = dict(store.db.rows("SELECT ref, forgotten FROM records WHERE forgotten IS NOT NULL"))
    audit = store.db.rows("SELECT at, action, refs FROM audit ORDER BY number")
    when = {ref: at for at, _, refs in audit for ref in refs.split()}
    words = {"hidden": "hidden", "purged": "purged", "purging": "purge unfinished: run it again"}
    records = including_forgotten(store, "forgotten IS NOT NULL ORDER BY seq")
    hidden = sum(state == "hidden" for state in states.values())
    lines = [f"{hidden:,} hidden, {len(states) - hidden:,} purged." if states else "Nothing is forgotten here."]
    lines += listing(
        [f"{label(one)} · {words[states[one.ref]]} {moment(when.get(one.ref, 0))}" for one in records], 200
    )
    data = {
        "records": [{**facts(record), "forgotten": states[record.ref]} for record in records],
        "audit": [{"at": at, "action": action, "ids": refs.split()} for at, action, refs in audit],
    }
    return CommandResult("\n".join(lines), data)


def erase(conversation: Conversation, ids: str) -> CommandResult:
    # With nothing left to erase, `all` checks the files again for what was purged before.
    waiting = _named(conversation, ids, "forgotten IN ('hidden', 'purging')")
    if not (records := waiting or _named(conversation, ids, "forgotten IS NOT NULL")):
        raise MemlabError("not_found", "Nothing is hidden. Name the records by id, or run `forget apply` first.")
    # This conversation last: its text is what tells a copy from another record with the same id.
    outcomes = [purge(one, held) for one, held in [*copies(conversation, records), (conversation, records)]]
    files = sum(outcome.files_checked for outcome in outcomes)
    deleted = [str(path) for outcome in outcomes for path in outcome.deleted]
    shared = any(outcome.shared for outcome in outcomes)
    lines = [f"{count(len(records), 'record')} erased for good, and checked in {count(files, 'file')}.", ELSEWHERE]
    lines += [f"Copies in {count(len(outcomes) - 1, 'other conversation')} went too."] if outcomes[1:] else []
    lines += [f"Deleted, as it could not be edited: {path}" for path in deleted]
    lines += ["Other records hold some of the same text; `forget preview <words>` finds them."] if shared else []
    data = {"ids": [record.ref for record in records], "files_checked": files, "deleted": deleted, "shared": shared}
    return CommandResult("\n".join(lines), data)


_command = partial(Command, group="Your data", changes=True)
COMMANDS = [
    _command("forget preview", preview, "List what would be forgotten, without printing its text.", "<ids or words>"),
    _command("forget apply", apply, "Hide exactly what was previewed."),
    _command("forget undo", undo, "Bring back what was last hidden, or these records.", "[ids|all]"),
    _command("forget status", status, "List what is hidden or purged.", changes=False),
    _command(
        "forget purge",
        erase,
        "Erase these records, or all hidden ones, from every file, and check.",
        "<ids|all>",
        confirm="Erase these records for good? This cannot be undone.",
    ),
]
