"""Things that are opened on first use, and closed together or when they are idle."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import Protocol, TypeVar, cast

from memlab.runtime.background import Background
from memlab.runtime.faults import Faults


class Closable(Protocol):
    def close(self) -> None: ...


T = TypeVar("T", bound=Closable)


class Resources:
    def __init__(self) -> None:
        self._open: dict[Hashable, Closable] = {}
        self._mutex = threading.RLock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """Its `close` may be called while another thread still uses it."""
        with self._mutex:
            if key not in self._open:
                self._open[key] = make()
            return cast(T, self._open[key])

    def close(self) -> None:
        with self._mutex:
            closing, self._open = self._open, {}
        for resource in closing.values():
            resource.close()


class OpenFiles:
    """A least-recently-used set of things that hold files open. Each opens them again on its next use."""

    def __init__(self, most: int, idle_seconds: float, background: Background, faults: Faults) -> None:
        self._most = most
        self._idle_seconds = idle_seconds
        self._background = background
        self._faults = faults
        self._last_use: dict[Closable, float] = {}  # least recent first
        self._mutex = threading.Lock()

    def use(self, holder: Closable) -> None:
        """Note that it is in use, and close the one that has been idle longest if too many are open."""
        with self._mutex:
            self._last_use.pop(holder, None)
            self._last_use[holder] = time.monotonic()
        if len(self._last_use) > self._most:
            self._close_idle()
        self._background.later(self, self._close_idle, self._idle_seconds)

    def close(self) -> None:
        self._close(keep=0)

    def _close_idle(self) -> None:
        self._close(keep=self._most)
        if self._last_use:
            self._background.later(self, self._close_idle, self._idle_seconds / 2)

    def _close(self, keep: int) -> None:
        with self._mutex:
            extra = len(self._last_use) - keep
            stale = time.monotonic() - self._idle_seconds
            uses = enumerate(self._last_use.items())
            closing = [holder for rank, (holder, used) in uses if rank < extra or used <= stale]
            for holder in closing:
                del self._last_use[holder]
        for holder in closing:
            with self._faults.guard("close"):
                holder.close()
