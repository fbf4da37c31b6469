"""Takes records out of the mirror, in any process and whether search by meaning is on or not."""

from collections.abc import Iterator
from contextlib import contextmanager

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.conversation import Conversation
from memlab.semantic.activation import in_use
from memlab.semantic.health import record_outcome
from memlab.semantic.mirror import Mirror


def hide(conversation: Conversation) -> None:
    """Delete what is forgotten. If that fails it stays due, and recall drops those records from the answers."""
    try:
        with Mirror.locked(conversation) as mirror:
            mirror.delete(mirror.state.passages(only_forgotten=True))
    except MemlabError as error:
        record_outcome(conversation, error, counted=False)  # a fault would fail the command, whose own work is done


def purge(conversation: Conversation) -> None:
    """Erase what is forgotten now. Where the server cannot vouch for its files, they go, and are made again."""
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
        error = state.get("error")
        if error:  # it may quote a record
            state.set(error={**error, "message": error["code"]})
        state.db.scrub()


def remove(conversation: Conversation) -> int:
    """Remove the whole mirror, and return how many passages it had."""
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
    """Delete what is due or, after `t2 off`, all. Return how many passages, and whether any were out of reach."""
    with Mirror.locked(conversation) as mirror:
        abandoned = mirror.outside and not mirror.current
        if abandoned:
            mirror.state.restart()
        if in_use(conversation):
            return mirror.delete(mirror.state.passages(only_forgotten=True)), abandoned
    return remove(conversation), abandoned


@contextmanager
def _or_incomplete() -> Iterator[None]:
    try:
        yield
    except MemlabError as error:
        text = tr(
            "The server for search by meaning keeps its data in a place of its own, and has not deleted it. "
            "Try again when it runs. {cause}",
            cause=error,
        )
        raise MemlabError("incomplete", text) from None
