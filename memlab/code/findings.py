"""What a conversation keeps of its edits' impact: only numbers, so that a purge of the book leaves no name behind."""

from collections.abc import Sequence
from typing import NamedTuple

from memlab.runtime.conversation import Conversation

ORIGIN = "code"  # of the hit that carries the line
_FOUND, _TOLD = "code_found", "code_told"  # keys of a conversation's meta


class Finding(NamedTuple):
    """A changed definition, with the users that were not touched."""

    book: str  # its key
    change: int  # its id in the graph
    at: float
    call: int  # the seq of the edit
    file: int  # the id of the definition's file
    users: Sequence[Sequence[int]]  # the sureness and the id of each file, the surest first


class Findings:
    """The background thread saves, and a step settles. Each writes a key of its own."""

    def __init__(self, conversation: Conversation) -> None:
        self._writer = conversation.writer
        through, found = self._writer.meta(_FOUND) or (0, [])
        self.through: int = through  # the last record that was looked at
        self._found = list(map(Finding._make, found))

    @property
    def told(self) -> float:
        """The time of the latest change that has been dealt with."""
        return self._writer.meta(_TOLD) or 0.0

    def waiting(self) -> list[Finding]:
        return [one for one in self._found if one.at > self.told]

    def save(self, through: int, findings: Sequence[Finding]) -> None:
        self._writer.set_meta({_FOUND: (through, findings)})

    def settle(self, findings: Sequence[Finding]) -> None:
        self._writer.set_meta({_TOLD: max(one.at for one in findings)})

    def note_sent(self, seq: int, findings: Sequence[Finding]) -> None:
        self._writer.set_meta({f"code_line_{seq}": findings})

    def sent(self, seq: int) -> list[Finding]:
        return list(map(Finding._make, self._writer.meta(f"code_line_{seq}") or ()))
