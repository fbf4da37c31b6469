"""Removes memlab's files from its home. MEMLAB_HOME may name a folder that holds other things, and those stay."""

import json
from contextlib import suppress
from pathlib import Path

from memlab.core.home import Home
from memlab.transfer.sessions import remove

_FILES = (
    "tombstones.db",
    "tombstones.db-*",
    "tombstones.lock",
    "tombstones.v*.kept",
    "notes.db",
    "notes.db-*",
    "notes.lock",
    "notes.v*.kept",
    "notes/" + "[0-9a-f]" * 12 + "/MEMORY.md",
    "damaged/" + "[0-9]" * 8 + "-" + "[0-9]" * 6 + "-????",
    "faults.jsonl",
    "config.lock",
)
_IN_A_CONVERSATION = ("records.db", "write.lock", "control.lock")


def own_paths(home: Home) -> list[Path]:
    paths = [folder for folder in home.path.glob("sessions/*") if _is_conversation(folder)]
    paths += [path for pattern in _FILES for path in home.path.glob(pattern)]
    config = home.config.layer
    if home.config.path.exists() and not config.all_problems:  # one that we cannot read may be another program's
        paths.append(home.config.path)
    return paths


def wipe(home: Home) -> list[Path]:
    """Closes the home. Returns what is left in it."""
    paths = own_paths(home)
    home.close()
    for path in paths:
        remove(path)
    emptied = {folder for path in paths for folder in path.parents if folder.is_relative_to(home.path)}
    for folder in sorted({*emptied, home.path / "sessions", home.path}, reverse=True):
        with suppress(OSError):  # it holds something else
            folder.rmdir()
    return sorted(home.path.iterdir()) if home.path.is_dir() else []


def _is_conversation(folder: Path) -> bool:
    with suppress(OSError, ValueError, TypeError):
        if {"id", "created", "archives"} <= set(json.loads((folder / "manifest.json").read_bytes())):
            return True
    return any((folder / name).exists() for name in _IN_A_CONVERSATION) or [path.name for path in folder.glob("*")] == [
        "control.json"
    ]
