"""Checks the data folder and repairs what it can. A damaged file is set aside, never thrown away."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from memlab.commands.change import change_setting
from memlab.commands.wording import count
from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.index.upkeep import build_in_time
from memlab.runtime.conversation import Conversation
from memlab.runtime.faults import explain
from memlab.runtime.home import Home
from memlab.store.database import Database
from memlab.store.files import make_private
from memlab.store.holders import move, remove
from memlab.store.repair import is_damaged, salvage
from memlab.types import Check

_MENDS = {
    "store_too_new": "upgrade memlab, or go back to the kept copy (INSTALL.md, Roll back)",
    "store_busy": "end the program that holds it, then run `memlab doctor` again",
    "disk_error": "free space, mend the permissions or close what has the file open, then run `memlab doctor` again",
}


def examine(home: Home) -> list[Check]:
    if not _sqlite_suffices():
        need = f"memlab needs SQLite 3.25 or later with its JSON functions; this Python has {sqlite3.sqlite_version}"
        return [Check(False, need, "install memlab with a newer build of Python")]
    checks: list[Check] = []
    with _reporting(checks, f"Data folder {home.path}"):
        checks.append(_try_writing(home.path))
    checks += [Check(False, problem, "edit the file") for problem in home.config.layer.all_problems]
    with _reporting(checks, str(home.tombstones.db.path)):
        checks += _repair_tombstones(home)
    for database in (*home.hooks.collect("memlab_databases", Database).results,):
        with _reporting(checks, str(database.path)):
            checks += _repair_database(database)

    ids = {folder: manifest["id"] for folder, manifest in home.manifests()}
    folders = [folder for folder in home.sessions.glob("*") if folder in ids or (folder / "records.db").exists()]
    before = len(checks)
    for folder in folders:
        if folder not in ids and folder.name.startswith("_"):
            checks.append(Check(False, f"{folder} has lost its manifest", "resume that conversation in its host"))
            continue
        conversation = Conversation.of(home, ids.get(folder, folder.name))
        for repair in _REPAIRS:
            with _reporting(checks, f"Conversation {conversation.id}"):
                checks += repair(conversation)
    if all(check.ok for check in checks[before:]):
        whole = f"{count(len(folders), 'conversation')}, whole"
        checks.append(Check(True, whole if folders else "No conversation is stored yet"))
    return list(dict.fromkeys(checks))


def _try_writing(home: Path) -> Check:
    """Creates no folder. Not with `tempfile`, which on Windows tries name after name where it may not write."""
    nearest = next((folder for folder in (home, *home.parents) if folder.exists()), home)
    probe = nearest / f".memlab-{os.urandom(8).hex()}"
    try:
        probe.write_bytes(bytes(65536))
    finally:
        remove(probe)
    return Check(True, f"Data folder {home} can be {'written' if nearest == home else 'made, once there is data'}")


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
        checks.append(Check(False, f"{subject}: {fault}", _MENDS.get(fault.code, "")))


def _aside(folder: Path) -> Path:
    return folder / "damaged" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"


def _repair_tombstones(home: Home) -> list[Check]:
    path = home.tombstones.db.path
    outcome = home.tombstones.repair(_aside(home.path))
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


def _repair_database(database: Database) -> list[Check]:
    if not is_damaged(database):
        return []
    salvage(database, kept := _aside(database.path.parent))
    return [Check(True, f"Repaired {database.path} from what could be read. The damaged file is in {kept}")]


def _repair_store(conversation: Conversation) -> list[Check]:
    """A sound store's index is left alone, since one that is behind or damaged is mended when it is needed."""
    store = conversation.store
    with store.db.locked():
        if checks := _repair_database(store.db):
            with store.db.write() as db:
                db.execute(
                    """DELETE FROM records WHERE coalesce(forgotten, 'hidden') = 'hidden' AND size > (SELECT
                       coalesce(sum(length(CAST(text AS BLOB))), 0) FROM chunks WHERE chunks.seq = records.seq)"""
                )
                for table in ("chunks", "receipts", "departures", "file_versions"):  # a new record may get the seq
                    db.execute(f"DELETE FROM {table} WHERE seq NOT IN (SELECT seq FROM records)")
                db.execute("REPLACE INTO meta VALUES ('uid', json_quote(hex(randomblob(8))))")  # indexes start anew
            # After the spool, which may hold a cursor too: the host then sends again whatever could not be read.
            store.apply([("set_meta", {"values": {"cursor": None}})])
        elif waiting := len(store.spool.waiting()):
            store.apply([])
            checks.append(Check(True, f"Conversation {conversation.id}: took in {waiting:,} spooled writes"))
    conversation.manifest.save()
    if checks:
        build_in_time(conversation)
    return checks


def _repair_control(conversation: Conversation) -> list[Check]:
    control = conversation.control
    if not control.layer.unparsed:
        return [Check(False, problem, "edit the file") for problem in control.layer.problems]
    make_private(kept := _aside(conversation.folder))
    move(control.path, kept / control.path.name)
    change_setting(conversation, "conversation", "enabled", False)
    change_setting(conversation, "conversation", "private", True)
    turn_on = f"`memlab reset --session {conversation.id}` turns it on"
    return [Check(True, f"{control.path} could not be read and is now in {kept}. Memory there is off; {turn_on}")]


_REPAIRS: list[Callable[[Conversation], list[Check]]] = [_repair_store, _repair_control]
