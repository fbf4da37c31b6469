"""Notes each switch that a conversation meets, and tells which of its events were said while memory was off."""

import time
from collections.abc import Collection, Sequence
from pathlib import Path

from memlab.ingest.rows import Row
from memlab.runtime import pauses
from memlab.runtime.conversation import Conversation
from memlab.runtime.project import scope_of
from memlab.runtime.writer import HOOK_TIMEOUT
from memlab.store.tombstones import BEGINNING, EVERYWHERE, Span

_JUST_NOW = 60.0  # seconds within which an unanswered prompt is the one that the running hook is about


def follow_switches(conversation: Conversation, now: float | None = None) -> dict[str, list[Span]]:
    """Bring the pauses in line with the settings, which may have been edited by hand. Return them by scope.

    `now` is the time of the step, which dates a switch where no file does.
    """
    home, settings, project = conversation.home, conversation.settings, conversation.project
    config, now = home.config.layer, now or time.time()
    edited = home.config.modified or now
    switches = {EVERYWHERE: (config.values.get("enabled") is False, edited)}
    for name in project.names if project else ():
        switches[scope_of(name)] = bool(config.switched_off([name])), edited
    if "form" in conversation.manifest:
        form_off = conversation.manifest["form"].get("enabled") is False
        switches[pauses.form_scope(conversation.manifest.get("host"))] = form_off, now
    own = pauses.conversation_scope(conversation.id)
    known = home.tombstones.pauses(*switches, own)
    if settings.held:  # what the files say is not known
        return known

    if conversation.control.layer.values.get("enabled") is False:
        switches[own] = True, conversation.control.modified
    elif _may_lose_its_project(conversation):
        spans = (span for scope in _project_scopes(conversation) for span in known[scope])
        switches[own] = True, min((span.start for span in spans if span.open), default=edited)
    else:
        switches[own] = _is_off_for_now(conversation), now
    changed = [pauses.update(home, scope, known[scope], *switches[scope], HOOK_TIMEOUT) for scope in switches]
    if project and not settings.project_off and config.values.get("enabled") is False:
        # The file itself may let a project in, with no command to note it.
        pauses.let_in(home, scope_of(project.name), [EVERYWHERE], conversation.layers.project_is_let_in, edited)
    return home.tombstones.pauses(*known) if any(changed) else known


def off_since(conversation: Conversation, rows: Sequence[Row]) -> float:
    """Note that memory is off, and return since when. Where no file dates the switch, that may be any time."""
    known = follow_switches(conversation, _step_time(rows))
    if _is_off_for_now(conversation):
        return BEGINNING
    return min((span.start for spans in known.values() for span in spans if span.open), default=BEGINNING)


def said_while_on(conversation: Conversation, rows: Sequence[Row], undated: Collection[str]) -> list[Row]:
    """Keep the rows whose time lies in no pause. An undated event is being said now, while memory is on."""
    if not conversation.home.tombstones.exists():  # memory has never been off
        return list(rows)
    now = _step_time(rows)
    known = follow_switches(conversation, now)
    known.pop(pauses.form_scope(conversation.manifest.get("host")), None)
    narrow = [pauses.conversation_scope(conversation.id), *_project_scopes(conversation)]
    barred = pauses.barred(conversation.home, known, narrow, now)
    return [row for row in rows if row["event_id"] in undated or not any(span.holds(row["at"]) for span in barred)]


def said_in_open_projects(conversation: Conversation, rows: Sequence[Row], folders: dict[str, str]) -> list[Row]:
    """Drop the rows from another project's folder if that project is off, or was then. `folders` is by event id."""
    home, barred = conversation.home, {}
    for folder in set(folders.values()) - {conversation.manifest.get("workspace")}:
        project = conversation.layers.project_at(Path(folder))
        barred[folder] = pauses.barred(home, home.tombstones.pauses(*project.scopes), (), time.time())
        if home.config.layer.switched_off(project.names):
            barred[folder].append(Span(float("-inf"), float("inf")))
    if not any(barred.values()):
        return list(rows)

    def is_barred(row: Row) -> bool:
        return any(span.holds(row["at"]) for span in barred.get(folders.get(row["event_id"], ""), ()))

    return [row for row in rows if not is_barred(row)]


def project_was_off_since(conversation: Conversation, at: float) -> bool:
    spans = conversation.home.tombstones.pauses(*_project_scopes(conversation)).values()
    return any(span.end > at for some in spans for span in some)


def _project_scopes(conversation: Conversation) -> list[str]:
    return conversation.project.scopes if conversation.project else []


def _is_in_off_project(conversation: Conversation) -> bool:
    project = conversation.project
    return bool(project and conversation.home.config.layer.switched_off(project.names))


def _may_lose_its_project(conversation: Conversation) -> bool:
    """Whether it is in a worktree or a clone of a project that is off. Once that is deleted, an import cannot tell."""
    project, workspace = conversation.project, conversation.workspace
    if not (project and workspace and _is_in_off_project(conversation)):
        return False
    in_main_folder = project.top is not None and workspace.is_relative_to(project.top)
    return not (in_main_folder and conversation.home.config.layer.switched_off([project.folder]))


def _is_off_for_now(conversation: Conversation) -> bool:
    """Whether it is off by something that only its hooks know: the run, the host's form, or where the agent went."""
    settings = conversation.settings
    if settings.run_switch:
        return True
    if settings.project_off:
        return not _is_in_off_project(conversation)
    return not settings.enabled and conversation.manifest.get("form", {}).get("enabled") is False


def _step_time(rows: Sequence[Row]) -> float:
    """Return the time of the prompt that is being sent, or else now. The rows before it may be from another run."""
    now = time.time()
    if rows and rows[-1]["kind"] == "user" and not rows[-1]["agent"] and now - _JUST_NOW < rows[-1]["at"] < now:
        return float(rows[-1]["at"])
    return now
