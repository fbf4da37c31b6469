"""Catches failures before they reach the host, and logs them."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import from_english, in_english, tr
from memlab.redact import redact
from memlab.store.files import make_private, replace_file

_LOG_BYTES = 100_000  # past this, all but the latest entries are folded into one


class Fault(NamedTuple):
    at: float
    where: str
    code: str
    message: str
    times: int = 1
    lost: int = 0  # events that could not be written at all

    @property
    def text(self) -> str:
        """The message, which is stored in English, in the user's language."""
        return from_english(self.message)


def explain(error: Exception, patterns: Sequence[str] = ()) -> MemlabError:
    """Turn any failure into a code and a sentence. `patterns` are masked before a long message is cut."""
    if isinstance(error, MemlabError):
        return error
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
        return MemlabError(
            "store_damaged", tr("A database is damaged ({error}). `memlab doctor` repairs it.", error=error)
        )
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return MemlabError("store_busy", tr("Another program holds a database open ({error}).", error=error))
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")) or isinstance(
        error, OSError
    ):
        return MemlabError("disk_error", tr("A file cannot be read or written ({error}).", error=error))
    code = "store_error" if isinstance(error, sqlite3.Error) else "internal_error"
    return MemlabError(code, redact(f"{type(error).__name__}: {error}", patterns)[:300])


class Faults:
    def __init__(self, path: Path, writable: Callable[[], bool], patterns: Callable[[], Sequence[str]] = tuple) -> None:
        """`patterns` returns the user's `redact_patterns`."""
        self.path = path
        self._writable = writable
        self._patterns = patterns
        self._unwritten: list[Fault] = []
        self.latest: Fault | None = None  # in this process

    @contextmanager
    def guard(self, where: str, lost: int = 0) -> Iterator[None]:
        """Count whatever the block raises, and go on after it."""
        try:
            yield
        except Exception as error:  # noqa: BLE001
            self.record(where, error, lost)

    def record(self, where: str, error: Exception, lost: int = 0) -> Fault:
        """Never raises: what the disk refuses waits in memory, where `status` finds it too."""
        patterns = self._patterns()
        explained = explain(error, patterns)
        message = in_english(str(explained))
        if patterns:
            message = redact(message, patterns)
        fault = self.latest = Fault(time.time(), where, explained.code, message, lost=lost)
        self._unwritten = _fold([*self._unwritten, fault])
        with suppress(Exception):
            if self._writable():
                make_private(self.path.parent)
                with self.path.open("a", encoding="utf-8") as log:
                    log.write("\n" + _lines(self._unwritten))  # the line end first: the last write may be torn
                    size = log.tell()
                self._unwritten = []
                if size > _LOG_BYTES:
                    replace_file(self.path, _lines(_fold(self.all())))
        return fault

    def all(self) -> list[Fault]:
        """List the faults, oldest first."""
        faults = []
        with suppress(FileNotFoundError, NotADirectoryError):
            for line in self.path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):
                    faults.append(Fault(**json.loads(line)))
        return faults + self._unwritten

    def drop_messages(self) -> None:
        """Keep the counts only, for a purge: an error's message may quote a record."""
        self._unwritten = [fault._replace(message=fault.code) for fault in self._unwritten]
        faults = self.all()[: -len(self._unwritten) or None]
        if faults:
            replace_file(self.path, _lines([fault._replace(message=fault.code) for fault in faults]))


def _lines(faults: list[Fault]) -> str:
    return "\n".join(json.dumps(fault._asdict()) for fault in faults)


def _fold(faults: list[Fault], keep: int = 20) -> list[Fault]:
    old = faults[:-keep]
    if not old:
        return faults
    total = old[-1]._replace(times=sum(fault.times for fault in old), lost=sum(fault.lost for fault in old))
    return [total, *faults[-keep:]]
