"""A lock that threads and processes share through a file. The system frees it when its holder dies."""

import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.store.files import make_private

TIMEOUT = 10.0  # seconds that a person's command waits for a lock
_POLL = 0.003  # seconds


class Lock:
    def __init__(self, path: Path, busy: str = "store_busy") -> None:
        """`busy` is the code of the error that a wait ends in."""
        self.path = path
        self._busy = busy
        self._threads = threading.Lock()  # hands over at once, where the file has to be polled
        self._holder: int | None = None

    @contextmanager
    def held(self, timeout: float | None = TIMEOUT) -> Iterator[None]:
        """Hold the lock, which is re-entrant through the same object. A timeout of None waits for ever."""
        if self._holder == threading.get_ident():
            yield
            return
        with ExitStack() as release:
            if not self._acquire(release, math.inf if timeout is None else max(0.0, timeout)):
                raise MemlabError(self._busy, tr("Another process holds the lock {path}.", path=self.path))
            self._holder = threading.get_ident()
            try:
                yield
            finally:
                self._holder = None

    def _acquire(self, release: ExitStack, timeout: float) -> bool:
        # `FileLock` takes the same lock, but costs 0.25 ms each time: a tenth of a tool hook.
        from filelock import lock_descriptor, unlock_descriptor  # a call that only reads does without the import

        until = time.monotonic() + timeout
        if not self._threads.acquire(timeout=min(timeout, threading.TIMEOUT_MAX)):
            return False
        release.callback(self._threads.release)
        make_private(self.path.parent)
        descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
        release.callback(os.close, descriptor)
        while not lock_descriptor(descriptor, blocking=False):
            if time.monotonic() >= until:
                return False
            time.sleep(_POLL)
        release.callback(unlock_descriptor, descriptor)
        return True
