"""Starts a fork whose log begins with copies of its parent's rows."""

from collections.abc import Sequence
from datetime import datetime

from memlab import Host, Session

_NO_RECORD = "none"


def inherit(host: Host, fork: Session, parent: str, copied: Sequence[str], at: datetime | None = None) -> None:
    """Take over the parent's settings, and its records up to the last of these event ids that it has stored.

    The parent may have gone on since, and may have been off for the last of what was copied.
    """
    stored = host.session(parent).stored(copied) or set()
    last = next((id for id in reversed(copied) if id in stored), _NO_RECORD)
    fork.fork_from(parent, last, at)
