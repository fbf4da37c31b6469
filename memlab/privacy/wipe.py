"""Removes memlab's files from its home. MEMLAB_HOME may name a folder that holds other things, and those stay."""

from contextlib import suppress
from pathlib import Path

from memlab.privacy import reserve
from memlab.runtime.home import IMPORT_ANSWERED, Home
from memlab.store.holders import remove

_HEX = "[0-9a-f]"
_SET_ASIDE = f"damaged/{_HEX * 8}-{_HEX * 6}-{_HEX * 4}"
_FILES = (
    "tombstones.db",
    "tombstones.db-*",
    "tombstones.lock",
    "tombstones-copy.*",
    "tombstones.draft",
    "tombstones.v*.kept",
    _SET_ASIDE,
    "notes/notes.db",
    "notes/notes.db-*",
    "notes/notes.lock",
    "notes/exports.json",
    "notes/exports.lock",
    "notes/persona-edits.json",
    "notes/notes.v*.kept",
    f"notes/{_SET_ASIDE}",
    f"notes/{_HEX * 12}/MEMORY.md",
    f"t2/models/{_HEX * 16}*",
    "t2/server",
    "faults.jsonl",
    "hosts/*.called",
    "forgetting.json",
    "forgetting.lock",
    reserve.NAME,
    "config.lock",
    "sync/setup.json",
    "sync/setup.copy.json",
    "sync/setup.lock",
    "sync/run.lock",
    "sync/last-run.json",
    f"library/{_HEX * 12}",
    f"library/{_HEX * 12}.lock",
    IMPORT_ANSWERED,
    "projects.json",
    "projects.copy.json",
    "projects.lock",
    *(f"{folder}.{_HEX * 16}.tmp" for folder in ("", "notes/", "sync/")),  # drafts that a killed process left
)
# Folders that are removed whole, each kind with the files that show it to be memlab's.
_FOLDERS = {
    "sessions/*": ("records.db", "write.lock", "control.json", "spool"),
    "banks/*": ("roster.db", "index.lock", "pending"),
    "sync/*": ("ledger.db", "ledger.lock"),
}


def own_paths(home: Home) -> list[Path]:
    paths = [folder for folder, manifest in home.manifests() if "archives" in manifest]
    for pattern, signs in _FOLDERS.items():
        paths += [folder for folder in home.path.glob(pattern) if any((folder / sign).exists() for sign in signs)]
    paths += [path for pattern in _FILES for path in home.path.glob(pattern)]
    config = home.config.layer
    if home.config.path.exists() and not config.all_problems:  # one that we cannot read may be another program's
        paths.append(home.config.path)
    return paths


def wipe(home: Home) -> list[Path]:
    """Close the home, remove its files, and list what is left in its folder."""
    paths = own_paths(home)
    home.close()
    for path in paths:
        remove(path)
    emptied = {folder for path in paths for folder in path.parents if folder.is_relative_to(home.path)}
    for folder in sorted({*emptied, home.sessions, home.path / "notes", home.path}, reverse=True):
        with suppress(OSError):  # it holds something else
            folder.rmdir()
    return sorted(home.path.glob("*"))
