"""Whole conversations in and out of the home: export, adopt, import and deletion."""

from collections.abc import Sequence
from pathlib import Path

from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import hookimpl
from memlab.store.record import Record


def exports_holding(conversation: Conversation, records: Sequence[Record]) -> list[Path]:
    """The exports of this conversation that hold any of the records."""
    from memlab.transfer import exports

    return exports.holding(conversation, records)


@hookimpl
def memlab_forgotten(conversation: Conversation, records: Sequence[Record], deleted: bool) -> None:
    if not deleted:  # an export saved elsewhere may be the user's backup
        from memlab.transfer import exports

        exports.remove(conversation, records)
