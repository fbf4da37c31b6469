"""The commands for what waits for the user's word, and for rating a packet."""

from functools import partial
from typing import Any

from memlab.commands.wording import count, listing, moment
from memlab.errors import MemlabError
from memlab.notes import inbox, ratings, writing
from memlab.notes.commands import line
from memlab.notes.display import describe, source
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.types import CommandResult

_HEADINGS = {
    "candidate": "You keep saying this",
    "proposal": "The model proposes",
    "conflict": "These conflict; resolve names the one that holds",
    "quarantined": "This held a secret; `correct` rewrites it",
    "changed": "A note that you watch has changed",
}
_DISMISSED = {
    "candidate": "It will not be suggested again.",
    "proposal": "The model's note is erased.",
    "conflict": "Both notes stay, no longer marked as a conflict.",
    "quarantined": "The note is erased.",
    "changed": "The change stays, and the note is still watched.",
}


def show_inbox(conversation: Conversation, _: str) -> CommandResult:
    items = list(inbox.items(conversation))
    lines = [f"{count(len(items), 'item')} in the inbox." if items else "The inbox is empty."]
    lines += listing([_entry(conversation, item) for item in items], 30)
    lines += ["`inbox accept <id>`, `inbox resolve <id>` or `inbox dismiss <id>` settles one."] if items else []
    return CommandResult("\n".join(lines), {"items": [_facts(conversation, item) for item in items]})


def act(action: str, conversation: Conversation, ref: str) -> CommandResult:
    item, note = inbox.act(conversation, action, ref)
    if action == "dismiss" or note is None:
        text = f"Dismissed. {_DISMISSED[item.kind]}"
    elif action == "resolve":
        text = (
            f"Note {note.id} holds. What conflicted with it is no longer recalled; `rollback` on that brings it back."
        )
    elif item.kind == "changed":
        text = f"Accepted revision {note.now.number} of {note.id}, which is still watched."
    else:
        text = f"Accepted as note {note.id}, for every conversation here.\n{line(conversation, note)}"
    return CommandResult(text, {"action": action, "kind": item.kind, "note": note and describe(conversation, note)})


def watch(on: bool, conversation: Conversation, ref: str) -> CommandResult:
    note, outcome = writing.watch(conversation, ref, on)
    state = f"{'already' if outcome == 'unchanged' else 'now'} {'watched' if on else 'unwatched'}"
    text = f"{note.id} is {state}." + (" A change to it will show in `inbox`." if on else "")
    return CommandResult(text, {**describe(conversation, note), "outcome": outcome})


def rate(conversation: Conversation, word: str) -> CommandResult:
    if (word := word.lower()) not in ("up", "down"):
        raise MemlabError("usage", "Usage: `rate <up|down>`.")
    hits = ratings.rate(conversation, 1 if word == "up" else -1)
    text = f"Rated the last packet's {count(len(hits), 'hit')} {word}. The shift in rank halves every seven days."
    return CommandResult(text, {"rating": word, "hits": [hit.ref for hit in hits]})


def _entry(conversation: Conversation, item: inbox.Item) -> str:
    lines = [f"{_HEADINGS[item.kind]} ({' or '.join(inbox.ACTIONS[item.kind])}):"]
    lines += [line(conversation, note) for note in item.notes]
    if found := item.candidate:
        lines.append(
            f"{found.id} · said {len(found.sayings)} times since {moment(found.sayings[0].at)}\n    {found.text}"
        )
    if item.kind == "changed":
        lines += [f"    was: {one.text}" for one in item.notes[0].revisions if one.number == item.notes[0].watched]
    return "\n".join(lines)


def _facts(conversation: Conversation, item: inbox.Item) -> dict[str, Any]:
    found = item.candidate
    return {
        "kind": item.kind,
        "id": item.ids[-1],
        "text": found.text if found else item.notes[-1].now.text,
        "actions": list(inbox.ACTIONS[item.kind]),
        "notes": [describe(conversation, note) for note in item.notes],
        "sources": [{**source(one.evidence), "text": one.text} for one in found.sayings] if found else [],
    }


_command = partial(Command, group="Notes", standalone=True, changes=True)
COMMANDS = [
    _command(
        "inbox", show_inbox, "Candidates, the model's notes, conflicts, secrets and watched notes.", changes=False
    ),
    _command("inbox accept", partial(act, "accept"), "Keep a candidate, the model's note or a change.", "<id>"),
    _command("inbox resolve", partial(act, "resolve"), "End a conflict: this note holds.", "<id>"),
    _command("inbox dismiss", partial(act, "dismiss"), "Take an item out of the inbox.", "<id>"),
    _command("watch", partial(watch, True), "Show a note's changes in the inbox.", "<id>"),
    _command("unwatch", partial(watch, False), "Stop watching it.", "<id>"),
    _command(
        "rate", rate, "Move the last packet's hits up or down in rank, for a while.", "<up|down>", standalone=False
    ),
]
