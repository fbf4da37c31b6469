"""Decides which conversations a search covers: for the user a project or all, and else what the asker may read."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, TypeVar

from memlab.finding.indexes import PassageIndex, ProjectIndexes
from memlab.finding.names import ids_meant, only_id, stored_ids
from memlab.finding.recorded import Recorded
from memlab.finding.unchanged import Unchanged
from memlab.index.reader import TimeLimit
from memlab.index.upkeep import OWN, coverage, index_of, searching
from memlab.runtime.config import Control, combine
from memlab.runtime.conversation import Conversation
from memlab.runtime.manifest import read_manifest
from memlab.runtime.policy import Runtime
from memlab.sharing import members
from memlab.sharing.members import NO_PROJECT, Member, Projects
from memlab.sharing.upkeep import end_search
from memlab.store.files import folder_name, stat
from memlab.store.records import Records
from memlab.transfer.sessions import folder_of, manifests

T = TypeVar("T")

_MOST_OPEN = 48  # stores, of three files each; macOS allows a process 256


class _Stores:
    """Opens stores by their folders' names. It does not refer to its `Reach`, which is thus freed at once."""

    def __init__(self, sessions: Path) -> None:
        self._sessions = sessions
        self._open: dict[str, Records] = {}  # the one used last comes last

    def open(self, name: str) -> Records:
        store = self._open.pop(name, None) or Records(self._sessions / name)
        self._open[name] = store
        if len(self._open) > _MOST_OPEN:
            self._open.pop(next(iter(self._open))).db.close()
        return store

    def close(self) -> None:
        for store in self._open.values():
            store.db.close()


class Reach:
    """The conversations that one search covers. Close it afterwards."""

    def __init__(self, asker: Conversation, is_users: bool, everything: bool, project: str | None, wait: float | None):
        """Use `of_user` or `of_conversation`."""
        self.asker = asker
        self.home = asker.home
        self.is_users = is_users
        self.everything = everything
        self._project = project
        self._wait = None if wait is None else TimeLimit(wait)
        self._projects = Projects(self.home)
        self._stores = _Stores(self.home.sessions)
        self._behind: set[Recorded] = set()  # those whose own index was searched while it lacked records
        self._off: dict[str, bool] = {}  # by project
        self._names: dict[tuple[object, object], str] = {}  # of projects, by what a manifest says

    @classmethod
    def of_user(
        cls, asker: Conversation, everything: bool = False, wait: float | None = None, project: str | None = None
    ) -> Self:
        """Cover a project, by default the asker's, or all, shared or not. `wait` limits indexing, in seconds."""
        return cls(asker, True, everything, project, wait)

    @classmethod
    def of_conversation(cls, asker: Conversation) -> Self:
        """Cover the asker, what it continues, and its project if that shares."""
        return cls(asker, False, False, None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stores.close()
        end_search(self.asker)

    @cached_property
    def project(self) -> str:
        """The project in front. For the user, a folder without conversations stands for the nearest that has some."""
        own = self._project or members.project_of(self.asker)
        here = self.asker.workspace
        if self._project or not self.is_users or any(one.project == own for one in self._stored):
            return own
        by_folder = {one.manifest.get("workspace"): one.project for one in self._stored if one.manifest}
        above: list[str] = []
        if here:
            above = list(map(str, here.parents))
        return next((by_folder[place] for place in [*above, None] if place in by_folder), own)

    @cached_property
    def listed(self) -> list[Recorded]:
        """The conversations that a list shows. For the user these include the ones that are kept out."""
        if self.is_users:
            return [one for one in self._stored if self.everything or one.project == self.project]
        shared = [one for indexes in self.indexes.values() for one in indexes.readable if one.id not in self._own]
        return [*(one for one, _ in self._own.values()), *shared]

    @cached_property
    def indexes(self) -> dict[str, ProjectIndexes]:
        """The indexes of the projects that are covered, by the projects' names."""
        if not (self.is_users or members.shares(self.asker)):
            return {}
        by_project = defaultdict(list)
        for one in self._stored:
            if one.manifest and (self.everything or one.project == self.project):
                by_project[one.project].append(one)
        policy = self.asker.policy
        if self.is_users:
            policy = self.home.policy
        return {
            name: ProjectIndexes(self.asker, name, recorded, policy, self._wait)
            for name, recorded in by_project.items()
            if not all(one.kept_out for one in recorded)
        }

    @property
    def own(self) -> Recorded:
        """The asker itself, within `of_conversation`."""
        return self._own[self.asker.id][0]

    @property
    def kept_out(self) -> int:
        return sum(one.kept_out for one in self.listed)

    @property
    def unshared(self) -> int:
        """How many more conversations the asker could read if its project shared."""
        settings = self.asker.settings
        if self.is_users or settings.share or settings.private or self.asker.project is None:
            return 0
        return sum(one.project == self.project and not one.kept_out and one.id not in self._own for one in self._stored)

    @property
    def not_indexed(self) -> int:
        """How many conversations the searches so far have not covered in full."""
        own = {one.folder_name for one, _ in self._own.values()}
        return len(self._behind) + sum(len(indexes.not_indexed - own) for indexes in self.indexes.values())

    @property
    def elsewhere(self) -> int:
        """How many conversations `--all` would add."""
        if self.is_users:
            return len(self._stored) - len(self.listed)
        return 0

    def search(self, action: Callable[[PassageIndex], Iterable[T]], smallest_first: bool = False) -> list[T]:
        """Run a search on each index of passages, and join the results."""
        found: list[T] = []
        for recorded, conversation in self._own.values():
            index = PassageIndex(index_of(conversation), {OWN: recorded})
            position = conversation.store.position
            found += searching(conversation, position, partial(_read, index, action))
            if (coverage(conversation) or 0) < position:
                self._behind.add(recorded)
        projects = list(self.indexes.values())
        if smallest_first:
            projects.sort(key=lambda indexes: len(indexes.readable))
        for indexes in projects:
            found += indexes.read_passages(lambda index: list(action(index)), self._own)
        return found

    def named(self, name: str) -> Recorded:
        """Find the conversation that an id, its start or a tag means."""
        meant = self.meant_by(name)
        ref = name.strip("[]#\"'`,").partition(":")[2]
        if len(meant) > 1 and ref:  # two conversations with one tag
            meant = [one for one in meant if one.store.by_ref(ref)] or meant
        only_id(name, [one.id for one in meant])
        return meant[0]

    def meant_by(self, name: str) -> list[Recorded]:
        """List the conversations that a name may mean. The user can name any."""
        if not self.is_users:
            listed = {one.id: one for one in self.listed}
            return [listed[id] for id in ids_meant(name, listed)]
        ids = ids_meant(name, stored_ids(self.home))
        return [self._recorded(id, read_manifest(folder_of(self.home, id))) for id in ids]

    @cached_property
    def _own(self) -> dict[str, tuple[Recorded, Conversation]]:
        """The asker and what it continues, which are searched through their own indexes."""
        if self.is_users:
            return {}
        own = {}
        for one in (self.asker, *self.asker.continued()):
            label = one.tag
            if one is self.asker:
                label = ""
            recorded = Recorded(
                one.id, one.folder.name, one.manifest, members.project_of(one), self._stores.open, label=label
            )
            own[one.id] = recorded, one
        return own

    @cached_property
    def _stored(self) -> list[Recorded]:
        if self.home.policy.runtime is Runtime.CONSOLE:
            stored = Unchanged.of(self.home).manifests()
        else:
            stored = manifests(self.home)
        return [self._recorded(id, manifest) for id, manifest in stored.items()]

    def _recorded(self, id: str, manifest: dict[str, Any]) -> Recorded:
        place = manifest.get("workspace"), manifest.get("project")
        if place not in self._names:
            self._names[place] = self._projects.of(manifest) or NO_PROJECT
        project, name = self._names[place], id
        if manifest:
            name = folder_name(id)
        return Recorded(id, name, manifest, project, self._stores.open, self._is_kept_out(id, name, project))

    def _is_kept_out(self, id: str, name: str, project: str) -> bool:
        """Tell whether it is private or off. Memory that is off everywhere keeps nothing from the user."""
        switches = f"{self.home.sessions}/{name}/control.json"
        has_switches = stat(switches) is not None
        if has_switches and not self.is_users:
            return not Member(self.home, id).is_open(project)
        if project not in self._off:
            config = self.home.config.layer
            settings = combine(config, *config.of_project(self.home.projects.named(project)))
            if self.is_users:
                self._off[project] = settings.project_off
            else:
                self._off[project] = not settings.enabled
        if not has_switches:
            return self._off[project]
        own = combine(Control(Path(switches)).layer)
        return self._off[project] or own.private or not own.enabled


def _read(index: PassageIndex, action: Callable[[PassageIndex], Iterable[T]]) -> list[T]:
    with index.reader.reading():
        return list(action(index))
