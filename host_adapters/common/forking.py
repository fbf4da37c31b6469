"""Finds the point of a fork in its parent's store."""

from collections.abc import Sequence

from memlab import Host


def last_stored(host: Host, parent: str, copied: Sequence[str]) -> str:
    """Pick the last of a fork's inherited events that the parent has. Later ones may have been said while off."""
    stored = host.lab.session(parent).stored(copied) or set()
    return next((id for id in reversed(copied) if id in stored), "none")
