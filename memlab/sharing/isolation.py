"""Where a project does not share, lets the user know that it has other conversations."""

import heapq
from contextlib import suppress

from memlab.i18n import trn
from memlab.runtime.conversation import Conversation
from memlab.runtime.manifest import read_manifest
from memlab.runtime.policy import Write
from memlab.sharing import members

CHECKED = "sharing_notice"  # in a manifest: "told" if it or another of its project showed the notice, else "not yet"
_LOOKED_AT = 200  # the latest conversations of all projects. A prompt waits for this


def unshared_count(conversation: Conversation) -> int:
    """Count the project's other conversations that this one could search if the project shared."""
    settings = conversation.settings
    if settings.share or settings.private:
        return 0
    return open_count(conversation)


def open_count(conversation: Conversation) -> int:
    """Count the project's other conversations that are neither off nor private, nor continued in this one."""
    project = conversation.project
    if project is None:
        return 0
    own = {conversation.id, *(other.id for other in conversation.continued())}
    return len(members.open_ids(conversation.home, project.name) - own)


def tell_once(conversation: Conversation) -> None:
    """Show the notice in the first conversation of a project that is not alone, unless the user has chosen."""
    settings, project = conversation.settings, conversation.project
    if project is None or settings.private or "share" in settings.sources:
        return
    if not conversation.policy.allows(Write.CONTENT):
        return
    state = _state_of_others(conversation, project.own_names)
    if state == "not yet":
        others = unshared_count(conversation)
        if others:
            state = "told"
            conversation.notices.add(
                trn(
                    "memlab: this project has {n} other conversation. `/memory-lab share on` lets memory use it.",
                    "memlab: this project has {n} other conversations. `/memory-lab share on` lets memory use them.",
                    others,
                )
            )
    conversation.manifest.describe(**{CHECKED: state or "not yet"})
    with suppress(OSError):  # the write of the recall reports it
        conversation.manifest.save()


def _state_of_others(conversation: Conversation, names: list[str]) -> str | None:
    """Say whether a recent conversation of the project has told the user. None if there is none."""
    ages = []
    for folder in conversation.home.sessions.glob("*"):
        with suppress(OSError):
            ages.append((folder.stat().st_mtime, folder))
    state = None
    for _, folder in heapq.nlargest(_LOOKED_AT, ages):
        manifest = read_manifest(folder)
        if manifest.get("project") in names and manifest.get("id") != conversation.id:
            if manifest.get(CHECKED) == "told":
                return "told"
            state = "not yet"
    return state
