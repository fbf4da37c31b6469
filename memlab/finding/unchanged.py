"""Keeps what a list of conversations has read, for the next list of the same process.

Each use checks that the source has not changed. Whether a conversation is private or off is never kept.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from memlab.history.index import Entry
from memlab.history.overview import Overview
from memlab.runtime.home import Home
from memlab.runtime.manifest import MANIFEST, read_manifest
from memlab.store.files import stat
from memlab.transfer.sessions import manifests


class Description(NamedTuple):
    overview: Overview
    branches: list[str]
    title: str


class Unchanged:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._manifests: dict[str, tuple[object, dict[str, Any]]] = {}  # by folder, each with its file's version
        self._descriptions: dict[str, tuple[Mapping[str, Entry], dict[str, Description]]] = {}  # by project

    @classmethod
    def of(cls, home: Home) -> "Unchanged":
        return home.resources.get("unchanged conversations", lambda: cls(home))

    def manifests(self) -> dict[str, dict[str, Any]]:
        """Map each stored conversation's id to its manifest, reading only the files that have changed."""
        earlier = self._manifests
        present: dict[str, tuple[object, dict[str, Any]]] = {}

        def read(folder: str) -> dict[str, Any]:
            try:
                file = stat(f"{folder}/{MANIFEST}")
            except OSError:
                file = None
            if file is None:
                return {}
            version = file.st_ino, file.st_mtime_ns, file.st_ctime_ns, file.st_size
            known_version, manifest = earlier.get(folder, (None, {}))
            if known_version != version or not manifest:
                manifest = read_manifest(folder)
            present[folder] = version, manifest
            return manifest

        found = manifests(self._home, read)
        self._manifests = present
        return found

    def descriptions(self, project: str, entries: Mapping[str, Entry]) -> dict[str, Description]:
        """Return a project's descriptions by id, for the caller to add to.

        Any change to the project's entries empties them, since a title depends on the other conversations.
        """
        known = self._descriptions.get(project)
        if known is None or known[0] != entries:
            known = self._descriptions[project] = entries, {}
        return known[1]

    def close(self) -> None:
        self._manifests = {}
        self._descriptions = {}
