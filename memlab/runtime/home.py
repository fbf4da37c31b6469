"""The data folder, and what all its conversations share in one process."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import pluggy

from memlab.runtime.background import Background
from memlab.runtime.config import Config, combine, run_switch
from memlab.runtime.faults import Faults
from memlab.runtime.hooks import Hooks
from memlab.runtime.manifest import MANIFEST, read_manifest
from memlab.runtime.policy import Policy, Runtime, Write
from memlab.runtime.project import Projects
from memlab.runtime.resources import Closable, OpenFiles, Resources
from memlab.runtime.settings import Settings
from memlab.store.files import folder_name, stat
from memlab.store.tombstones import Tombstones

NOTES, BANKS, SYNC = "notes", "banks", "sync"  # folders of the home
LIBRARY = "library"  # a folder that is there only while a book is
IMPORT_ANSWERED = "import-answered.txt"  # the hosts for which `install` no longer offers an import
MOST_OPEN = 8
IDLE_SECONDS = 600


def default_path() -> Path:
    chosen = os.environ.get("MEMLAB_HOME")
    if chosen:
        return Path(chosen)
    from platformdirs import user_data_path

    return user_data_path("memlab", appauthor=False)


class Home:
    def __init__(self, path: Path, plugins: pluggy.PluginManager, runtime: Runtime, background: bool) -> None:
        self.path = path.expanduser().absolute()
        self.sessions = self.path / "sessions"
        self.plugins = plugins
        self.started = time.time()
        self.config = Config(self.path / "config.toml")
        self.environment = run_switch(os.environ.get("MEMLAB", ""))
        self.policy = Policy(runtime, lambda: self.settings)
        self.projects = Projects(self.path)
        self.tombstones = Tombstones(self.path)
        self.faults = Faults(
            self.path / "faults.jsonl", lambda: self.policy.allows(Write.CONTROL), self.redact_patterns
        )
        self.hooks = Hooks(plugins, self.faults, home=self)
        self.background = Background(background and not runtime.short_lived)
        self.resources = Resources()
        # Shows a long job's (done, total). Only the command line has one.
        self.progress: Callable[[int, int], None] | None = None
        self.conversations: WeakValueDictionary[str, Closable] = WeakValueDictionary()  # by id: see `Conversation.of`
        self.open_conversations = OpenFiles(MOST_OPEN, IDLE_SECONDS, self.background, self.faults)

    @property
    def settings(self) -> Settings:
        """The global values, without those of any project or conversation."""
        return combine(self.config.layer, self.environment)

    def redact_patterns(self) -> Sequence[str]:
        return self.settings.redact_patterns

    def folder_of(self, id: str) -> Path:
        return self.sessions / folder_name(id)

    def manifests(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        """Yield the folder and manifest of every stored conversation, without opening its database."""
        for name, manifest in self.manifests_by_name():
            yield self.sessions / name, manifest

    def manifests_by_name(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Do the same with only the folder's name. Making thousands of paths takes as long as reading the files."""
        sessions = str(self.sessions)
        for name in self.folder_names():
            manifest = read_manifest(f"{sessions}/{name}")
            if "id" in manifest:
                yield name, manifest

    def folder_names(self) -> list[str]:
        try:
            return sorted(os.listdir(self.sessions))  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            return []

    @staticmethod
    def last_use(folder: Path | str) -> float:
        """Return when a conversation's files were last written. An empty log only shows that somebody read."""
        found = (stat(f"{folder}/{name}") for name in (MANIFEST, "control.json", "records.db", "records.db-wal"))
        return max((file.st_mtime for file in found if file and file.st_size), default=0.0)

    def close(self) -> None:
        self.background.close()
        self.resources.close()
        for conversation in list(self.conversations.values()):
            conversation.close()
        self.tombstones.close()
