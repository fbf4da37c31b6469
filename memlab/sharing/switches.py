"""What follows for the project indexes when `share` or `private` changes, whichever command changed it."""

from pathlib import Path

from memlab.runtime.config import combine
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import hookimpl
from memlab.runtime.home import BANKS
from memlab.runtime.settings import Scope
from memlab.sharing.pending import bank_folder


@hookimpl
def memlab_setting_changed(conversation: Conversation, scope: Scope, key: str) -> None:
    if key == "share":
        _follow_share(conversation, scope)
    elif key == "private":
        from memlab.sharing import upkeep

        upkeep.follow_private(conversation)


def _follow_share(conversation: Conversation, scope: Scope) -> None:
    """Delete the index of each project that has stopped sharing, and start on that of one that has begun."""
    from memlab.sharing import upkeep
    from memlab.sharing.project_index import Bank

    home = conversation.home
    for folder in unshared_folders(conversation, scope):
        Bank.at(home, folder).clear()
    if scope == "project":
        upkeep.catch_up_soon(conversation, upkeep.LONGEST_WAIT if home.policy.runtime.in_host else None)


def unshared_folders(conversation: Conversation, scope: Scope) -> list[Path]:
    """List the index folders of the projects that a change in this scope reaches, and that do not share now."""
    home, config, project = conversation.home, conversation.home.config.layer, conversation.project
    sharing = {bank_folder(home, name): combine(config, layer).share for name, layer in config.projects.items()}
    if project:
        sharing |= {bank_folder(home, name): False for name in project.former}
        sharing[bank_folder(home, project.name)] = combine(config, *config.of_project(project)).share
    folders = list((home.path / BANKS).glob("*/"))
    if project and scope == "project":  # the user's own search keeps the indexes of other projects
        folders = [bank_folder(home, name) for name in (project.name, *project.former)]
    return [folder for folder in folders if folder.is_dir() and not sharing.get(folder, combine(config).share)]
