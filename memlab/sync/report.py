"""Describes the state of sync: for `sync status`, for `status`, and for the commands that forget."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from memlab.i18n import tr, trn
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section
from memlab.runtime.home import Home
from memlab.sync import waiting
from memlab.sync.last_run import LastRun
from memlab.sync.replica import Replica
from memlab.sync.setup import Link, Setup
from memlab.sync.waiting import Waiting
from memlab.types import CommandResult
from memlab.wording import characters, listing, moment


def link_of(conversation: Conversation, setup: Setup) -> Link | None:
    project = conversation.project
    replicas = waiting.replicas(conversation.home, setup, setup.projects)
    return next((one.link for one in replicas if project and one.project == project.name), None)


def amounts(found: Waiting) -> str:
    parts = []
    if found.records:
        records = trn("{n} record", "{n} records", found.records)
        conversations = trn("{n} conversation", "{n} conversations", found.conversations)
        values = {"records": records, "conversations": conversations, "size": characters(found.characters)}
        parts.append(tr("{records} of {conversations} ({size})", **values))
    if found.notes:
        parts.append(trn("{n} note", "{n} notes", found.notes))
    if found.rules:
        parts.append(trn("{n} rule", "{n} rules", found.rules))
    if found.forgotten:
        parts.append(
            trn("forgetting in {n} conversation or note", "forgetting in {n} conversations or notes", found.forgotten)
        )
    return ", ".join(parts) or tr("nothing")


def full_status(conversation: Conversation, setup: Setup) -> CommandResult:
    home = conversation.home
    last, here = LastRun.read(home), link_of(conversation, setup)
    lines = [
        _switch_line(here),
        tr("Remote: {url}", url=setup.url),
        tr("This machine: {machine} ({author})", machine=setup.machine_name, author=setup.author),
        _last_line(last),
        *listing([tr("Failed: {problem} [{code}]", problem=message, code=code) for code, message in last.problems], 10),
    ]
    projects = []
    for replica in waiting.replicas(home, setup, setup.links):
        found = waiting.waiting(replica)
        lines += _project_lines(replica, found)
        projects.append(_project_data(replica, found))
    data = {**_data(setup, here, last), "machine": setup.machine_name, "author": setup.author, "projects": projects}
    return CommandResult("\n".join(lines), data)


def section(conversation: Conversation) -> Section | None:
    home = conversation.home
    setup = Setup.read(home)
    if setup is None:
        return None
    last, link = LastRun.read(home), link_of(conversation, setup)
    lines, data = [_switch_line(link)], _data(setup, link, last)
    for replica in waiting.replicas(home, setup, [link] if link else []):
        found = waiting.waiting(replica)
        data["waiting"] = asdict(found)
        lines = [" ".join([*lines, _last_line(last), tr("Waiting: {amounts}.", amounts=amounts(found))])]
        lines += [f"  {line}" for line in unconfirmed_lines(replica)]
    for code, message in last.problems[:1]:
        lines.append("  " + tr("Failed: {problem} [{code}]", problem=message, code=code))
    return Section("sync", lines, data)


def copies_section(home: Home, conversations: Collection[str], notes: Collection[str]) -> Section | None:
    setup = Setup.read(home)
    if setup is None:
        line = tr("Sync is no longer set up here, so the remote and the other machines keep what they were sent.")
        return Section("sync", [line], {"on_remote": True, "of_others": False, "unconfirmed": []})
    copies = waiting.copies(home, setup, conversations, notes)
    lines = []
    if copies.own:
        lines.append(tr("The next `sync` does the same on the remote, and each other machine then does at its own."))
    if copies.machines:
        lines.append(
            tr("Not confirmed yet by: {machines}. `sync status` keeps track.", machines=_names(copies.machines))
        )
    if copies.of_others:
        lines.append(tr("What came from another person goes from this machine only. The remote and others keep it."))
    if not lines:
        return None
    return Section(
        "sync", lines, {"on_remote": copies.own, "of_others": copies.of_others, "unconfirmed": copies.machines}
    )


def unconfirmed_lines(replica: Replica) -> list[str]:
    machines = [log.label for log in waiting.unconfirmed(replica)]
    if not machines:
        return []
    return [tr("Forgetting is not confirmed yet by: {machines}.", machines=_names(machines))]


def title(link: Link) -> str:
    if link.workspace:
        return link.name
    return tr("Notes and rules for every project")


def _names(machines: list[str]) -> str:
    return ", ".join(listing(machines, 10))


def _switch_line(link: Link | None) -> str:
    if link and link.on:
        return tr("Sync is on for this project.")
    return tr("Sync is off for this project. `sync on` shows what would be sent.")


def _last_line(last: LastRun) -> str:
    if last.at is None:
        return tr("No sync has run yet.")
    if last.problems:
        return tr("The last sync, at {when}, did not finish.", when=moment(last.at))
    return tr("Last sync: {when}.", when=moment(last.at))


def _project_lines(replica: Replica, found: Waiting) -> list[str]:
    details = [tr("Waiting: {amounts}.", amounts=amounts(found))]
    if not replica.link.on:
        details.append(tr("Sync is off, so only forgetting is exchanged."))
    elif not replica.exchanges_content:
        details.append(tr("Memory is off here, so only forgetting is exchanged."))
    if replica.link.workspace:
        machines = [
            tr("{machine} last wrote at {when}.", machine=one.label, when=moment(one.head["at"]))
            for one in replica.others
        ]
        details += listing(machines)
    details += unconfirmed_lines(replica)
    return [title(replica.link), *(f"  {line}" for line in details)]


def _data(setup: Setup, link: Link | None, last: LastRun) -> dict[str, Any]:
    return {
        "set_up": True,
        "on": bool(link and link.on),
        "remote": setup.url,
        "last_sync": last.at,
        "last_success": last.succeeded_at,
        "problems": [problem._asdict() for problem in last.problems],
    }


def _project_data(replica: Replica, found: Waiting) -> dict[str, Any]:
    unconfirmed = {log.machine for log in waiting.unconfirmed(replica)}
    machines = [
        {"machine": log.head["machine"], "author": log.head["author"], "at": log.head["at"]}
        | {"own": log.head["member"] == replica.me, "confirmed": log.machine not in unconfirmed}
        for log in replica.others
    ]
    name = replica.link.name if replica.link.workspace else None
    return {"name": name, "on": replica.link.on, "waiting": asdict(found), "machines": machines}
