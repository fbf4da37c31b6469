"""The commands that show and change config.toml: the global settings, and those of a project."""

import time
from functools import partial
from typing import Any

from memlab.commands.switches import key_and_word
from memlab.commands.wording import shown
from memlab.errors import MemlabError
from memlab.runtime.config import combine
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.runtime.project import Project, scope_of
from memlab.runtime.settings import SCHEMA, Scope, Settings, keys, normal_key, setting_for
from memlab.types import CommandResult


def _place(conversation: Conversation, scope: Scope) -> Project | None:
    """None for the global settings."""
    if scope == "global":
        return None
    if conversation.project is None:
        raise MemlabError("no_project", "This conversation has no workspace, and so no project.")
    return conversation.project


def _saved(conversation: Conversation, project: Project | None) -> Settings:
    """What the file alone says."""
    config = conversation.home.config.layer
    return combine(config, *(config.of_project(project) if project else ()))


def _entry(settings: Settings, key: str) -> dict[str, Any]:
    value = getattr(settings, key)
    # The server's values may hold keys, and hosts log what a command prints.
    return {
        "value": sorted(value) if key == "t2_server" and value else value,
        "source": settings.sources.get(key, "default"),
    }


def _line(settings: Settings, key: str) -> str:
    entry = _entry(settings, key)
    return f"{key} {shown(entry['value'])} ({entry['source']})"


def _elsewhere(conversation: Conversation, saved: Settings, key: str) -> list[str]:
    here = conversation.settings
    return [] if getattr(here, key) == getattr(saved, key) else [f"  in force here: {_line(here, key)}"]


def show(scope: Scope, conversation: Conversation, rest: str) -> CommandResult:
    if rest:
        setting_for(normal_key(rest), scope)
    project, config = _place(conversation, scope), conversation.home.config
    saved, listed = _saved(conversation, project), [normal_key(rest)] if rest else keys(scope)
    name, off = project and project.name, config.layer.switched_off(config.layer.projects)
    problems = config.layer.all_problems
    lines = [
        f"Memory is {shown(saved.enabled)} for the project {name}" if project else f"Global settings, in {config.path}",
        *(f"Problem: {problem}" for problem in problems),
    ]
    for key in listed:
        lines += [f"{_line(saved, key):<32} {SCHEMA[key].help}", *_elsewhere(conversation, saved, key)]
    if off and not project and not rest:
        lines.append(f"Projects that are off: {', '.join(off)}")
    data = {"path": str(config.path), "project": name, "projects_off": off, "problems": problems}
    return CommandResult(
        "\n".join(lines),
        {**data, "settings": {key: _entry(saved, key) for key in listed}},
        "bad_settings_file" if problems else "ok",
    )


def _switch(conversation: Conversation, project: Project, enabled: object) -> None:
    """Off is noted for the folder too, so that it outlasts a new remote and covers what lies below."""
    config, tombstones = conversation.home.config, conversation.home.tombstones
    if enabled is False:
        for name in {project.name, project.folder}:
            config.update({"enabled": False}, name)
            tombstones.pause(scope_of(name))  # its hooks write nothing, so only this keeps a later import out
        return
    if above := [name for name in config.layer.switched_off(project.names) if name not in project.own_names]:
        raise MemlabError("project_off", f"Memory is off for {above[0]}, which this lies in. Run `project on` there.")
    for name in project.own_names:
        if config.layer.switched_off([name]):
            config.update({"enabled": None}, name)
        tombstones.resume(scope_of(name), time.time())


def _change(conversation: Conversation, scope: Scope, key: str, value: object) -> CommandResult:
    project = _place(conversation, scope)
    name, before = project and project.name, _saved(conversation, project)
    if project and key == "enabled":
        _switch(conversation, project, value)
    if value is not None or before.problems or before.sources.get(key) == ("project" if project else "config.toml"):
        conversation.home.config.update({key: value}, name)
    after = _saved(conversation, project)
    changed = getattr(before, key) != getattr(after, key)
    whose = f"The project {name}" if project else "The global setting"
    summary = f"{whose} {'now' if changed else 'still'} {'has' if project else 'is'} {_line(after, key)}."
    if project and key == "enabled":
        summary = f"Memory is {'now' if changed else 'still'} {shown(after.enabled)} for the project {name}."
        if after.project_off:
            summary += "\nNothing said in it or below it is stored, now or by a later import. Earlier records stay."
    return CommandResult(
        "\n".join([summary, *_elsewhere(conversation, after, key)]),
        {"key": key, **_entry(after, key), "changed": changed, "project": name},
    )


def set_value(scope: Scope, conversation: Conversation, rest: str) -> CommandResult:
    key, word = key_and_word(rest)
    setting = setting_for(key, scope)
    if setting.type is dict:
        raise MemlabError("bad_value", f"{key} is a table. Edit [{key}] in {conversation.home.config.path}.")
    return _change(conversation, scope, key, setting.parse(key, word))


def unset_value(scope: Scope, conversation: Conversation, key: str) -> CommandResult:
    setting_for(key := normal_key(key), scope)
    return _change(conversation, scope, key, None)


def project_on(conversation: Conversation, _: str) -> CommandResult:
    """The project follows the global switch again, unless that is off."""
    return _change(conversation, "project", "enabled", None if _saved(conversation, None).enabled else True)


def project_off(conversation: Conversation, _: str) -> CommandResult:
    return _change(conversation, "project", "enabled", False)


def _question(scope: Scope, rest: str) -> str:
    key, word = key_and_word(rest)
    if key in ("share", "repo_files") and setting_for(key, scope).parse(key, word):
        return f"Turn {key} on for {'every' if scope == 'global' else 'this'} project? {SCHEMA[key].help}"
    return ""


_command = partial(Command, group="Settings", standalone=True)
COMMANDS = [
    _command("config", partial(show, "global"), "Show the global settings, or one of them.", "[key]"),
    _command("config show", partial(show, "global"), "The same as `config`.", "[key]"),
    _command(
        "config set",
        partial(set_value, "global"),
        "Set a value for every conversation.",
        "<key> <value>",
        confirm=partial(_question, "global"),
    ),
    _command("config unset", partial(unset_value, "global"), "Go back to the default.", "<key>"),
    _command("project", partial(show, "project"), "Show this project's name and settings."),
    _command("project on", project_on, "Record and recall in this project again."),
    _command("project off", project_off, "Switch memory off for this whole project: nothing is written for it."),
    _command(
        "project set",
        partial(set_value, "project"),
        "Set a value for this project.",
        "<key> <value>",
        confirm=partial(_question, "project"),
    ),
    _command("project unset", partial(unset_value, "project"), "Follow the global value again.", "<key>"),
]
