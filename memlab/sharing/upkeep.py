"""Keeps a project's bank in line with what its conversations store, forget and share."""

from pathlib import Path
from typing import TYPE_CHECKING

from memlab.runtime.conversation import Conversation
from memlab.runtime.home import BANKS
from memlab.sharing.pending import Pending, bank_folder

if TYPE_CHECKING:
    from memlab.sharing.project_index import Bank

INDEX_DELAY = 2.0  # seconds. Every commit makes the next prompt of each host open the index again
_SLICE = 3.0  # seconds of indexing before other jobs and processes get their turn
LONGEST_WAIT = 20.0  # seconds of indexing that a command waits for


def stored(conversation: Conversation) -> None:
    """A bank that exists is told even where this host does not share: another may, or this one later."""
    settings, project = conversation.settings, conversation.project
    if project is None or settings.private:
        return
    folder = bank_folder(conversation.home, project.name)
    if settings.share or folder.is_dir():
        Pending(folder).add(conversation.folder)
    if settings.share:
        conversation.later("bank", in_background, INDEX_DELAY)


def catch_up(conversation: Conversation, seconds: float | None = None) -> bool:
    """Make the project's conversations searchable, if it shares. Says whether all are."""
    settings, project = conversation.settings, conversation.project
    if project is None or not settings.share or settings.project_off or conversation.home.environment.values:
        return True
    bank = bank_of(conversation, project.name)
    if seconds is None:
        return bank.catch_up(project.name) or bank.catch_up(project.name)  # the second after damage
    return bank.catch_up(project.name, seconds, timeout=seconds / 2)


def catch_up_soon(conversation: Conversation, seconds: float | None) -> bool:
    """Leave it to the thread, or catch up here in a process that has none. Says whether all is done."""
    if not conversation.home.background.enabled:
        return catch_up(conversation, seconds)
    conversation.later("bank", in_background)
    return False


def forgotten(conversation: Conversation, purge: bool, deleted: bool) -> None:
    """Reaches every bank that the conversation was ever in. A deleted passage's terms stay in an index's files."""
    for folder in filter(Path.is_dir, conversation.home.path.glob(f"{BANKS}/*")):
        from memlab.sharing.project_index import Bank

        bank = Bank.at(conversation.home, folder)
        with bank.index.locked(), bank.repairing():
            known = bank.roster.all()
            if purge and (conversation.id in known or not known):  # an index that lost its roster may hold anything
                bank.clear()
            elif conversation.id in known:
                bank.drop(conversation.id)
                bank.pending.add(conversation.folder)
            if deleted and conversation.id in known:
                bank.roster.remove(conversation.id)
    if purge and not deleted:
        catch_up_soon(conversation, LONGEST_WAIT)


def follow_private(conversation: Conversation) -> None:
    if not conversation.settings.private:
        stored(conversation)
    elif (project := conversation.project) and (bank_folder(conversation.home, project.name) / "index").is_dir():
        bank = bank_of(conversation, project.name)
        with bank.repairing():
            bank.drop(conversation.id)


def bank_of(conversation: Conversation, project: str) -> "Bank":
    from memlab.sharing.project_index import Bank  # it loads tantivy, which a hook that only stores does without

    return Bank.of(conversation.home, project)


def in_background(conversation: Conversation) -> None:
    if not catch_up(conversation, _SLICE):
        conversation.later("bank", in_background, 0.2)
