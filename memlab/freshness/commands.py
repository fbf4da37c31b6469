"""The commands that say whether the files that a conversation read are still as it saw them."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from memlab.errors import MemlabError
from memlab.i18n import tr, translatable, trn
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.store.record import Record, Source
from memlab.store.records import Records
from memlab.types import CommandResult
from memlab.wording import listing, moment

if TYPE_CHECKING:
    from memlab.freshness.versions import Checked

_LISTED = 40
_STATES: dict[str, str] = {  # in the order in which they are listed
    "changed": translatable("changed"),
    "gone": translatable("gone"),
    "unsure": translatable("perhaps changed"),
    "unchecked": translatable("not checked"),
    "current": translatable("current"),
}


def file_status(conversation: Conversation, _: str) -> CommandResult:
    latest = {one.path: one for one in _check_all(conversation)}
    return _report(list(latest.values()), "files", trn("{n} file", "{n} files", len(latest)))


def verify(conversation: Conversation, ref: str) -> CommandResult:
    if ref.lower() == "all":
        return _report_records(_check_all(conversation))
    source, record = conversation.locate(ref)
    records = [record]
    if isinstance(source, Records):
        partner = source.partner_of(record)  # a call and its result stand for each other
        if partner:
            records.append(partner)
    checked = _check(conversation, source, records)
    if not checked:
        message = tr("Record {id} does not hold the content of a file in the workspace.", id=record.ref)
        raise MemlabError("not_a_file", message)
    if source is conversation.store:
        return _report_records(checked)
    origin, _, _ = ref.partition(":")
    return _report_records(checked, prefix=f"{origin}:")


def _check(conversation: Conversation, source: Source, records: Sequence[Record]) -> list["Checked"]:
    from memlab.freshness.versions import check
    from memlab.freshness.workspace import Workspace

    if conversation.workspace is None:
        raise MemlabError("no_workspace", tr("This conversation has no workspace, so no file can be checked."))
    if not isinstance(source, Records):
        return []
    return list(check(source, Workspace(conversation.workspace), records))


def _check_all(conversation: Conversation) -> list["Checked"]:
    return _check(conversation, conversation.store, conversation.store.of_tools())


def _report_records(checked: list["Checked"], prefix: str = "") -> CommandResult:
    return _report(checked, "records", trn("{n} record", "{n} records", len(checked)), prefix)


def _report(checked: list["Checked"], key: str, total: str, prefix: str = "") -> CommandResult:
    """`key` names the list in the result's data, and `prefix` goes before each record's id."""
    tally = Counter[str](one.state for one in checked)
    counts = {state: tally[state] for state in _STATES}
    lines = [tr("No file of the workspace has been read yet.")]
    if checked:
        states = [f"{number:,} {tr(_STATES[state])}" for state, number in counts.items() if number]
        lines = [tr("{total}: {states}.", total=total, states=", ".join(states))]
    if counts["unchecked"]:
        lines.append(
            tr("Not checked: the workspace is not on this machine, or the path leads out of it or to no readable file.")
        )
    entries = []
    rows = []
    for one in sorted(checked, key=lambda one: (list(_STATES).index(one.state), -one.record.seq)):
        id = prefix + one.record.ref
        entries.append({"id": id, "path": one.path, "state": one.state, "at": one.record.at})
        rows.append(" · ".join([tr(_STATES[one.state]), one.path, id, tr("seen {time}", time=moment(one.record.at))]))
    return CommandResult("\n".join(lines + listing(rows, _LISTED)), {"counts": counts, key: entries})


_command = partial(Command, group=translatable("Your data"))
COMMANDS = [
    _command("file-status", file_status, translatable("Each file that was read, and whether it changed since.")),
    _command("verify", verify, translatable("Check a record of a file's content against the file."), "<id|all>"),
]
