"""Checks the data folder and repairs what it can. A check is ok only if nothing was lost."""

import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from memlab.cli.checkup.conversations import repair_conversations
from memlab.cli.checkup.indexes import repair_bank
from memlab.cli.checkup.repairs import (
    Sentences,
    folder_for_damaged,
    has_vanished,
    repair_database,
    repair_export_list,
    reporting,
    require_writing,
    set_aside,
    start_afresh,
)
from memlab.i18n import tr, trn
from memlab.notes.notebook import Notebook
from memlab.notes.repair import finish_notes
from memlab.runtime.home import BANKS, NOTES, Home
from memlab.runtime.policy import Write
from memlab.store.database import Database
from memlab.store.files import stat
from memlab.store.holders import remove
from memlab.store.repair import Loss, is_damaged
from memlab.store.tombstones import BEGINNING, EVERYWHERE
from memlab.types import Check


def examine(home: Home) -> list[Check]:
    if not _sqlite_suffices():
        need = tr(
            "memlab needs SQLite 3.25 or later with its JSON functions; this Python has {version}",
            version=sqlite3.sqlite_version,
        )
        return [Check(False, need, tr("install memlab with a newer build of Python"))]
    checks: list[Check] = []
    with reporting(checks, tr("Data folder {path}", path=home.path)):
        checks.append(_try_writing(home.path))
    checks += [Check(False, problem, tr("edit the file")) for problem in home.config.layer.all_problems]
    for repair in (_repair_tombstones, _repair_projects, _repair_notes):
        with reporting(checks, tr("Data folder {path}", path=home.path)):
            checks += repair(home)
    for folder in home.path.glob(f"{BANKS}/*/"):
        with reporting(checks, str(folder)):
            checks += repair_bank(home, folder)
    for database in home.hooks.collect("memlab_databases", Database).results:
        with reporting(checks, str(database.path)):
            checks += repair_database(home, database, None, _describe_rows)
    of_plugins = home.hooks.collect("memlab_checks", Check)
    checks += [*of_plugins.results, *(Check(False, f"{fault.where}: {fault.text}") for fault in of_plugins.failures)]
    return list(dict.fromkeys([*checks, *repair_conversations(home)]))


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


def _repair_tombstones(home: Home) -> list[Check]:
    tombstones, path = home.tombstones, home.tombstones.db.path
    vanished = has_vanished(tombstones.db, "tombstones.lock")
    if not home.policy.allows(Write.CONTROL) and not vanished and not is_damaged(tombstones.db):
        return []
    require_writing(home, path)
    if vanished and not tombstones.exists():
        tombstones.pause(EVERYWHERE, BEGINNING, time.time())
        outcome = "incomplete"
    else:
        outcome = tombstones.repair(folder_for_damaged(home.path))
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
    require_writing(home, damaged[0])
    for path in filter(stat, damaged):
        set_aside(path)
    if home.projects.restore_copies():
        return [Check(True, tr("Restored {path} from its copy", path=damaged[0]))]
    loss = tr(
        "{path} and its copy could not be read, so the earlier names of moved and renamed projects may be lost",
        path=damaged[0],
    )
    return [Check(False, loss, tr("in each such project, check `memlab project` and `memlab rules`"))]


def _repair_notes(home: Home) -> list[Check]:
    database = Notebook.of(home).db
    if has_vanished(database, "notes.lock"):
        checks = [start_afresh(home, database, tr("restore notes.db from a backup"))]
    else:
        checks = repair_database(home, database, finish_notes, _describe_notes)
    return checks + repair_export_list(home, home.path / NOTES)


def _describe_rows(loss: Loss) -> Sentences:
    return Sentences(trn("{n} row was saved.", "{n} rows were saved.", loss.saved))


def _describe_notes(loss: Loss) -> Sentences:
    remark = ""
    if {"revisions", "evidence"}.intersection(loss.tables):
        remark = tr("A note may have its earlier words again, or be back although it was hidden.")
    rebuilt = trn(
        "{n} has lost its class: if it was a rule, it is a note now.",
        "{n} have lost their class: any rule among them is a note now.",
        loss.rebuilt,
    )
    saved = trn("{n} note or rule was saved.", "{n} notes and rules were saved.", loss.saved)
    return Sentences(saved, trn("At least {n} is lost.", "At least {n} are lost.", loss.lost), rebuilt, remark)
