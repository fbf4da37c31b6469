"""Works out which terminal a thread of Codex's background server belongs to.

That server starts memlab with its own environment, and its protocol names no terminal. So MEMLAB is read from the
terminals' own processes. Where several may be using a thread, the strictest of them counts.
"""

import re
import sqlite3
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from host_adapters.common.processes import Process, running

_PROGRAM = re.compile(r"codex(?:\.exe|-(?:x86_64|aarch64).*)?", re.IGNORECASE)
_NO_TERMINAL = {"app-server", "exec", "e", "review", "mcp-server", "exec-server", "sandbox", "--no-daemon"}
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_CONNECTING = 5  # seconds within which a new thread connects to its terminal's tools; it took 0.05 to 0.6
_LOG_DELAY = 12  # seconds. Each process of Codex 0.177.4 writes its log rows every 10
_LONGEST_WAIT = 60  # seconds
_LOG_ROWS = """
    SELECT ts + ts_nanos / 1e9, process_uuid, feedback_log_body FROM logs
    WHERE ts BETWEEN :start AND :end AND feedback_log_body NOT LIKE '%temporary-%' AND (
        feedback_log_body LIKE 'create new session %'
        OR feedback_log_body LIKE 'app-server request: thread/start %'
        OR feedback_log_body LIKE 'app-server request: thread/fork %'
        OR feedback_log_body LIKE 'app-server request: thread/resume %'
    ) ORDER BY 1
"""


class _Entry(NamedTuple):
    """A row of Codex's log: the server's, on a request to open a thread, or a terminal's, on a thread connecting."""

    at: float
    process: str
    text: str

    @property
    def is_request(self) -> bool:
        return self.text.startswith("app-server request")


@dataclass
class _Opening:
    at: float
    terminals: list[Process]  # those that may have opened the thread
    attached: float | None  # when a terminal had last attached to it, as of its first hook


def is_shared(server: Process) -> bool:
    """Whether this Codex process serves other processes' threads, over a socket."""
    listens = any("://" in argument and "stdio://" not in argument for argument in server.arguments)
    return "app-server" in server.arguments and listens


class Terminals:
    def __init__(self, server: Process) -> None:
        self._home = _home_of(server)
        self._openings: dict[str, _Opening] = {}  # by thread

    def opened(self, thread: str) -> None:
        """A new thread has its first hook. One of the terminals that are older than the thread has opened it."""
        at = _creation_time(thread)
        older = [terminal for terminal in self._running() if terminal.started <= at]
        self._openings[thread] = _Opening(at, older, self._last_attached(thread))

    def resumed(self, thread: str) -> None:
        self._openings.pop(thread, None)

    def awaits_log(self, thread: str) -> bool:
        """Whether Codex's log may yet tell which terminal has opened the thread."""
        opening = self._openings.get(thread)
        return opening is not None and len(opening.terminals) > 1 and time.time() < opening.at + _LONGEST_WAIT

    def using(self, thread: str, *, in_this_turn: bool = False) -> list[Process]:
        """List the terminals that may be using the thread. `in_this_turn` includes an opener that has just quit."""
        alive = self._running()
        opening = self._openings.get(thread)
        if opening:
            self._narrow(opening)
            owners = [terminal for terminal in opening.terminals if in_this_turn or _among(terminal, alive)]
        else:
            owners = [terminal for terminal in alive if thread in terminal.arguments]
        if not owners:
            return alive
        since = max(owner.started for owner in owners) + _CONNECTING  # by then it has attached itself
        if opening:
            since = opening.attached or opening.at
        others = [terminal for terminal in alive if not _among(terminal, owners)]
        return owners + [terminal for terminal in others if self._may_have_joined(terminal, thread, since)]

    def _running(self) -> list[Process]:
        ours = [process for process in running(_PROGRAM) if _home_of(process) == self._home]
        return [process for process in ours if _NO_TERMINAL.isdisjoint(process.arguments)]

    def _narrow(self, opening: _Opening) -> None:
        """A terminal offers its threads some tools, and logs under its pid when one connects to them.

        That names the opener, unless another thread was being opened at the same moment.
        """
        if len(opening.terminals) < 2 or time.time() < opening.at + _LOG_DELAY:
            return
        entries = self._log(opening.at - _CONNECTING, opening.at + _CONNECTING)
        before = [entry.is_request for entry in entries if entry.at <= opening.at + 0.001]  # the id has milliseconds
        after = entries[len(before) :]
        if before[-2:] not in ([True], [False, True]) or not after or after[0].is_request:
            return
        named = [terminal for terminal in opening.terminals if after[0].process.startswith(f"pid:{terminal.pid}:")]
        opening.terminals = named or opening.terminals

    def _may_have_joined(self, terminal: Process, thread: str, since: float) -> bool:
        """Only a terminal with a variable of its own matters here. Nothing says which one has attached."""
        if not any(name.startswith("MEMLAB") for name in terminal.variables):
            return False
        attached = self._last_attached(thread)
        return attached is None or attached > max(since, terminal.started)

    def _last_attached(self, thread: str) -> float | None:
        """A terminal rewrites this file whenever it starts or resumes the thread."""
        with suppress(OSError):
            return (self._home / "tui-thread-reference-capabilities" / thread).stat().st_mtime
        return None

    def _log(self, start: float, end: float) -> list[_Entry]:
        """Read Codex's log, oldest first. One that cannot be read has no entries."""
        path = max(self._home.glob("logs_*.sqlite"), default=None)
        if path:
            with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", 0.2, uri=True)) as log:
                rows = log.execute(_LOG_ROWS, {"start": int(start), "end": end})
                return [_Entry(at, str(process), text) for at, process, text in rows if start <= at <= end]
        return []


def _among(terminal: Process, terminals: list[Process]) -> bool:
    return any(terminal.key == other.key for other in terminals)


def _home_of(process: Process) -> Path:
    variables = process.variables
    user = variables.get("HOME") or variables.get("USERPROFILE") or Path.home()
    return Path(variables.get("CODEX_HOME") or Path(user, ".codex")).resolve()


def _creation_time(thread: str) -> float:
    """A thread's id is a version 7 UUID, which begins with its time. Any other id counts as made just now."""
    if _UUID.fullmatch(thread) and thread[14] == "7":
        return int(thread[:13].replace("-", ""), 16) / 1000
    return time.time()
