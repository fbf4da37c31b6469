"""The commands that steer archiving."""

from collections import Counter
from functools import partial

from memlab.commands.switches import change, in_force
from memlab.commands.wording import count, facts, label, listing, moment
from memlab.context.archive import archiving
from memlab.context.archive_plan import CHARACTERS_A_TOKEN, USUAL_WINDOW, Urge, blocked, make_plan
from memlab.context.report import next_pass
from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.runtime.settings import SCHEMA
from memlab.store.changes import Move
from memlab.store.lifecycle import Transition
from memlab.store.record import Record
from memlab.types import CommandResult


def mode(conversation: Conversation, word: str) -> CommandResult:
    wanted = SCHEMA["mode"].parse("mode", word) if word else None
    if not conversation.manifest["archives"]:
        text = f"The mode is recall-only: {blocked(conversation)}."
        return CommandResult(text, {"mode": "recall-only"}, "ok" if wanted in (None, "recall-only") else "unsupported")
    if wanted:
        return change(conversation, "mode", wanted)
    return CommandResult(
        f"This conversation has {in_force(conversation, 'mode')}.", {"mode": conversation.settings.mode}
    )


def _pass(conversation: Conversation, urge: Urge, apply: bool) -> CommandResult:
    plan = make_plan(conversation, urge)
    if plan.blocked and apply:
        raise MemlabError("not_archiving", f"Nothing is archived: {plan.blocked}.")
    receipts = list(plan.receipts(conversation))
    if receipts and apply:
        conversation.store.apply([archiving(receipts)])
    saved = sum(record.size - len(text) for record, text in receipts)
    verb = "will become receipts at the next step" if apply else "would become receipts with `now`"
    lines = [f"{count(len(receipts), 'result')} {verb}, saving {count(saved, 'character')}."]
    if not receipts:
        lines = ["No result is eligible now."]
    skipped = Counter(reason for _, reason in plan.skipped)
    lines += listing([label(record) for record, _ in receipts])
    lines += [f"Kept: {', '.join(f'{number} {reason}' for reason, number in skipped.items())}."] if skipped else []
    lines += [] if apply else [f"Next automatic pass: {next_pass(plan)}."]
    results = [{**facts(record), "receipt": text} for record, text in receipts]
    return CommandResult("\n".join(lines), {"results": results, "saved": saved, "skipped": dict(skipped)})


def history(conversation: Conversation, _: str) -> CommandResult:
    rows = conversation.store.receipts.passes()
    lines = [
        f"{moment(at)} · {count(len(refs), 'result')} · {saved:,} characters saved"
        + (f" · {restored} restored" if restored else "")
        + f" · {' '.join(refs):.119}"
        for at, saved, restored, refs in rows
    ]
    passes = [{"at": at, "ids": refs, "saved": saved, "restored": back} for at, saved, back, refs in rows]
    summary = f"Archive passes, newest first: {len(rows):,}." if rows else "Nothing has been archived here."
    return CommandResult("\n".join([summary, *listing(lines)]), {"passes": passes})


def working_set(conversation: Conversation, _: str) -> CommandResult:
    store = conversation.store
    records = store.context.records()
    whole = sorted((record for record in records if record.state == "shown"), key=lambda record: -record.size)
    plan = make_plan(conversation)
    notes = {record.seq: f" · kept: {reason}" for record, reason in plan.skipped}
    notes |= {record.seq: " · eligible" for record in plan.eligible}
    size, receipts = sum(record.size for record in whole), len(records) - len(whole)
    packets = store.recalls.live_count()
    summary = (
        f"The model sees {count(len(whole), 'record')} ({count(size, 'character')}), "
        f"{count(receipts, 'receipt')} and {count(packets, 'packet')}.{' The largest:' if whole else ''}"
    )
    lines = listing([label(record) + notes.get(record.seq, "") for record in whole])
    data = {
        "records": [facts(record) for record in whole],
        "characters": size,
        "receipts": receipts,
        "packets": packets,
    }
    return CommandResult("\n".join([summary, *lines]), data)


def _to_restore(conversation: Conversation, which: str) -> list[Record]:
    store = conversation.store
    if not which:
        return store.receipts.restorable_of_last_pass()
    restorable = store.receipts.restorable()
    if which.lower() == "all":
        return restorable
    if len(which) < 10 and which.isdecimal() and int(which):
        return restorable[::-1][: int(which)]
    if not (record := store.by_ref(which)):
        raise MemlabError("usage", "`restore` takes how many of the latest receipts (from 1), an id, or `all`.")
    return [one for one in restorable if one.seq == record.seq]


def restore(conversation: Conversation, which: str) -> CommandResult:
    if not (records := _to_restore(conversation, which)):
        return CommandResult("Nothing to restore: it was never archived, or is already restored.", {"results": []})
    gone = [record.seq for record in records if record.state == "gone"]
    conversation.store.apply([Move(Transition.REQUEST_RESTORE, [record.seq for record in records])])
    size = sum(record.size for record in records)
    lines = [f"{count(len(records), 'result')} ({count(size, 'character')}) will be restored at the next step."]
    if gone:
        lines.append(f"The host has compacted {len(gone):,} of them, so each of those comes as a labelled message.")
    usage = conversation.writer.meta("usage") or {}
    seen = conversation.store.context.shown_size()
    needed = (usage.get("context_tokens") or seen // CHARACTERS_A_TOKEN) + size // CHARACTERS_A_TOKEN
    window = usage.get("context_window") or USUAL_WINDOW
    if needed > window:
        lines[0] += (
            f" Warning: that would not fit (an estimated {needed:,} tokens in a window of {window:,}). "
            "`restore cancel` takes it back."
        )
    return CommandResult("\n".join(lines), {"results": [facts(one) for one in records], "fits": needed <= window})


def cancel_restore(conversation: Conversation, _: str) -> CommandResult:
    cancelled = conversation.store.cancel_restores()
    return CommandResult(f"{count(cancelled, 'waiting restore')} cancelled.", {"cancelled": cancelled})


_command = partial(Command, group="Archive")
COMMANDS = [
    _command(
        "mode", mode, "Show or set when results are archived.", "[turn|step|recall-only]", changes="with arguments"
    ),
    _command(
        "now", lambda one, _: _pass(one, "now", True), "Run one pass without waiting for a full batch.", changes=True
    ),
    _command(
        "compact",
        lambda one, _: _pass(one, "compact", True),
        "Archive all that is eligible, up to the last step. Writes no summary.",
        changes=True,
    ),
    _command("dry-run", lambda one, _: _pass(one, "now", False), "Show what a pass would archive."),
    _command("history", history, "List the passes so far."),
    _command("working-set", working_set, "Show what the model sees, largest first."),
    _command(
        "restore", restore, "Put originals back: the last pass, the latest n, or all.", "[n|id|all]", changes=True
    ),
    _command("restore cancel", cancel_restore, "Drop restores that wait for the next step.", changes=True),
]
