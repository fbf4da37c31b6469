"""A stored conversation, as a search reads it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from memlab.history.overview import one_line
from memlab.runtime.manifest import tag_of
from memlab.store.records import Records

_MOST_READ = 40  # conversations


@dataclass(eq=False)
class Recorded:
    id: str
    folder_name: str
    manifest: Mapping[str, Any]  # empty if it is lost
    project: str
    open_store: Callable[[str], Records] = field(repr=False)
    kept_out: bool = False  # of sharing, or off. It is searched only when it is named
    label: str | None = None  # the origin of its hits, if that is not its tag

    @property
    def store(self) -> Records:
        return self.open_store(self.folder_name)

    @property
    def tag(self) -> str:
        return self.label or tag_of(self.id)

    @property
    def origin(self) -> str:
        """Its label in a hit, which is empty for the conversation that asks."""
        if self.label is None:
            return self.tag
        return self.label

    @property
    def workspace(self) -> str:
        """The folder that the paths in its records are relative to, with forward slashes."""
        folder = self.manifest.get("remote_workspace") or self.manifest.get("workspace") or ""
        return str(folder).replace("\\", "/").rstrip("/")

    def fact(self, name: str) -> str | None:
        """Return a manifest's value on one line. It may have been written on another machine."""
        value = self.manifest.get(name)
        if value:
            return one_line(str(value), 60)
        return None

    def ref(self, short_id: str) -> str:
        if self.origin:
            return f"{self.origin}:{short_id}"
        return short_id


def if_few(unindexed: Collection[Recorded]) -> Collection[Recorded]:
    """Return the conversations that no index has, to be read in full, or none if that would take too long."""
    if len(unindexed) > _MOST_READ:
        return ()
    return unindexed
