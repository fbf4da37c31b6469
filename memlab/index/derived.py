"""How every derived index is kept current: who may write it, when, for how long, and what follows damage.

A hook only stores records. The background thread indexes them in slices, and a search first indexes what it can afford.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar

from memlab.errors import MemlabError
from memlab.index.errors import DamagedIndex, OutdatedIndex
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation
from memlab.runtime.faults import Faults
from memlab.runtime.policy import Write

T = TypeVar("T")

_SLICE = 3.0  # seconds of indexing before other jobs and processes get their turn
_BETWEEN_SLICES = 0.2  # seconds


class DerivedIndex(ABC):
    """Keeps one index current on behalf of a conversation. A subclass says how to update it and how to delete it."""

    def __init__(self, name: str, conversation: Conversation, faults: Faults) -> None:
        """`name` names its background job, and its faults."""
        self.name = name
        self.conversation = conversation
        self._faults = faults

    @abstractmethod
    def update(self, seconds: float | None) -> bool:
        """Index what is new, for about this long, and say whether that was all. May raise DamagedIndex."""

    @abstractmethod
    def discard(self) -> None:
        """Delete the index, so that `update` starts from nothing."""

    def may_write(self) -> bool:
        return self.conversation.policy.allows(Write.STATE)

    def catch_up(self, seconds: float | None = None) -> bool:
        """Block until everything is searchable, or for about `seconds`. Say whether nothing is left to do."""
        if not self.may_write():
            return True
        try:
            return self.repairing(lambda: self.update(seconds))
        except MemlabError as error:
            if error.code != "index_busy" or seconds is None:
                raise
        return False

    def catch_up_later(self, delay: float = 0.0) -> None:
        """Leave it to the background thread, if this process has one."""
        self.conversation.later(self.name, self._run_slice, delay)

    def catch_up_for_search(self, share: float, most: float = math.inf, delay: float = 0.0) -> None:
        """Spend this share of the running hook's time, up to `most` seconds, and leave the rest for later.

        A caller without a deadline waits for all of it.
        """
        hook = deadline.current.get()
        if hook is None:
            self.catch_up()
            return
        if share:
            self.catch_up(min(most, max(0.0, hook.left * share)))
        self.catch_up_later(delay)

    def repairing(self, action: Callable[[], T]) -> T:
        """Run something that uses the index. If it meets damage, delete the index and run it once more."""
        try:
            return action()
        except DamagedIndex as damage:
            if not isinstance(damage, OutdatedIndex):
                self._faults.record(self.name, damage)
            if self.may_write():
                self.discard()
            return action()

    def _run_slice(self, _: Conversation) -> None:
        if not self.catch_up(_SLICE):
            self.catch_up_later(_BETWEEN_SLICES)
