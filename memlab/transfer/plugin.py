"""Takes forgotten records out of the exports."""

from collections.abc import Sequence

from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import hookimpl
from memlab.store.record import Record


@hookimpl
def memlab_forgotten(conversation: Conversation, records: Sequence[Record], deleted: bool) -> None:
    if not deleted:  # an export saved elsewhere may be the user's backup
        from memlab.transfer import exports

        exports.remove(conversation, records)
