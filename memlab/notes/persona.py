"""Finds the persona, which is the model's text on how to work with the user, and decides where it is sent."""

from memlab.notes.model import PERSONA, Note
from memlab.notes.notebook import Notebook
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import Home
from memlab.sharing.members import Member, Projects
from memlab.types import Hit


def is_on(conversation: Conversation) -> bool:
    """The user consents once, for everything. A project can only stay out."""
    return conversation.home.settings.persona and conversation.settings.persona


def stored(home: Home) -> dict[str, Note]:
    """Return it by its id. There are two if the model began anew while one was hidden, and that came back."""
    return Notebook.of(home).notes(PERSONA)


def latest(home: Home) -> Note | None:
    return max(stored(home).values(), key=lambda note: note.now.seq, default=None)


def is_sent(conversation: Conversation, note: Note) -> bool:
    """A version is held back while a conversation that it came from is private or off."""
    newest = latest(conversation.home)
    if not (is_on(conversation) and newest and newest.id == note.id and note.now.state == "active"):
        return False
    others = {one.conversation for one in note.support} - {conversation.id}
    return all(_is_open(conversation.home, id) for id in others)


def preface(conversation: Conversation) -> list[Hit]:
    return [note.hit(note.now) for note in stored(conversation.home).values() if is_sent(conversation, note)]


def _is_open(home: Home, id: str) -> bool:
    member = Member(home, id)
    return member.is_open(Projects(home).of(member.manifest) or "")
