"""What names a stored conversation: the file in its folder that describes it, and its tag."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from memlab.store.files import digest, replace_file, retry, stat

MANIFEST = "manifest.json"
TAG_LENGTH = 6


class Manifest(dict[str, Any]):
    """The facts about one conversation: its id, host, workspace, project and parent."""

    def __init__(self, id: str, folder: Path) -> None:
        self._folder = folder
        self._on_disk = read_manifest(folder)
        self.revision = 0  # counts the changes, for whatever is worked out from the facts
        super().__init__({"id": id, "created": time.time(), "archives": True} | self._on_disk)

    @property
    def saved(self) -> bool:
        return bool(self._on_disk)

    def describe(self, **facts: Any) -> None:
        """Note facts, to be saved with the next write. None leaves a fact as it is."""
        changed = {key: value for key, value in facts.items() if value not in (None, self.get(key))}
        if changed:
            self.update(changed)
            self.revision += 1

    def save(self) -> None:
        if self != self._on_disk:
            changed = {key: value for key, value in self.items() if value != self._on_disk.get(key)}
            self.update(read_manifest(self._folder) | changed)  # another process may have added to it
            replace_file(self._folder / MANIFEST, json.dumps(self, indent=2) + "\n")
            self._on_disk = dict(self)

    def refresh(self) -> None:
        """Notice that another process has deleted the file."""
        if self._on_disk and not stat(self._folder / MANIFEST):
            self._on_disk = {}


def read_manifest(folder: Path | str) -> dict[str, Any]:
    """Empty if it is missing or damaged. The conversation's next write makes it anew."""

    def read() -> bytes:
        with open(f"{folder}/{MANIFEST}", "rb", buffering=0) as file:  # noqa: PTH123 (a list reads thousands)
            return file.read()

    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(retry(read, 0.1)))
    return {}


def lineage(manifest: dict[str, Any]) -> set[str]:
    """A conversation's own id, with those that it was forked from or has adopted."""
    return {manifest[key] for key in ("id", "parent", "adopted_from") if manifest.get(key)}


def provenance(manifest: Mapping[str, Any]) -> tuple[str, ...]:
    """Give the remarks that say where a conversation's hits are from: its host, and another machine and its user."""
    forms = {"host": "from {}", "machine": "on {}", "author": "by {}"}
    return tuple(form.format(" ".join(str(manifest[key]).split())) for key, form in forms.items() if manifest.get(key))


def tag_of(id: str, length: int = TAG_LENGTH) -> str:
    """A conversation's name as the origin of a hit in another."""
    return digest(id, length)
