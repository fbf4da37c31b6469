"""Groups the stored conversations by project, under the names that people know them by."""

import re
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memlab.console.timeline import shortened
from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.runtime.faults import Fault, Faults
from memlab.runtime.home import Home
from memlab.runtime.manifest import read_manifest
from memlab.store.records import Records
from memlab.transfer.sessions import Stored, listing, open_conversation

_TITLE = 140  # characters
_LISTED = 6  # conversations of each project, until the user asks for all


class Entry(NamedTuple):
    stored: Stored
    title: str
    enabled: bool


class Group(NamedTuple):
    project: str  # empty for conversations that have no folder
    name: str
    entries: list[Entry]  # latest first
    total: int


class Trouble(NamedTuple):
    id: str
    title: str
    readable: bool
    faults: list[Fault]
    problems: tuple[str, ...]


def title(conversation: Conversation) -> str:
    """Return the start of its first prompt. A damaged store must still be listed, so this does not fail."""
    with suppress(MemlabError, sqlite3.Error, OSError):
        conversation.refresh()
        first = conversation.store.first_prompt()
        if first:
            words = " ".join(conversation.store.text(first.seq, 0, 4 * _TITLE).split())
            return shortened(words, _TITLE)
    return ""


def holder_of(home: Home, store: Records) -> Conversation:
    folder = store.db.path.parent
    return open_conversation(home, read_manifest(folder).get("id", folder.name))


def has_damaged_manifest(folder: Path) -> bool:
    return not isinstance(read_manifest(folder).get("id"), str)


def project_name(project: str) -> str:
    """Drop the parts of a project's name that only make it unique."""
    return re.sub(r"^\w+::|@[0-9a-f]{8}$", "", project)


def groups(home: Home, stored: list[Stored], opened: str | None) -> list[Group]:
    """List every project with its latest conversations, or the `opened` one with all of them."""
    by_project: dict[str, list[Stored]] = {}
    for one in stored:
        by_project.setdefault(one.project or "", []).append(one)
    most = None if opened else _LISTED
    return [
        Group(project, project_name(project), [_entry(home, one) for one in members[:most]], len(members))
        for project, members in by_project.items()
        if opened in (None, project or "-")
    ]


def troubles(home: Home) -> list[Trouble]:
    found = []
    for one in listing(home):
        conversation = Conversation.of(home, one.id)
        faults, problems = conversation.faults.all(), conversation.control.layer.problems
        if faults or problems or one.records is None:
            found.append(Trouble(one.id, title(conversation), one.records is not None, faults, tuple(problems)))
    return found


def by_kind(faults: Faults) -> list[Fault]:
    """List each kind of fault once, with its count, the latest first."""
    kinds: dict[tuple[str, str], Fault] = {}
    for fault in reversed(faults.all()):
        kind = (fault.where, fault.message)
        if kind in kinds:
            seen = kinds[kind]
            fault = seen._replace(times=seen.times + fault.times, lost=seen.lost + fault.lost)
        kinds[kind] = fault
    return list(kinds.values())


def _entry(home: Home, one: Stored) -> Entry:
    conversation = Conversation.of(home, one.id)
    return Entry(one, title(conversation), conversation.settings.enabled)
