"""How long the host will wait for the hook that this thread is running. A library call has no deadline."""

import time
from contextvars import ContextVar


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.at = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return self.at - time.monotonic()


current: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


def extend(seconds: float) -> None:
    deadline = current.get()
    if deadline:
        deadline.at += seconds


def missed() -> bool:
    """Whether the host has gone on without us, so that nothing may be noted as delivered."""
    deadline = current.get()
    return deadline is not None and deadline.left < 0.02
