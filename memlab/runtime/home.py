"""The data folder, and what all its conversations share in one process."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import pluggy

from memlab.errors import MemlabError
from memlab.runtime.background import Background
from memlab.runtime.config import Config, combine, environment
from memlab.runtime.conversation import Conversation
from memlab.runtime.faults import Faults
from memlab.runtime.manifest import MANIFEST, read_manifest
from memlab.runtime.resources import Resources
from memlab.runtime.settings import Settings
from memlab.store.files import folder_name, stat
from memlab.store.tombstones import Tombstones

NOTES, BANKS = "notes", "banks"  # folders of the home
MOST_OPEN = 8
IDLE_SECONDS = 600


def default_path() -> Path:
    if chosen := os.environ.get("MEMLAB_HOME"):
        return Path(chosen)
    from platformdirs import user_data_path

    return user_data_path("memlab", appauthor=False)


class Home:
    def __init__(self, path: Path, plugins: pluggy.PluginManager, background: bool = True) -> None:
        self.path = path.expanduser().absolute()
        self.sessions = self.path / "sessions"
        self.plugins = plugins
        self.started = time.time()
        self.config = Config(self.path / "config.toml")
        self.environment = environment()
        self.tombstones = Tombstones(self.path)
        self.faults = Faults(self.path / "faults.jsonl", lambda: not self.environment.values)
        self.background = Background(background)
        self.resources = Resources()
        # Takes (done, total). Set by the command line only, where a command may take its time.
        self.progress: Callable[[int, int], None] | None = None
        self._known: WeakValueDictionary[str, Conversation] = WeakValueDictionary()
        self._last_use: dict[Conversation, float] = {}  # least recent first
        self._mutex = threading.Lock()

    @property
    def settings(self) -> Settings:
        """The global values, without those of any project or conversation."""
        return combine(self.config.layer, self.environment)

    def folder_of(self, id: str) -> Path:
        return self.sessions / folder_name(id)

    def conversation(self, id: str) -> Conversation:
        """Writes nothing: a conversation's folder appears with its first record or setting."""
        if not isinstance(id, str) or not id.strip():
            raise MemlabError("bad_session", f"A conversation's id must be text that is not empty, not {id!r:.60}.")
        with self._mutex:
            conversation = self._known.get(id)
            if conversation is None:
                conversation = self._known[id] = Conversation(self, id, self.folder_of(id))
        self.use(conversation)
        return conversation

    def use(self, conversation: Conversation) -> None:
        """Note that it is in use, and close the files of the one that has been idle longest if too many are open."""
        with self._mutex:
            self._last_use.pop(conversation, None)
            self._last_use[conversation] = time.monotonic()
        if len(self._last_use) > MOST_OPEN:
            self._close_idle()
        self.background.later("close idle", self._close_idle, IDLE_SECONDS)

    def manifests(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        """The folder and manifest of every stored conversation, without opening its database."""
        for folder in self.sessions.glob("*"):
            if "id" in (manifest := read_manifest(folder)):
                yield folder, manifest

    @staticmethod
    def last_use(folder: Path) -> float:
        """When a conversation's files were last written. An empty log only shows that somebody read."""
        found = (stat(f"{folder}/{name}") for name in (MANIFEST, "control.json", "records.db", "records.db-wal"))
        return max((file.st_mtime for file in found if file and file.st_size), default=0.0)

    def close(self) -> None:
        self.background.close()
        self.resources.close()
        for conversation in list(self._known.values()):
            conversation.close()
        self.tombstones.db.close()

    def _close_idle(self) -> None:
        with self._mutex:
            extra, stale = len(self._last_use) - MOST_OPEN, time.monotonic() - IDLE_SECONDS
            idle = [one for rank, (one, used) in enumerate(self._last_use.items()) if rank < extra or used <= stale]
            for conversation in idle:
                del self._last_use[conversation]
        for conversation in idle:
            with self.faults.guard("close"):
                conversation.close()
        if self._last_use:
            self.background.later("close idle", self._close_idle, IDLE_SECONDS / 2)
