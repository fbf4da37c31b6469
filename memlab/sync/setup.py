"""Reads and writes sync/setup.json, which names the remote, the key file and the projects. It holds no secret."""

import json
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.home import SYNC, Home
from memlab.store.files import read_file, replace_file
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
        path = _path(home)
        try:
            saved = json.loads(read_file(path))
            links = {"everywhere": Link(**saved["everywhere"]), "projects": [Link(**one) for one in saved["projects"]]}
            return cls(**saved | links)
        except FileNotFoundError:
            return None
        except (ValueError, TypeError, KeyError):
            message = tr("{path} is damaged. Delete it, and run `sync setup` and `sync on` again.", path=path)
            raise MemlabError("bad_settings_file", message) from None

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
        replace_file(_path(home), json.dumps(asdict(self), indent=2) + "\n")

    @property
    def machine_name(self) -> str:
        return self.machine or socket.gethostname()

    @property
    def links(self) -> list[Link]:
        """Lists all that is synced. Nothing is before the first `sync on`."""
        if not self.projects:
            return []
        return [*self.projects, self.everywhere]


def _path(home: Home) -> Path:
    return home.path / SYNC / "setup.json"
