"""Keeps what the server holds of one conversation equal to its records, whichever process does the work."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.index.passages import LONGEST, cut, is_json, searchable
from memlab.runtime.conversation import Conversation
from memlab.semantic.client_pool import ClientPool
from memlab.semantic.mirror_state import MirrorState, Passage, Place, is_message
from memlab.semantic.server_spec import ServerSpec, spec_for
from memlab.store.files import make_private
from memlab.store.holders import remove
from memlab.store.locks import Lock
from memlab.store.record import Record

if TYPE_CHECKING:
    from memlab.semantic.client import Client

MOST_CHARACTERS = 100_000  # of one record: about five seconds of embedding
_BATCH = 16  # passages. A purge waits for one batch
_SLICE = 2 * _BATCH * LONGEST
_TIMEOUT = 90
PAUSE = 0.005  # seconds between batches, so that another process gets the lock


class Mirror:
    def __init__(self, conversation: Conversation, state: MirrorState, background: ClientPool | None) -> None:
        """`background` is the mirror thread's pool. Without it somebody waits, and a failed start is tried again."""
        self.state = state
        self._conversation = conversation
        self._pool = background or ClientPool.of(conversation.home)
        self._owner: str = conversation.store.meta("uid") or ""
        self._force = background is None

    @classmethod
    @contextmanager
    def locked(cls, conversation: Conversation, background: ClientPool | None = None) -> Iterator["Mirror"]:
        """Text is read, sent and deleted only under this lock, so that no write can overtake a deletion."""
        with MirrorState.of(conversation) as state, Lock(state.folder / "mirror.lock").held(_TIMEOUT):
            state.renew_if_damaged()
            yield cls(conversation, state, background)

    @cached_property
    def spec(self) -> ServerSpec:
        return spec_for(self._conversation.home.path, self._conversation.settings)

    @property
    def outside(self) -> bool:
        """Whether passages lie in a place of the server's own, where only the server can delete them."""
        return bool(self.state.get("outside") and self.state.db.value("SELECT 1 FROM passages"))

    @property
    def current(self) -> bool:
        """Whether it was made by the server that is set now, from the records that are there now."""
        return bool(self.state.get("identity") == [self.spec.identity, self._owner])

    def client(self) -> "Client":
        if not self.current and self.outside:
            raise MemlabError(
                "t2_changed",
                tr(
                    "The server that holds this conversation's passages is no longer the one that is set. Set it "
                    "again and run `t2 off` and `t2 cleanup`; or, if it is gone, run `t2 cleanup` alone."
                ),
            )
        if not self.current or not self.state.data.is_dir():
            self.wipe()
            make_private(self.state.data)
            spec = self.spec
            identity = [spec.identity, self._owner]
            self.state.set(identity=identity, outside=not spec.uses_folder, scrubs=bool(spec.model), tested=False)
        return self._pool.start(self.spec, self.state.data, self._force)

    def step(self, messages_only: bool = False) -> bool:
        """Delete what was forgotten and send one batch. Return whether there was anything to do."""
        self.state.queue_new()
        client = self.client()
        deleted = self.delete(self.state.passages(only_forgotten=True))
        passages: dict[Place, Passage] = {}
        progress = []
        for seq, reached in self.state.waiting(_BATCH, messages_only):
            room = _BATCH - len(passages)
            if room <= 0:
                break
            record = self._conversation.store.get(seq)
            if record is None:
                progress.append((reached, True, seq))
                continue
            reached = self._read(record, reached, room, passages)
            progress.append((reached, reached >= min(record.size, MOST_CHARACTERS), seq))
        if passages:
            self.state.sending(list(passages))
            try:
                with self._pool.using(client):
                    client.write(self.state.data, self._owner, passages)
            except MemlabError:
                self.state.failed([seq for *_, seq in progress])
                raise
        if progress:
            self.state.sent(progress)
        return bool(deleted or progress)

    def delete(self, places: Sequence[Place]) -> int:
        if places:
            client = self.client()
            self.state.deleting(places)
            with self._pool.using(client):
                client.delete(self.state.data, self._owner, places)
            self.state.deleted(places)
        return len(places)

    def wipe(self) -> None:
        """Remove the server's folder. The records that were in it wait to be sent again."""
        self._pool.stop_within(self.state.folder)
        for folder in self.state.folder.glob("data-*"):
            remove(folder)
        if not self.outside:
            self.state.restart(edition=os.urandom(4).hex())

    def _read(self, record: Record, start: int, room: int, passages: dict[Place, Passage]) -> int:
        """Add at most `room` of the record's next passages, and return how far that got."""
        store = self._conversation.store
        text = store.text(record.seq, start, start + _SLICE)
        escaped = is_json(store.text(record.seq, 0, 3))
        is_last_slice = len(text) < _SLICE
        # Near the end of a slice the cuts would differ from those of the index.
        edge = len(text) if is_last_slice else _SLICE - 2 * LONGEST
        spans = list(islice((span for span in cut(text) if span[0] < edge), room))
        for begin, end in spans:
            words = " ".join(searchable(text[begin:end], json=escaped).split())
            if not words:
                continue
            if record.author:
                words = f"{record.author}: {words}"
            passages[Place(record.seq, start + begin, start + end)] = Passage(words, is_message(record))
        reached = spans[-1][1] if spans else edge
        if is_last_slice and not text[reached:].strip():
            return record.size
        return start + reached
