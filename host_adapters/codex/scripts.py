"""Follows the scripts of code mode, in which the model's one tool is `exec`, and its input is JavaScript.

The rollout has each command that a script ran, and then what the script printed, which as a rule is the same again.
"""

import re
import zlib
from typing import Any, NamedTuple

from host_adapters.codex import printed

_STATUS = re.compile(r"(Script (?:running with cell ID (\S+)|\w+))\nWall time.*\nOutput:\n*")
_TOOL = re.compile(r"\btools\.(\w+)")
_HAS_OWN_RECORD = re.compile(r"exec_command|mcp__\w+")
_WORKDIR = re.compile(r"""\bworkdir["']?\s*:\s*["'`]([^"'`\n]+)""")


class Outcome(NamedTuple):
    source: str  # of the script
    status: str
    own_lines: str  # what it printed besides its tools' results

    @property
    def failed(self) -> bool:
        return self.status == "Script failed"


class Scripts:
    """Holds the text of the scripts that are running, and their tools' results. None of it goes into the cursor."""

    def __init__(self) -> None:
        self._sources: dict[str, str] = {}  # by the id of the call whose output is awaited
        self._cells: dict[str, str] = {}  # the sources of those that have yielded, by the id that `wait` takes
        self._results: list[str] = []

    @property
    def running(self) -> bool:
        return bool(self._sources or self._cells)

    def started(self, call_id: str, source: str) -> None:
        self._sources[call_id] = source

    def awaited(self, call_id: str, cell: str) -> bool:
        """Note a call of `wait`. Return False if it names no script that is known."""
        if cell not in self._cells:
            return False
        self._sources[call_id] = self._cells.pop(cell)
        return True

    def returned(self, result: str) -> None:
        if self.running:
            self._results.append(result)

    def answered(self, call_id: str, output: str) -> Outcome | None:
        """Read the output of a call, if it is a script's. One without a status is from `notify`, and more follow."""
        if call_id not in self._sources:
            return None
        source = self._sources[call_id]
        status = _STATUS.match(output)
        if status is None:
            return Outcome(source, "", printed.without_results(output, self._results))
        own_lines = printed.without_results(output[status.end() :], self._results)
        del self._sources[call_id]
        if status[2]:
            self._cells[status[2]] = source
        if not self.running:
            self._results = []
        return Outcome(source, status[1], own_lines)


def only_relays(source: str) -> bool:
    """Whether every tool that a script calls leaves a record of its own."""
    tools = _TOOL.findall(source)
    return bool(tools) and all(map(_HAS_OWN_RECORD.fullmatch, tools))


def workdirs_in(source: str) -> list[str]:
    return _WORKDIR.findall(source)


def note_unfinished(state: dict[str, Any], output: str) -> None:
    """Note how much each running process has printed. That is stored now, since the process may never end."""
    for process, text in printed.unfinished(output):
        length, checksum = state.setdefault("printed", {}).get(process, (0, 0))
        state["printed"][process] = [length + len(text), zlib.crc32(text.encode(), checksum)]


def not_yet_stored(state: dict[str, Any], process: str | None, output: str) -> str:
    """Return the output of a process that has ended, less the start that `note_unfinished` has counted."""
    length, checksum = state.get("printed", {}).pop(process, (0, 0))
    if zlib.crc32(output[:length].encode()) == checksum:
        return output[length:]
    return output
