"""The ways in which a derived index can be unusable. Either way it is deleted and made again."""

from pathlib import Path

from memlab.errors import MemlabError
from memlab.i18n import tr


class DamagedIndex(MemlabError):
    def __init__(self, folder: Path) -> None:
        message = tr("The search index in {folder} could not be read. It is rebuilt by itself.", folder=folder)
        super().__init__("index_damaged", message)


class OutdatedIndex(DamagedIndex):
    """Another version of memlab wrote it, which is not counted as a fault."""
