"""Decides what the run that a thread belongs to has asked for: the value of MEMLAB that holds for it."""

import os
from pathlib import Path
from typing import NamedTuple

from host_adapters.codex.terminals import Terminals, is_shared
from host_adapters.common.clearing import UNKNOWN_TERMINAL, own_terminal
from host_adapters.common.processes import Process, host_process
from memlab import BaseLab, tr


class Run(NamedTuple):
    switch: str  # a value of MEMLAB
    source: str = ""  # how `status` names its cause, if that is not the variable
    terminal: str = UNKNOWN_TERMINAL
    notice: str | None = None
    undecided: bool = False  # terminals disagree, and it will soon be known which one this is


EPHEMERAL = Run("off", "--ephemeral")


class Runs:
    def __init__(self, lab: BaseLab) -> None:
        self._lab = lab
        self._switch = os.environ.get("MEMLAB", "")
        self._server: Process | None = None
        self.terminals: Terminals | None = None
        if lab.runtime.in_host:
            self._server = host_process()
        if self._server and is_shared(self._server):
            self.terminals = Terminals(self._server)

    def of(self, thread: str, *, in_this_turn: bool = False) -> Run:
        if self._server and "--ephemeral" in self._server.arguments:  # a resumed thread has a rollout all the same
            return EPHEMERAL
        if self._server is None or self.terminals is None:
            return Run(self._switch, terminal=own_terminal(self._lab), notice=_notice(self._switch))
        terminals = self.terminals.using(thread, in_this_turn=in_this_turn)
        key = terminals[0].key if len(terminals) == 1 else UNKNOWN_TERMINAL
        # Codex starts its managed server from whichever run comes first. One that the user starts has what they meant.
        if not terminals or (_strictness(self._switch) and "--managed-daemon" not in self._server.arguments):
            return Run(self._switch, terminal=key, notice=_notice(self._switch))
        runs = [self._asked_by(terminal, self._server) for terminal in terminals]
        strictest = max(runs, key=lambda run: _strictness(run.switch))
        if all(_strictness(run.switch) == _strictness(strictest.switch) for run in runs):
            return strictest._replace(terminal=key)
        notice = tr(
            "memlab is not recording: another Codex terminal has memory off, and Codex does not say which terminal "
            "this is. Quit that one, or start it with --no-daemon."
        )
        return strictest._replace(notice=notice, undecided=self.terminals.awaits_log(thread))

    def _asked_by(self, terminal: Process, server: Process) -> Run:
        wanted = terminal.variables.get("MEMLAB_HOME")
        if wanted != server.variables.get("MEMLAB_HOME") and (not wanted or not _same(wanted, self._lab.path)):
            notice = tr(
                "memlab is not recording: Codex's background server has another MEMLAB_HOME than this terminal. "
                "Start Codex with --no-daemon."
            )
            return Run("off", "another MEMLAB_HOME", notice=notice)
        switch = terminal.variables.get("MEMLAB", "")
        return Run(switch, notice=_notice(switch))


def _notice(switch: str) -> str | None:
    if _strictness(switch):
        return tr("memlab is not recording: MEMLAB={value}.", value=switch)
    return None


def _strictness(switch: str) -> int:
    return {"": 0, "on": 0, "no-store": 1}.get(switch.strip().lower(), 2)


def _same(folder: str, path: Path) -> bool:
    return Path(folder).expanduser().resolve() == path.resolve()
