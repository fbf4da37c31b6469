"""Changes that could not reach the database, one file each, waiting for the next writer."""

import json
import os
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from memlab.store.changes import Change
from memlab.store.files import read_file, replace_file

_ORDER = count()  # Windows' clock moves in steps of 16 ms


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, changes: Sequence[Change]) -> None:
        name = f"{time.time_ns():020}-{next(_ORDER):09}-{os.urandom(4).hex()}.json"
        replace_file(self.folder / name, json.dumps(changes))

    def waiting(self) -> list[Path]:
        """Oldest first."""
        try:
            return sorted(path for path in self.folder.iterdir() if path.suffix == ".json")
        except FileNotFoundError:
            return []

    def read(self, path: Path) -> list[Change]:
        return [(name, arguments) for name, arguments in json.loads(read_file(path))]

    def set_aside(self, path: Path) -> None:
        path.rename(path.with_suffix(".damaged"))
