"""Chooses the conversation that a command at the terminal acts on."""

from pathlib import Path

from memlab.cli.terminal import say
from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.home import Home
from memlab.transfer.sessions import manifests

_SHORTEST = 6  # characters that can stand for an id


def named(home: Home, start: str) -> str:
    """Return the id that is, or begins with, what was typed."""
    if home.folder_of(start).is_dir():
        return start
    ids = [id for id in manifests(home) if id.startswith(start)]
    if not ids or not start:
        raise unknown(start)
    if len(ids) > 1 or len(start) < _SHORTEST:
        message = tr(
            "{start!r} is too short: give more of the id, as in {id}. See `memlab sessions`.", start=start, id=ids[0]
        )
        raise MemlabError("unknown_session", message)
    return ids[0]


def unknown(id: str) -> MemlabError:
    return MemlabError("unknown_session", tr("No conversation has the id {id}. See `memlab sessions`.", id=repr(id)))


def latest_here(home: Home, changes: bool) -> str:
    """Return the latest conversation of this folder. A command that `changes` one must not guess among several."""
    stored = list(home.manifests())
    if not stored:
        message = tr(
            "Nothing has been recorded yet. `memlab install` puts memlab into a host, which records from its next "
            "start; `memlab import PATH` reads past transcripts."
        )
        raise MemlabError("no_session", message)
    cwd = Path.cwd().resolve()
    for place in (*map(str, (cwd, *cwd.parents)), None):
        here = {folder: manifest["id"] for folder, manifest in stored if manifest.get("workspace") == place}
        if here:
            break
    else:
        message = tr(
            "Nothing has been recorded in {folder}. Name a conversation of `memlab sessions` with --session.",
            folder=cwd,
        )
        raise MemlabError("no_session", message)
    latest: str = here[max(here, key=home.last_use)]
    if changes and len(here) > 1:
        message = tr(
            "This folder has {number} conversations. Name one; the latest is --session {id}",
            number=len(here),
            id=latest,
        )
        raise MemlabError("ambiguous_session", message)
    say(tr("Conversation {id}", id=latest), error=True)
    return latest
