"""The commands that name a conversation's project and share within it."""

from functools import partial

from memlab.changing import change_setting, in_force
from memlab.errors import MemlabError
from memlab.i18n import tr, translatable, trn
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.runtime.policy import Write
from memlab.runtime.project import Project
from memlab.runtime.settings import SCHEMA
from memlab.sharing import members, report
from memlab.types import CommandResult


def _project(conversation: Conversation) -> Project:
    if conversation.project is None:
        raise MemlabError("no_project", tr("This conversation has no folder, so it belongs to no project."))
    return conversation.project


def bank(conversation: Conversation, _: str) -> CommandResult:
    project, data = _project(conversation), report.section(conversation).data
    known = sum(1 for _member in members.conversations(conversation.home, project.name))
    lines = [
        tr("The bank is {project}.", project=project.name),
        tr("Why: {reason}.", reason=project.why),
        tr(
            "It has {conversations}, {notes} and {rules}.",
            conversations=trn("{n} conversation", "{n} conversations", known),
            notes=trn("{n} note", "{n} notes", data["notes"]),
            rules=trn("{n} rule", "{n} rules", data["rules"]),
        ),
        _state(conversation),
    ]
    return CommandResult("\n".join(lines), {**data, "conversations": known})


def share(conversation: Conversation, _: str) -> CommandResult:
    _project(conversation)
    return CommandResult(_state(conversation), report.section(conversation).data)


def share_on(conversation: Conversation, _: str) -> CommandResult:
    project, changed = _project(conversation).name, not conversation.settings.share
    conversation.policy.require(Write.STATE)
    change_setting(conversation, "project", "share", True)
    data = report.section(conversation).data
    known = len(members.open_ids(conversation.home, project))
    lines = [
        tr("Sharing is now on for {project}.", project=project)
        if changed
        else tr("Sharing is already on for {project}.", project=project),
        trn(
            "Recall covers its {n} conversation and all later ones, from any host.",
            "Recall covers its {n} conversations and all later ones, from any host.",
            known,
        ),
    ]
    if data["not_indexed"] or conversation.home.background.enabled:
        lines.append(tr("They are being indexed, the latest first; `status` counts those that are left."))
    lines.append(tr("`share here off` keeps one conversation out."))
    return CommandResult("\n".join(lines), {**data, "conversations": known, "changed": changed})


def share_off(conversation: Conversation, _: str) -> CommandResult:
    project, changed = _project(conversation).name, conversation.settings.share
    change_setting(conversation, "project", "share", False)
    lines = [
        tr("Sharing is now off for {project}.", project=project)
        if changed
        else tr("Sharing is already off for {project}.", project=project),
        tr("Each conversation recalls only itself, and your notes and rules."),
    ]
    return CommandResult("\n".join(lines), {**report.section(conversation).data, "changed": changed})


def here(conversation: Conversation, word: str) -> CommandResult:
    private, before = not SCHEMA["share"].parse("share here", word), conversation.settings.private
    change_setting(conversation, "conversation", "private", private or None)
    return CommandResult(_state(conversation), {**report.section(conversation).data, "changed": before != private})


def _state(conversation: Conversation) -> str:
    if conversation.settings.private:
        return tr("This conversation is kept out of sharing: it reads no other, and none reads it.")
    setting = in_force(conversation, "share", understood="project")
    if conversation.settings.share:
        return tr("The project has {setting}: its conversations recall each other.", setting=setting)
    return tr("The project has {setting}. `share on` lets its conversations recall each other.", setting=setting)


_command = partial(Command, group=translatable("Project"), standalone=True)
COMMANDS = [
    _command("bank", bank, translatable("Show which project's bank this folder belongs to, and why.")),
    _command("share", share, translatable("Show whether this project's conversations recall each other.")),
    _command(
        "share on",
        share_on,
        translatable("Let this project's conversations recall each other, past ones too, from any host."),
        changes=True,
        confirm=SCHEMA["share"].consent["project"],
    ),
    _command("share off", share_off, translatable("Stop sharing. Notes and rules stay."), changes=True),
    _command(
        "share here",
        here,
        translatable("Keep this conversation out of sharing, or let it back in."),
        "<on|off>",
        changes=True,
        standalone=False,
    ),
]
