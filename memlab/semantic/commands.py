"""The commands of the second retriever."""

from functools import partial

from memlab.commands.switches import change
from memlab.commands.wording import count, moment
from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.types import CommandResult

_USUAL, _MOST = 200, 2000


def show(conversation: Conversation, _: str) -> CommandResult:
    from memlab.semantic.health import section

    _, lines, data = section(conversation)
    errors = [fault for fault in conversation.faults.all() if fault.where == "t2"][-3:]
    listed = [f"  error, {moment(fault.at)}: {fault.message} [{fault.code}]" for fault in reversed(errors)]
    return CommandResult("\n".join([*lines, *listed]), {**data, "errors": [fault._asdict() for fault in errors]})


def turn_on(conversation: Conversation, _: str) -> CommandResult:
    from memlab.semantic import control
    from memlab.semantic.health import health
    from memlab.semantic.plugin import wake

    try:
        control.try_out(conversation)
    except MemlabError as error:
        state = "is not working" if conversation.settings.t2 else "stays off"
        raise MemlabError(error.code, f"T2 {state}. {error}") from None
    change(conversation, "t2", True)
    wake(conversation)
    data = health(conversation)
    coverage = data["coverage"]
    older = coverage["records"] - coverage["mirrored"] - coverage["waiting"]
    hint = f"\nNew records are mirrored from now on. {older:,} earlier ones are not: `t2 backfill` adds them."
    return CommandResult(f"T2 is on: {data['reason']}{hint if older else ''}", data)


def turn_off(conversation: Conversation, _: str) -> CommandResult:
    return change(conversation, "t2", False, "T2 is off here. Its mirror stays until `t2 cleanup` removes it.")


def backfill(conversation: Conversation, word: str) -> CommandResult:
    from memlab.semantic import control

    terminal = conversation.home.progress is not None
    if word.lower() == "all" and not terminal:
        raise MemlabError("cli_only", f"That can take long. Run: memlab t2 backfill all --session {conversation.id}")
    if word.lower() not in ("", "all") and not (word.isdecimal() and len(word) < 10 and 1 <= int(word) <= _MOST):
        raise MemlabError("bad_value", f"Give a number from 1 to {_MOST}, `status` or `cancel`, not {word!r:.40}.")
    added = control.backfill(conversation, None if word.lower() == "all" else int(word or _USUAL))
    status = backfill_status(conversation, "")
    done = "mirrored" if terminal else "queued"
    return CommandResult(f"{count(added, 'earlier record')} {done}.\n{status.text}", {**status.data, "added": added})


def backfill_status(conversation: Conversation, _: str) -> CommandResult:
    from memlab.semantic.health import section
    from memlab.semantic.mirror_state import MirrorState

    with MirrorState.of(conversation) as state:
        total, left = state.get("backfill") or 0, state.coverage().backfill
    total = max(total, left)
    _, lines, data = section(conversation)
    text = f"Backfill: {total - left:,} of {count(total, 'record')} done." if total else "No backfill is waiting."
    more = ["It goes on while this conversation is in use in a host, or with `memlab t2 backfill`."] if left else []
    return CommandResult("\n".join([text, *more, *lines]), {**data, "total": total, "left": left})


def backfill_cancel(conversation: Conversation, _: str) -> CommandResult:
    from memlab.semantic.mirror_state import MirrorState

    with MirrorState.of(conversation) as state:
        left = state.cancel_backfill()
    text = f"Backfill cancelled with {count(left, 'record')} to go." if left else "No backfill is waiting."
    return CommandResult(text, {"cancelled": left})


def cleanup(conversation: Conversation, _: str) -> CommandResult:
    from memlab.semantic import control

    cleaned = control.cleanup(conversation)
    lines = [f"Removed {count(cleaned.passages, 'passage')} from T2, and {count(cleaned.models, 'unused model')}."]
    if cleaned.abandoned:
        lines.append("The server that was set before still holds passages of this conversation: delete them there.")
    return CommandResult("\n".join(lines), cleaned._asdict())


_command = partial(Command, group="Search by meaning", changes=True)
COMMANDS = [
    _command("t2", show, "The tier in use and why, how much is mirrored, and the last errors.", changes=False),
    _command("t2 on", turn_on, "Test the second retriever and use it here. Fetches its model the first time."),
    _command("t2 off", turn_off, "Recall by words alone."),
    _command("t2 backfill", backfill, "Mirror earlier records: 200, up to 2000, or `all` in a terminal.", "[N|all]"),
    _command("t2 backfill status", backfill_status, "How far the backfill has got.", changes=False),
    _command("t2 backfill cancel", backfill_cancel, "Stop the backfill. What is mirrored stays."),
    _command("t2 cleanup", cleanup, "Carry out deletions that are due. With T2 off, remove the whole mirror."),
]
