"""Works out the marks for what the user has hidden, brought back or erased on this machine since the last sync."""

from collections.abc import Collection
from typing import NamedTuple

from memlab.sync.format import ERASED, Marks, is_forgotten
from memlab.sync.replica import Replica


class Forgetting(NamedTuple):
    """Describes how one conversation or note has changed."""

    holder: str  # a conversation's id, or a note's key
    key: str
    raised: dict[str, int]
    hidden_here: dict[str, int]
    marks: dict[str, int]  # all of them, with the raised ones

    def save(self, replica: Replica) -> None:
        if self.raised or self.hidden_here != replica.ledger.hidden_here(self.holder):
            raised = [(self.key, ref, mark) for ref, mark in self.raised.items()]
            with replica.ledger.db.write():
                replica.ledger.raise_marks(replica.me, raised, sent=False)
                replica.ledger.set_hidden_here(self.holder, self.hidden_here)


def compare(
    replica: Replica, holder: str, key: str, hidden: Collection[str], shown: Collection[str], erased: Collection[str]
) -> Forgetting:
    """An undo answers only the hiding that was done here. What is hidden here wins over an undo elsewhere."""
    marks = replica.own_marks(key)
    before = replica.ledger.hidden_here(holder)
    hidden_here = {ref: mark for ref, mark in before.items() if ref not in shown and ref not in erased}
    wanted = {ref: min(mark + 1, ERASED) for ref, mark in before.items() if ref in shown}
    for ref in hidden:
        if not is_forgotten(marks.get(ref, 0)) or ref not in before:
            hidden_here[ref] = wanted[ref] = marks.get(ref, 0) | 1
    wanted |= dict.fromkeys(erased, ERASED)
    raised = {ref: mark for ref, mark in wanted.items() if mark > marks.get(ref, 0)}
    return Forgetting(holder, key, raised, hidden_here, marks | raised)


def hidden_elsewhere(marks: Marks, hidden_here: Marks) -> set[str]:
    """Return the items that another machine has hidden."""
    return {ref for ref, mark in marks.items() if is_forgotten(mark) and hidden_here.get(ref, 0) < mark < ERASED}
