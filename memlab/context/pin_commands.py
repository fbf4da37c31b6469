"""The commands that keep things in context: pins, and the approved plan."""

from functools import partial

from memlab.changing import change, in_force
from memlab.context import plan_mode
from memlab.context.archive import cancel_unwanted
from memlab.errors import MemlabError
from memlab.i18n import tr, translatable, trn
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.runtime.policy import Write
from memlab.runtime.settings import SCHEMA
from memlab.store.changes import Pin
from memlab.types import CommandResult
from memlab.wording import facts, label, listing


def pin(conversation: Conversation, ids: str) -> CommandResult:
    changed = _set_pins(conversation, ids, pinned=True)
    if not changed:
        return CommandResult(tr("Already pinned."), {"changed": changed})
    done = trn("{n} record pinned.", "{n} records pinned.", len(changed))
    effect = tr("A pinned record is never archived, and comes back after a compaction.")
    return CommandResult(f"{done} {effect}", {"changed": changed})


def unpin(conversation: Conversation, ids: str) -> CommandResult:
    changed = _set_pins(conversation, ids, pinned=False)
    if not changed:
        return CommandResult(tr("That was not pinned."), {"changed": changed})
    return CommandResult(trn("{n} record unpinned.", "{n} records unpinned.", len(changed)), {"changed": changed})


def _set_pins(conversation: Conversation, ids: str, pinned: bool) -> list[str]:
    """Return the short ids of the records that changed."""
    conversation.policy.require(Write.STATE)
    changed = {}
    for source, record in map(conversation.locate, ids.split()):
        if source is not conversation.store:
            raise MemlabError("not_found", tr("Only this conversation's own records can be pinned."))
        if bool(record.pinned) != pinned:
            changed[record.seq] = record.ref
    conversation.store.apply([Pin(list(changed), pinned)])
    cancel_unwanted(conversation)
    return list(changed.values())


def pins(conversation: Conversation, _: str) -> CommandResult:
    records = conversation.store.pinned()
    summary = tr("Nothing is pinned. `pin <id>` pins a record.")
    if records:
        summary = trn("{n} pinned record.", "{n} pinned records.", len(records))
    lines = listing([label(record) for record in records])
    return CommandResult("\n".join([summary, *lines]), {"pins": [facts(record) for record in records]})


def planfirst(conversation: Conversation, word: str) -> CommandResult:
    if word:
        change(conversation, "planfirst", SCHEMA["planfirst"].parse("planfirst", word))
    sentences = [tr("This conversation has {setting}.", setting=in_force(conversation, "planfirst"))]
    waiting = plan_mode.waiting(conversation)
    if waiting:
        sentences.append(tr("Archiving and recall wait for `planfirst approve`."))
    return CommandResult(" ".join(sentences), {"planfirst": conversation.settings.planfirst, "waiting": waiting})


def approve(conversation: Conversation, _: str) -> CommandResult:
    conversation.policy.require(Write.STATE)
    if not plan_mode.waiting(conversation):
        raise MemlabError("not_planning", tr("No plan is waiting for approval. `planfirst on` starts the wait."))
    answer = conversation.store.latest_answer()
    plan_mode.approve(conversation, answer)
    approved = tr("Approved: archiving and recall go on.")
    if answer is None:
        return CommandResult(approved, {"plan": None})
    pinned = tr("The latest answer, {id}, is pinned as the plan.", id=answer.ref)
    return CommandResult(f"{approved} {pinned}", {"plan": answer.ref})


_command = partial(Command, group=translatable("Archive"), changes=True)
COMMANDS = [
    _command("pin", pin, translatable("Keep records in context, also after a compaction."), "<ids>"),
    _command("unpin", unpin, translatable("Let them go again."), "<ids>"),
    _command("pins", pins, translatable("List the pinned records."), changes=False),
    _command(
        "planfirst",
        planfirst,
        translatable("Pause archiving and recall while planning."),
        "[on|off]",
        changes="with arguments",
    ),
    _command("planfirst approve", approve, translatable("End the pause, and pin the latest answer as the plan.")),
]
