"""The steps that all repairs share. A damaged file is set aside, never thrown away."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import tr, translatable
from memlab.runtime.faults import explain
from memlab.runtime.home import Home
from memlab.runtime.policy import Write
from memlab.store.database import Database
from memlab.store.files import make_private, stat
from memlab.store.holders import move, remove
from memlab.store.repair import Finish, Loss, is_damaged, salvage
from memlab.transfer.registry import Registry
from memlab.types import Check

_ADVICE = {
    "store_too_new": translatable("upgrade memlab, or go back to the kept copy (INSTALL.md, Roll back)"),
    "store_busy": translatable("end the program that holds it, then run `memlab doctor` again"),
    "disk_error": translatable(
        "free space, correct the permissions or close what has the file open, then run `memlab doctor` again"
    ),
    "not_storing": translatable("run `memlab doctor` without the variable MEMLAB"),
}


class Sentences(NamedTuple):
    """Tell a database's `Loss` in the words for what it holds. Each is shown only if it applies."""

    saved: str
    lost: str = ""
    rebuilt: str = ""
    remark: str = ""


@contextmanager
def reporting(checks: list[Check], subject: str) -> Iterator[None]:
    try:
        yield
    except (MemlabError, sqlite3.Error, OSError) as error:
        fault = explain(error)
        advice = _ADVICE.get(fault.code)
        checks.append(Check(False, f"{subject}: {fault}", tr(advice) if advice else ""))


def require_writing(home: Home, path: Path) -> None:
    try:
        home.policy.require(Write.CONTROL)
    except MemlabError as refusal:
        raise MemlabError(refusal.code, tr("{path} needs repair. {cause}", path=path, cause=refusal)) from None


def folder_for_damaged(folder: Path) -> Path:
    return folder / "damaged" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"


def set_aside(path: Path, folder: Path | None = None) -> Path:
    kept = folder_for_damaged(folder or path.parent)
    make_private(kept)
    move(path, kept / path.name)
    return kept


def has_vanished(database: Database, lock: str) -> bool:
    """Say whether a database that was written to is gone. The first write leaves its lock file for good."""
    return stat(database.path) is None and database.path.with_name(lock).exists()


def start_afresh(home: Home, database: Database, advice: str) -> Check:
    require_writing(home, database.path)
    with database.locked():
        for leftover in database.path.parent.glob(f"{database.path.name}-*"):
            set_aside(leftover)
        with database.write():
            pass
    return Check(False, tr("{path} is missing, and all that it held is lost", path=database.path), advice)


def repair_database(
    home: Home, database: Database, finish: Finish | None, describe: Callable[[Loss], Sentences], advice: str = ""
) -> list[Check]:
    if not is_damaged(database, thorough=True):
        return _report_emptied(home, database, advice)
    require_writing(home, database.path)
    kept = folder_for_damaged(database.path.parent)
    loss = salvage(database, kept, finish)
    where = tr("The damaged file is in {folder}", folder=kept)
    if not (loss.lost or loss.rebuilt or loss.tables):
        return [Check(True, f"{tr('Repaired {path}. Nothing was lost.', path=database.path)} {where}")]
    if loss.saved:
        told = describe(loss)
        sentences = [tr("Repaired {path} from what could be read.", path=database.path), told.saved]
        sentences += filter(None, [told.lost if loss.lost else "", told.rebuilt if loss.rebuilt else "", told.remark])
        if loss.tables:
            sentences.append(tr("Rows may be missing from these tables: {tables}.", tables=", ".join(loss.tables)))
    else:
        sentences = [tr("Nothing could be saved from {path}: all that it held is lost.", path=database.path)]
    return [Check(False, " ".join([*sentences, where]), advice)]


def repair_export_list(home: Home, folder: Path) -> list[Check]:
    """Forgetting stops at a damaged one."""
    registry = Registry(folder)
    with suppress(MemlabError):
        registry.paths()
        return []
    require_writing(home, folder)
    registry.salvage()
    loss = tr("The list of exports in {folder} was damaged, so forgetting may miss some saved elsewhere", folder=folder)
    return [Check(False, loss, tr("export to each such file again, or delete it"))]


def _report_emptied(home: Home, database: Database, advice: str) -> list[Check]:
    """Report, once, a database that was found empty and has been started afresh since."""
    sign = Path(f"{database.path}-emptied")
    if not sign.exists():
        return []
    if home.policy.allows(Write.CONTROL):
        remove(sign)
    return [Check(False, tr("{path} was found empty, and all that it held before is lost", path=database.path), advice)]
