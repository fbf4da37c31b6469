"""Checks the data folder and repairs what it can. A damaged file is set aside, never thrown away.

A check is ok only if nothing was lost.
"""

import json
import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from memlab.changing import change_setting
from memlab.errors import MemlabError
from memlab.i18n import tr, translatable, trn
from memlab.index.upkeep import build_in_time
from memlab.notes.notebook import Notebook
from memlab.notes.repair import finish_notes
from memlab.runtime.conversation import Conversation
from memlab.runtime.faults import explain
from memlab.runtime.home import Home
from memlab.runtime.manifest import MANIFEST, read_manifest
from memlab.runtime.policy import Write
from memlab.store.changes import SetMeta
from memlab.store.database import Database
from memlab.store.files import folder_name, make_private, replace_file, stat
from memlab.store.holders import move, remove
from memlab.store.repair import Finish, Loss, finish_records, is_damaged, salvage
from memlab.store.tombstones import BEGINNING, EVERYWHERE
from memlab.types import Check

_ADVICE = {
    "store_too_new": translatable("upgrade memlab, or go back to the kept copy (INSTALL.md, Roll back)"),
    "store_busy": translatable("end the program that holds it, then run `memlab doctor` again"),
    "disk_error": translatable(
        "free space, correct the permissions or close what has the file open, then run `memlab doctor` again"
    ),
    "not_storing": translatable("run `memlab doctor` without the variable MEMLAB"),
}
_MANIFEST_FACT = re.compile(r'^  "(\w+)": ("(?:[^"\\\n]|\\.)*"|true|false|[\d.]+(?=,?\n))', re.MULTILINE)


def examine(home: Home) -> list[Check]:
    if not _sqlite_suffices():
        need = tr(
            "memlab needs SQLite 3.25 or later with its JSON functions; this Python has {version}",
            version=sqlite3.sqlite_version,
        )
        return [Check(False, need, tr("install memlab with a newer build of Python"))]
    checks: list[Check] = []
    with _reporting(checks, tr("Data folder {path}", path=home.path)):
        checks.append(_try_writing(home.path))
    checks += [Check(False, problem, tr("edit the file")) for problem in home.config.layer.all_problems]
    for repair in (_repair_tombstones, _repair_projects, _repair_notes):
        with _reporting(checks, tr("Data folder {path}", path=home.path)):
            checks += repair(home)
    for database in home.hooks.collect("memlab_databases", Database).results:
        with _reporting(checks, str(database.path)):
            checks += _repair_database(home, database, None, _describe_rows)
    return list(dict.fromkeys([*checks, *_repair_conversations(home)]))


def _repair_conversations(home: Home) -> list[Check]:
    checks: list[Check] = []
    folders = [folder for folder in home.sessions.glob("*") if _is_conversation(folder)]
    for folder in folders:
        with _reporting(checks, str(folder)):
            checks += _repair_manifest(home, folder)
        id = read_manifest(folder).get("id")
        if id is None:
            continue
        conversation = Conversation.of(home, id)
        for repair in (_repair_records, _repair_control):
            with _reporting(checks, tr("Conversation {id}", id=id)):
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


def _try_writing(home: Path) -> Check:
    """Creates no folder. Not with `tempfile`, which on Windows tries name after name where it may not write."""
    nearest = next((folder for folder in (home, *home.parents) if folder.exists()), home)
    probe = nearest / f".memlab-{os.urandom(8).hex()}"
    try:
        probe.write_bytes(bytes(65536))
    finally:
        remove(probe)
    if nearest == home:
        return Check(True, tr("Data folder {path} can be written", path=home))
    return Check(True, tr("Data folder {path} can be made, once there is data", path=home))


def _sqlite_suffices() -> bool:
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            db.execute("SELECT * FROM json_each('[]')")
        except sqlite3.OperationalError:
            return False
    return sqlite3.sqlite_version_info >= (3, 25)  # for window functions


@contextmanager
def _reporting(checks: list[Check], subject: str) -> Iterator[None]:
    try:
        yield
    except (MemlabError, sqlite3.Error, OSError) as error:
        fault = explain(error)
        advice = _ADVICE.get(fault.code)
        checks.append(Check(False, f"{subject}: {fault}", tr(advice) if advice else ""))


def _require_writing(home: Home, path: Path) -> None:
    try:
        home.policy.require(Write.CONTROL)
    except MemlabError as refusal:
        raise MemlabError(refusal.code, tr("{path} needs repair. {cause}", path=path, cause=refusal)) from None


def _folder_for_damaged(folder: Path) -> Path:
    return folder / "damaged" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"


def _set_aside(path: Path, folder: Path | None = None) -> Path:
    kept = _folder_for_damaged(folder or path.parent)
    make_private(kept)
    move(path, kept / path.name)
    return kept


def _has_vanished(database: Database, lock: str) -> bool:
    """Say whether a database that was written to is gone. The first write leaves its lock file for good."""
    return stat(database.path) is None and database.path.with_name(lock).exists()


def _repair_tombstones(home: Home) -> list[Check]:
    tombstones, path = home.tombstones, home.tombstones.db.path
    vanished = _has_vanished(tombstones.db, "tombstones.lock")
    if not home.policy.allows(Write.CONTROL) and not vanished and not is_damaged(tombstones.db):
        return []
    _require_writing(home, path)
    if vanished and not tombstones.exists():
        tombstones.pause(EVERYWHERE, BEGINNING, time.time())
        outcome = "incomplete"
    else:
        outcome = tombstones.repair(_folder_for_damaged(home.path))
    if outcome == "restored":
        return [Check(True, tr("Restored {path} from its copy", path=path))]
    if outcome == "incomplete":
        loss = tr(
            "{path} and its copy were damaged, so part of the list of what you forgot may be lost. To keep that from "
            "coming back, nothing said before now will be imported. Stored conversations are untouched",
            path=path,
        )
        return [Check(False, loss)]
    return []


def _repair_projects(home: Home) -> list[Check]:
    damaged = home.projects.damaged_copies()
    if not damaged:
        return []
    _require_writing(home, damaged[0])
    for path in filter(stat, damaged):
        _set_aside(path)
    if home.projects.restore_copies():
        return [Check(True, tr("Restored {path} from its copy", path=damaged[0]))]
    loss = tr(
        "{path} and its copy could not be read, so the earlier names of moved and renamed projects may be lost",
        path=damaged[0],
    )
    return [Check(False, loss, tr("in each such project, check `memlab project` and `memlab rules`"))]


def _repair_notes(home: Home) -> list[Check]:
    database = Notebook.of(home).db
    if _has_vanished(database, "notes.lock"):
        return [_start_afresh(home, database, tr("restore notes.db from a backup"))]
    return _repair_database(home, database, finish_notes, _describe_notes)


def _repair_records(conversation: Conversation) -> list[Check]:
    """A sound store's index is left alone, since one that is behind or damaged is rebuilt when it is needed."""
    home, store = conversation.home, conversation.store
    advice = tr("resume the conversation in its host, or `memlab import` its transcript")
    if _has_vanished(store.db, "write.lock"):
        checks = [_start_afresh(home, store.db, advice)]
    else:
        checks = _repair_database(home, store.db, finish_records, _describe_records, advice)
    waiting = len(store.spool.waiting())
    if checks:
        # After the spool, which may hold a cursor too: the host then sends again whatever could not be read.
        store.apply([SetMeta({"cursor": None})])
    elif waiting:
        _require_writing(home, store.spool.folder)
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
        _require_writing(home, path)
        kept = _set_aside(path, conversation.folder)
        loss = tr("A spooled write could not be read and is lost. Its file is in {folder}", folder=kept)
        checks.append(Check(False, loss, advice))
    return checks


def _start_afresh(home: Home, database: Database, advice: str) -> Check:
    _require_writing(home, database.path)
    with database.locked():
        for leftover in database.path.parent.glob(f"{database.path.name}-*"):
            _set_aside(leftover)
        with database.write():
            pass
    return Check(False, tr("{path} is missing, and all that it held is lost", path=database.path), advice)


def _repair_database(
    home: Home, database: Database, finish: Finish | None, describe: Callable[[Loss], list[str]], advice: str = ""
) -> list[Check]:
    if not is_damaged(database, thorough=True):
        return _report_emptied(home, database, advice)
    _require_writing(home, database.path)
    kept = _folder_for_damaged(database.path.parent)
    loss = salvage(database, kept, finish)
    where = tr("The damaged file is in {folder}", folder=kept)
    if not (loss.lost or loss.rebuilt or loss.tables):
        return [Check(True, f"{tr('Repaired {path}. Nothing was lost.', path=database.path)} {where}")]
    if loss.saved:
        sentences = [tr("Repaired {path} from what could be read.", path=database.path), *describe(loss)]
        if loss.tables:
            sentences.append(tr("Rows may be missing from these tables: {tables}.", tables=", ".join(loss.tables)))
    else:
        sentences = [tr("Nothing could be saved from {path}: all that it held is lost.", path=database.path)]
    return [Check(False, " ".join([*sentences, where]), advice)]


def _report_emptied(home: Home, database: Database, advice: str) -> list[Check]:
    """Report, once, a database that was found empty and has been started afresh since."""
    sign = Path(f"{database.path}-emptied")
    if not sign.exists():
        return []
    if home.policy.allows(Write.CONTROL):
        remove(sign)
    return [Check(False, tr("{path} was found empty, and all that it held before is lost", path=database.path), advice)]


def _describe_rows(loss: Loss) -> list[str]:
    return [trn("{n} row was saved.", "{n} rows were saved.", loss.saved)]


def _describe_records(loss: Loss) -> list[str]:
    sentences = [trn("{n} record was saved.", "{n} records were saved.", loss.saved)]
    if loss.lost:
        sentences.append(trn("At least {n} record is lost.", "At least {n} records are lost.", loss.lost))
    if loss.rebuilt:
        sentences.append(
            trn(
                "{n} record has lost its time, author and tool, and is dated like its neighbour.",
                "{n} records have lost their time, author and tool, and are dated like their neighbours.",
                loss.rebuilt,
            )
        )
    return sentences


def _describe_notes(loss: Loss) -> list[str]:
    sentences = [trn("{n} note or rule was saved.", "{n} notes and rules were saved.", loss.saved)]
    if loss.lost:
        sentences.append(trn("At least {n} is lost.", "At least {n} are lost.", loss.lost))
    if loss.rebuilt:
        sentences.append(
            trn(
                "{n} has lost its class: if it was a rule, it is a note now.",
                "{n} have lost their class: any rule among them is a note now.",
                loss.rebuilt,
            )
        )
    if {"revisions", "evidence"}.intersection(loss.tables):
        sentences.append(tr("A note may have its earlier words again, or be back although it was hidden."))
    return sentences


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
    _require_writing(home, path)
    if stat(path):
        _set_aside(path)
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
        return [Check(False, problem, tr("edit the file")) for problem in control.layer.problems]
    _require_writing(conversation.home, control.path)
    kept = _set_aside(control.path)
    change_setting(conversation, "conversation", "enabled", False)
    change_setting(conversation, "conversation", "private", True)
    loss = tr(
        "{path} could not be read and is now in {folder}. "
        "That conversation's settings are lost, and memory is off there",
        path=control.path,
        folder=kept,
    )
    return [Check(False, loss, tr("`memlab reset --session {id}` turns it on", id=conversation.id))]
