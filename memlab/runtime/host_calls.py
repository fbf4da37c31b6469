"""Notes when each host last called, as the time of an empty file."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from memlab.runtime.conversation import Conversation
from memlab.runtime.home import Home
from memlab.runtime.policy import Write
from memlab.store.files import folder_name, make_private, stat

_served: ContextVar[list[Conversation]] = ContextVar("served")  # by the hook that is running


def serve(conversation: Conversation) -> None:
    """Name the conversation that the running hook is about: the first one that it opens."""
    _served.get([]).append(conversation)


@contextmanager
def noting_call(host: str) -> Iterator[None]:
    """Note the hook that runs in the block, unless memory is off in the conversation that it serves."""
    served: list[Conversation] = []
    token = _served.set(served)
    try:
        yield
    finally:
        _served.reset(token)
        if served and served[0].policy.allows(Write.CONTENT):
            _touch(_path(served[0].home, host))


def last_call(home: Home, host: str) -> float | None:
    found = stat(_path(home, host))
    if found is None:
        return None
    return found.st_mtime


def _path(home: Home, host: str) -> Path:
    return home.path / "hosts" / f"{folder_name(host)}.called"


def _touch(path: Path) -> None:
    with suppress(OSError):  # the write of the hook's own events reports a full disk
        make_private(path.parent)
        path.touch(mode=0o600)
