"""Reports the state of a project's memory, for `bank` and `status`."""

from typing import Any

from memlab.i18n import tr
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section
from memlab.runtime.settings import Settings
from memlab.sharing import members
from memlab.sharing.pending import Pending, bank_folder


def section(conversation: Conversation) -> Section:
    project, settings = conversation.project, conversation.settings
    data: dict[str, Any] = {
        "name": None,
        "why": None,
        "share": settings.share,
        "private": settings.private,
        "sharing": members.shares(conversation),
        "not_indexed": 0,
    }
    if project:
        data |= {"name": project.name, "why": str(project.why)}
    if project and settings.share:
        waiting = Pending(bank_folder(conversation.home, project.name)).since()
        data["not_indexed"] = len(waiting.keys() - {conversation.folder.name})
    outcome = conversation.hooks.call("memlab_project_counts")
    outcome.require_success()
    for counts in outcome.results:
        data |= counts
    parts = [
        data["name"] or tr("none"),
        _sharing(settings),
        tr("notes {count}", count=data["notes"]),
        tr("rules {count}", count=data["rules"]),
    ]
    if data["inbox"]:
        parts.append(tr("in the inbox {count}", count=data["inbox"]))
    if data["not_indexed"]:
        parts.append(tr("conversations to index {count}", count=data["not_indexed"]))
    return Section("bank", [tr("Project: {facts}", facts=" · ".join(parts))], data)


def _sharing(settings: Settings) -> str:
    if not settings.share:
        return tr("sharing off")
    if settings.private:
        return tr("sharing on, but not for this conversation")
    return tr("sharing on")
