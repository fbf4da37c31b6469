"""Taking things out of the mirror, in any process and whether T2 is on or not."""

from collections.abc import Iterator
from contextlib import contextmanager

from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.semantic.health import note
from memlab.semantic.mirror import Mirror
from memlab.semantic.plugin import in_use


def hide(conversation: Conversation) -> None:
    """A deletion that fails stays due. Until it is done, recall drops these records from T2's answers."""
    try:
        with Mirror.locked(conversation) as mirror:
            mirror.delete(mirror.state.passages(only_forgotten=True))
    except MemlabError as error:
        note(conversation, error, counted=False)  # a fault would fail the command, whose own work is done


def purge(conversation: Conversation) -> None:
    """Leaves nothing for later. Where the server cannot vouch for its files, they go, and are made again."""
    with Mirror.locked(conversation) as mirror:
        state = mirror.state
        due = state.passages(only_forgotten=True)
        if state.get("outside"):
            with _or_incomplete():
                mirror.delete(due)
        elif not state.get("scrubs"):  # even an earlier deletion may have left the text in its files
            mirror.wipe()
        else:
            try:
                mirror.delete(due)
            except MemlabError:
                mirror.wipe()
        if error := state.get("error"):  # it may quote a record
            state.set(error={**error, "message": error["code"]})
        state.db.scrub()


def remove(conversation: Conversation) -> int:
    """The whole mirror. Says how many passages it had."""
    with Mirror.locked(conversation) as mirror:
        state = mirror.state
        places = state.passages()
        if mirror.outside:
            with _or_incomplete():
                mirror.delete(places)
        mirror.wipe()
        state.discard()
        return len(places)


def cleanup(conversation: Conversation) -> tuple[int, bool]:
    """Delete what is due or, with T2 off, everything. Says how many passages, and whether any were out of reach."""
    with Mirror.locked(conversation) as mirror:
        if abandoned := mirror.outside and not mirror.current:
            mirror.state.restart()
        if in_use(conversation):
            return mirror.delete(mirror.state.passages(only_forgotten=True)), abandoned
    return remove(conversation), abandoned


@contextmanager
def _or_incomplete() -> Iterator[None]:
    try:
        yield
    except MemlabError as error:
        text = f"T2 keeps its data in a place of its own, and has not deleted it. Try again when it runs. {error}"
        raise MemlabError("incomplete", text) from None
