"""Keeps the exports in line with what is forgotten."""

from collections.abc import Sequence

from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import hookimpl
from memlab.store.record import Record


@hookimpl
def memlab_forgotten(conversation: Conversation, records: Sequence[Record], deleted: bool) -> None:
    if not deleted:  # an export saved elsewhere may be the user's backup
        from memlab.transfer import exports

        exports.remove(conversation, records)


@hookimpl
def memlab_recovered(conversation: Conversation, records: Sequence[Record]) -> None:
    from memlab.transfer import exports

    exports.put_back(conversation, records)
