"""Keeps the title that a host gave a conversation.

A title may repeat any of the conversation's words, so it goes with the first record that is forgotten.
"""

import re

from memlab.ingest.clean import WITHHELD, redacted, well_formed
from memlab.runtime.conversation import Conversation
from memlab.runtime.pauses import conversation_scope
from memlab.runtime.policy import Write
from memlab.store.changes import SetMeta
from memlab.store.lifecycle import Forgotten
from memlab.store.records import Records
from memlab.store.tombstones import EVERYWHERE

_KEY = "title"
_STATE = "title_forgotten"
_LONGEST = 200  # characters
_MESSAGES_CHECKED = 200
_WORD_START = re.compile(r"(?<![^\W_])[^\W_]{4,5}|[^\W\x00-\u2fff]")  # enough of a word to find its other forms


def host_title(store: Records) -> str | None:
    title: str | None = store.meta(_KEY)
    if title and not (store.forgotten_seqs() or state(store)):
        return title
    return None


def note_title(conversation: Conversation, given: str) -> bool:
    """Store a host's title if it may be kept, and say whether it is new."""
    store = conversation.store
    if not (conversation.policy.allows(Write.CONTENT) and store.position):
        return False
    title = " ".join(redacted(conversation, well_formed(given)).split())[:_LONGEST]
    if title in ("", WITHHELD, conversation.writer.meta(_KEY)) or store.forgotten_seqs() or state(store):
        return False
    if _may_lack_events(conversation) and not _only_repeats(store, title):
        return False
    return conversation.writer.set_meta({_KEY: title}) == "stored"


def stored_title(store: Records) -> str | None:
    """Return the title even if it is hidden."""
    title: str | None = store.meta(_KEY)
    return title


def state(store: Records) -> Forgotten | None:
    """Tell whether the title was forgotten by itself. The host's later ones are then refused."""
    forgotten: Forgotten | None = store.meta(_STATE)
    return forgotten


def set_state(store: Records, forgotten: Forgotten | None) -> None:
    if state(store) not in (forgotten, "purged"):
        store.apply([SetMeta({_STATE: forgotten})])


def erase_title(store: Records) -> None:
    if store.meta(_KEY):
        store.apply([SetMeta({_KEY: None})])


def _may_lack_events(conversation: Conversation) -> bool:
    """Tell whether memory was ever off for it, or something may have been forgotten where it was forked from."""
    if conversation.manifest.get("parent") and conversation.home.tombstones.exists():
        return True
    scopes = [EVERYWHERE, conversation_scope(conversation.id)]
    if conversation.project:
        scopes += conversation.project.scopes
    return any(conversation.home.tombstones.pauses(*scopes).values())


def _only_repeats(store: Records, title: str) -> bool:
    """Tell whether the stored messages have all the title's words, so that it gives away nothing said while off."""
    messages = store.messages(1, store.position)[-_MESSAGES_CHECKED:]
    said = " ".join(store.slices([(message.seq, 0, 4000) for message in messages])).casefold()
    return all(start in said for start in _WORD_START.findall(title.casefold()))
