"""Finds the conversation that the user means by an id, its start or a tag."""

import re
from collections.abc import Iterable

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.home import Home
from memlab.runtime.manifest import TAG_LENGTH, read_manifest, tag_of

_SHORTEST = 6  # characters that can stand for an id
_TAG = re.compile(rf"([0-9a-f]{{{TAG_LENGTH},}})(?::\S+)?")


def stored_ids(home: Home) -> list[str]:
    """List the ids of all conversations, reading only the manifests of those whose folder has another name."""
    ids = []
    for name in home.folder_names():
        if name.startswith("_"):
            ids.append(read_manifest(home.sessions / name).get("id", name))
        else:
            ids.append(name)
    return ids


def ids_meant(name: str, ids: Iterable[str]) -> list[str]:
    """Pick the ids that a name may mean: an id, its start, a tag, or a hit's id with its tag."""
    name = name.strip("[]#\"'`,")
    ids = list(ids)
    if name in ids:
        return [name]
    meant = [id for id in ids if name and id.startswith(name)]
    tagged = _TAG.fullmatch(name.lower())
    if tagged:
        meant += [id for id in ids if tag_of(id, len(tagged[1])) == tagged[1] and id not in meant]
    return meant


def only_id(name: str, meant: list[str]) -> str:
    """Return the one id that was meant, or raise an error that says why there is none."""
    if not meant:
        message = tr("No conversation has the id {id}. See `memlab sessions`.", id=f"{name!r:.80}")
        raise MemlabError("unknown_session", message)
    if len(meant) > 1 or (len(name) < _SHORTEST and name != meant[0]):
        message = tr(
            "{start!r} is too short: give more of the id, as in {id}. See `memlab sessions`.", start=name, id=meant[0]
        )
        raise MemlabError("unknown_session", message)
    return meant[0]
