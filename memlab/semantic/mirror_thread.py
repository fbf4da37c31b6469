"""The thread that starts T2 and feeds it. It is not the home's background thread, which indexing must not wait for."""

import threading
import time

from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import IDLE_SECONDS, Home
from memlab.semantic import mirror_state
from memlab.semantic.client_pool import ClientPool, Key, key_of
from memlab.semantic.health import note
from memlab.semantic.mirror import BREATH, Mirror
from memlab.semantic.plugin import in_use
from memlab.semantic.server_spec import spec_for

_LOOK = 2.0  # seconds between looks for work that another process has queued


class MirrorThread:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._servers = ClientPool.of(home)
        self._attended: dict[Conversation, float] = {}
        self._keys: dict[Conversation, Key] = {}
        self._settled: dict[Conversation, object] = {}  # how things stood when there last was nothing to do
        self._mutex = threading.Lock()
        self._woken = threading.Event()
        self._thread = threading.Thread(target=self._work, name="memlab-t2", daemon=True)
        self._thread.start()

    @classmethod
    def of(cls, home: Home) -> "MirrorThread":
        return home.resources.get(__name__, lambda: cls(home))

    def attend(self, conversation: Conversation) -> None:
        with self._mutex:
            self._attended[conversation] = time.monotonic()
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
            with self._mutex:
                conversations = list(self._attended)
            busy = [conversation for conversation in conversations if self._open and self._turn(conversation)]
            with self._mutex:
                now = time.monotonic()
                self._attended |= dict.fromkeys(busy, now)
                # The latest stays, so that the server is still there for the first prompt after a break.
                by_age = sorted(self._attended, key=self._attended.__getitem__)
                for idle in [one for one in by_age[:-1] if now - self._attended[one] > IDLE_SECONDS]:
                    del self._attended[idle]
                    self._keys.pop(idle, None)
                    self._settled.pop(idle, None)
            with self._home.faults.guard("t2"):
                self._servers.keep_only(set(self._keys.values()))
            if busy:
                time.sleep(BREATH)
            elif self._open:
                self._woken.wait(_LOOK)

    def _turn(self, conversation: Conversation) -> bool:
        """One batch. Says whether there may be more."""
        with conversation.faults.guard("t2"):
            seen = self._attended[conversation], conversation.settings, mirror_state.stamp(conversation.folder)
            if self._settled.get(conversation) == seen:
                return False
            self._keys.pop(conversation, None)
            if not in_use(conversation) or not conversation.store.db.path.exists():
                return False
            try:
                if not (worked := self._step(conversation)):
                    self._settled[conversation] = seen
                return worked
            except MemlabError as error:
                if self._open:
                    note(conversation, error)
                return False
        with self._mutex:  # what went wrong is no fault of the server: do not repeat it until the next hook
            del self._attended[conversation]
        return False

    def _step(self, conversation: Conversation) -> bool:
        spec = spec_for(self._home.path, conversation.settings)
        self._servers.prepare(spec)
        with Mirror.locked(conversation, self._servers) as mirror:
            try:
                worked = mirror.step()
            finally:
                self._keys[conversation] = key_of(spec, mirror.state.data)
            if not mirror.server().misses or not mirror.state.get("tested"):
                note(conversation, None)
            return worked
