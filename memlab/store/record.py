"""An event as the store keeps it."""

import hashlib
from typing import NamedTuple, Protocol

from memlab.store.database import Database
from memlab.store.lifecycle import State

_LETTERS = "abcdefghjkmnpqrstuvwxyz"
_DIGITS = "23456789"


class Record(NamedTuple):
    """Holds everything about an event but its text, which may be megabytes and is read in slices."""

    seq: int  # its number in the conversation: from 1, without gaps, never reused
    ref: str  # the short id that people and the model see
    event_id: str
    kind: (
        str  # user, assistant, tool_call, tool_result; the notebook also has note, rule and persona, and a book passage
    )
    at: float  # seconds since the epoch
    author: str | None = None
    tool: str | None = None
    call_id: str | None = None
    is_error: bool = False
    agent: str | None = None
    size: int = 0  # characters of the stored text
    altered: str = ""  # how the stored text differs from the original, if it does: redacted, cut or image
    state: State = "gone"
    pinned: bool = False
    read_at: int = 0  # the conversation's latest seq when the model last read it back

    @property
    def visible(self) -> bool:
        """Whether automatic recall leaves it alone, because the model (or a running subagent) sees it."""
        return self.state in ("shown", "agent")

    @property
    def speaker(self) -> str:
        """Who or which tool it came from, for a label."""
        if self.kind.startswith("tool_") and self.is_error:
            name = f"{self.tool or 'tool'} error"
        elif self.kind.startswith("tool_"):
            name = f"{self.tool or 'tool'} {self.kind.removeprefix('tool_')}"
        elif self.agent and self.kind == "user":
            name = "task"
        else:
            name = self.author or self.kind
        if self.agent:
            return f"subagent {name}"
        return name


class Source(Protocol):
    """Something that holds records: a conversation's store, or the notebook."""

    def get(self, seq: int) -> Record | None: ...
    def by_ref(self, ref: str) -> Record | None: ...
    def text(self, seq: int, start: int = 0, end: int | None = None) -> str: ...


COLUMNS = ", ".join(Record._fields)


def make_ref(seed: str) -> str:
    """Make a short id that is never a word or a number. It follows from the event, so a fork gets the same one."""
    alphabets = (_LETTERS, _DIGITS, *[_LETTERS + _DIGITS] * 3)
    noise = hashlib.sha256(seed.encode()).digest()
    return "".join(alphabet[byte % len(alphabet)] for alphabet, byte in zip(alphabets, noise, strict=False))


def select_records(db: Database, where: str, *parameters: object) -> list[Record]:
    """Find the records that are not forgotten and meet a SQL condition, which may end in ORDER BY and LIMIT."""
    sql = f"SELECT {COLUMNS} FROM records WHERE forgotten IS NULL AND {where}"
    return list(map(Record._make, db.rows(sql, *parameters)))


def first_record(db: Database, where: str, *parameters: object) -> Record | None:
    return next(iter(select_records(db, f"{where} LIMIT 1", *parameters)), None)
