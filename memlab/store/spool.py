"""Keeps the changes that could not reach the database, one file for each write, until the next writer takes them."""

import json
import os
import time
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from memlab.store import changes
from memlab.store.changes import Change
from memlab.store.files import read_file, replace_file
from memlab.store.lifecycle import Transition

_ORDER = count()  # Windows' clock moves in steps of 16 ms

# A file is a JSON list of [name, fields]. The names are part of the format.
_BY_NAME: dict[str, Callable[..., Change]] = {
    "add": changes.Add,
    "add_file_versions": changes.AddFileVersions,
    "archive": changes.Archive,
    "drop_file_versions": changes.DropFileVersions,
    "drop_incomplete": changes.DropIncomplete,
    "end_agent": changes.EndAgent,
    "leave": changes.Leave,
    "log_recall": changes.LogRecall,
    "mark_read": changes.MarkRead,
    "move": changes.Move,
    "pin": changes.Pin,
    "reissue_receipts": changes.ReissueReceipts,
    "release_ids": changes.ReleaseIds,
    "restore": changes.Restore,
    "set_meta": changes.SetMeta,
    "set_packets": changes.SetPackets,
}
_NAMES = {kind: name for name, kind in _BY_NAME.items()}
# memlab 0.1.0 wrote the state that records should get, and not the way there.
_WAYS_TO = {
    "shown": [Transition.REAPPEAR],
    "archived": [Transition.SEND_RECEIPT, Transition.REFUSE_RESTORE, Transition.REAPPEAR_AS_RECEIPT],
    "restoring": [Transition.RETRY_RESTORE],
}


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, batch: Sequence[Change]) -> None:
        name = f"{time.time_ns():020}-{next(_ORDER):09}-{os.urandom(4).hex()}.json"
        entries = [(_NAMES[type(change)], change._asdict()) for change in batch]
        replace_file(self.folder / name, json.dumps(entries))

    def waiting(self) -> list[Path]:
        """List the files, oldest first."""
        try:
            return sorted(path for path in self.folder.iterdir() if path.suffix == ".json")
        except FileNotFoundError:
            return []

    def read(self, path: Path) -> list[Change]:
        return [change for name, fields in json.loads(read_file(path)) for change in _decode(name, fields)]

    def set_aside(self, path: Path) -> None:
        path.rename(path.with_suffix(".damaged"))

    def damaged(self) -> list[Path]:
        return list(self.folder.glob("*.damaged"))


def _decode(name: str, fields: dict[str, Any]) -> list[Change]:
    if name == "set_state":
        return [changes.Move(transition, fields["seqs"]) for transition in _WAYS_TO[fields["state"]]]
    if name == "restore":  # 0.1.0 gave it a state too
        return [changes.Restore(fields["seqs"])]
    return [_BY_NAME[name](**fields)]
