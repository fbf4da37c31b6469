"""Finds the conversations that are damaged or have had faults. Only a folder that has changed is examined again."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memlab.console.changes import last_write
from memlab.runtime.config import Control
from memlab.runtime.faults import Fault, Faults
from memlab.runtime.home import Home
from memlab.runtime.manifest import MANIFEST, read_manifest
from memlab.transfer.sessions import describe

_PAGE_SECONDS = 0.12  # that a page spends on folders that the background has not reached


class Trouble(NamedTuple):
    id: str
    readable: bool
    damaged_manifest: bool
    bad_settings: bool
    faults: list[Fault]
    last_write: float

    @property
    def is_damaged(self) -> bool:
        return self.damaged_manifest or not self.readable


class _Examined(NamedTuple):
    last_write: float | None = None
    trouble: Trouble | None = None
    size: int = 0


class Findings(NamedTuple):
    troubles: list[Trouble]  # latest first
    unexamined: int
    size: int  # bytes on disk


class Examiner:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._examined: dict[str, _Examined] = {}  # by folder

    @classmethod
    def of(cls, home: Home) -> "Examiner":
        return home.resources.get("console examiner", lambda: cls(home))

    def findings(self, seconds: float | None = _PAGE_SECONDS) -> Findings:
        found, unexamined, spent = [], 0, 0.0
        for folder in self._home.sessions.glob("*"):
            self._home.background.yield_to_hooks()
            written = last_write(folder)
            known = self._examined.get(folder.name, _Examined())
            if known.last_write != written and seconds is not None and spent > seconds:
                unexamined += 1
            elif known.last_write != written:
                start = time.monotonic()
                known = self._examined[folder.name] = _examine(self._home, folder, written)
                spent += time.monotonic() - start
            found.append(known)
        troubles = sorted((one.trouble for one in found if one.trouble), key=lambda one: -one.last_write)
        return Findings(troubles, unexamined, sum(one.size for one in found))

    def close(self) -> None:
        self._examined = {}


def is_conversation(folder: Path) -> bool:
    return any((folder / name).exists() for name in (MANIFEST, "records.db", "spool"))


def has_damaged_manifest(folder: Path) -> bool:
    return not isinstance(read_manifest(folder).get("id"), str)


def by_kind(faults: Faults) -> list[Fault]:
    """List each kind of fault once, with its count, the latest first."""
    kinds: dict[tuple[str, str], Fault] = {}
    for fault in reversed(faults.all()):
        kind = (fault.where, fault.message)
        if kind in kinds:
            seen = kinds[kind]
            fault = seen._replace(times=seen.times + fault.times, lost=seen.lost + fault.lost)
        kinds[kind] = fault
    return list(kinds.values())


def _examine(home: Home, folder: Path, written: float) -> _Examined:
    if not is_conversation(folder):
        return _Examined(written)
    damaged_manifest = has_damaged_manifest(folder)
    id = folder.name if damaged_manifest else read_manifest(folder).get("id", folder.name)
    stored = describe(home, id, {})
    faults = []
    with suppress(OSError):
        faults = Faults(folder / "faults.jsonl", writable=lambda: False).all()
    bad_settings = bool(Control(folder / "control.json").layer.problems)
    trouble = Trouble(id, stored.records is not None, damaged_manifest, bad_settings, faults, written)
    if trouble.is_damaged or faults or bad_settings:
        return _Examined(written, trouble, stored.bytes)
    return _Examined(written, None, stored.bytes)
