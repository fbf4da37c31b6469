"""Checks and repairs each conversation's manifest, records, index and settings."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from memlab.changing import change_setting
from memlab.cli.checkup.indexes import repair_index
from memlab.cli.checkup.repairs import (
    Sentences,
    has_vanished,
    repair_database,
    repair_export_list,
    reporting,
    require_writing,
    set_aside,
    start_afresh,
)
from memlab.i18n import tr, trn
from memlab.index.upkeep import build_in_time
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import Home
from memlab.runtime.manifest import MANIFEST, read_manifest
from memlab.store.changes import SetMeta
from memlab.store.files import folder_name, replace_file, stat
from memlab.store.repair import Loss, finish_records
from memlab.types import Check

_MANIFEST_FACT = re.compile(r'^  "(\w+)": ("(?:[^"\\\n]|\\.)*"|true|false|[\d.]+(?=,?\n))', re.MULTILINE)


def repair_conversations(home: Home) -> list[Check]:
    checks: list[Check] = []
    folders = [folder for folder in home.sessions.glob("*") if _is_conversation(folder)]
    for folder in folders:
        with reporting(checks, str(folder)):
            checks += _repair_manifest(home, folder)
            checks += repair_index(home, folder / "index") + repair_export_list(home, folder)
        id = read_manifest(folder).get("id")
        if id is None:
            continue
        conversation = Conversation.of(home, id)
        for repair in (_repair_records, _repair_control):
            with reporting(checks, tr("Conversation {id}", id=id)):
                checks += repair(conversation)
    if not folders:
        return [Check(True, tr("No conversation is stored yet"))]
    if all(check.ok for check in checks):
        checks.append(Check(True, trn("{n} conversation, whole", "{n} conversations, whole", len(folders))))
    return checks


def _is_conversation(folder: Path) -> bool:
    """MEMLAB_HOME may name a folder that holds another program's `sessions`."""
    has_store = (folder / "records.db").exists() or (folder / "write.lock").exists()
    return has_store or "archives" in read_manifest(folder)


def _repair_records(conversation: Conversation) -> list[Check]:
    home, store = conversation.home, conversation.store
    advice = tr("resume the conversation in its host, or `memlab import` its transcript")
    has_arrived = "machine" in conversation.manifest
    if has_arrived:
        advice = tr("`memlab sync` fetches it again")
    if has_vanished(store.db, "write.lock"):
        checks = [start_afresh(home, store.db, advice)]
    else:
        checks = repair_database(home, store.db, finish_records, _describe_records, advice)
    if checks and has_arrived:
        from memlab.sync.checkup import fetch_again

        fetch_again(home)
    waiting = len(store.spool.waiting())
    if checks:
        # After the spool, which may hold a cursor too: the host then sends again whatever could not be read.
        store.apply([SetMeta({"cursor": None})])
    elif waiting:
        require_writing(home, store.spool.folder)
        store.apply([])
        took_in = trn(
            "Conversation {id}: took in {n} spooled write",
            "Conversation {id}: took in {n} spooled writes",
            waiting,
            id=conversation.id,
        )
        checks.append(Check(True, took_in))
    if checks:
        build_in_time(conversation)
    for path in store.spool.damaged():
        require_writing(home, path)
        kept = set_aside(path, conversation.folder)
        loss = tr("A spooled write could not be read and is lost. Its file is in {folder}", folder=kept)
        checks.append(Check(False, loss, advice))
    return checks


def _describe_records(loss: Loss) -> Sentences:
    return Sentences(
        trn("{n} record was saved.", "{n} records were saved.", loss.saved),
        trn("At least {n} record is lost.", "At least {n} records are lost.", loss.lost),
        trn(
            "{n} record has lost its time, author and tool, and is dated like its neighbour.",
            "{n} records have lost their time, author and tool, and are dated like their neighbours.",
            loss.rebuilt,
        ),
    )


def _repair_manifest(home: Home, folder: Path) -> list[Check]:
    id = read_manifest(folder).get("id")
    if isinstance(id, str) and folder_name(id) == folder.name:
        return []
    path = folder / MANIFEST
    facts = _readable_facts(path)
    if folder_name(str(facts.get("id"))) != folder.name:
        facts["id"] = folder.name
    advice = tr("resume that conversation in its host")
    if folder_name(facts["id"]) != folder.name:  # the folder's name is a hash of the id
        return [Check(False, tr("{folder} has lost its manifest, and with it its id", folder=folder), advice)]
    require_writing(home, path)
    if stat(path):
        set_aside(path)
    replace_file(path, json.dumps({"created": home.last_use(folder), "archives": True, **facts}, indent=2) + "\n")
    loss = tr(
        "{path} was damaged or missing. The records are untouched, but of the conversation's id, host, workspace, "
        "project and parent, only these are left: {facts}",
        path=path,
        facts=", ".join(key for key in ("id", "host", "workspace", "project", "parent") if key in facts),
    )
    return [Check(False, loss, advice)]


def _readable_facts(path: Path) -> dict[str, Any]:
    """Read a manifest line by line."""
    facts = {}
    if stat(path):
        for key, value in _MANIFEST_FACT.findall(path.read_text(encoding="utf-8", errors="replace")):
            with suppress(ValueError):
                facts[key] = json.loads(value)
    return facts


def _repair_control(conversation: Conversation) -> list[Check]:
    control = conversation.control
    if not control.layer.unparsed:
        return [Check(False, problem, tr("edit the file")) for problem in control.layer.all_problems]
    require_writing(conversation.home, control.path)
    kept = set_aside(control.path)
    change_setting(conversation, "conversation", "enabled", False)
    change_setting(conversation, "conversation", "private", True)
    loss = tr(
        "{path} could not be read and is now in {folder}. "
        "That conversation's settings are lost, and memory is off there",
        path=control.path,
        folder=kept,
    )
    return [Check(False, loss, tr("`memlab reset --session {id}` turns it on", id=conversation.id))]
