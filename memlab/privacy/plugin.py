"""Sets aside the disk space that forgetting needs, as soon as there is something to forget."""

from memlab.privacy import reserve
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import hookimpl


@hookimpl
def memlab_stored(conversation: Conversation) -> None:
    reserve.keep(conversation.home)
