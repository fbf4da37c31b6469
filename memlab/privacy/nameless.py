"""Reaches the projects' indexes for a conversation that has lost its manifest, and so the id that they know it by."""

from collections.abc import Iterable

from memlab.history import upkeep as history
from memlab.runtime.home import BANKS, Home
from memlab.transfer.sessions import folder_of


def clear_indexes(home: Home, ids: Iterable[str]) -> None:
    """Delete every project's indexes if one of the ids only stands in for a lost one. They are made again."""
    if all(folder_of(home, id) == home.folder_of(id) for id in ids):
        return
    from memlab.sharing.project_index import Bank

    for folder in home.path.glob(f"{BANKS}/*/"):
        Bank.at(home, folder).clear()
        if (folder / history.FOLDER).is_dir():
            history.index_in(home, folder / history.FOLDER).delete_files()
