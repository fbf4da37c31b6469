"""The `status` command. A figure that cannot be read is unknown (None in the data), never 0."""

import sqlite3
from collections.abc import Callable
from typing import Any, get_args

from memlab.commands import status_opening
from memlab.context.inject import OUTCOMES
from memlab.context.state import ConversationState
from memlab.errors import MemlabError
from memlab.i18n import tr, translatable, trn
from memlab.index.upkeep import coverage
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command, Section
from memlab.runtime.faults import explain
from memlab.runtime.settings import SCHEMA
from memlab.types import CommandResult, Kind
from memlab.wording import characters, moment, shown, source

_ALWAYS_SHOWN = ("enabled", "inject", "limit", "mode")
_BEFORE_START = 60  # seconds before a conversation began in which a fault of the whole home may be its own
_STATES = {
    "on": translatable("memlab is on"),
    "off": translatable("memlab is off"),
    "paused": translatable("memlab is paused"),
    "not storing": translatable("memlab is not storing"),
}
_HEALTH = {
    "ok": translatable("Store: ok"),
    "empty": translatable("Store: empty"),
    "behind": translatable("Store: behind"),
}
_UNKNOWN = {
    "records": translatable("Records: unknown [{code}]"),
    "recalls": translatable("Recalls: unknown [{code}]"),
    "reach": translatable("Within reach: unknown [{code}]"),
    "latest": translatable("Last recall: unknown [{code}]"),
    "settings": translatable("Settings: unknown [{code}]"),
    "store": translatable("Store: unknown [{code}]"),
    "faults": translatable("Faults: unknown [{code}]"),
}


def _records(conversation: Conversation, state: ConversationState) -> Section:
    store = conversation.store
    tally = store.tally()
    kinds = dict.fromkeys(get_args(Kind), 0) | {kind: one.records for kind, one in tally.items()}
    total = sum(kinds.values())
    size = sum(one.characters for one in tally.values())
    seen = state.context.records
    parts = [
        trn("{n} prompt", "{n} prompts", kinds["user"]),
        trn("{n} answer", "{n} answers", kinds["assistant"]),
        trn("{n} tool call", "{n} tool calls", kinds["tool_call"]),
        trn("{n} tool result", "{n} tool results", kinds["tool_result"]),
    ]
    lines = [
        tr("Records: {total:,} ({kinds}), {size}", total=total, kinds=", ".join(parts), size=characters(size)),
        "  " + tr("{seen:,} in the model's context, {unseen:,} recallable", seen=seen, unseen=total - seen),
    ]
    data = {
        "total": total,
        "kinds": kinds,
        "characters": size,
        "position": store.position,
        "in_context": seen,
        "recallable": total - seen,
    }
    return Section("records", lines, data)


def _recalls(conversation: Conversation, state: ConversationState) -> Section:
    log = conversation.store.recalls
    skipped = log.outcomes()
    tried = sum(skipped.values())
    injected = skipped.pop("injected", 0)
    failed = skipped.pop("failed", 0) + skipped.pop("late", 0)
    size = log.characters_sent()
    summary = tr(
        "Recalls: {tried:,} tried, {injected:,} injected ({size}), {skipped:,} skipped, {failed:,} failed",
        tried=tried,
        injected=injected,
        size=characters(size),
        skipped=sum(skipped.values()),
        failed=failed,
    )
    details = [
        tr("{number:,} skipped: {reason}", number=number, reason=tr(OUTCOMES[outcome]))
        for outcome, number in skipped.items()
    ]
    waiting = state.plan.waiting
    if waiting:
        details.append(tr("paused: plan first is waiting for `planfirst approve`"))
    data = {
        "tried": tried,
        "injected": injected,
        "skipped": skipped,
        "failed": failed,
        "characters": size,
        "last_hits": _last_hits(state),
        "waiting_for_plan": waiting,
    }
    return Section("recalls", [summary, *(f"  {line}" for line in details)], data)


def _last_hits(state: ConversationState) -> int | None:
    if state.last_recall:
        return len(state.last_recall.hits)
    return 0 if state.last_outcome else None


def _store(conversation: Conversation) -> Section:
    store = conversation.store
    waiting = len(store.spool.waiting())
    indexed: int | None = 0
    try:
        health = "empty"
        if store.position:
            health = "ok"
            indexed = coverage(conversation)
        if waiting:
            health = "behind"
        parts = [tr(_HEALTH[health])]
    except (MemlabError, sqlite3.Error, OSError) as error:
        failure = explain(error)
        health = failure.code
        indexed = None
        parts = [tr("Store: {code}: {message}", code=failure.code, message=failure)]
    if indexed is None:
        parts.append(tr("the search index cannot be read"))
    elif indexed < store.position:
        behind = store.position - indexed
        parts.append(
            trn(
                "the latest record will be indexed when needed",
                "the latest {n} records will be indexed when needed",
                behind,
            )
        )
    if waiting:
        parts.append(trn("{n} write is waiting for the database", "{n} writes are waiting for the database", waiting))
    damaged = len(store.spool.damaged())
    if damaged:
        parts.append(trn("{n} delayed write could not be read", "{n} delayed writes could not be read", damaged))
    lines = [" · ".join(parts), tr("Folder: {folder}", folder=conversation.folder)]
    data = {"health": health, "indexed": indexed, "spooled": waiting, "folder": str(conversation.folder)}
    return Section("store", lines, data)


def _settings(conversation: Conversation) -> Section:
    settings = conversation.settings
    data = {key: settings.entry(key) for key in SCHEMA}
    listed = []
    for key, entry in data.items():
        if key in _ALWAYS_SHOWN or key in settings.sources:
            word = tr("set") if SCHEMA[key].type is dict else shown(entry["value"])
            listed.append(f"{key} {word} ({source(entry['source'])})")
    return Section("settings", [tr("Settings: {settings}", settings=", ".join(listed))], data)


def _faults(conversation: Conversation) -> Section:
    since = conversation.manifest["created"] - _BEFORE_START
    shared = [fault for fault in conversation.home.faults.all() if fault.at >= since]
    faults = sorted(conversation.faults.all() + shared)
    if not faults:
        return Section("faults", [tr("Faults: none")], {"total": 0, "lost": 0, "last": None})
    total = sum(fault.times for fault in faults)
    lost = sum(fault.lost for fault in faults)
    last = faults[-1]
    summary = trn("Faults: {total:,}, {n} event lost", "Faults: {total:,}, {n} events lost", lost, total=total)
    details = [
        tr(
            "last error, {time}, in {where}: {message} [{code}]",
            time=moment(last.at),
            where=last.where,
            message=last.text,
            code=last.code,
        )
    ]
    if lost:
        details.append(tr("An event is counted at each try. A host that keeps a transcript sends it again."))
    lines = [summary, *(f"  {line}" for line in details)]
    return Section("faults", lines, {"total": total, "lost": lost, "last": last._asdict()})


def status(conversation: Conversation, _: str) -> CommandResult:
    settings, project = conversation.settings, conversation.project
    state = ConversationState(conversation)
    opening = [tr("Problem: {problem}", problem=problem) for problem in settings.problems]
    opening.append(status_opening.recording(conversation, state))
    details: list[str] = []
    data: dict[str, Any] = {
        "session": conversation.id,
        "state": state.switch,
        "problems": list(settings.problems),
        "host": conversation.manifest.get("host"),
        "project": project.name if project else None,
    }

    def add(section: Section, lines: list[str]) -> None:
        lines.extend(section.lines)
        data[section.name] = section.data

    def read(name: str, make: Callable[[], Section], lines: list[str] = details) -> None:
        try:
            add(make(), lines)
        except (MemlabError, sqlite3.Error, OSError) as error:
            lines.append(tr(_UNKNOWN[name], code=explain(error).code))
            data[name] = None

    read("records", lambda: _records(conversation, state))
    read("recalls", lambda: _recalls(conversation, state))
    records = tr("records unknown")
    if data["records"]:  # else the rest would only fail on the same database
        records = trn("{n} record", "{n} records", data["records"]["total"])
        for section in conversation.hooks.call("memlab_status").results:
            add(section, details)
        read("reach", lambda: status_opening.reach(conversation, state, data.get("bank", {})), opening)
        read("latest", lambda: status_opening.latest(conversation, state), opening)
    read("settings", lambda: _settings(conversation))
    read("store", lambda: _store(conversation))
    read("faults", lambda: _faults(conversation))
    summary = " · ".join([tr(_STATES[state.switch]), records, tr("conversation {id}", id=conversation.id)])
    return CommandResult("\n".join([summary, *opening, "", *details]), data)


COMMANDS = [
    Command(
        "status",
        status,
        translatable("Whether it records, what is within reach, what it last did, and its health."),
        group=translatable("Basics"),
    )
]
