"""What names a stored conversation: the file in its folder that describes it, and its tag."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from memlab.store.files import digest, read_file

MANIFEST = "manifest.json"
TAG_LENGTH = 6


def read_manifest(folder: Path) -> dict[str, Any]:
    """Empty if it is missing or damaged. The conversation's next write makes it anew."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(read_file(folder / MANIFEST)))
    return {}


def lineage(manifest: dict[str, Any]) -> set[str]:
    """A conversation's own id, with those that it was forked from or has adopted."""
    return {manifest[key] for key in ("id", "parent", "adopted_from") if manifest.get(key)}


def tag_of(id: str, length: int = TAG_LENGTH) -> str:
    """A conversation's name as the origin of a hit in another."""
    return digest(id, length)
