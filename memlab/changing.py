"""The one way to change a setting. Every switch command is an alias of `change_setting`."""

import time
from typing import Any

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.ingest.pauses import follow_switches
from memlab.runtime import pauses
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Write
from memlab.runtime.project import Project, scope_of
from memlab.runtime.settings import Scope, setting_for
from memlab.store.tombstones import EVERYWHERE
from memlab.types import CommandResult
from memlab.wording import OWN_SOURCE, setting_line


def change_setting(conversation: Conversation, scope: Scope, key: str, value: Any) -> None:
    """Set a key for the conversation, its project or everything, and do what follows from it. None unsets the key."""
    setting = setting_for(key, scope)
    if value is not None:
        value = setting.check(key, value)
    conversation.policy.require(Write.STATE if scope == "conversation" else Write.CONTROL)
    project = project_of(conversation) if scope == "project" else None
    checks = conversation.hooks.call("memlab_check_setting", scope=scope, key=key, value=value)
    checks.require_success()
    for refusal in checks.results:
        raise refusal

    if scope == "conversation" and key == "enabled":
        _switch_conversation(conversation, value)
    elif scope == "conversation":
        _update_control(conversation, key, value)
    elif project and key == "enabled":
        _switch_project(conversation, project, value)
    elif key == "enabled":
        _switch_everything(conversation, value)
    elif project:
        for name in project.former:
            if not conversation.home.projects.is_in_use(name):
                conversation.home.config.update({key: None}, name)
        conversation.home.config.update({key: value}, project.name)
    else:
        conversation.home.config.update({key: value})
    if project:
        conversation.home.projects.keep(project)
    conversation.hooks.call("memlab_setting_changed", scope=scope, key=key).require_success()


def in_force(conversation: Conversation, key: str, understood: str = OWN_SOURCE) -> str:
    return setting_line(conversation.settings, key, understood)


def change(conversation: Conversation, key: str, value: object, done: str = "") -> CommandResult:
    """Set a key for this conversation (None unsets it), and say what is in force afterwards."""
    change_setting(conversation, "conversation", key, value)
    now, setting = getattr(conversation.settings, key), in_force(conversation, key)
    if value is not None and now != value:
        raise MemlabError("overridden", tr("Saved, but it has no effect for now: {setting}.", setting=setting))
    return CommandResult(done or tr("This conversation now has {setting}.", setting=setting), {key: now})


def project_of(conversation: Conversation) -> Project:
    if conversation.project is None:
        raise MemlabError("no_project", tr("This conversation has no workspace, and so no project."))
    return conversation.project


def _update_control(conversation: Conversation, key: str, value: Any) -> None:
    conversation.control.update({key: value})
    conversation.manifest.save()


def _switch_conversation(conversation: Conversation, enabled: bool | None) -> None:
    """`on` is saved only where it has a wider `off` to override. Otherwise the wider setting holds."""
    wider_offs = conversation.layers.wider_offs
    if enabled and not wider_offs:
        enabled = None
    if enabled is False:  # first, so that it holds whatever fails below
        _update_control(conversation, "enabled", False)
    if wider_offs:
        follow_switches(conversation)
        scope = pauses.conversation_scope(conversation.id)
        pauses.let_in(conversation.home, scope, wider_offs, bool(enabled), time.time())
    _update_control(conversation, "enabled", enabled)
    follow_switches(conversation)


def _switch_project(conversation: Conversation, project: Project, enabled: bool | None) -> None:
    """Off is noted for the folder too, so that it outlasts a new remote and covers what lies below."""
    home, config = conversation.home, conversation.home.config
    if enabled is False:
        for name in dict.fromkeys([project.name, project.folder]):
            config.update({"enabled": False}, name)
            pauses.set_paused(home, scope_of(name), True, time.time())
        return
    for name in config.layer.switched_off(project.names):
        if name not in project.own_names:
            message = tr("Memory is off for {project}, which this lies in. Run `project on` there.", project=name)
            raise MemlabError("project_off", message)
    for name in project.own_names:
        if config.layer.switched_off([name]):
            pauses.set_paused(home, scope_of(name), True, config.modified)  # it may have been switched off by hand
    for name in project.own_names:
        config.update({"enabled": None}, name)
        pauses.set_paused(home, scope_of(name), False, time.time())
    if config.layer.values.get("enabled") is False:
        pauses.set_paused(home, EVERYWHERE, True, config.modified)
        pauses.let_in(home, scope_of(project.name), [EVERYWHERE], bool(enabled), time.time())
        config.update({"enabled": enabled}, project.name)


def _switch_everything(conversation: Conversation, enabled: bool | None) -> None:
    """Each `off` ends the exceptions that were made to the one before."""
    home, config = conversation.home, conversation.home.config
    if config.layer.values.get("enabled") is False:  # it may have been switched off by hand
        pauses.set_paused(home, EVERYWHERE, True, config.modified)
    config.update({"enabled": enabled})
    for name, layer in config.layer.projects.items():
        if layer.values.get("enabled"):
            config.update({"enabled": None}, name)
    now = time.time()
    pauses.set_paused(home, EVERYWHERE, False, now)
    pauses.set_paused(home, EVERYWHERE, enabled is False, now)
