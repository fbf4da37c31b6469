"""Lets one thread at a time read on in a host's log, and keeps a long history off the hooks' path."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from memlab import Host, Session


class Readers:
    def __init__(self, host: Host, in_a_hook: int) -> None:
        """`in_a_hook` is how many bytes of log a hook has time for."""
        self._host = host
        self._in_a_hook = in_a_hook
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._behind: set[str] = set()

    @contextmanager
    def turn(self, id: str, *, wait: bool = False) -> Iterator[bool]:
        """Whether the caller may read this log and save its cursor. Only with `wait` does it outwait a long history."""
        if id in self._behind and not wait:
            yield False
        else:
            with self._locks[id]:
                yield True

    def defer(self, session: Session, unread: int, read: Callable[[], object]) -> bool:
        """True if that is too much for a hook. `read` then runs in the background, in a turn of its own."""
        if unread <= self._in_a_hook or not self._host.lab.home.background.enabled:
            return False

        def job() -> None:
            try:
                with self.turn(session.id, wait=True):
                    read()
            finally:
                self._behind.discard(session.id)

        self._behind.add(session.id)
        self._host.later(session, "history", job)
        return True
