"""`status`. A figure that cannot be read is unknown (None in the data), never 0."""

import sqlite3
from collections.abc import Callable
from typing import Any, get_args

from memlab.commands.wording import count, moment, shown
from memlab.context import plan_mode
from memlab.context.inject import OUTCOMES
from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command, Section
from memlab.runtime.faults import explain
from memlab.runtime.settings import SCHEMA
from memlab.types import CommandResult, Kind

_ALWAYS_SHOWN = ("enabled", "inject", "limit", "mode")


def _records(conversation: Conversation) -> Section:
    tally = conversation.store.tally()
    kinds = dict.fromkeys(get_args(Kind), 0) | {kind: one.records for kind, one in tally.items()}
    total = sum(kinds.values())
    characters = sum(one.characters for one in tally.values())
    seen = conversation.store.context.visible_count()
    position = conversation.store.position
    lines = [
        f"Records: {total:,} ({', '.join(f'{number:,} {kind}' for kind, number in kinds.items())}), "
        f"{count(characters, 'character')}",
        f"  at position {position:,}: {seen:,} in the model's context, {total - seen:,} recallable",
    ]
    data = {"total": total, "kinds": kinds, "characters": characters, "position": position}
    return Section("records", lines, {**data, "in_context": seen, "recallable": total - seen})


def _recalls(conversation: Conversation) -> Section:
    store = conversation.store
    outcomes = store.recalls.outcomes()
    tried, injected = sum(outcomes.values()), outcomes.pop("injected", 0)
    failed = outcomes.pop("failed", 0) + outcomes.pop("late", 0)
    characters = store.recalls.characters_sent()
    last = store.recalls.latest()
    lines = [
        f"Recalls: {tried:,} tried, {injected:,} injected ({count(characters, 'character')}), "
        f"{sum(outcomes.values()):,} skipped, {failed:,} failed",
        *(f"  {number:,} skipped: {OUTCOMES[outcome]}" for outcome, number in outcomes.items()),
    ]
    if waiting := plan_mode.waiting(conversation):
        lines.append("  paused: plan first is waiting for `planfirst approve`")
    data = {"tried": tried, "injected": injected, "skipped": outcomes, "failed": failed, "characters": characters}
    last_hits = last and len(last.contents["hits"] + last.contents["preface"] if last.contents else ())
    return Section("recalls", lines, {**data, "last_hits": last_hits, "waiting_for_plan": waiting})


def _store(conversation: Conversation) -> Section:
    from memlab.index.upkeep import coverage

    store = conversation.store
    spooled = len(store.spool.waiting())
    try:
        health, indexed = ("ok", coverage(conversation)) if store.position else ("empty", 0)
    except (MemlabError, sqlite3.Error, OSError) as error:
        health, indexed = f"{explain(error).code}: {explain(error)}", None
    if spooled and health in ("ok", "empty"):
        health = "behind"
    line = f"Store: {health}"
    if indexed is None:
        line += " · index unknown"
    elif indexed < store.position:
        line += f" · the latest {count(store.position - indexed, 'record')} will be indexed when needed"
    line += f" · {count(spooled, 'write')} waiting in the spool" if spooled else ""
    if torn := len(list(store.spool.folder.glob("*.damaged"))):
        line += f" · {count(torn, 'spooled write')} could not be read"
    data = {"health": health.partition(":")[0], "indexed": indexed, "spooled": spooled}
    return Section("store", [line, f"Folder: {conversation.folder}"], {**data, "folder": str(conversation.folder)})


def _settings(conversation: Conversation) -> Section:
    settings = conversation.settings
    data = {key: {"value": getattr(settings, key), "source": settings.sources.get(key, "default")} for key in SCHEMA}
    listed = [
        f"{key} {'set' if isinstance(one['value'], dict) else shown(one['value'])} ({one['source']})"
        for key, one in data.items()
        if key in _ALWAYS_SHOWN or key in settings.sources
    ]
    if server := data["t2_server"]["value"]:
        data["t2_server"]["value"] = sorted(server)  # its values may hold keys, and hosts log what a command prints
    return Section("settings", [f"Settings: {', '.join(listed)}"], data)


def _faults(conversation: Conversation) -> Section:
    shared = [fault for fault in conversation.home.faults.all() if fault.at >= conversation.manifest["created"] - 60]
    faults = sorted(conversation.faults.all() + shared)
    total, lost = sum(fault.times for fault in faults), sum(fault.lost for fault in faults)
    lines = [f"Faults: {total:,}, {count(lost, 'event')} lost" if faults else "Faults: none"]
    if last := faults[-1] if faults else None:
        lines.append(f"  last error, {moment(last.at)}, in {last.where}: {last.message} [{last.code}]")
    if lost:
        lines.append("  An event is counted at each try. A host that keeps a transcript sends it again.")
    return Section("faults", lines, {"total": total, "lost": lost, "last": last and last._asdict()})


def status(conversation: Conversation, _: str) -> CommandResult:
    settings, project = conversation.settings, conversation.project
    state = "paused" if settings.held else "on" if settings.records else "not storing" if settings.enabled else "off"
    lines = [f"Problem: {problem}" for problem in settings.problems]
    data: dict[str, Any] = {"session": conversation.id, "state": state, "problems": list(settings.problems)}
    data |= {"host": conversation.manifest.get("host"), "project": project and project.name}

    def add(name: str, make: Callable[[Conversation], Section]) -> None:
        try:
            section = make(conversation)
            lines.extend(section.lines)
            data[name] = section.data
        except (MemlabError, sqlite3.Error, OSError) as error:
            lines.append(f"{name.capitalize()}: unknown [{explain(error).code}]")
            data[name] = None

    add("records", _records)
    add("recalls", _recalls)
    for section in conversation.hooks.call("memlab_status").results if data["records"] else ():
        lines.extend(section.lines)
        data[section.name] = section.data
    add("settings", _settings)
    add("store", _store)
    add("faults", _faults)
    records = count(data["records"]["total"], "record") if data["records"] else "records unknown"
    summary = f"memlab is {state} · {records} · conversation {conversation.id}"
    return CommandResult("\n".join([summary, *lines]), data)


COMMANDS = [Command("status", status, "Counts, health, the settings in force and the last error.", group="Basics")]
