"""The commands that steer archiving."""

from collections import Counter
from functools import partial

from memlab.changing import change, in_force
from memlab.context.archive_plan import SPARED, USUAL_WINDOW, Plan, Trigger, blocked, make_plan, pending, saved_by
from memlab.context.state import ConversationState
from memlab.context.usage import CHARACTERS_A_TOKEN
from memlab.errors import MemlabError
from memlab.i18n import tr, translatable, trn
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.runtime.policy import Write
from memlab.runtime.settings import SCHEMA
from memlab.store.changes import Move, SetMeta
from memlab.store.lifecycle import Transition
from memlab.store.receipts import ArchivePass
from memlab.store.record import Record
from memlab.types import CommandResult
from memlab.wording import characters, facts, label, listing, moment

_LISTED_IDS = 20  # of one pass
_LONGEST_COUNT = 9  # digits; anything longer can only be an id

Replacement = tuple[Record, str]  # a result and its receipt


def mode(conversation: Conversation, word: str) -> CommandResult:
    wanted = SCHEMA["mode"].parse("mode", word) if word else None
    if not conversation.manifest["archives"]:
        text = tr("The mode is recall-only: {cause}.", cause=blocked(conversation))
        if wanted in (None, "recall-only"):
            return CommandResult(text, {"mode": "recall-only"})
        return CommandResult(text, {"mode": "recall-only"}, "unsupported")
    if wanted:
        return change(conversation, "mode", wanted)
    text = tr("This conversation has {setting}.", setting=in_force(conversation, "mode"))
    return CommandResult(text, {"mode": conversation.settings.mode})


def run_pass(trigger: Trigger, conversation: Conversation, _: str) -> CommandResult:
    plan = make_plan(conversation, trigger)
    if plan.blocked:
        raise MemlabError("not_archiving", tr("Nothing is archived: {cause}.", cause=plan.blocked))
    conversation.policy.require(Write.STATE)
    receipts = list(plan.receipts(conversation))
    if receipts:
        conversation.store.apply([Move(Transition.ARCHIVE, [record.seq for record, _ in receipts])])
    return _pass_result(_pending_lines(conversation), plan, receipts)


def dry_run(conversation: Conversation, _: str) -> CommandResult:
    plan = make_plan(conversation, "now")
    receipts = list(plan.receipts(conversation))
    summary = _pending_lines(conversation)
    if receipts:
        would = trn(
            "{n} result would become a receipt with `now`, saving {size}.",
            "{n} results would become receipts with `now`, saving {size}.",
            len(receipts),
            size=characters(saved_by(receipts)),
        )
        summary.insert(0, would)
    next_pass = tr("Next automatic pass: {when}.", when=ConversationState(conversation).next_pass)
    return _pass_result(summary, plan, receipts, next_pass)


def _pending_lines(conversation: Conversation) -> list[str]:
    archive = ConversationState(conversation).archive
    return [archive.pending_line] if archive.pending else []


def _pass_result(summary: list[str], plan: Plan, receipts: list[Replacement], *last_lines: str) -> CommandResult:
    lines = [*summary, *listing([label(record) for record, _ in receipts])] or [tr("No result is eligible now.")]
    skipped = Counter(reason for _, reason in plan.skipped)
    if skipped:
        reasons = [tr("{number} {reason}", number=number, reason=tr(reason)) for reason, number in skipped.items()]
        lines.append(tr("Kept: {reasons}.", reasons=", ".join(reasons)))
    results = [{**facts(record), "receipt": text} for record, text in receipts]
    data = {"results": results, "saved": saved_by(receipts), "skipped": dict(skipped)}
    return CommandResult("\n".join([*lines, *last_lines]), data)


def history(conversation: Conversation, _: str) -> CommandResult:
    passes = conversation.store.receipts.passes()
    summary = tr("Nothing has been archived here.")
    if passes:
        summary = tr("Archive passes, newest first: {number:,}.", number=len(passes))
    lines = _pending_lines(conversation) + listing([_pass_line(one) for one in passes])
    listed = [{"at": one.at, "ids": one.refs, "saved": one.saved, "restored": one.restored} for one in passes]
    return CommandResult("\n".join([summary, *lines]), {"passes": listed})


def _pass_line(one: ArchivePass) -> str:
    parts = [
        moment(one.at),
        trn("{n} result", "{n} results", len(one.refs)),
        tr("{size:,} characters saved", size=one.saved),
    ]
    if one.restored:
        parts.append(tr("{number} restored", number=one.restored))
    parts.append(" ".join(one.refs[:_LISTED_IDS]))
    return " · ".join(parts)


def working_set(conversation: Conversation, _: str) -> CommandResult:
    store = conversation.store
    records = store.context.records()
    unsent = store.receipts.pending_seqs()
    whole = [record for record in records if record.state == "shown" or record.seq in unsent]
    whole.sort(key=lambda record: -record.size)
    size = sum(record.size for record in whole)
    receipts = len(records) - len(whole)
    packets = store.recalls.live_count()
    summary = tr(
        "The model sees {records} ({size}), {receipts} and {packets}.",
        records=trn("{n} record", "{n} records", len(whole)),
        size=characters(size),
        receipts=trn("{n} receipt", "{n} receipts", receipts),
        packets=trn("{n} packet", "{n} packets", packets),
    )
    if whole:
        summary += " " + tr("The largest:")
    plan = make_plan(conversation)
    notes = {record.seq: " · " + tr("kept: {reason}", reason=tr(reason)) for record, reason in plan.skipped}
    notes |= {record.seq: " · " + tr("eligible") for record in plan.eligible}
    notes |= {record.seq: " · " + tr("a receipt from the next step on") for record, _ in pending(conversation)}
    lines = listing([label(record) + notes.get(record.seq, "") for record in whole])
    data = {
        "records": [facts(record) for record in whole],
        "characters": size,
        "receipts": receipts,
        "packets": packets,
    }
    return CommandResult("\n".join([summary, *lines]), data)


def restore(conversation: Conversation, which: str) -> CommandResult:
    conversation.policy.require(Write.STATE)
    records = _to_restore(conversation, which)
    if not records:
        return CommandResult(tr("Nothing to restore: it was never archived, or is already restored."), {"results": []})
    unsent = conversation.store.receipts.pending_seqs()
    spared = [record.seq for record in records if record.seq in unsent]
    archived = [record for record in records if record.seq not in unsent]
    lines, fits = [], True
    if archived:
        text, fits = _request_restore(conversation, archived)
        lines.append(text)
    if spared:
        all_spared = sorted({*spared, *(conversation.store.meta(SPARED) or ())})
        conversation.store.apply([Move(Transition.CANCEL_ARCHIVE, spared), SetMeta({SPARED: all_spared})])
        lines.append(
            trn(
                "{n} result was about to be archived, and stays whole.",
                "{n} results were about to be archived, and stay whole.",
                len(spared),
            )
        )
    return CommandResult("\n".join(lines), {"results": [facts(record) for record in records], "fits": fits})


def _request_restore(conversation: Conversation, records: list[Record]) -> tuple[str, bool]:
    """Return what to tell the user, and whether the originals fit into the model's window."""
    conversation.store.apply([Move(Transition.REQUEST_RESTORE, [record.seq for record in records])])
    size = sum(record.size for record in records)
    text = trn(
        "{n} result ({size}) will be restored at the next step.",
        "{n} results ({size}) will be restored at the next step.",
        len(records),
        size=characters(size),
    )
    context = ConversationState(conversation).context
    window = context.window or USUAL_WINDOW
    needed = (context.tokens or context.characters // CHARACTERS_A_TOKEN) + size // CHARACTERS_A_TOKEN
    if needed > window:
        text += " " + tr(
            "Warning: that would not fit (an estimated {needed:,} tokens in a window of {window:,}). "
            "`restore cancel` takes it back.",
            needed=needed,
            window=window,
        )
    gone = sum(record.state == "gone" for record in records)
    if gone:
        text += "\n" + tr(
            "The host has compacted {number:,} of them, so each of those comes as a labelled message.", number=gone
        )
    return text, needed <= window


def _to_restore(conversation: Conversation, which: str) -> list[Record]:
    store = conversation.store
    unsent = store.receipts.pending()
    if not which:
        return unsent or store.receipts.restorable_of_last_pass()
    restorable = sorted(store.receipts.restorable() + unsent)
    if which.lower() == "all":
        return restorable
    if len(which) <= _LONGEST_COUNT and which.isdecimal() and int(which):
        newest_first = restorable[::-1]
        return newest_first[: int(which)]
    named = store.by_ref(which)
    if named is None:
        raise MemlabError("usage", tr("`restore` takes how many of the latest receipts (from 1), an id, or `all`."))
    return [record for record in restorable if record.seq == named.seq]


def cancel_restore(conversation: Conversation, _: str) -> CommandResult:
    conversation.policy.require(Write.STATE)
    waiting = conversation.store.context.placed(["restoring", "returning"])
    if waiting:
        conversation.store.apply([Move(Transition.CANCEL_RESTORE, [one.seq for one in waiting])])
    text = trn("{n} waiting restore cancelled.", "{n} waiting restores cancelled.", len(waiting))
    return CommandResult(text, {"cancelled": len(waiting)})


_command = partial(Command, group=translatable("Archive"), archives=True)
COMMANDS = [
    _command(
        "mode",
        mode,
        translatable("Show or set when results are archived."),
        "[turn|step|recall-only]",
        changes="with arguments",
    ),
    _command(
        "now", partial(run_pass, "now"), translatable("Run one pass without waiting for a full batch."), changes=True
    ),
    _command(
        "compact",
        partial(run_pass, "compact"),
        translatable("Archive all that is eligible, up to the last step. Writes no summary."),
        changes=True,
    ),
    _command("dry-run", dry_run, translatable("Show what a pass would archive.")),
    _command("history", history, translatable("List the passes so far.")),
    _command("working-set", working_set, translatable("Show what the model sees, largest first."), archives=False),
    _command(
        "restore",
        restore,
        translatable("Put originals back: the last pass, the latest n, or all."),
        "[n|id|all]",
        changes=True,
    ),
    _command(
        "restore cancel", cancel_restore, translatable("Drop restores that wait for the next step."), changes=True
    ),
]
