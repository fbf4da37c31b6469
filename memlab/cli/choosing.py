"""Chooses the conversation that a command at the terminal acts on."""

from contextlib import suppress
from pathlib import Path

from memlab.cli.terminal import say
from memlab.errors import MemlabError
from memlab.finding.names import ids_meant, only_id
from memlab.i18n import tr
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import Home
from memlab.transfer.sessions import manifests


def named(home: Home, name: str) -> str:
    """Return the id of the conversation that was named by its id, the start of that, or its tag."""
    if home.folder_of(name).is_dir():
        return name
    return only_id(name, ids_meant(name, manifests(home)))


def holder_of(asker: Conversation, ref: str) -> str:
    """Return the conversation that has a record: the one of its tag, this folder's latest, or one of this project."""
    from memlab.finding.lookup import records_named
    from memlab.finding.reach import Reach

    if ":" not in ref:
        with suppress(MemlabError):
            latest = _latest_here(asker.home, changes=False)
            if Conversation.of(asker.home, latest).store.by_ref(ref):
                return _announced(latest)
    with Reach.of_user(asker) as reach:
        for found in records_named(reach, ref):
            return _announced(found.conversation.id) if found.conversation else asker.id
    return latest_here(asker.home, changes=False)


def latest_here(home: Home, changes: bool) -> str:
    return _announced(_latest_here(home, changes))


def _announced(id: str) -> str:
    say(tr("Conversation {id}", id=id), error=True)
    return id


def _latest_here(home: Home, changes: bool) -> str:
    """Return the latest conversation of this folder. A command that `changes` one must not guess among several."""
    stored = list(home.manifests())
    if not stored:
        message = tr(
            "Nothing has been recorded yet. `memlab install` puts memlab into a host, which records from its next "
            "start; `memlab import PATH` reads past transcripts."
        )
        raise MemlabError("no_session", message)
    made_here = [(folder, manifest) for folder, manifest in stored if not manifest.get("machine")]
    cwd = Path.cwd().resolve()
    for place in (*map(str, (cwd, *cwd.parents)), None):
        here = {folder: manifest["id"] for folder, manifest in made_here if manifest.get("workspace") == place}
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
    return latest
