"""Tells which files the model has before it, since those are not quoted."""

import os
from functools import cached_property
from pathlib import Path

from memlab.freshness.tools import may_hold_file, named_path
from memlab.runtime.calls import arguments
from memlab.runtime.conversation import Conversation
from memlab.store.record import Record

_JUST = 40  # records. An older read counts only for the part that it showed
_MOST_CALLS = 200


class InView:
    def __init__(self, conversation: Conversation) -> None:
        self._store = conversation.store
        self._workspace = conversation.workspace or Path()

    def shows(self, root: Path, name: str, passage: str) -> bool:
        """Tell whether the model has just read or written this file, or still sees the passage in an older read."""
        if not self._reads:
            return False
        line = max(passage.splitlines(), key=len).strip()
        for record in self._reads.get(root / name, ()):
            if record.seq > self._store.position - _JUST or line in self._store.text(record.seq):
                return True
        return False

    @cached_property
    def _reads(self) -> dict[Path, list[Record]]:
        shown = [record for record in self._store.context.records() if record.state == "shown"]
        reads: dict[Path, list[Record]] = {}
        for record in list(filter(may_hold_file, shown))[-_MOST_CALLS:]:
            given = named_path(record, arguments(self._store, record))
            if given and given.isprintable():
                path = os.path.realpath(self._workspace / os.path.expanduser(given))  # noqa: PTH111 (never raises)
                reads.setdefault(Path(path), []).append(record)
        return reads
