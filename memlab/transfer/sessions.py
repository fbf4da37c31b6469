"""Lists the stored conversations, and removes their folders."""

import os
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import Home
from memlab.runtime.manifest import MANIFEST, read_manifest
from memlab.sharing.members import Projects
from memlab.store import forgetting
from memlab.store.files import stat
from memlab.store.holders import remove
from memlab.store.records import Records

_HASHED = re.compile(r"_[0-9a-f]{32}")  # the name of a folder whose conversation's id is no plain name


class Stored(NamedTuple):
    id: str
    host: str | None
    project: str | None
    workspace: str | None
    records: int | None  # None if its database cannot be read
    bytes: int
    last_use: float  # its latest event, so an import does not make an old conversation look new


def manifests(home: Home, read: Callable[[str], dict[str, Any]] = read_manifest) -> dict[str, dict[str, Any]]:
    """Map each stored conversation's id to its manifest. If that is lost, it is empty and the folder's name serves."""
    found = {}
    sessions = str(home.sessions)
    for name in home.folder_names():
        manifest = read(f"{sessions}/{name}")
        if isinstance(manifest.get("id"), str):
            found[manifest["id"]] = manifest
        elif any((home.sessions / name / part).exists() for part in ("records.db", "spool")):
            found[name] = {}
    return found


def folder_of(home: Home, id: str) -> Path:
    """Find the folder for an id that `manifests` gave."""
    if _HASHED.fullmatch(id) and (home.sessions / id).is_dir():
        return home.sessions / id
    return home.folder_of(id)


def open_conversation(home: Home, id: str) -> Conversation:
    """Open a conversation by an id that `manifests` gave."""
    folder = folder_of(home, id)
    if folder != home.folder_of(id) and id not in home.conversations:
        nameless = home.conversations[id] = Conversation(home, id, folder)
        home.open_conversations.use(nameless)
    conversation = Conversation.of(home, id)
    conversation.refresh()
    return conversation


def listing(home: Home) -> list[Stored]:
    """Describe every conversation, the latest first."""
    projects = Projects(home)  # a manifest has the name that its project had when it was last written
    stored = [
        describe(home, id, manifest)._replace(project=projects.of(manifest)) for id, manifest in manifests(home).items()
    ]
    return sorted(stored, key=lambda one: -one.last_use)


def describe(home: Home, id: str, manifest: dict[str, Any]) -> Stored:
    folder = folder_of(home, id)
    size = folder_size(folder)
    store = Records(folder)
    records = None
    times: list[float | None] = []
    with suppress(MemlabError, sqlite3.Error, OSError):
        summary = forgetting.summary(store)
        records = summary.records
        spooled = filter(None, map(stat, store.spool.waiting()[-1:]))
        times = [summary.latest_event, summary.adopted_at, *(file.st_mtime for file in spooled)]
    return Stored(
        id=id,
        host=manifest.get("host"),
        project=manifest.get("project"),
        workspace=manifest.get("workspace"),
        records=records,
        bytes=size,
        last_use=max(filter(None, times), default=0) or Home.last_use(folder),
    )


def holding_receipts(home: Home, host: str) -> list[str]:
    """List the conversations of a host in which the model still sees receipts in place of results."""
    ids = []
    for folder, manifest in home.manifests():
        if manifest.get("host") == host:
            store = Records(folder)
            with suppress(MemlabError, sqlite3.Error, OSError), closing(store.db):
                if store.receipts.any_shown():
                    ids.append(manifest["id"])
    return ids


def discard_if_empty(conversation: Conversation) -> None:
    """Remove the folder of a conversation that has never had a record."""
    if conversation.folder.is_dir():
        with conversation.store.db.locked():
            if not conversation.store.position and not conversation.store.spool.waiting():
                remove_files(conversation, keep_control=True)
        remove_folder(conversation.folder)


def remove_files(conversation: Conversation, keep_control: bool = False) -> None:
    """The caller holds the write lock. The manifest goes last, so that what is half deleted stays listed."""
    control = conversation.control.layer
    # A resumed conversation must not start recording or sharing because its switches were deleted with it.
    if control.doubted or control.values.get("private") or control.values.get("enabled") is False:
        keep_control = True
    conversation.close()
    for path in sorted(conversation.folder.iterdir(), key=lambda path: path.name == MANIFEST):
        if path == conversation.store.spool.folder:  # a running host that meets our lock writes here meanwhile
            for waiting in path.iterdir():
                remove(waiting)
            with suppress(OSError):
                path.rmdir()
        elif path.suffix != ".lock" and not (keep_control and path == conversation.control.path):
            remove(path)


def remove_folder(folder: Path) -> None:
    """Call it once the locks are released, as Windows needs. A folder with a switch or with new records stays."""
    with suppress(OSError):
        if all(path.suffix == ".lock" or path.name == "control.json" for path in folder.iterdir()):
            for path in folder.glob("*.lock"):  # `doctor` would take one for the sign of a lost database
                path.unlink()
            folder.rmdir()


def folder_size(folder: str | Path) -> int:
    total = 0
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            try:
                if entry.is_dir(follow_symlinks=False):
                    total += folder_size(entry.path)
                else:
                    total += entry.stat().st_size
            except OSError:  # a running host has just removed it
                continue
    return total
