"""What a hook needs to know of search by meaning while it is off. Importing this costs nothing."""

from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Write

FOLDER = "t2"  # in a conversation's folder: its mirror. In the home: what all conversations share


def in_use(conversation: Conversation) -> bool:
    """Tell whether search by meaning is on. Even its smoke test writes, so it rests while nothing may be stored."""
    return conversation.settings.t2 and conversation.policy.allows(Write.CONTENT)
