"""One thread for work that no hook should wait for. It stands still while a hook runs."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

_LONGEST_STANDSTILL = 0.05  # a hook may itself be waiting for something that the thread holds


class Stopped(BaseException):
    """Unwinds a job when the home closes."""


class Background:
    def __init__(self, enabled: bool = True) -> None:
        self.enabled = enabled
        self._jobs: dict[Hashable, tuple[float, Callable[[], object]]] = {}
        self._changed = threading.Condition()
        self._idle = threading.Event()
        self._idle.set()
        self._hooks = 0
        self._thread: threading.Thread | None = None

    def later(self, key: Hashable, job: Callable[[], object], delay: float = 0.0) -> None:
        """Run the job, which must not raise, after the delay, unless one with this key is waiting already."""
        with self._changed:
            if not self.enabled or key in self._jobs:
                return
            self._jobs[key] = (time.monotonic() + delay, job)
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name="memlab-background", daemon=True)
                self._thread.start()
            self._changed.notify()

    @contextmanager
    def foreground(self) -> Iterator[None]:
        if threading.current_thread() is self._thread:
            self.yield_to_hooks()
            yield
            return
        with self._changed:
            self._hooks += 1
            self._idle.clear()
        try:
            yield
        finally:
            with self._changed:
                self._hooks -= 1
                if not self._hooks:
                    self._idle.set()

    def yield_to_hooks(self) -> None:
        """For jobs to call between small pieces of work. Does nothing on other threads."""
        if threading.current_thread() is self._thread:
            if not self.enabled:
                raise Stopped
            if self._hooks:
                self._idle.wait(_LONGEST_STANDSTILL)

    def close(self) -> None:
        """Drop waiting jobs and stop the running one: all of them can be done again later."""
        with self._changed:
            self.enabled = False
            self._changed.notify()
        if self._thread:
            self._thread.join(timeout=5)

    def _work(self) -> None:
        try:
            while job := self._next():
                self.yield_to_hooks()
                job()
        except Stopped:
            pass

    def _next(self) -> Callable[[], object] | None:
        with self._changed:
            while self.enabled:
                key = min(self._jobs, key=lambda key: self._jobs[key][0], default=None)
                wait = self._jobs[key][0] - time.monotonic() if self._jobs else None
                if wait is not None and wait <= 0:
                    return self._jobs.pop(key)[1]
                self._changed.wait(wait)
        return None
