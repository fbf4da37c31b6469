"""The commands that name a project's bank and share within it."""

from functools import partial

from memlab.commands.switches import in_force
from memlab.commands.wording import count
from memlab.errors import MemlabError
from memlab.notes.notebook import check_writable
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.runtime.project import Project
from memlab.runtime.settings import SCHEMA
from memlab.sharing import members, report, upkeep
from memlab.types import CommandResult


def _project(conversation: Conversation) -> Project:
    if conversation.project is None:
        raise MemlabError("no_project", "This conversation has no folder, so it belongs to no project.")
    return conversation.project


def bank(conversation: Conversation, _: str) -> CommandResult:
    project, data = _project(conversation), report.section(conversation).data
    known = sum(1 for _ in members.conversations(conversation.home, project.name))
    lines = [
        f"The bank is {project.name}.",
        f"Why: {project.why}.",
        f"It has {count(known, 'conversation')}, {count(data['notes'], 'note')} and {count(data['rules'], 'rule')}.",
        _state(conversation),
    ]
    return CommandResult("\n".join(lines), {**data, "conversations": known})


def share(conversation: Conversation, _: str) -> CommandResult:
    _project(conversation)
    return CommandResult(_state(conversation), report.section(conversation).data)


def switch(on: bool, conversation: Conversation, _: str) -> CommandResult:
    project, before = _project(conversation), conversation.settings.share
    if on and conversation.settings.project_off:
        raise MemlabError("project_off", "Memory is off for this whole project. `project on` turns it on.")
    check_writable(conversation, removing=True)
    upkeep.switch(conversation, project.name, on)
    done = upkeep.catch_up_soon(conversation, upkeep.LONGEST_WAIT if deadline.current.get() else None)
    lines = [f"Sharing is {'already' if before == on else 'now'} {'on' if on else 'off'} for {project.name}."]
    data = report.section(conversation).data
    if on:
        known = sum(member.is_open(project.name) for member in members.conversations(conversation.home, project.name))
        data = {**data, "conversations": known}
        lines += [f"Recall covers its {count(known, 'conversation')} and all later ones, from any host."]
        lines += [] if done else ["They are being indexed, the latest first; `status` counts those that are left."]
        lines += ["`share here off` keeps one conversation out."]
    else:
        lines += ["Each conversation recalls only itself, and your notes and rules."]
    return CommandResult("\n".join(lines), {**data, "changed": before != on})


def here(conversation: Conversation, word: str) -> CommandResult:
    check_writable(conversation, removing=True)
    out, before = not SCHEMA["share"].parse("share here", word), conversation.settings.private
    upkeep.keep_out(conversation, out)
    return CommandResult(_state(conversation), {**report.section(conversation).data, "changed": before != out})


def _state(conversation: Conversation) -> str:
    settings = conversation.settings
    if settings.private:
        return "This conversation is kept out of sharing: it reads no other, and none reads it."
    if settings.share:
        return f"The project has {in_force(conversation, 'share')}: its conversations recall each other."
    return f"The project has {in_force(conversation, 'share')}. `share on` lets its conversations recall each other."


_command = partial(Command, group="Project", standalone=True)
COMMANDS = [
    _command("bank", bank, "Show which project's bank this folder belongs to, and why."),
    _command("share", share, "Show whether this project's conversations recall each other."),
    _command(
        "share on",
        partial(switch, True),
        "Let this project's conversations recall each other, past ones too, from any host.",
        changes=True,
        confirm="Let every conversation of this project, in any host, recall what the others hold?",
    ),
    _command("share off", partial(switch, False), "Stop sharing. Notes and rules stay.", changes=True),
    _command(
        "share here",
        here,
        "Keep this conversation out of sharing, or let it back in.",
        "<on|off>",
        changes=True,
        standalone=False,
    ),
]
