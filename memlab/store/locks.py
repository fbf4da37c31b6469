"""A lock that threads and processes share through a file. The system frees it when its holder dies."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import locket

from memlab.errors import MemlabError
from memlab.store.files import make_private

TIMEOUT = 10.0  # seconds that a person's command waits for a lock


class Lock:
    def __init__(self, path: Path, busy: str = "store_busy") -> None:
        """`busy` is the code of the error that a wait ends in."""
        self.path = path
        self._busy = busy
        self._holder: int | None = None

    @contextmanager
    def held(self, timeout: float | None = TIMEOUT) -> Iterator[None]:
        """Re-entrant through the same object. With no timeout given (None) it waits for ever."""
        if self._holder == threading.get_ident():
            yield
            return
        make_private(self.path.parent)
        lock = locket.lock_file(str(self.path), timeout=timeout, retry_period=0.003)
        try:
            lock.acquire()
        except locket.LockError:
            raise MemlabError(self._busy, f"Another process holds the lock {self.path}.") from None
        self._holder = threading.get_ident()
        try:
            yield
        finally:
            self._holder = None
            lock.release()
