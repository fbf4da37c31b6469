"""The hooks of project history. Every hook process imports this file, so the rest is imported only when needed."""

from collections.abc import Sequence

from memlab.history import titles
from memlab.ingest import branches
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import hookimpl
from memlab.runtime.home import BANKS
from memlab.runtime.settings import Scope
from memlab.sharing import members
from memlab.sharing.pending import Pending, bank_folder
from memlab.store.record import Record
from memlab.types import Step

_FOLDER = "history"
_INDEX_DELAY = 3.0  # seconds after a message. A search does not depend on it: it first indexes what is marked


@hookimpl
def memlab_step(conversation: Conversation, step: Step) -> None:
    """Note the branch of a live prompt. One from a log was noted when it was stored, if the log names it."""
    prompt = step.prompt
    if prompt and not prompt.branch and conversation.settings.records:
        branches.note_checked_out(conversation, prompt.id)


@hookimpl
def memlab_stored(conversation: Conversation, records: Sequence[Record]) -> None:
    if mark_for_indexing(conversation) and any(record.kind == "assistant" for record in records):
        conversation.later("index history", _catch_up, _INDEX_DELAY)


@hookimpl
def memlab_forgotten(conversation: Conversation, purge: bool, deleted: bool) -> None:
    if purge and not deleted:
        branches.erase_names(conversation.store)
        titles.erase_title(conversation.store)
    if (conversation.home.path / BANKS).is_dir():
        from memlab.history import upkeep

        upkeep.drop(conversation, scrub=purge or deleted, put_back=not deleted)


@hookimpl
def memlab_recovered(conversation: Conversation) -> None:
    memlab_forgotten(conversation, purge=False, deleted=False)
    mark_for_indexing(conversation)


@hookimpl(trylast=True)
def memlab_setting_changed(conversation: Conversation, scope: Scope, key: str) -> None:
    if key not in ("share", "private"):
        return
    from memlab.history import upkeep
    from memlab.sharing.switches import unshared_folders

    if conversation.settings.private:
        upkeep.drop(conversation, put_back=False)
    elif key == "private":
        mark_for_indexing(conversation)
    if key == "share":
        for folder in unshared_folders(conversation, scope):
            if (folder / _FOLDER).is_dir():
                upkeep.index_in(conversation.home, folder / _FOLDER).delete_files()
        if conversation.home.background.enabled:
            conversation.later("index history", _catch_up)
        elif not conversation.policy.runtime.in_host:
            _catch_up(conversation, seconds=None)


def mark_for_indexing(conversation: Conversation) -> bool:
    """Note that the index lacks records, and say whether there is one. Without sharing it may serve the user."""
    shares = members.project_shares(conversation)
    if conversation.settings.private or not (shares or (conversation.home.path / BANKS).is_dir()):
        return False
    folder = bank_folder(conversation.home, members.project_of(conversation)) / _FOLDER
    if not (shares or folder.is_dir()):
        return False
    Pending(folder).add(conversation.folder)
    return True


def _catch_up(conversation: Conversation, seconds: float | None = 3.0) -> None:
    from memlab.history.upkeep import ProjectHistory

    history = ProjectHistory(conversation)
    if not history.catch_up(seconds):
        history.catch_up_later()
