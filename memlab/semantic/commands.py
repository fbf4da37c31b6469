"""The commands of search by meaning."""

from functools import partial

from memlab.changing import change
from memlab.errors import MemlabError
from memlab.i18n import tr, translatable, trn
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.runtime.policy import Runtime
from memlab.semantic.plugin import wake
from memlab.types import CommandResult
from memlab.wording import moment

_USUAL_BACKFILL = 200
_LARGEST_BACKFILL = 2000
_ERRORS_SHOWN = 3


def show(conversation: Conversation, _: str) -> CommandResult:
    from memlab.semantic.health import section

    _, lines, data = section(conversation)
    errors = [fault for fault in conversation.faults.all() if fault.where == "t2"][-_ERRORS_SHOWN:]
    listed = [
        tr("  error, {time}: {message} [{code}]", time=moment(fault.at), message=fault.text, code=fault.code)
        for fault in reversed(errors)
    ]
    return CommandResult("\n".join([*lines, *listed]), {**data, "errors": [fault._asdict() for fault in errors]})


def turn_on(conversation: Conversation, _: str) -> CommandResult:
    from memlab.semantic.health import health

    change(conversation, "t2", True)
    data = health(conversation)
    coverage = data["coverage"]
    lines = [tr("Search by meaning is on. {reason}", reason=data["reason"])]
    older = coverage["records"] - coverage["mirrored"] - coverage["waiting"]
    if older:
        lines.append(
            trn(
                "New records are mirrored from now on. {n} earlier one is not: `t2 backfill` adds it.",
                "New records are mirrored from now on. {n} earlier ones are not: `t2 backfill` adds them.",
                older,
            )
        )
    return CommandResult("\n".join(lines), data)


def turn_off(conversation: Conversation, _: str) -> CommandResult:
    done = tr("Search by meaning is off here. Its mirror stays until `t2 cleanup` removes it.")
    return change(conversation, "t2", False, done)


def backfill(conversation: Conversation, word: str) -> CommandResult:
    from memlab.semantic import control

    limit = _backfill_limit(conversation, word)
    added = control.queue_backfill(conversation, limit)
    if conversation.policy.runtime is Runtime.TERMINAL:  # no background thread would do the work
        control.catch_up(conversation, with_project=limit is None)
        summary = trn("{n} earlier record mirrored.", "{n} earlier records mirrored.", added)
    else:
        wake(conversation)
        summary = trn("{n} earlier record queued.", "{n} earlier records queued.", added)
    status = backfill_status(conversation, "")
    return CommandResult(f"{summary}\n{status.text}", {**status.data, "added": added})


def _backfill_limit(conversation: Conversation, word: str) -> int | None:
    if not word:
        return _USUAL_BACKFILL
    if word.lower() == "all":
        if conversation.policy.runtime is not Runtime.TERMINAL:
            message = tr("That can take long. Run: memlab t2 backfill all --session {id}", id=conversation.id)
            raise MemlabError("cli_only", message)
        return None
    if word.isdecimal() and len(word) < 10 and 1 <= int(word) <= _LARGEST_BACKFILL:
        return int(word)
    message = tr(
        "Give a number from 1 to {most}, `status` or `cancel`, not {word}.",
        most=_LARGEST_BACKFILL,
        word=f"{word!r:.40}",
    )
    raise MemlabError("bad_value", message)


def backfill_status(conversation: Conversation, _: str) -> CommandResult:
    from memlab.semantic.health import section
    from memlab.semantic.mirror_state import MirrorState

    with MirrorState.of(conversation) as state:
        left = state.coverage().backfill
        total = max(state.get("backfill") or 0, left)
    lines = [tr("No backfill is waiting.")]
    if total:
        done = f"{total - left:,}"
        lines = [trn("Backfill: {done} of {n} record done.", "Backfill: {done} of {n} records done.", total, done=done)]
    if left:
        lines.append(tr("It goes on while this conversation is in use in a host, or with `memlab t2 backfill`."))
    _, health_lines, data = section(conversation)
    return CommandResult("\n".join([*lines, *health_lines]), {**data, "total": total, "left": left})


def backfill_cancel(conversation: Conversation, _: str) -> CommandResult:
    from memlab.semantic.mirror_state import MirrorState

    with MirrorState.of(conversation) as state:
        left = state.cancel_backfill()
    text = tr("No backfill is waiting.")
    if left:
        text = trn("Backfill cancelled with {n} record to go.", "Backfill cancelled with {n} records to go.", left)
    return CommandResult(text, {"cancelled": left})


def cleanup(conversation: Conversation, _: str) -> CommandResult:
    from memlab.semantic import control

    cleaned = control.cleanup(conversation)
    lines = [
        trn("Removed {n} passage from the mirror.", "Removed {n} passages from the mirror.", cleaned.passages),
        trn("Removed {n} unused model.", "Removed {n} unused models.", cleaned.models),
    ]
    if cleaned.abandoned:
        lines.append(tr("The server that was set before still holds passages of this conversation: delete them there."))
    return CommandResult("\n".join(lines), cleaned._asdict())


_command = partial(Command, group=translatable("Search by meaning"), changes=True)
COMMANDS = [
    _command(
        "t2",
        show,
        translatable("Whether search by meaning works, how much is mirrored, and the last errors."),
        changes=False,
    ),
    _command(
        "t2 on", turn_on, translatable("Test search by meaning and use it here. Fetches its model the first time.")
    ),
    _command("t2 off", turn_off, translatable("Recall by words alone.")),
    _command(
        "t2 backfill",
        backfill,
        translatable("Mirror earlier records, messages first: 200, up to 2000, or `all` in a terminal."),
        "[N|all]",
    ),
    _command("t2 backfill status", backfill_status, translatable("How far the backfill has got."), changes=False),
    _command("t2 backfill cancel", backfill_cancel, translatable("Stop the backfill. What is mirrored stays.")),
    _command(
        "t2 cleanup",
        cleanup,
        translatable("Carry out deletions that are due. After `t2 off`, remove the whole mirror."),
    ),
]
