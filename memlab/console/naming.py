"""Gives conversations and projects the names that people know them by."""

import re
from contextlib import suppress

from memlab.finding.indexes import UNREADABLE
from memlab.finding.listing import title_of
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import Home
from memlab.runtime.manifest import read_manifest
from memlab.store.records import Records
from memlab.transfer.sessions import open_conversation


def title(conversation: Conversation) -> str:
    """A damaged store must still be listed, so this does not fail."""
    with suppress(*UNREADABLE):
        return title_of(conversation)
    return ""


def project_name(project: str) -> str:
    """Drop the parts of a project's name that only make it unique."""
    return re.sub(r"^\w+::|@[0-9a-f]{8}$", "", project)


def folder_of_paths(conversation: Conversation) -> str:
    """Name the folder that the paths in its records lie in, which may be on another machine."""
    manifest = conversation.manifest
    return str(manifest.get("remote_workspace") or manifest.get("workspace") or "")


def holder_of(home: Home, store: Records) -> Conversation:
    folder = store.db.path.parent
    return open_conversation(home, read_manifest(folder).get("id", folder.name))
