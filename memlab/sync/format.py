"""Defines what the objects on the remote hold. All that arrives is checked against these types.

An item is a record or a note's revision. A mark says how far an item, or a whole conversation or note, is forgotten.
It is a number that only grows: even means shown, odd means hidden, and `ERASED` is final. Of two, the greater holds.
"""

from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from annotated_types import Interval, Len, Predicate
from typing_extensions import TypedDict  # pydantic refuses Python 3.11's own

VERSION = 1
ERASED = 2**31 - 1
EARLIEST, LATEST = -2208902400.0, 32503593600.0  # within the years 1900 to 2999, as for any event
WHOLE = ""  # in place of an item's ref: the whole conversation or note
# A conversation's title and its branches' names may repeat forgotten words, so they have marks as items do.
TITLE, BRANCHES = "title", "branches"

Marks = Mapping[str, int]  # of one conversation or note, by ref


def _is_plain(name: str) -> bool:
    return name.isascii() and name.replace("-", "").isalnum() and name == name.lower()


Plain = Annotated[str, Len(1, 100), Predicate(_is_plain)]  # safe in a path
Short = Annotated[str, Len(0, 2048)]
Number = Annotated[int, Interval(ge=0, le=ERASED)]
Time = Annotated[float, Interval(ge=EARLIEST, le=LATEST)]


class SentRecord(TypedDict):
    ref: Plain
    mark: Number  # when it was sent. A later mark makes this copy obsolete
    id: Annotated[str, Len(1, 2048)]
    kind: Literal["user", "assistant", "tool_call", "tool_result"]
    at: Time
    author: str | None
    tool: str | None
    call_id: str | None
    agent: str | None
    is_error: bool
    altered: Literal["", "redacted", "cut", "image"]
    branch: str | None
    text: str


class ConversationPart(TypedDict):
    """Holds some of a conversation's records, in order."""

    key: Plain
    mark: Number
    id: str
    host: str | None
    workspace: str
    parent: Plain | None  # the key of the conversation that it was forked from
    title: str | None
    after: Plain | None  # the record before the first of these
    position: Number  # of the first of these
    items: list[SentRecord]


class SentRevision(TypedDict):
    ref: Plain
    mark: Number
    ancestors: list[Plain]  # the revisions that its author had seen, oldest first
    text: Annotated[str, Len(1, 4000)]
    state: Literal["active", "retired"]
    reason: Literal["saved", "accepted", "changed", "misspoke", "misrecorded", "rolled back", "retired"]
    at: Time
    restores: Plain | None
    winner: Plain | None  # the key of the note that it gave way to
    source: tuple[Plain, Plain, Number, Number] | None  # a conversation's key, a record's ref, and a span of its text


class NotePart(TypedDict):
    key: Plain  # begins with the person who first saved it
    mark: Number
    kind: Literal["rule", "preference", "procedure", "fact", "decision", "lesson"]
    host: Annotated[str, Len(1, 100)] | None  # of a rule for one host
    by_model: bool
    items: Annotated[list[SentRevision], Len(1)]


class Pack(TypedDict):
    marks: list[tuple[Plain, Plain | Literal[""], Number]]  # each with a key and a ref
    conversations: list[ConversationPart]
    notes: list[NotePart]


class PackEntry(TypedDict):
    """Names a pack in a head."""

    name: Plain
    first: Number  # the generations whose content it holds
    last: Number
    size: Number  # bytes before compression
    sha256: Plain


class Head(TypedDict):
    """Says what one machine has on the remote for one project. Writing it is what makes new packs count."""

    member: Annotated[Plain, Len(64, 64)]
    author: Short
    machine: Short
    project: Short
    at: Time  # only ever shown
    generation: Number
    packs: list[PackEntry]
    copies: dict[Plain, PackEntry]  # packs of the same person's other machines, less what was forgotten, by their names
    forgot: Number  # the latest generation that had marks
    confirms: dict[Plain, Number]  # for each other machine, its `forgot` that this one has carried out
    damaged: list[Plain]  # the objects of other machines that this one cannot read


def is_forgotten(mark: int) -> bool:
    return mark % 2 == 1


def empty_pack() -> Pack:
    return {"marks": [], "conversations": [], "notes": []}


def item_marks(part: ConversationPart | NotePart) -> dict[str, int]:
    """Map all that a part holds to the mark that it was sent under."""
    marks = {WHOLE: part["mark"]} | {item["ref"]: item["mark"] for item in part["items"]}
    if part.get("title"):
        marks[TITLE] = 0
    if any(item.get("branch") for item in part["items"]):
        marks[BRANCHES] = 0
    return marks


def is_obsolete(sent: Marks, marks: Marks) -> bool:
    """Say whether anything has been forgotten since it was sent."""
    return any(ref in sent and mark > sent[ref] for ref, mark in marks.items())


def parts(pack: Pack) -> Iterable[ConversationPart | NotePart]:
    return [*pack["conversations"], *pack["notes"]]
