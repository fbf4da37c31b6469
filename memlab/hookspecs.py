"""The seams of memlab. The built-in parts use them too. An implementation may leave out any argument."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import pluggy

from memlab.base_lab import BaseLab
from memlab.errors import MemlabError
from memlab.host import Host
from memlab.recall import Query
from memlab.runtime.about_sections import Section as AboutSection
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command, Section, Tool
from memlab.runtime.home import Home
from memlab.runtime.settings import Scope
from memlab.store.database import Database
from memlab.store.record import Record, Source
from memlab.types import Check, Hit, Step

if TYPE_CHECKING:
    from memlab.library.scanning import Scan
    from memlab.library.shelf import Book

hookspec = pluggy.HookspecMarker("memlab")


@hookspec
def memlab_hosts() -> Mapping[str, Callable[[BaseLab], Host]] | None:
    """Host adapters, by the name that `memlab install` and `memlab serve --host` take."""


@hookspec
def memlab_commands() -> Iterable[Command] | None:
    """Commands for `/memory-lab` and the command line."""


@hookspec
def memlab_tools(home: Home) -> Iterable[Tool] | None:
    """Tools for the model. Asked once, since a changed tool list voids the provider's cache."""


@hookspec
def memlab_redactor() -> Callable[[str], str] | None:
    """A function that masks secrets before a text reaches the disk. If it raises, a placeholder is stored."""


@hookspec
def memlab_stored(conversation: Conversation, records: Sequence[Record]) -> None:
    """New records are committed. Runs inside the hook: hand slow work to `conversation.later`."""


@hookspec
def memlab_step(conversation: Conversation, step: Step) -> None:
    """A stage of `pre_step`, after ingest: change `step` in place. Archiving runs first and recall last."""


@hookspec
def memlab_retrieve(conversation: Conversation, query: Query) -> Sequence[Hit] | None:
    """Further hits, best first, to be fused with those of the conversation's own index."""


@hookspec
def memlab_similar(conversation: Conversation, query: Query) -> Sequence[Hit] | None:
    """Passages of messages in the project's other conversations that are near the query in meaning, best first.

    Each is a hit of its own. `why["sure"]` marks one that may be sent although no word matches.
    """


@hookspec
def memlab_review(conversation: Conversation, hits: list[Hit]) -> None:
    """Mark, reorder or drop the ranked hits in place, before a packet is made of them."""


@hookspec
def memlab_preface(conversation: Conversation) -> Sequence[Hit] | None:
    """What must be in the model's context whatever the prompt. Each is sent only while it is not."""


@hookspec
def memlab_remark(conversation: Conversation, room: int) -> Hit | None:
    """One line for this step, whatever the prompt, as a hit with the role `remark` and a text that fits `room`.

    It is sent if it is returned. The hook is not called with `inject off`, or while plan first waits.
    """


@hookspec
def memlab_about(
    conversation: Conversation, name: str, project: str | None, for_model: bool
) -> Sequence[AboutSection] | None:
    """Sections for `about`, which come before the history of the name. `project` is None for all projects."""


@hookspec
def memlab_source(conversation: Conversation, origin: str, for_user: bool) -> Source | None:
    """What holds the records of hits with this origin, if this conversation may read them. The user may read more."""


@hookspec
def memlab_forgotten(conversation: Conversation, records: Sequence[Record], purge: bool, deleted: bool) -> None:
    """These records are hidden or, with `purge`, erased: do the same to whatever was made from them, or raise.

    `deleted`: the whole conversation goes, which says nothing against what the user saved from it.
    """


@hookspec
def memlab_recovered(conversation: Conversation, records: Sequence[Record]) -> None:
    """`forget undo` has brought these records back."""


@hookspec
def memlab_copies(conversation: Conversation, conversations: Collection[str], notes: Collection[str]) -> Section | None:
    """The user is forgetting some of these conversations and notes, given by id: say where else they are kept."""


@hookspec
def memlab_holding(conversation: Conversation, holds: Callable[[str], bool], everywhere: bool) -> Iterable[str] | None:
    """The user is about to forget some words: give a sentence for each other place with a text that `holds` them."""


@hookspec
def memlab_book_scanned(conversation: Conversation, book: "Book", scan: "Scan") -> Section | None:
    """A book's files have been listed, and its lock is held. What is derived from them belongs in `book.folder`."""


@hookspec
def memlab_serving(home: Home) -> None:
    """`memlab serve` has started. Return at once: the host is waiting."""


@hookspec
def memlab_check_setting(conversation: Conversation, scope: Scope, key: str, value: object) -> MemlabError | None:
    """A command is about to set this value (None unsets the key). Return an error to refuse the change."""


@hookspec
def memlab_setting_changed(conversation: Conversation, scope: Scope, key: str) -> None:
    """A command has set or unset this key, for the conversation, its project or everything. Raising fails it."""


@hookspec
def memlab_databases(home: Home) -> Iterable[Database] | None:
    """A plugin's own databases, for `memlab doctor` to check and repair."""


@hookspec
def memlab_checks(home: Home) -> Iterable[Check] | None:
    """Further lines of `memlab doctor`, from a plugin that checks and repairs its files itself."""


@hookspec
def memlab_project_counts(conversation: Conversation) -> dict[str, int] | None:
    """Named figures about the conversation's project, for the data of `bank`, `share` and `status`."""


@hookspec
def memlab_status(conversation: Conversation) -> Section | None:
    """A part of `status`."""
