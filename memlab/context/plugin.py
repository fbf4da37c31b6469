"""Old tool results become receipts, and come back on request. Pinned records come back by themselves."""

import sqlite3
from contextlib import suppress

from memlab.context import pins, plan_mode
from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section, hookimpl
from memlab.runtime.settings import Scope
from memlab.types import Hit, Step


@hookimpl(tryfirst=True)
def memlab_step(conversation: Conversation, step: Step) -> None:
    if conversation.manifest["archives"] and not conversation.manifest.get("archives_by_compacting"):
        from memlab.context.archive import run

        run(conversation, step)


@hookimpl
def memlab_preface(conversation: Conversation) -> list[Hit]:
    return pins.away(conversation)


@hookimpl
def memlab_setting_changed(conversation: Conversation, scope: Scope, key: str) -> None:
    if key == "planfirst" and scope == "conversation" and key in conversation.control.layer.values:
        plan_mode.restart(conversation)
    if key in ("enabled", "mode", "planfirst"):
        from memlab.context.archive import cancel_unwanted

        with suppress(MemlabError, sqlite3.Error, OSError):  # a damaged store is no reason to refuse `off`
            cancel_unwanted(conversation)


@hookimpl
def memlab_status(conversation: Conversation) -> Section:
    from memlab.context.report import section

    return section(conversation)
