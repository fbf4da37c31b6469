"""Which conversation a command at the terminal acts on."""

from pathlib import Path

from memlab.cli.terminal import say
from memlab.errors import MemlabError
from memlab.runtime.home import Home

_SHORTEST = 6  # characters that can stand for an id


def named(home: Home, start: str) -> str:
    """The id that is, or begins with, what was typed."""
    if home.folder_of(start).is_dir():
        return start
    ids: list[str] = [manifest["id"] for _, manifest in home.manifests() if manifest["id"].startswith(start)]
    if not (ids and start):
        raise unknown(start)
    if len(ids) > 1 or len(start) < _SHORTEST:
        raise MemlabError(
            "unknown_session", f"{start!r} is too short: give more of the id, as in {ids[0]}. See `memlab sessions`."
        )
    return ids[0]


def unknown(id: str) -> MemlabError:
    return MemlabError("unknown_session", f"No conversation has the id {id!r}. See `memlab sessions`.")


def latest_here(home: Home, changes: bool) -> str:
    """The latest conversation of this folder. A command that `changes` one is not left to guess among several."""
    if not (stored := list(home.manifests())):
        raise MemlabError(
            "no_session",
            "Nothing has been recorded yet. `memlab install` puts memlab into a host, which records from its next "
            "start; `memlab import PATH` reads past transcripts.",
        )
    cwd = Path.cwd().resolve()
    for place in (*map(str, (cwd, *cwd.parents)), None):
        if here := {folder: manifest["id"] for folder, manifest in stored if manifest.get("workspace") == place}:
            break
    else:
        raise MemlabError(
            "no_session",
            f"Nothing has been recorded in {cwd}. Name a conversation of `memlab sessions` with --session.",
        )
    latest: str = here[max(here, key=home.last_use)]
    if changes and len(here) > 1:
        raise MemlabError(
            "ambiguous_session",
            f"This folder has {len(here)} conversations. Name one; the latest is --session {latest}",
        )
    say(f"Conversation {latest}", error=True)
    return latest
