"""Syncs from a running server, on a thread of its own, so that neither a hook nor indexing waits for the network."""

import threading
import time

from memlab.errors import MemlabError
from memlab.runtime.home import SYNC, Home
from memlab.runtime.policy import Runtime, Write
from memlab.sync.last_run import LastRun
from memlab.sync.setup import Setup

INTERVAL = 300.0  # seconds between syncs while nothing happens here
AFTER_AN_ANSWER = 20.0  # a turn's records then go out together
AFTER_FORGETTING = 2.0


def wake(home: Home, delay: float = 0.0) -> None:
    """Have a sync start within this many seconds. Only a server has one."""
    if home.policy.runtime is Runtime.SERVER and home.background.enabled:
        home.resources.get(SYNC, lambda: _Schedule(home)).wake(delay)


class _Schedule:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._due = time.monotonic() + INTERVAL
        self._asked = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, name="memlab-sync", daemon=True)
        self._thread.start()

    def wake(self, delay: float) -> None:
        if threading.current_thread() is not self._thread:  # what a sync stores is no reason for another
            with self._changed:
                self._due = min(self._due, time.monotonic() + delay)
                self._asked = self._asked or delay < INTERVAL
                self._changed.notify()

    def close(self) -> None:
        """A sync that is running ends with the process, which loses nothing."""
        with self._changed:
            self._changed.notify()

    def _work(self) -> None:
        while True:
            with self._changed:
                while self._home.background.enabled and time.monotonic() < self._due:
                    self._changed.wait(self._due - time.monotonic())
                asked, self._asked = self._asked, False
                self._due = time.monotonic() + INTERVAL
            if not self._home.background.enabled:
                return
            with self._home.faults.guard("sync"):
                self._sync(asked)

    def _sync(self, asked: bool) -> None:
        home = self._home
        setup = Setup.read(home)
        if not (setup and setup.projects and home.policy.allows(Write.CONTROL)):
            return
        if not asked and 0 <= time.time() - (LastRun.read(home).at or 0) < INTERVAL / 2:  # another server has
            return
        from memlab.sync import run, waiting

        replicas = waiting.replicas(home, setup, setup.links)
        if not any(one.exchanges_content or waiting.waiting(one).forgotten for one in replicas):
            return
        try:
            run.sync(home, timeout=0)
        except MemlabError as error:
            if error.code != "sync_busy":
                raise
            with self._changed:  # the other sync may have looked before the change that this one is for
                self._due, self._asked = time.monotonic() + AFTER_AN_ANSWER, asked
