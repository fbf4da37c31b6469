"""Ties a call of our tools to its conversation, for hosts that tell the server nothing and pass nothing on to it.

A hook announces the call before it is made, as a checksum among the conversation's facts. The server, which may be
another process, then looks for the one conversation that has announced this very call.
"""

import json
import time
from collections import deque
from collections.abc import Mapping
from typing import Any

from memlab import Host, Session, digest

_VALID_SECONDS = 600  # the user may be asked to approve the call first
_MOST = 16  # calls of one conversation, and conversations of one process


class Announcements:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._latest = deque[Session](maxlen=_MOST)  # a run that stores nothing has its facts only in memory

    def announce(self, session: Session, tool: str, arguments: Mapping[str, Any]) -> None:
        earlier = session.facts.get("announced", [])[-_MOST:]
        session.set_facts(announced=[*earlier, [_checksum(tool, arguments), time.time()]])
        self._latest.append(session)

    def end_turn(self, session: Session) -> None:
        if session.facts.get("announced"):
            session.set_facts(announced=[])

    def caller(self, tool: str, arguments: Mapping[str, Any]) -> str | None:
        """Return the conversation's id, or None if none or several have announced the call."""
        wanted = _checksum(tool, arguments)
        since = time.time() - _VALID_SECONDS
        everyone = [*self._host.lab.conversations(host=self._host.name), *(one.facts for one in list(self._latest))]
        callers = {
            str(facts["id"])
            for facts in everyone
            for checksum, at in facts.get("announced", [])
            if checksum == wanted and at > since
        }
        if len(callers) == 1:
            return callers.pop()
        return None


def _checksum(tool: str, arguments: Mapping[str, Any]) -> str:
    """A hook names the tool with the host's prefix, and the server without."""
    return digest(json.dumps([tool.rpartition("memory_")[2], arguments], sort_keys=True), 12)
