"""An event as the store keeps it."""

from typing import Literal, NamedTuple, Protocol

State = Literal[
    "shown",  # the model sees the original
    "archiving",  # its receipt goes to the host at the next step
    "archived",  # the model sees a receipt
    "restoring",  # archived, and the user has asked for the original
    "gone",  # left the context
    "returning",  # gone, and due to come back once as a labelled message
    "agent",  # belongs to a subagent that is still running
]


class Record(NamedTuple):
    """Everything about an event but its text, which may be megabytes and is read in slices."""

    seq: int  # position in the conversation: from 1, without gaps, never reused
    ref: str  # the short id that people and the model see
    event_id: str
    kind: str  # user, assistant, tool_call, tool_result; a bank also has note and rule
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
    read_at: int = 0  # the conversation's position when the model last read it back

    @property
    def visible(self) -> bool:
        """Whether automatic recall leaves it alone, because the model (or a running subagent) sees it."""
        return self.state in ("shown", "agent")

    @property
    def speaker(self) -> str:
        """Who or which tool it came from, for a label."""
        if self.kind.startswith("tool_"):
            name = f"{self.tool or 'tool'} {'error' if self.is_error else self.kind.removeprefix('tool_')}"
        elif self.agent and self.kind == "user":
            name = "task"
        else:
            name = self.author or self.kind
        return f"subagent {name}" if self.agent else name


class Source(Protocol):
    """Something that holds records: a conversation's store, or a bank's notes."""

    def get(self, seq: int) -> Record | None: ...
    def by_ref(self, ref: str) -> Record | None: ...
    def text(self, seq: int, start: int = 0, end: int | None = None) -> str: ...
