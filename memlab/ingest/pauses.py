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


def follow_switches(conversation: Conversation, on_since: float | None = None) -> dict[str, list[Span]]:
    """Bring the pauses in line with the settings, which may have been edited by hand. Return them by scope.

    `on_since` is the earliest time at which memory is known to have been on again. By default that is now.
    """
    home, settings, project = conversation.home, conversation.settings, conversation.project
    config, now = home.config.layer, time.time()
    edited = home.config.modified or now
    host = conversation.manifest.get("host")
    switches = {EVERYWHERE: (config.values.get("enabled") is False, edited)}
    for name in project.names if project else ():
        switches[scope_of(name)] = bool(config.switched_off([name])), edited
    if "form" in conversation.manifest:
        switches[pauses.form_scope(host)] = conversation.manifest["form"].get("enabled") is False, now
    own = pauses.conversation_scope(conversation.id)
    switches[own] = False, on_since or now
    if conversation.control.layer.values.get("enabled") is False:
        switches[own] = True, conversation.control.modified
    elif _needs_own_pause(conversation):
        switches[own] = True, now

    known = home.tombstones.pauses(*switches)
    if settings.held:  # what the files say is not known
        return known
    changed = [pauses.update(home, scope, known[scope], *switches[scope], HOOK_TIMEOUT) for scope in switches]
    if project and not settings.project_off and config.values.get("enabled") is False:
        # The file itself may let a project in, with no command to note it.
        pauses.let_in(home, scope_of(project.name), [EVERYWHERE], conversation.layers.project_is_let_in, edited)
    return home.tombstones.pauses(*known) if any(changed) else known


def off_since(conversation: Conversation) -> float:
    """Note that memory is off, and return since when. Where no file dates the switch, that may be any time."""
    known = follow_switches(conversation)
    if _needs_own_pause(conversation):
        return BEGINNING
    return min((span.start for spans in known.values() for span in spans if span.open), default=BEGINNING)


def said_while_on(conversation: Conversation, rows: Sequence[Row], undated: Collection[str]) -> list[Row]:
    """Keep the rows whose time lies in no pause. An undated event is being said now, while memory is on."""
    on_since = _prompt_time(rows)
    known = follow_switches(conversation, on_since)
    known.pop(pauses.form_scope(conversation.manifest.get("host")), None)
    narrow = [pauses.conversation_scope(conversation.id), *_project_scopes(conversation)]
    barred = pauses.barred(conversation.home, known, narrow, on_since)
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


def _needs_own_pause(conversation: Conversation) -> bool:
    """Whether it is off in a way that a later import could not tell from the pauses of the home and its project."""
    settings, project, workspace = conversation.settings, conversation.project, conversation.workspace
    if settings.run_switch:
        return True
    if settings.enabled:
        return False
    if conversation.manifest.get("form", {}).get("enabled") is False:
        return True
    if not settings.project_off or project is None or workspace is None:
        return False
    # A worktree or a clone may be deleted, and then nothing ties its transcripts to the project.
    in_main_folder = project.top is not None and workspace.is_relative_to(project.top)
    return not (in_main_folder and conversation.home.config.layer.switched_off([project.folder]))


def _prompt_time(rows: Sequence[Row]) -> float:
    """The time of the prompt that is being sent now, if there is one. The rows before it may be from an `off` run."""
    now = time.time()
    if rows and rows[-1]["kind"] == "user" and not rows[-1]["agent"] and now - _JUST_NOW < rows[-1]["at"] < now:
        return float(rows[-1]["at"])
    return now
