"""Finds the conversation that `/clear` has left, for hosts that do not name it."""

import os

from host_adapters.common.processes import host_process
from memlab import BaseLab, Host, Session

UNKNOWN_TERMINAL = ""


def own_terminal(lab: BaseLab) -> str:
    """Name the terminal of a host that starts memlab itself, by the host's process."""
    if not lab.runtime.in_host:
        return f"library-{os.getpid()}"
    process = host_process()
    if process:
        return process.key
    return UNKNOWN_TERMINAL


def left_in(terminal: str, host: Host, session: Session) -> str | None:
    """Return the conversation that this terminal used last. Hosts note each one's terminal as the fact `process`.

    If a conversation of an unknown terminal was used since, it may be the one, so the answer is None.
    """
    if terminal == UNKNOWN_TERMINAL:
        return None
    for facts in host.lab.conversations(host=host.name):
        if facts["id"] == session.id:
            continue
        if facts.get("process") == terminal:
            return str(facts["id"])
        if facts.get("process") == UNKNOWN_TERMINAL and facts.get("workspace") == session.facts.get("workspace"):
            return None
    return None
