"""The commands that keep things in context: pins, and the approved plan."""

from functools import partial

from memlab.commands.switches import change, in_force
from memlab.commands.wording import count, facts, label, listing
from memlab.context import plan_mode
from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.runtime.settings import SCHEMA
from memlab.store.changes import Pin
from memlab.types import CommandResult


def set_pins(pinned: bool, conversation: Conversation, ids: str) -> CommandResult:
    found = [conversation.locate(ref) for ref in ids.split()]
    if any(source is not conversation.store for source, _ in found):
        raise MemlabError("not_found", "Only this conversation's own records can be pinned.")
    changed = list(dict.fromkeys(record for _, record in found if bool(record.pinned) != pinned))
    conversation.store.apply([Pin([record.seq for record in changed], pinned)])
    text = f"{count(len(changed), 'record')} {'pinned' if pinned else 'unpinned'}."
    if not changed:
        text = "Already pinned." if pinned else "That was not pinned."
    elif pinned:
        text += " A pinned record is never archived, and comes back after a compaction."
    return CommandResult(text, {"changed": [record.ref for record in changed]})


def pins(conversation: Conversation, _: str) -> CommandResult:
    records = conversation.store.pinned()
    summary = f"{count(len(records), 'pinned record')}." if records else "Nothing is pinned. `pin <id>` pins a record."
    return CommandResult("\n".join([summary, *listing(list(map(label, records)))]), {"pins": list(map(facts, records))})


def planfirst(conversation: Conversation, word: str) -> CommandResult:
    if word:
        change(conversation, "planfirst", SCHEMA["planfirst"].parse("planfirst", word))
        conversation.writer.set_meta({"plan": None})
    waiting = plan_mode.waiting(conversation)
    text = f"This conversation has {in_force(conversation, 'planfirst')}."
    text += " Archiving and recall wait for `planfirst approve`." if waiting else ""
    return CommandResult(text, {"planfirst": conversation.settings.planfirst, "waiting": waiting})


def approve(conversation: Conversation, _: str) -> CommandResult:
    if not plan_mode.waiting(conversation):
        raise MemlabError("not_planning", "No plan is waiting for approval. `planfirst on` starts the wait.")
    answer = conversation.store.latest_answer()
    plan_mode.approve(conversation, answer)
    kept = f" The latest answer, {answer.ref}, is pinned as the plan." if answer else ""
    return CommandResult(f"Approved: archiving and recall go on.{kept}", {"plan": answer and answer.ref})


_command = partial(Command, group="Archive", changes=True)
COMMANDS = [
    _command("pin", partial(set_pins, True), "Keep records in context, also after a compaction.", "<ids>"),
    _command("unpin", partial(set_pins, False), "Let them go again.", "<ids>"),
    _command("pins", pins, "List the pinned records.", changes=False),
    _command(
        "planfirst", planfirst, "Pause archiving and recall while planning.", "[on|off]", changes="with arguments"
    ),
    _command("planfirst approve", approve, "End the pause, and pin the latest answer as the plan."),
]
