"""Marks the conversations that have records which their project's index lacks, with an empty file for each.

A hook only has to create one, and a prompt learns what is behind without looking at a thousand stores.
"""

import os
from contextlib import suppress
from pathlib import Path

from memlab.runtime.home import BANKS, Home
from memlab.store.files import folder_name, make_private

SURVEYED = "index/surveyed"  # within a project's folder. Its time is when the index last looked for conversations


def bank_folder(home: Home, project: str) -> Path:
    return home.path / BANKS / folder_name(project)


class Pending:
    def __init__(self, bank: Path) -> None:
        self._folder = bank / "pending"

    def add(self, conversation: Path) -> None:
        """A mark that is there already keeps its age."""
        make_private(self._folder)
        os.close(os.open(self._folder / conversation.name, os.O_CREAT | os.O_WRONLY, 0o600))

    def remove(self, conversation: Path) -> None:
        (self._folder / conversation.name).unlink(missing_ok=True)

    def since(self) -> dict[str, float]:
        """Say when each began to wait, by the name of its folder."""
        found = {}
        with suppress(FileNotFoundError), os.scandir(self._folder) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    found[entry.name] = entry.stat().st_mtime
        return found
