"""Defines a note or rule, with its revisions and their sources, and how it appears in a packet."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from memlab.store.record import Record
from memlab.types import Hit

USER = "user"  # the place of what holds in every project
ARRIVED = "(sync)"  # in place of a conversation, for what came from another machine
PROPOSED_RULE = "proposed rule"  # the kind of a rule from there or from the model, until the user accepts it
PERSONA = "persona"  # its kind, and a place of its own, which keeps it out of search, exports and sync
SETTING = "setting"  # the kind of a change that the model has proposed. Its text is a key and a value
BECAUSE = "because "  # and then the model's own words: the reason of a revision that it wrote
REPLACED = "replaced "  # and then the value in JSON: the reason of the revision that changed a setting
GAVE_WAY = "gave way to "  # and then an id: the reason of a revision that lost a conflict
State = Literal["active", "proposed", "quarantined", "retired"]


class Revision(NamedTuple):
    seq: int  # unique in the home, and never reused
    number: int  # from 1, within its note
    text: str
    state: State
    reason: str
    at: float
    restores: int | None  # the number of the revision that a rollback went back to

    @property
    def why(self) -> str | None:
        """The reason that the model gave, if it wrote this revision."""
        return self.reason.removeprefix(BECAUSE) if self.reason.startswith(BECAUSE) else None


class Evidence(NamedTuple):
    """One time that a revision's words were said."""

    revision: int
    who: str
    at: float
    conversation: str
    record: str | None = None  # the short id of the record that says so; None if the command itself is the source
    start: int = 0
    end: int = 0
    forgotten: bool = False

    @property
    def arrived(self) -> bool:
        """Whether it only says that the words came from another machine, which `who` names with its author."""
        return self.conversation.startswith(f"{ARRIVED} ")


class Period(NamedTuple):
    revision: Revision
    since: float


@dataclass(frozen=True)
class Note:
    """A note or a rule. Revisions that were made from a forgotten record are left out."""

    id: str
    kind: str  # a class, "rule", PROPOSED_RULE, PERSONA or SETTING
    place: str  # USER, PERSONA, "host NAME", "project NAME", or "conversation ID" for one that has no folder
    author: str  # user or model
    conversation: str  # where it was first saved
    watched: int  # the last revision that the user has seen of a note under watch; else 0
    revisions: list[Revision]
    evidence: list[Evidence]
    conflicts: list[str]  # ids
    overruled_by: list[str]  # the ids of notes that hold in its place, in their own projects only

    @property
    def now(self) -> Revision:
        return self.revisions[-1]

    @property
    def is_rule(self) -> bool:
        return self.kind == "rule"

    @property
    def is_persona(self) -> bool:
        return self.place == PERSONA

    @property
    def origin(self) -> str:
        return "rule" if self.is_rule else "note"

    @property
    def ref(self) -> str:
        return f"{self.id}@{self.now.number}"

    @property
    def scope(self) -> str:
        if self.is_persona:
            return USER
        return self.place.partition(" ")[0]

    @property
    def scope_name(self) -> str:
        """The name of its project, host or conversation."""
        return self.place.partition(" ")[2]

    @property
    def support(self) -> list[Evidence]:
        """The evidence for what it says now."""
        return [one for one in self.evidence if one.revision == self.now.number]

    @property
    def is_offered(self) -> bool:
        """Whether it came from another machine and waits for the user. The model is given nothing of it."""
        return self.conversation == ARRIVED and self.now.state in ("proposed", "quarantined")

    def sender(self, revision: Revision) -> str | None:
        """Name the machine and the author that a revision's words came from, unless they were said here."""
        return next((one.who for one in self.evidence if one.arrived and one.revision == revision.number), None)

    @cached_property
    def periods(self) -> list[Period]:
        """What held, in order. The last still holds. Only `changed` ends a period; other reasons rewrite it."""
        as_of: dict[int | None, list[Period]] = {}  # by revision, for a rollback to go back to
        periods: list[Period] = []
        for revision in self.revisions:
            if revision.reason == "changed" or not periods:
                periods = [*periods, Period(revision, revision.at)]
            else:
                *earlier, last = as_of.get(revision.restores, periods)
                periods = [*earlier, Period(revision, last.since)]
            as_of[revision.number] = periods
        return periods

    def hit(self, revision: Revision, *remarks: str) -> Hit:
        """Quote a revision. A note is always quoted whole."""
        return Hit(self.record(revision), ((0, len(revision.text)),), (revision.text,), 1.0, self.origin, remarks)

    def record(self, revision: Revision) -> Record:
        ref, size = f"{self.id}@{revision.number}", len(revision.text)
        if self.is_rule:
            return Record(revision.seq, ref, f"rule:{ref}", "rule", revision.at, "the user's rule", size=size)
        if self.is_persona:
            return Record(revision.seq, ref, f"note:{ref}", PERSONA, revision.at, "the model's persona", size=size)
        who = f"the {self.author}'s note ({self.kind})"
        if self.sender(revision):
            who = f"note ({self.kind}) from {self.sender(revision)}"
        return Record(revision.seq, ref, f"note:{ref}", "note", revision.at, who, size=size)
