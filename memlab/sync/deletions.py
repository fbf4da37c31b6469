"""Tells sync which conversations the user has deleted. A folder that is merely missing must not erase the backup."""

from pathlib import Path

from memlab.runtime.conversation import Conversation
from memlab.runtime.home import SYNC
from memlab.sharing.pending import Pending


def deleted(project_folder: Path) -> Pending:
    """Return the list of the conversations that were deleted since the project's last sync."""
    return Pending(project_folder / "deleted")


def withdrawn(project_folder: Path) -> Pending:
    """Return the list of the copies that sync itself is removing, which says nothing against their originals."""
    return Pending(project_folder / "withdrawn")


def note(conversation: Conversation) -> None:
    for folder in conversation.home.path.glob(f"{SYNC}/*/"):
        if conversation.folder.name not in withdrawn(folder).since():
            deleted(folder).add(conversation.folder)
