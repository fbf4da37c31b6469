"""The thread that starts the server and feeds it. It is not the home's background thread, which must stay free."""

import threading
import time
from collections import deque
from dataclasses import dataclass, field

from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import IDLE_SECONDS, Home
from memlab.semantic import mirror_state, shared_mirrors
from memlab.semantic.activation import in_use
from memlab.semantic.client_pool import ClientPool, Key, key_of
from memlab.semantic.health import record_outcome
from memlab.semantic.mirror import PAUSE, Mirror
from memlab.semantic.server_spec import spec_for

_POLL = 2.0  # seconds between looks for work that another process has queued
_LOAD_TIMEOUT = 60.0


@dataclass
class _Watched:
    woken: float = 0.0  # when a hook last asked for it
    active: float = 0.0  # when that happened, or a batch was sent
    client: Key | None = None
    # How things stood when no messages (True), or no records at all (False), were left to send.
    idle_at: dict[bool, object] = field(default_factory=dict)


class MirrorThread:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._pool = ClientPool.of(home)
        self._watched: dict[Conversation, _Watched] = {}
        self._projects: set[str] = set()  # those whose other conversations are queued
        self._to_backfill: deque[str] = deque()
        self._mutex = threading.Lock()
        self._woken = threading.Event()
        self._thread = threading.Thread(target=self._work, name="memlab-t2", daemon=True)
        self._thread.start()

    @classmethod
    def of(cls, home: Home) -> "MirrorThread":
        return home.resources.get(__name__, lambda: cls(home))

    def watch(self, conversation: Conversation) -> None:
        with self._mutex:
            watched = self._watched.setdefault(conversation, _Watched())
            watched.woken = watched.active = time.monotonic()
        self._woken.set()

    def close(self) -> None:
        self._woken.set()
        self._thread.join(5)

    @property
    def _open(self) -> bool:
        return self._home.background.enabled

    def _work(self) -> None:
        self._woken.wait()  # until the first conversation is there, no server would count as wanted
        while self._open:
            self._woken.clear()
            busy = self._send(messages_only=True) or self._backfill_next() or self._send(messages_only=False)
            with self._home.faults.guard("t2"):
                self._pool.keep_only(self._drop_idle(busy))
            if busy:
                time.sleep(PAUSE)
            elif self._open:
                self._woken.wait(_POLL)

    def _send(self, messages_only: bool) -> bool:
        """Send one batch, of the latest conversation that has any. Return whether there was one."""
        with self._mutex:
            latest_first = sorted(self._watched.items(), key=lambda item: item[1].woken, reverse=True)
        return any(self._open and self._turn(*item, messages_only) for item in latest_first)

    def _backfill_next(self) -> bool:
        """Queue the messages of one more conversation of a shared project. Return whether there was one."""
        if not self._to_backfill:
            return False
        with self._home.faults.guard("t2"):
            conversation = shared_mirrors.queue_messages(self._home, self._to_backfill.popleft())
            if conversation:
                with self._mutex:
                    self._watched.setdefault(conversation, _Watched(active=time.monotonic()))
        return True

    def _drop_idle(self, busy: bool) -> set[Key]:
        """Stop watching idle conversations, and return the servers that the others need."""
        with self._mutex:
            # The latest stays, so that the server is still there for the first prompt after a break.
            older = sorted(self._watched, key=lambda conversation: self._watched[conversation].woken)[:-1]
            for conversation in older:
                if not busy and time.monotonic() - self._watched[conversation].active > IDLE_SECONDS:
                    del self._watched[conversation]
            return {watched.client for watched in self._watched.values() if watched.client}

    def _turn(self, conversation: Conversation, watched: _Watched, messages_only: bool) -> bool:
        with conversation.faults.guard("t2"):
            settings = conversation.settings
            now = watched.woken, settings, mirror_state.stamp(conversation.folder)
            if watched.idle_at.get(messages_only) == now:
                return False
            watched.client = None
            if not in_use(conversation) or not conversation.store.db.path.exists():
                return False
            try:
                sent = self._step(conversation, watched, messages_only)
            except MemlabError as error:
                if self._open and conversation.settings == settings:  # or it failed at what is no longer wanted
                    record_outcome(conversation, error)
                return False
            if sent:
                watched.active = time.monotonic()
            else:
                watched.idle_at[messages_only] = now
            return sent
        with self._mutex:  # what went wrong is no fault of the server: do not repeat it until the next hook
            del self._watched[conversation]
        return False

    def _step(self, conversation: Conversation, watched: _Watched, messages_only: bool) -> bool:
        conversation.refresh()  # so that its files count among the open ones, and are closed again
        spec = spec_for(self._home.path, conversation.settings)
        self._pool.prepare(spec)
        with Mirror.locked(conversation, self._pool) as mirror:
            try:
                sent = mirror.step(messages_only)
            finally:
                watched.client = key_of(spec, mirror.state.data)
            client = mirror.client()
            if not client.misses or not mirror.state.get("tested"):
                record_outcome(conversation, None)
        project = conversation.project
        if project and conversation.settings.share and spec.model and project.name not in self._projects:
            self._projects.add(project.name)
            self._to_backfill.extend(shared_mirrors.to_backfill(conversation))
            folders = [one.data for one in shared_mirrors.of_project(conversation, spec.identity)]
            client.search_messages(folders, "", _LOAD_TIMEOUT)  # loads their vectors before a prompt needs them
        return sent
