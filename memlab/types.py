"""The values that pass between a host, the engine and plugins."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple, get_args

from memlab.errors import MemlabError
from memlab.store.record import Record

Kind = Literal["user", "assistant", "tool_call", "tool_result"]
# What a hit is to the account of a conversation's work. Empty for an ordinary excerpt.
Role = Literal["", "title", "quote", "pointer", "file", "result", "command", "diagnosis", "remedy", "remark"]

# How our own texts begin. Ingest knows them by these, and never stores them.
PACKET_MARK = "[memlab recall"
PACKET_END = "[end of memlab recall"  # begins a packet's last line
RECEIPT_MARK = "[memlab receipt"


@dataclass(frozen=True, slots=True)
class Event:
    """One thing that happened in a conversation. Sending it twice stores it once."""

    id: str
    kind: Kind
    text: str  # for a tool call, its arguments, usually as JSON
    at: datetime | None = None  # default: now. Without a time zone it is local time
    author: str | None = None
    tool: str | None = None
    call_id: str | None = None  # ties a result to its call
    is_error: bool = False
    agent: str | None = None  # the subagent that it belongs to
    image: bool = False  # the original holds more than this text, so it is never archived
    cwd: str | None = None  # the folder that the agent was in. Nothing from a project that is off is stored
    branch: str | None = None  # of a prompt in a log: the git branch at that time. For a live prompt memlab looks

    def __post_init__(self) -> None:
        def refuse(name: str, allowed: str) -> MemlabError:
            value = getattr(self, name)
            found = f"a {type(value).__name__}"
            if name in ("id", "kind", "at"):  # the others may hold a secret
                found = repr(value)
            return MemlabError("bad_event", f"An event's {name} must be {allowed}, not {found:.60}.")

        if not isinstance(self.id, str) or not 0 < len(self.id) <= 1024:
            raise refuse("id", "a string of 1 to 1024 characters")
        if self.kind not in get_args(Kind):
            raise refuse("kind", f"one of {', '.join(get_args(Kind))}")
        if not isinstance(self.text, str):
            raise refuse("text", "a string")
        if self.at is not None and not (isinstance(self.at, datetime) and 1900 <= self.at.year < 3000):
            raise refuse("at", "None or a datetime of the years 1900 to 2999")
        for name in ("author", "tool", "call_id", "agent", "cwd", "branch"):
            if not isinstance(getattr(self, name), str | None):
                raise refuse(name, "a string or None")


class Ingested(NamedTuple):
    """What became of the events of one `ingest`."""

    stored: int = 0
    spooled: int = 0  # on disk, waiting for the next writer
    duplicate: int = 0
    refused: int = 0  # our own traffic, empty, forgotten, or said while memory was off
    lost: int = 0  # could not be written at all; `status` says why


@dataclass(frozen=True, slots=True)
class Hit:
    """The passages of one record that a recall chose."""

    record: Record
    spans: tuple[tuple[int, int], ...]  # character offsets into the record's text
    passages: tuple[str, ...]  # the text of each span, word for word
    relevance: float  # 0 to 1
    origin: str = ""  # empty for this conversation; else a label that `Conversation.source` resolves
    notes: tuple[str, ...] = ()  # remarks for the label, such as "file changed since"; never the record's words
    why: Mapping[str, float] = field(default_factory=dict)  # the parts of its score
    role: Role = ""
    sent_as_of: str = ""  # in a packet from the log: the `day` that it showed, in the time zone of that moment

    @property
    def day(self) -> str:
        """The record's date, as a packet shows it."""
        return self.sent_as_of or time.strftime("%Y-%m-%d", time.localtime(max(86_400, self.record.at)))

    @property
    def id(self) -> str:
        """The event's id."""
        return self.record.event_id

    @property
    def ref(self) -> str:
        """The short id that the packet shows, and `read` takes."""
        return f"{self.origin}:{self.record.ref}" if self.origin else self.record.ref

    @property
    def text(self) -> str:
        return "\n".join(self.passages)


@dataclass(frozen=True, slots=True)
class Packet:
    text: str
    hits: tuple[Hit, ...]  # best first, without the preface
    left_out: int = 0
    preface: tuple[Hit, ...] = ()  # the rules and pinned records that found room
    id: str = ""  # set by `pre_step`; list it in `visible` for as long as the model sees the packet
    history: tuple[Hit, ...] = ()  # its account of earlier work, in order. The quotes among these are in `hits` too


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


class Budget(NamedTuple):
    """How large a host lets a packet be."""

    cap: int = 4000
    measure: Callable[[str], int] = utf16_length


class Usage(NamedTuple):
    """A host's own token figures; None where it has none."""

    context_tokens: int | None = None  # what the next request will hold: the host's estimate
    context_window: int | None = None
    input_tokens: int | None = None  # from here on: totals for the conversation. Uncached input
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None


class Shown(NamedTuple):
    """The tool results in a host's context, by event id."""

    results: Mapping[str, int]  # the characters of each one that is whole, and that the host can replace
    receipts: frozenset[str] = frozenset()


@dataclass(slots=True)
class Step:
    """One step of the agent: what the host said of it, and what the host should do before the model's request."""

    prompt: Event | None = None  # the human's message that opens this turn, redacted
    visible: frozenset[str] | None = None
    receipts: frozenset[str] = frozenset()
    position: int | None = None  # the seq of the latest record before this step's events
    paused: bool = False  # the user is planning: no archiving, no recall

    packet: Packet | None = None  # append it to the request
    replacements: dict[str, str] = field(default_factory=dict)  # event id -> text to show instead
    restored: list[str] = field(default_factory=list)  # those of the replacements that are originals coming back
    messages: list[str] = field(default_factory=list)  # restored results that have no place left: append each
    notice: str | None = None  # one line for the user, not for the model


@dataclass(frozen=True, slots=True)
class CommandResult:
    text: str  # its first line is a summary
    data: Mapping[str, Any] = field(default_factory=dict)  # the same for programs; plain JSON values
    code: str = "ok"

    @property
    def ok(self) -> bool:
        return self.code == "ok"

    @property
    def display(self) -> str:
        """The text with its error code, for hosts that show only text."""
        return self.text if self.ok else f"{self.text} [{self.code}]"

    def as_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, "code": self.code, "text": self.text, "data": self.data}


class Check(NamedTuple):
    """One line of `memlab doctor`."""

    ok: bool
    text: str
    mend: str = ""  # what to do if it is not ok, or is a warning
    warning: bool = False  # nothing is known to be wrong, but neither is it known to work
