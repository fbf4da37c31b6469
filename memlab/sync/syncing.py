"""Carries out `sync` and `sync status`."""

from collections import Counter

from memlab.history.upkeep import ProjectHistory
from memlab.i18n import tr, trn
from memlab.runtime.conversation import Conversation
from memlab.sharing import upkeep
from memlab.sync import report, run, waiting
from memlab.sync.setup import Setup
from memlab.types import CommandResult
from memlab.wording import listing

_TIMEOUT = 100  # seconds to wait for a sync that a server is running
_COUNTED = (
    *("records_sent", "revisions_sent", "marks_sent", "records_received", "revisions_received", "for_inbox"),
    *("records_forgotten", "notes_forgotten", "conversations_removed", "requests", "bytes_sent", "bytes_received"),
)


def sync_now(conversation: Conversation, _: str) -> CommandResult:
    home = conversation.home
    setup = Setup.require(home)
    outcome = run.sync(home, _TIMEOUT, home.progress)
    lines = _summary(outcome.counts)
    if outcome.problems:
        lines = [tr("The sync did not finish. {problem}", problem=outcome.problems[0].message), *lines]
        lines += listing([tr("Also: {problem}", problem=message) for _code, message in outcome.problems[1:]], 10)
    elif not setup.projects:
        lines = [tr("Nothing was synced, since no project has `sync on`.")]
    remarks: list[str] = []
    for replica in waiting.replicas(home, setup, setup.links):
        remarks += report.unconfirmed_lines(replica)
        if replica.link.workspace and not replica.exchanges_content:
            remarks.append(tr("{name} is off, so only its forgetting was exchanged.", name=replica.link.name))
        if replica.link in outcome.grown and not home.background.enabled:
            _index(replica.place)
    lines = [*(lines or [tr("Nothing is new.")]), *dict.fromkeys(remarks)]
    data = {name: outcome.counts[name] for name in _COUNTED}
    problems = [problem._asdict() for problem in outcome.problems]
    code = outcome.problems[0].code if outcome.problems else "ok"
    return CommandResult("\n".join(lines), {**data, "problems": problems}, code)


def status(conversation: Conversation, _: str) -> CommandResult:
    setup = Setup.read(conversation.home)
    if setup is None:
        text = tr("Sync is not set up. `sync setup URL --key-file PATH` does that.")
        return CommandResult(text, {"set_up": False, "on": False})
    return report.full_status(conversation, setup)


def _index(place: Conversation) -> None:
    """Make what has arrived searchable, in a process that has no thread for it."""
    if place.settings.share:
        with place.home.faults.guard("bank"):
            upkeep.catch_up(place)
        with place.home.faults.guard("history"):
            ProjectHistory(place).catch_up(None)


def _summary(counts: Counter[str]) -> list[str]:
    lines = []
    sent = _amount(counts["records_sent"], counts["revisions_sent"])
    received = _amount(counts["records_received"], counts["revisions_received"])
    if sent:
        lines.append(tr("Sent: {amounts}.", amounts=sent))
    if received:
        lines.append(tr("Received: {amounts}.", amounts=received))
    if counts["marks_sent"]:
        lines.append(tr("The remote has been told what you have forgotten or brought back."))
    forgotten = [
        trn("{n} conversation", "{n} conversations", counts["conversations_removed"]),
        trn("{n} record", "{n} records", counts["records_forgotten"]),
        trn("{n} note", "{n} notes", counts["notes_forgotten"]),
    ]
    numbers = counts["conversations_removed"], counts["records_forgotten"], counts["notes_forgotten"]
    if any(numbers):
        amounts = ", ".join(text for text, number in zip(forgotten, numbers, strict=True) if number)
        lines.append(tr("Forgotten here, as on another machine: {amounts}.", amounts=amounts))
    if counts["for_inbox"]:
        lines.append(trn("{n} item waits in `inbox`.", "{n} items wait in `inbox`.", counts["for_inbox"]))
    return lines


def _amount(records: int, revisions: int) -> str:
    parts = []
    if records:
        parts.append(trn("{n} record", "{n} records", records))
    if revisions:
        parts.append(trn("{n} revision of a note or rule", "{n} revisions of notes and rules", revisions))
    return ", ".join(parts)
