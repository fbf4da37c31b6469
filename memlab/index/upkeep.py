"""A conversation's own search index, which is derived from its records and rebuilt when missing, stale or damaged."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from memlab.index.derived import DerivedIndex
from memlab.index.errors import DamagedIndex, OutdatedIndex
from memlab.runtime.conversation import Conversation

if TYPE_CHECKING:
    from memlab.index.index import Index

T = TypeVar("T")

OWN = 0  # the only source in a conversation's own index
_FOLDER = "index"
_TIDY_DELAY = 10.0  # seconds
_BETWEEN_PROMPTS = 10_000_000  # characters that the background thread indexes before a person has typed again


class _OwnIndex(DerivedIndex):
    def __init__(self, conversation: Conversation) -> None:
        super().__init__("index", conversation, conversation.faults)

    def update(self, seconds: float | None) -> bool:
        store = self.conversation.store
        if not store.position:
            return True
        index = index_of(self.conversation)
        if not index.folder.exists():
            self.conversation.later("tidy", _tidy, _TIDY_DELAY)
        return index.update({OWN: store}, seconds)

    def discard(self) -> None:
        index_of(self.conversation).clear()


def _tidy(conversation: Conversation) -> None:
    """Make up for a new index."""
    from memlab.index import resting

    resting.tidy(conversation.home, _FOLDER)


def index_of(conversation: Conversation) -> "Index":
    from memlab.index.index import Index  # it loads tantivy, which a hook that only stores does without

    yield_to_hooks = conversation.home.background.yield_to_hooks
    return conversation.resources.get("index", lambda: Index(conversation.folder / _FOLDER, yield_to_hooks))


def catch_up(conversation: Conversation, seconds: float | None = None) -> None:
    """Block until everything stored is searchable, or for about `seconds`."""
    _OwnIndex(conversation).catch_up(seconds)


def catch_up_later(conversation: Conversation, delay: float = 0.0) -> None:
    _OwnIndex(conversation).catch_up_later(delay)


def searching(conversation: Conversation, seq: int, search: Callable[[], T]) -> T:
    """Run a search once the records up to `seq` are indexed, as far as the running hook can afford."""

    def attempt() -> T:
        _cover(conversation, seq)
        return search()

    return _OwnIndex(conversation).repairing(attempt)


def _cover(conversation: Conversation, seq: int) -> None:
    from memlab.index.documents import HUGE

    done = coverage(conversation) or 0
    if done >= seq:
        return
    own = _OwnIndex(conversation)
    if not own.may_write():
        _cover_in_memory(conversation)
        return
    share = 1 / 2
    if conversation.home.background.enabled and conversation.store.size_between(done, seq) >= HUGE:
        share = 0
    own.catch_up_for_search(share)


def _cover_in_memory(conversation: Conversation) -> None:
    """Serve a run that may not write, in a conversation that was imported or has rested, and so has no index."""
    from memlab.index.documents import HUGE

    index, store = index_of(conversation), conversation.store
    if not index.folder.exists() and store.size_between(0, store.position) < HUGE:
        index.make_in_memory(OWN, store)


def coverage(conversation: Conversation) -> int | None:
    """Return the seq up to which records are indexed, or None if the index cannot be read."""
    try:
        return index_of(conversation).covered(OWN, conversation.store)
    except OutdatedIndex:  # another version's, which is made again when it is needed
        return 0
    except (DamagedIndex, OSError):
        return None


@contextmanager
def emptied(conversation: Conversation) -> Iterator[None]:
    """Have no file of the index within the block. A deleted passage would leave terms, which no byte search sees."""
    index = index_of(conversation)
    with index.locked():
        index.clear()
        yield
    build_in_time(conversation)


def follow_import(conversation: Conversation) -> None:
    """Keep an index current. Most imported conversations are never taken up again, so a short one gets none."""
    from memlab.index.documents import HUGE

    store = conversation.store
    if index_of(conversation).folder.exists() or store.size_between(0, store.position) >= HUGE:
        catch_up(conversation)


def build_in_time(conversation: Conversation) -> None:
    """Have a missing index made. The caller waits only if the next prompt would otherwise find it unfinished."""
    from memlab.index.documents import HUGE

    store = conversation.store
    affordable = HUGE
    if conversation.home.background.enabled:
        affordable = _BETWEEN_PROMPTS
    if store.size_between(0, store.context.newest_unseen()) >= affordable:
        catch_up(conversation)
    catch_up_later(conversation)
