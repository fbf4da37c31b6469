"""Which events a tombstone bars: those of the conversation that left it, and copies of them.

Callers may count ids from 1 in each conversation, so a tombstone reaches unrelated conversations only if its id is one
that no counter makes.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from memlab.runtime.conversation import Conversation
from memlab.runtime.manifest import read_manifest
from memlab.store.locks import TIMEOUT
from memlab.store.tombstones import Content

_SWITCH = re.compile(r"(?=[a-z][0-9A-Z]|[0-9][a-zA-Z]|[A-Z][0-9])")
_HEX = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{12,}", re.IGNORECASE)
_MOST_ANCESTORS = 100
_ANY_TEXT = "\0any text"


def is_unique_id(event_id: str) -> bool:
    """Whether the id looks random: a UUID, a long hash, or a run that keeps switching between digits and letters."""
    if any(len(set(run)) >= 6 for run in _HEX.findall(event_id)):  # a padded counter has fewer different digits
        return True
    return any(len(_SWITCH.findall(run)) >= 4 for run in re.findall(r"[a-zA-Z0-9]{12,}", event_id))


def add(conversation: Conversation, contents: Iterable[Content], timeout: float = TIMEOUT) -> None:
    conversation.home.tombstones.add(_keys(conversation.id, contents), timeout)


def remove(conversation: Conversation, contents: Iterable[Content]) -> None:
    listed = list(contents)
    conversation.home.tombstones.remove([*_keys(conversation.id, listed), *listed])


def refused(conversation: Conversation, contents: Sequence[Content], source_id: str | None = None) -> set[str]:
    """Return the ids of those events that must not be stored here. `source_id` names where they are copied from."""
    tombstones = conversation.home.tombstones
    if not contents or not tombstones.exists():
        return set()
    ids = {content: content[0] for content in contents}  # by the key of each tombstone that would bar them
    for owner in _lineage(conversation, source_id):
        for event_id, text in contents:
            ids[_scoped(owner, event_id), text] = event_id
            ids[_scoped(owner, event_id), _ANY_TEXT] = event_id
    return {ids[key] for key in tombstones.among(list(ids))}


def _keys(owner: str, contents: Iterable[Content]) -> Iterator[Content]:
    for event_id, text in contents:
        if is_unique_id(event_id):
            yield event_id, text
            yield _scoped(owner, event_id), _ANY_TEXT  # a fork's transcript may hold only a preview of the text
        else:
            yield _scoped(owner, event_id), text


def _scoped(owner: str, event_id: str) -> str:
    return f"{owner}\0{event_id}"


def _lineage(conversation: Conversation, source_id: str | None) -> Collection[str]:
    """List the conversation, and all that it descends from by forks and adoptions."""
    found = {conversation.id}
    waiting = [source_id, conversation.manifest.get("parent"), conversation.manifest.get("adopted_from")]
    while waiting and len(found) < _MOST_ANCESTORS:
        id = waiting.pop()
        if isinstance(id, str) and id not in found:
            found.add(id)
            manifest = read_manifest(conversation.home.folder_of(id))
            waiting += [manifest.get("parent"), manifest.get("adopted_from")]
    return found
