"""Whether the files that a conversation read are still as it saw them."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from memlab.commands.wording import count, listing, moment
from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.store.record import Record, Source
from memlab.store.records import Store
from memlab.types import CommandResult

if TYPE_CHECKING:
    from memlab.freshness.versions import Checked

_STATES = {  # in the order in which they are listed
    "changed": "changed",
    "gone": "gone",
    "unsure": "perhaps changed",
    "unchecked": "not checked",
    "current": "current",
}
_UNCHECKED = "Not checked: the workspace is not on this machine, or the path leads out of it or to no readable file."


def _check(conversation: Conversation, source: Source, records: Sequence[Record]) -> list["Checked"]:
    from memlab.freshness.versions import check
    from memlab.freshness.workspace import Workspace

    if conversation.workspace is None:
        raise MemlabError("no_workspace", "This conversation has no workspace, so no file can be checked.")
    return list(check(source, Workspace(conversation.workspace), records)) if isinstance(source, Store) else []


def _all(conversation: Conversation) -> list["Checked"]:
    return _check(conversation, conversation.store, conversation.store.of_tools())


def _report(checked: list["Checked"], noun: str, origin: str = "") -> CommandResult:
    tally = Counter(one.state for one in checked)
    counts = {state: tally[state] for state in _STATES}  # type: ignore[index]
    checked = sorted(checked, key=lambda one: (list(_STATES).index(one.state), -one.record.seq))
    summary = ", ".join(f"{number:,} {_STATES[state]}" for state, number in counts.items() if number)
    entries: list[dict[str, Any]] = [
        {"id": origin + one.record.ref, "path": one.path, "state": one.state, "at": one.record.at} for one in checked
    ]
    lines = [f"{_STATES[one['state']]} · {one['path']} · {one['id']} · seen {moment(one['at'])}" for one in entries]
    first = f"{count(len(checked), noun)}: {summary}." if checked else "No file of the workspace has been read yet."
    why = [_UNCHECKED] if counts["unchecked"] else []
    return CommandResult("\n".join([first, *why, *listing(lines, 40)]), {"counts": counts, f"{noun}s": entries})


def file_status(conversation: Conversation, _: str) -> CommandResult:
    return _report(list({one.path: one for one in _all(conversation)}.values()), "file")


def verify(conversation: Conversation, ref: str) -> CommandResult:
    if ref.lower() == "all":
        return _report(_all(conversation), "record")
    source, record = conversation.locate(ref)
    records = [record]
    if isinstance(source, Store) and record.call_id:  # a call and its result stand for each other
        records += filter(None, [source.partner_of(record)])
    if not (checked := _check(conversation, source, records)):
        raise MemlabError("not_a_file", f"Record {record.ref} does not hold the content of a file in the workspace.")
    return _report(checked, "record", "" if source is conversation.store else "".join(ref.partition(":")[:2]))


COMMANDS = [
    Command("file-status", file_status, "Each file that was read, and whether it changed since.", group="Your data"),
    Command("verify", verify, "Check a record of a file's content against the file.", "<id|all>", "Your data"),
]
