"""Works out which terminal a thread of Codex's background server belongs to.

That server starts memlab with its own environment, and its protocol names no terminal. So MEMLAB is read from the
terminals' own processes. Where several may be using a thread, the strictest of them counts.
"""

import re
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from host_adapters.common.processes import Process, running

LOG_DELAY = 12  # seconds. Codex 0.177.4 writes its log every 10
_PROGRAM = re.compile(r"codex(?:\.exe|-(?:x86_64|aarch64).*)?", re.IGNORECASE)
_NO_TERMINAL = {"app-server", "exec", "e", "review", "mcp-server", "exec-server", "sandbox", "--no-daemon"}
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_GREETING = 5  # seconds within which a new thread connects to its terminal's tools; 0.2 on a busy machine


def is_shared(server: Process) -> bool:
    """Whether this Codex process serves other processes' threads, over a socket."""
    listens = any("://" in argument and "stdio://" not in argument for argument in server.arguments)
    return "app-server" in server.arguments and listens


class Terminals:
    def __init__(self, server: Process) -> None:
        self._home = _home_of(server)
        self._openers: dict[str, list[Process]] = {}  # by thread: the terminals that may have opened it

    def opened(self, thread: str) -> None:
        """A new thread has its first hook. One of the terminals that are older than the thread has opened it."""
        created = _creation_time(thread)
        self._openers[thread] = [terminal for terminal in self._running() if terminal.started <= created]

    def resumed(self, thread: str) -> None:
        self._openers.pop(thread, None)

    def awaits_log(self, thread: str) -> bool:
        """Whether Codex's log may yet tell which terminal has opened the thread."""
        young = time.time() < _creation_time(thread) + _GREETING + LOG_DELAY
        return young and len(self._openers.get(thread, ())) > 1

    def using(self, thread: str, *, in_this_turn: bool = False) -> list[Process]:
        """List the terminals that may be using the thread. `in_this_turn` includes an opener that has just quit."""
        alive = self._running()
        owners = self._find_opener(thread) or [one for one in alive if thread in one.arguments]
        if not in_this_turn:
            keys = {terminal.key for terminal in alive}
            owners = [terminal for terminal in owners if terminal.key in keys]
        if not owners:
            return alive
        others = [terminal for terminal in alive if terminal.key not in {owner.key for owner in owners}]
        since = (
            _creation_time(thread) if thread in self._openers else max(owner.started for owner in owners) + _GREETING
        )
        return owners + [terminal for terminal in others if self._may_have_joined(terminal, thread, since)]

    def _running(self) -> list[Process]:
        return [
            one for one in running(_PROGRAM) if _home_of(one) == self._home and _NO_TERMINAL.isdisjoint(one.arguments)
        ]

    def _find_opener(self, thread: str) -> list[Process]:
        """Each terminal offers its threads some tools, and logs under its pid when a thread connects to them."""
        candidates = self._openers.get(thread, [])
        created = _creation_time(thread)
        # Each process writes its rows in its own time, so a rival's may be missing until then.
        if len(candidates) > 1 and time.time() > created + LOG_DELAY:
            rows = self._logged("create new session%", created, created + _GREETING)
            greeted = [terminal for terminal in candidates if rows and rows[0].startswith(f"pid:{terminal.pid}:")]
            self._openers[thread] = greeted or candidates
        return self._openers.get(thread, [])

    def _may_have_joined(self, terminal: Process, thread: str, since: float) -> bool:
        """Only a terminal with a variable of its own matters here. The log does not say who has resumed what."""
        if not any(name.startswith("MEMLAB") for name in terminal.variables):
            return False
        if "resume" in terminal.arguments and terminal.started > since:
            named = [argument for argument in terminal.arguments if _UUID.fullmatch(argument)]
            return not named or thread in named
        return bool(self._logged("app-server request: thread/resume%", max(since, terminal.started), time.time()))

    def _logged(self, pattern: str, start: float, end: float) -> list[str]:
        """List the process of each matching row of Codex's log, oldest first. A log that cannot be read has none."""
        query = """SELECT process_uuid FROM logs
                   WHERE ts BETWEEN :start - 1 AND :end AND ts + ts_nanos / 1e9 BETWEEN :start AND :end
                   AND feedback_log_body LIKE :pattern ORDER BY ts, ts_nanos"""
        path = max(self._home.glob("logs_*.sqlite"), default=None)
        if path:
            with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", 0.2, uri=True)) as log:
                return [str(row[0]) for row in log.execute(query, {"start": start, "end": end, "pattern": pattern})]
        return []


def _home_of(process: Process) -> Path:
    variables = process.variables
    user = variables.get("HOME") or variables.get("USERPROFILE") or Path.home()
    return Path(variables.get("CODEX_HOME") or Path(user, ".codex")).resolve()


def _creation_time(thread: str) -> float:
    """A thread's id is a version 7 UUID, which begins with its time. Any other id counts as made just now."""
    if _UUID.fullmatch(thread) and thread[14] == "7":
        return int(thread[:13].replace("-", ""), 16) / 1000
    return time.time()
