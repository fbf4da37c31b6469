"""What a caller asks of recall."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Query:
    text: str
    at: datetime | None = None  # when it was asked, which is what "yesterday" counts from. Default: now
    explicit: bool = False  # somebody searches: everything is covered, and the weakest match is returned
    prompt: int | None = None  # the seq of the prompt's own record, if it is stored
    task: bool = False  # not a prompt, but the task in hand after a compaction
    room: int | None = None  # characters of hits that an explicit search wants. Default: a packet's
    everywhere: bool = False  # the user searches every project
    records_only: bool = False  # the caller has no use for notes and books
    typing: bool = False  # its last word may be unfinished
    skip: Collection[int] = ()  # seqs of the conversation's own records that an explicit search leaves out
    recent: str = ""  # the latest messages before it, which `find` fills in
    recent_visible: bool = False  # whether the model still sees those
    answered: bool = False  # for further retrievers: the conversation's own index has hits for it

    @property
    def is_prompt(self) -> bool:
        """Whether it is a user's message, which may need no memory at all."""
        return not (self.explicit or self.task)
