"""The commands that show and change config.toml: the global settings, and those of a project."""

import time
from functools import partial
from typing import Any

from memlab.commands.switches import key_and_word
from memlab.commands.wording import shown
from memlab.core.config import combine
from memlab.core.conversation import Conversation
from memlab.core.extensions import Command
from memlab.core.settings import SCHEMA, Scope, Settings, keys, normal_key, setting_for
from memlab.core.types import CommandResult
from memlab.errors import MemlabError


def _place(conversation: Conversation, scope: Scope) -> str | None:
    """The name of the project; None for the global settings."""
    if scope == "global":
        return None
    if conversation.project is None:
        raise MemlabError("no_project", "This conversation has no workspace, and so no project.")
    return conversation.project.name


def _saved(conversation: Conversation, project: str | None) -> Settings:
    """What the file alone says."""
    config = conversation.home.config.layer
    return combine(config, config.projects.get(project) if project else None)


def _entry(settings: Settings, key: str) -> dict[str, Any]:
    value = getattr(settings, key)
    # The server's values may hold keys, and hosts log what a command prints.
    return {"value": sorted(value) if key == "t2_server" else value, "source": settings.sources.get(key, "default")}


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
    off = [name for name, layer in config.layer.projects.items() if layer.values.get("enabled") is False]
    problems = config.layer.all_problems
    lines = [
        f"Memory is {shown(saved.enabled)} for the project {project}"
        if project
        else f"Global settings, in {config.path}",
        *(f"Problem: {problem}" for problem in problems),
    ]
    for key in listed:
        lines += [f"{_line(saved, key):<32} {SCHEMA[key].help}", *_elsewhere(conversation, saved, key)]
    if off and not project and not rest:
        lines.append(f"Projects that are off: {', '.join(off)}")
    data = {"path": str(config.path), "project": project, "projects_off": off, "problems": problems}
    return CommandResult(
        "\n".join(lines),
        {**data, "settings": {key: _entry(saved, key) for key in listed}},
        "bad_settings_file" if problems else "ok",
    )


def _change(conversation: Conversation, scope: Scope, key: str, value: object) -> CommandResult:
    home, project = conversation.home, _place(conversation, scope)
    before = _saved(conversation, project)
    if value is not None or before.problems or before.sources.get(key) == ("project" if project else "config.toml"):
        home.config.update({key: value}, project)
    after = _saved(conversation, project)
    if project and after.project_off:  # its hooks write nothing, so only this keeps a later import out
        home.tombstones.pause(conversation.scopes[-1])
    elif project:
        home.tombstones.resume(conversation.scopes[-1], time.time())
    changed = getattr(before, key) != getattr(after, key)
    whose = f"The project {project}" if project else "The global setting"
    summary = f"{whose} {'now' if changed else 'still'} {'has' if project else 'is'} {_line(after, key)}."
    if project and key == "enabled":
        summary = f"Memory is {'now' if changed else 'still'} {shown(after.enabled)} for the project {project}."
        if after.project_off:
            summary += "\nNothing said in it is stored, now or by a later import. Its earlier records stay."
    return CommandResult(
        "\n".join([summary, *_elsewhere(conversation, after, key)]),
        {"key": key, **_entry(after, key), "changed": changed, "project": project},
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
