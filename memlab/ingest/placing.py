"""Puts a conversation whose folder is gone into its project, before that project's switches decide what is stored."""

from collections.abc import Iterable

from memlab.ingest.branches import is_erased, is_trunk
from memlab.runtime.conversation import Conversation


def is_unplaced(conversation: Conversation) -> bool:
    project = conversation.project
    return project is None or conversation.home.projects.is_only_a_missing_folder(project)


def join_repository(conversation: Conversation, branches: Iterable[str | None]) -> bool:
    """Move a removed worktree's conversation to its repository's project. Say whether that was found."""
    workspace = conversation.workspace
    if workspace is None or not is_unplaced(conversation):
        return False
    telling = {
        name for name in branches if name and name != "HEAD" and not is_erased(name) and not is_trunk(None, name)
    }
    home = conversation.home
    name = home.projects.of_removed_worktree(workspace, telling, conversation.manifest.get("repository"), home.settings)
    if name:
        conversation.layers.move_to(name)
    return bool(name)
