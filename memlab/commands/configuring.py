"""The commands that show and change config.toml: the global settings, and those of a project."""

from functools import partial
from typing import Any

from memlab.changing import change_setting, project_of
from memlab.commands.switches import key_and_word, question_for
from memlab.errors import MemlabError
from memlab.i18n import tr, translatable
from memlab.runtime.config import combine
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.runtime.settings import SCHEMA, Scope, Settings, keys, normal_key, setting_for
from memlab.types import CommandResult
from memlab.wording import setting_line

_SOURCES = {"global": "config.toml", "project": "project"}  # by scope


def _saved(conversation: Conversation, scope: Scope) -> Settings:
    """Return what the file alone says."""
    config = conversation.home.config.layer
    if scope == "global":
        return combine(config)
    return combine(config, *config.of_project(project_of(conversation)))


def _project_name(conversation: Conversation, scope: Scope) -> str | None:
    return None if scope == "global" else project_of(conversation).name


def _overridden(conversation: Conversation, saved: Settings, key: str) -> list[str]:
    here = conversation.settings
    if getattr(here, key) == getattr(saved, key):
        return []
    return ["  " + tr("in force here: {setting}", setting=setting_line(here, key))]


def show(scope: Scope, conversation: Conversation, rest: str) -> CommandResult:
    listed = keys(scope)
    if rest:
        listed = [normal_key(rest)]
        setting_for(listed[0], scope)
    config, saved, name = conversation.home.config, _saved(conversation, scope), _project_name(conversation, scope)
    off, problems = config.layer.switched_off(config.layer.projects), config.layer.all_problems
    if name is None:
        lines = [tr("Global settings, in {path}", path=config.path)]
    elif saved.enabled:
        lines = [tr("Memory is on for the project {project}", project=name)]
    else:
        lines = [tr("Memory is off for the project {project}", project=name)]
    lines += [tr("Problem: {problem}", problem=problem) for problem in problems]
    for key in listed:
        lines += [f"{setting_line(saved, key):<32} {tr(SCHEMA[key].help)}", *_overridden(conversation, saved, key)]
    if off and name is None and not rest:
        lines.append(tr("Projects that are off: {projects}", projects=", ".join(off)))
    data: dict[str, Any] = {"path": str(config.path), "project": name, "projects_off": off, "problems": problems}
    data["settings"] = {key: saved.entry(key) for key in listed}
    return CommandResult("\n".join(lines), data, "bad_settings_file" if problems else "ok")


# By the scope (or the project's switch), and by whether the value has changed.
_SUMMARIES = {
    ("global", True): translatable("The global setting now is {setting}."),
    ("global", False): translatable("The global setting still is {setting}."),
    ("project", True): translatable("The project {project} now has {setting}."),
    ("project", False): translatable("The project {project} still has {setting}."),
    ("on", True): translatable("Memory is now on for the project {project}."),
    ("on", False): translatable("Memory is still on for the project {project}."),
    ("off", True): translatable("Memory is now off for the project {project}."),
    ("off", False): translatable("Memory is still off for the project {project}."),
}


def _change(conversation: Conversation, scope: Scope, key: str, value: object) -> CommandResult:
    before = _saved(conversation, scope)
    change_setting(conversation, scope, key, value)
    with conversation.home.config.users_language():  # which may be what has changed
        return _report(conversation, scope, key, before)


def _report(conversation: Conversation, scope: Scope, key: str, before: Settings) -> CommandResult:
    after, name = _saved(conversation, scope), _project_name(conversation, scope)
    changed = getattr(before, key) != getattr(after, key)
    what: str = scope
    if (scope, key) == ("project", "enabled"):
        what = "on" if after.enabled else "off"
    lines = [tr(_SUMMARIES[what, changed], project=name, setting=setting_line(after, key, understood=_SOURCES[scope]))]
    if what == "off" and after.project_off:
        lines.append(tr("Nothing said in it or below it is stored, now or by a later import. Earlier records stay."))
    lines += _overridden(conversation, after, key)
    return CommandResult("\n".join(lines), {"key": key, **after.entry(key), "changed": changed, "project": name})


def set_value(scope: Scope, conversation: Conversation, rest: str) -> CommandResult:
    key, word = key_and_word(rest)
    setting = setting_for(key, scope)
    if setting.type in (dict, list):
        message = tr("{key} holds several values. Edit it in {path}.", key=key, path=conversation.home.config.path)
        raise MemlabError("bad_value", message)
    return _change(conversation, scope, key, setting.parse(key, word))


def unset_value(scope: Scope, conversation: Conversation, key: str) -> CommandResult:
    return _change(conversation, scope, normal_key(key), None)


def switch_project(on: bool, conversation: Conversation, _: str) -> CommandResult:
    return _change(conversation, "project", "enabled", on)


_command = partial(Command, group=translatable("Settings"), standalone=True)
COMMANDS = [
    _command("config", partial(show, "global"), translatable("Show the global settings, or one of them."), "[key]"),
    _command("config show", partial(show, "global"), translatable("The same as `config`."), "[key]"),
    _command(
        "config set",
        partial(set_value, "global"),
        translatable("Set a value for every conversation."),
        "<key> <value>",
        confirm=partial(question_for, "global"),
    ),
    _command("config unset", partial(unset_value, "global"), translatable("Go back to the default."), "<key>"),
    _command("project", partial(show, "project"), translatable("Show this project's name and settings.")),
    _command("project on", partial(switch_project, True), translatable("Record and recall in this project again.")),
    _command(
        "project off",
        partial(switch_project, False),
        translatable("Switch memory off for this whole project: nothing said in it is stored."),
    ),
    _command(
        "project set",
        partial(set_value, "project"),
        translatable("Set a value for this project."),
        "<key> <value>",
        confirm=partial(question_for, "project"),
    ),
    _command("project unset", partial(unset_value, "project"), translatable("Follow the global value again."), "<key>"),
]
