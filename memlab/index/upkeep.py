"""The search index of a conversation: derived from its store, and rebuilt when missing, stale or damaged."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from memlab.errors import MemlabError
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation

if TYPE_CHECKING:
    from memlab.index.index import DamagedIndex, Index

__all__ = ["OWN", "build_in_time", "catch_up", "cover", "coverage", "emptied", "index_of", "repair"]

OWN = 0  # the only source in a conversation's own index
_BETWEEN_PROMPTS = 10_000_000  # characters that the background thread indexes before a person has typed again


def index_of(conversation: Conversation) -> "Index":
    from memlab.index.index import Index

    folder, yield_to_hooks = conversation.folder / "index", conversation.home.background.yield_to_hooks
    return conversation.resources.get("index", lambda: Index(folder, yield_to_hooks))


def catch_up(conversation: Conversation, seconds: float | None = None) -> None:
    """Block until everything stored is searchable, or for about `seconds`."""
    from memlab.index.index import DamagedIndex

    if conversation.settings.no_store or not conversation.store.position:
        return
    try:
        index_of(conversation).update({OWN: conversation.store}, seconds)
    except DamagedIndex as damage:
        repair(conversation, damage)
        index_of(conversation).update({OWN: conversation.store}, seconds)


def cover(conversation: Conversation, seq: int) -> None:
    """Make the records up to `seq` searchable, as far as the running hook can afford. The rest follows later."""
    from memlab.index.documents import HUGE

    done = coverage(conversation) or 0
    if done >= seq:
        return
    if (hook := deadline.current.get()) is None:
        catch_up(conversation)
        return
    if _backlog(conversation, done, seq) < HUGE or not conversation.home.background.enabled:
        try:
            catch_up(conversation, max(0.0, hook.left / 2))
        except MemlabError as error:
            if error.code != "index_busy":
                raise
    conversation.later("index", catch_up)


def coverage(conversation: Conversation) -> int | None:
    """The position up to which records are indexed. None if the index cannot be read."""
    from memlab.index.index import DamagedIndex

    with suppress(DamagedIndex, OSError):
        return index_of(conversation).covered(OWN, conversation.store)
    return None


def repair(conversation: Conversation, damage: "DamagedIndex") -> None:
    """Count the fault and throw the damaged index away."""
    conversation.faults.record("index", damage)
    if not conversation.settings.no_store:
        index_of(conversation).clear()


@contextmanager
def emptied(conversation: Conversation) -> Iterator[None]:
    """Within the block the index has no file. Deleting a passage would leave its terms, which no byte search sees."""
    index = index_of(conversation)
    with index.locked():
        index.clear()
        yield
    build_in_time(conversation)


def build_in_time(conversation: Conversation) -> None:
    """Have a missing index made. The caller waits only if the next prompt would otherwise find it unfinished."""
    from memlab.index.documents import HUGE

    in_time = _BETWEEN_PROMPTS if conversation.home.background.enabled else HUGE
    if _backlog(conversation, 0, conversation.store.newest_hidden()) >= in_time:
        catch_up(conversation)
    conversation.later("index", catch_up)


def _backlog(conversation: Conversation, after: int, through: int) -> int:
    """The characters of these records."""
    return conversation.store.size_between(after, through)
