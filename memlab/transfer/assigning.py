"""Moves stored conversations whose folder is gone, or was never named, into a project."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from memlab.errors import MemlabError
from memlab.history.plugin import mark_for_indexing
from memlab.i18n import tr
from memlab.ingest import placing
from memlab.ingest.branches import noted_branches
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import Home
from memlab.runtime.policy import Write
from memlab.runtime.project import Project, normal_name
from memlab.sharing import upkeep


def place(home: Home, ids: Iterable[str]) -> tuple[list[str], list[str]]:
    """Try again for the conversations without a project. Return those that have joined one, and those that have not.

    By now the whole import is known, with any other conversation from the same folder.
    """
    unplaced = [id for id in ids if _is_stored_and_unplaced(Conversation.of(home, id))]
    joined = []
    for id in unplaced:
        conversation = Conversation.of(home, id)
        if placing.join_repository(conversation, [name for _, name in noted_branches(conversation.store)]):
            _save(conversation)
            joined.append(id)
    unplaced = [id for id in unplaced if id not in joined]
    projects_at = _projects_by_folder(home) if unplaced else {}
    for id in unplaced:
        conversation = Conversation.of(home, id)
        names = projects_at.get(conversation.manifest.get("workspace"), set())
        if len(names) == 1:
            conversation.layers.move_to(min(names))
            _save(conversation)
            joined.append(id)
    return joined, [id for id in unplaced if id not in joined]


def project_named(home: Home, written: str) -> Project:
    """Take a project's folder, or its name as `memlab sessions` shows it."""
    folder = Path(written).expanduser()
    if folder.is_dir():
        return home.projects.find(folder.resolve(), home.settings)
    for _, manifest in home.manifests():
        if manifest.get("project") == normal_name(written) and manifest.get("workspace"):
            return home.projects.find(Path(manifest["workspace"]), home.settings, manifest["project"])
    message = tr("{name} is neither a folder nor the name of a project in `memlab sessions`.", name=f"{written!r:.200}")
    raise MemlabError("unknown_project", message)


def assign(home: Home, ids: Iterable[str], project: Project) -> None:
    """Move all of the conversations, or none."""
    home.policy.require(Write.CONTROL)
    ids = list(ids)
    if home.config.layer.switched_off(project.names):
        raise MemlabError("project_off", tr("Memory is off for the project {name}.", name=project.name))
    for id in ids:
        conversation = Conversation.of(home, id)
        conversation.policy.require(Write.STATE)
        if conversation.workspace and conversation.workspace.is_dir():
            message = tr(
                "{folder} still exists, and decides its conversations' project. The setting `folders` changes that.",
                folder=conversation.workspace,
            )
            raise MemlabError("folder_exists", message)
        if conversation.workspace:
            _require_movable(home, conversation.workspace, project)
    home.projects.keep(project)
    for id in ids:
        conversation = Conversation.of(home, id)
        if conversation.workspace is None:
            conversation.manifest.describe(workspace=str(project.workspace))
        conversation.layers.move_to(project.name)
        _save(conversation)


def _require_movable(home: Home, workspace: Path, project: Project) -> None:
    found = home.projects.find(workspace, home.settings, project.name)
    if found.name != project.name:
        message = tr("{folder} stays in {name}: {why}.", folder=workspace, name=found.name, why=found.why)
        raise MemlabError("bad_value", message)


def _is_stored_and_unplaced(conversation: Conversation) -> bool:
    return conversation.manifest.saved and conversation.folder.is_dir() and placing.is_unplaced(conversation)


def _projects_by_folder(home: Home) -> dict[str | None, set[str]]:
    """Map each workspace to the repositories' projects that its stored conversations are in."""
    found: dict[str | None, set[str]] = defaultdict(set)
    for _, manifest in home.manifests():
        if manifest.get("project", "").startswith(("git::", "repo::")):
            found[manifest.get("workspace", "")].add(manifest["project"])
    return found


def _save(conversation: Conversation) -> None:
    """Write the new project down, and move the conversation from the old one's indexes to the new one's."""
    from memlab.history import upkeep as history

    conversation.manifest.save()
    upkeep.drop(conversation)
    history.drop(conversation, put_back=False)
    upkeep.stored(conversation)
    mark_for_indexing(conversation)
