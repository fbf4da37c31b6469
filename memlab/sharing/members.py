"""The conversations of a project, and which of them may be read from another."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from memlab.runtime.config import Control, Layer, combine
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import Home
from memlab.runtime.manifest import MANIFEST, read_manifest
from memlab.runtime.pauses import conversation_scope, is_let_in
from memlab.store.files import stat
from memlab.store.records import Records
from memlab.store.tombstones import EVERYWHERE

NO_PROJECT = "none::"  # names the index of the conversations that have no folder, which only the user searches


class Member:
    """Another conversation, for reading only. It costs less than a `Conversation`, and displaces no open one."""

    def __init__(self, home: Home, id: str) -> None:
        self.id = id
        self.folder = home.folder_of(id)
        self._home = home
        self._control = Control(self.folder / "control.json")

    @classmethod
    def at(cls, home: Home, folder: Path) -> "Member | None":
        manifest = read_manifest(folder)
        return cls(home, manifest["id"]) if "id" in manifest else None

    @cached_property
    def store(self) -> Records:
        return Records(self.folder)

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return read_manifest(self.folder)

    @property
    def private(self) -> bool:
        return combine(self._control.layer).private

    def is_open(self, project: str) -> bool:
        """Whether it is still there, on and not private, at this moment."""
        config, control = self._home.config.layer, self._control.layer
        if control.values.get("enabled") and not is_let_in(self._home, conversation_scope(self.id), [EVERYWHERE]):
            control = control.without("enabled")
        settings = combine(config, *config.of_project(self._home.projects.named(project)), control)
        return settings.enabled and not settings.private and stat(f"{self.folder}/{MANIFEST}") is not None


class Projects:
    """Tells a stored conversation's project, reading each workspace once for as long as the settings stay."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._known: tuple[Layer | None, dict[tuple[str, str | None], str]] = None, {}

    def of(self, manifest: Mapping[str, Any]) -> str | None:
        if not manifest.get("workspace"):
            return None
        config = self._home.config.layer
        if self._known[0] is not config:
            self._known = config, {}
        names, key = self._known[1], (manifest["workspace"], manifest.get("project"))
        if key not in names:
            names[key] = self._home.projects.find(Path(key[0]), combine(config), key[1]).name
        return names[key]


def conversations(home: Home, project: str) -> Iterator[Member]:
    """List the project's conversations, without opening a database."""
    projects = Projects(home)
    for _, manifest in home.manifests_by_name():
        if (projects.of(manifest) or NO_PROJECT) == project:
            yield Member(home, manifest["id"])


def open_ids(home: Home, project: str) -> set[str]:
    return {manifest["id"] for _, manifest in open_manifests(home, project)}


def open_manifests(home: Home, project: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """List the folder and manifest of the project's open conversations. Most have no settings of their own."""
    projects, config = Projects(home), home.config.layer
    usually_open = combine(config, *config.of_project(home.projects.named(project))).enabled
    for name, manifest in home.manifests_by_name():
        if projects.of(manifest) != project:
            continue
        folder = f"{home.sessions}/{name}"
        is_open = usually_open
        if stat(f"{folder}/control.json"):
            is_open = Member(home, manifest["id"]).is_open(project)
        if is_open:
            yield folder, manifest


def project_of(conversation: Conversation) -> str:
    """Name the project whose indexes hold a conversation."""
    return conversation.project.name if conversation.project else NO_PROJECT


def project_shares(conversation: Conversation) -> bool:
    return conversation.settings.share and conversation.project is not None


def shares(conversation: Conversation) -> bool:
    """Whether it reads the project's other conversations, and they read it."""
    settings = conversation.settings
    return settings.share and settings.enabled and not settings.private and conversation.project is not None
