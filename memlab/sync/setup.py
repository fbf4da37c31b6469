"""Reads and writes sync/setup.json, which names the remote, the key file and the projects. It holds no secret.

Without it forgetting would no longer reach the remote, so it is kept twice.
"""

import json
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.home import SYNC, Home
from memlab.store.files import read_file, replace_file, stat
from memlab.store.locks import Lock


@dataclass
class Link:
    """Ties a project on the remote to a folder on this machine."""

    name: str  # the same on every machine
    token: str  # stands for the name on the remote
    workspace: str = ""  # empty for the notes and rules that hold in every project
    project: str = ""  # its name on this machine
    on: bool = True  # once it is off, only forgetting is exchanged


@dataclass
class Setup:
    url: str
    key_file: str
    key_token: str  # tells whether the file still holds the same key
    member: str  # the public key of the person
    author: str
    machine: str  # empty unless the user has chosen a name
    everywhere: Link
    projects: list[Link] = field(default_factory=list)

    @classmethod
    def read(cls, home: Home) -> "Setup | None":
        paths = _paths(home)
        setup = next(filter(None, map(cls._read_copy, paths)), None)
        if setup is None and any(map(stat, paths)):
            message = tr("{path} and its copy are damaged. Run `memlab doctor`.", path=paths[0])
            raise MemlabError("bad_settings_file", message)
        return setup

    @classmethod
    def damaged_copies(cls, home: Home) -> list[Path]:
        """List the copies of the file that are unreadable, or missing beside the other."""
        paths = _paths(home)
        if not any(map(stat, paths)):
            return []
        return [path for path in paths if cls._read_copy(path) is None]

    @classmethod
    def _read_copy(cls, path: Path) -> "Setup | None":
        try:
            saved = json.loads(read_file(path))
            links = {"everywhere": Link(**saved["everywhere"]), "projects": [Link(**one) for one in saved["projects"]]}
            return cls(**saved | links)
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return None

    @classmethod
    def require(cls, home: Home) -> "Setup":
        setup = cls.read(home)
        if setup is None:
            raise MemlabError("sync_not_set_up", tr("Sync is not set up. Run `sync setup URL --key-file PATH` first."))
        return setup

    @classmethod
    @contextmanager
    def edit(cls, home: Home) -> Iterator["Setup"]:
        with Lock(home.path / SYNC / "setup.lock").held():
            setup = cls.require(home)
            yield setup
            setup.everywhere.on = any(link.on for link in setup.projects)
            setup.save(home)

    def save(self, home: Home) -> None:
        for path in reversed(_paths(home)):  # the copy is never the older one, which could undo a `sync off`
            replace_file(path, json.dumps(asdict(self), indent=2) + "\n")

    @property
    def machine_name(self) -> str:
        return self.machine or socket.gethostname()

    @property
    def links(self) -> list[Link]:
        """Lists all that is synced. Nothing is before the first `sync on`."""
        if not self.projects:
            return []
        return [*self.projects, self.everywhere]


def lock(home: Home) -> Lock:
    """Return the lock that lets one process of this machine sync at a time. No hook takes it."""
    return Lock(home.path / SYNC / "run.lock", "sync_busy")


def _paths(home: Home) -> list[Path]:
    return [home.path / SYNC / name for name in ("setup.json", "setup.copy.json")]
