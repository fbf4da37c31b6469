"""One conversation, as features and plugins see it: its folder, its store, and the parts that serve them."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import cast

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.config import Control
from memlab.runtime.faults import Faults
from memlab.runtime.home import Home
from memlab.runtime.hooks import Hooks
from memlab.runtime.layers import Layers
from memlab.runtime.manifest import Manifest, tag_of
from memlab.runtime.notices import Notices
from memlab.runtime.policy import Policy, Write
from memlab.runtime.project import Project
from memlab.runtime.resources import Resources
from memlab.runtime.settings import Settings
from memlab.runtime.writer import Writer
from memlab.store.record import Record, Source
from memlab.store.records import Records
from memlab.types import Budget

_opening = threading.Lock()


class Conversation:
    def __init__(self, home: Home, id: str, folder: Path | None = None) -> None:
        """Use `of`. `folder` is for a conversation whose id was lost with its manifest."""
        self.home = home
        self.id = id
        self.folder = folder or home.folder_of(id)
        self.tag = tag_of(id)
        self.store = Records(self.folder)
        self.manifest = Manifest(id, self.folder)
        self.control = Control(self.folder / "control.json")
        self.layers = Layers(home, self.manifest, self.control)
        self.policy = Policy(home.policy.runtime, lambda: self.settings)
        self.faults = Faults(
            self.folder / "faults.jsonl", lambda: self.policy.allows(Write.CONTENT), home.redact_patterns
        )
        self.hooks = Hooks(home.plugins, self.faults, conversation=self)
        self.notices = Notices()
        self.writer = Writer(
            self.store, self.manifest, self.policy, self.hooks, self.faults, self.notices, home.background
        )
        self.resources = Resources()
        self.budget = Budget()

    @classmethod
    def of(cls, home: Home, id: str) -> "Conversation":
        """Return this process's one object for the id. Writes nothing: the folder appears with the first write."""
        if not isinstance(id, str) or not id.strip():
            message = tr("A conversation's id must be text that is not empty, not {id}.", id=f"{id!r:.60}")
            raise MemlabError("bad_session", message)
        with _opening:
            conversation = home.conversations.get(id)
            if conversation is None:
                conversation = home.conversations[id] = cls(home, id)
        home.open_conversations.use(conversation)
        return cast(Conversation, conversation)

    @property
    def workspace(self) -> Path | None:
        return self.layers.workspace

    @property
    def project(self) -> Project | None:
        return self.layers.project

    @property
    def settings(self) -> Settings:
        return self.layers.settings

    def later(self, name: str, job: Callable[["Conversation"], object], delay: float = 0.0) -> None:
        """Run a job off the hook's path, once however often it is asked for meanwhile."""

        def guarded() -> None:
            with self.faults.guard(name):
                self.refresh()
                job(self)

        self.home.background.later((self.id, name), guarded, delay)

    def continued(self) -> list["Conversation"]:
        """List the conversations that the user has continued here. The model sees nothing of them."""
        others = [Conversation.of(self.home, id) for id in self.store.meta("continued") or ()]
        return [other for other in others if other.settings.enabled]

    def source(self, origin: str, for_user: bool = False) -> Source | None:
        """Find what holds the records of a hit's origin, if this conversation may read them. The user may read more."""
        if not origin:
            return self.store
        stores = [other.store for other in self.continued() if other.tag == origin]
        return next(iter(stores or self.hooks.call("memlab_source", origin=origin, for_user=for_user).results), None)

    def locate(self, ref: str, for_user: bool = False) -> tuple[Source, Record]:
        """Find the record behind an id that a packet, a receipt or the host gave."""
        ref = ref.strip("[]#\"'`,")
        origin, _, short_id = ref.partition(":")
        for place, name in (("", ref), (origin.lower(), short_id)):
            source = self.source(place, for_user) if name else None
            if source and (record := source.by_ref(name)):
                return source, record
        message = tr("This conversation has no record {id}. `recall <words>` shows ids.", id=f"{ref!r:.40}")
        raise MemlabError("not_found", message)

    def refresh(self) -> None:
        """Call it before each use. It lets go of files that another process has deleted or repaired."""
        self.home.open_conversations.use(self)
        with suppress(OSError):  # the read or write that follows reports it
            self.home.tombstones.refresh()
            if self.store.db.refresh():
                self.resources.close()
            self.manifest.refresh()

    def close(self) -> None:
        """Close its files. They open again on the next use."""
        self.resources.close()
        self.store.db.close()
