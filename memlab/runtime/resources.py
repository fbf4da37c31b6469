"""Things that are opened on first use and closed together."""

import threading
from collections.abc import Callable, Hashable
from typing import Protocol, TypeVar, cast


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
