"""Writes on a hook's path: soon, in order, and without raising. What the database cannot take waits in the spool."""

import sqlite3
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.background import Background
from memlab.runtime.faults import Faults, explain
from memlab.runtime.hooks import Hooks
from memlab.runtime.manifest import Manifest
from memlab.runtime.notices import Notices
from memlab.runtime.policy import Policy, Write
from memlab.store.changes import Change, SetMeta
from memlab.store.records import Records

HOOK_TIMEOUT = 0.25  # seconds that a hook waits for the write lock before it uses the spool

Written = Literal["stored", "spooled", "lost", "skipped"]


@dataclass(eq=False)
class Writer:
    store: Records
    manifest: Manifest
    policy: Policy
    hooks: Hooks
    faults: Faults
    notices: Notices
    background: Background
    unsaved: dict[str, Any] = field(default_factory=dict)  # values of `set_meta` that are not in the database
    _spooled: set[str] = field(default_factory=set)  # those of `unsaved` that hold only until the spool is flushed
    _busy_until: float = 0.0

    def submit(self, *changes: Change, events: int = 0) -> Written:
        """Write the changes, if the policy allows. `events` says how many would be lost with them."""
        # A conversation that has been off from its start gets no folder.
        if not self.policy.allows(Write.STATE if self.manifest.saved else Write.CONTENT):
            return "skipped"
        try:
            self.manifest.save()
            self._apply(changes, 0 if time.monotonic() < self._busy_until else HOOK_TIMEOUT)
        except (MemlabError, sqlite3.Error, OSError) as error:
            return self._spool(changes, explain(error), events)
        return "stored"

    def set_meta(self, values: Mapping[str, Any], *changes: Change, events: int = 0) -> Written:
        """Submit named JSON values with other changes. They hold in this process even where nothing is written."""
        outcome = self.submit(*changes, SetMeta(values), events=events)
        if outcome == "stored":
            for key in values:
                self.unsaved.pop(key, None)
        elif outcome == "spooled":
            self.unsaved |= values
            self._spooled.update(values)
        elif outcome == "skipped":
            self.unsaved |= values
            self._spooled.difference_update(values)
        return outcome

    def meta(self, key: str) -> Any:
        """Return the value last given to `set_meta`, or None."""
        if key in self._spooled and not self.store.spool.waiting():
            self._spooled.discard(key)
            self.unsaved.pop(key, None)
        if key in self.unsaved:
            return self.unsaved[key]
        return self.store.meta(key)

    def flush(self) -> None:
        """Move what waits in the spool into the database, if the lock is free. Call it before a read of everything."""
        with suppress(MemlabError, sqlite3.Error, OSError):
            if self.store.spool.waiting() and self.policy.allows(Write.CONTROL):
                self._apply([], HOOK_TIMEOUT)

    def _apply(self, changes: Sequence[Change], timeout: float) -> None:
        """Records that come out of the spool on the way are announced like any others."""
        if self.store.spool.waiting():
            with self.store.db.locked(timeout):
                before = self.store.position
                self.store.apply([])
            records = self.store.after(before)
            if records:
                self.hooks.call("memlab_stored", records=records)
        if changes:
            self.store.apply(changes, timeout)

    def _spool(self, changes: Sequence[Change], fault: MemlabError, events: int) -> Written:
        if fault.code == "store_too_new":
            self.faults.record("store", fault, lost=events)
            self.notices.add(f"memlab: {fault}")
            return "lost"
        self._busy_until = time.monotonic() + 1
        try:
            self.store.spool.put(changes)
        except OSError as error:
            self.faults.record("store", error, lost=events)
            self.notices.add(tr("memlab is not recording. {cause}", cause=explain(error)))
            return "lost"
        self.faults.record("store", fault)
        if fault.code == "store_busy":
            self.background.later(self, self._drain, delay=1)
        else:
            self.notices.add(f"memlab: {fault}")
        return "spooled"

    def _drain(self) -> None:
        with self.faults.guard("drain"):
            self.flush()
            if self.store.spool.waiting():
                self.background.later(self, self._drain, delay=2)
