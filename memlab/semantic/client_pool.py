"""Keeps the servers of one memlab process: started when needed, and after a failure again, but not at once."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.home import Home
from memlab.runtime.policy import Runtime
from memlab.semantic.activation import FOLDER
from memlab.semantic.server_spec import ServerSpec, import_path
from memlab.semantic.shipped import models

if TYPE_CHECKING:
    from memlab.semantic.client import Client

_MOST_MISSES = 3
_FIRST_BACKOFF, _LONGEST_BACKOFF = 2.0, 600.0  # seconds

Key = tuple[str, Path | None]


class _Failure(NamedTuple):
    error: MemlabError
    at: float
    backoff: float


class ClientPool:
    def __init__(self, home: Home) -> None:
        self.folder = home.path / FOLDER / "server"  # the servers' home and working folder
        self._home = home
        self._tested: dict[Key, Client] = {}
        self._failures: dict[Key, _Failure] = {}
        self._in_use: list[Client] = []
        self._starting = threading.Lock()
        self._untested: Client | None = None
        self._preparing: subprocess.Popen[str] | None = None
        self._closed = False

    @classmethod
    def of(cls, home: Home) -> "ClientPool":
        return home.resources.get(__name__, lambda: cls(home))

    def running(self, spec: ServerSpec, folder: Path) -> "Client | None":
        """Return the client if its server runs, without waiting."""
        return self._tested.get(key_of(spec, folder))

    def start(self, spec: ServerSpec, folder: Path, force: bool = False) -> "Client":
        """Return a client whose server has passed the smoke test. Soon after a failure, only `force` tries again."""
        from memlab.semantic.client import Client

        key = key_of(spec, folder)
        with self._starting:
            if key in self._tested:
                return self._tested[key]
            if self._closed:
                raise MemlabError("t2_exited", tr("memlab is closing."))
            with self._backing_off(key, force):
                if not self.ready(spec):
                    raise MemlabError("t2_no_model", tr("The model is not there yet. `memlab t2 on` fetches it."))
                self._untested = client = Client(spec, self.folder, folder, self._home.redact_patterns)
                try:
                    if not self._closed:  # meanwhile
                        client.smoke_test()
                        self._tested[key] = client
                finally:
                    if key not in self._tested:
                        client.close()
            return client

    @contextmanager
    def using(self, client: "Client", hurried: bool = False) -> Iterator[None]:
        """Give up on a server that has exited or hangs. A search that had little time may be late now and then."""
        self._in_use.append(client)
        try:
            yield
        except MemlabError as error:
            if hurried:
                client.misses += 1
            hangs = error.code == "t2_slow" and (client.misses >= _MOST_MISSES or not hurried)
            if hangs or error.code == "t2_exited":
                for key in [key for key, one in list(self._tested.items()) if one is client]:
                    self._failed(key, error)
                    self._tested.pop(key, None)
                client.close(wait=False)
            raise
        finally:
            self._in_use.remove(client)
        if hurried:
            client.misses = 0

    def ready(self, spec: ServerSpec) -> bool:
        """Tell whether the server can start without a download."""
        if not spec.model:
            return True
        models.check_installed()
        return models.converted(self._home.path, spec.model).exists()

    def prepare(self, spec: ServerSpec, force: bool = False) -> None:
        """Fetch and convert the model. That takes much memory and the user's proxy settings, but sees no record."""
        if self.ready(spec):
            return
        command = [sys.executable, "-P", "-m", "memlab.semantic.shipped", "prepare", str(self._home.path), spec.model]
        env = {**os.environ, "PYTHONPATH": import_path(), "PYTHONUTF8": "1"}
        with self._backing_off((spec.model, None), force):
            pipe = subprocess.PIPE
            at_terminal = self._home.policy.runtime is Runtime.TERMINAL
            shown = None if at_terminal else subprocess.DEVNULL  # the download's own progress bar
            with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=shown, env=env, encoding="utf-8") as child:
                self._preparing = child
                assert child.stdout
                cause = " ".join(child.stdout.read().split())
                if child.wait():
                    message = tr("The model {model} could not be prepared. {cause}", model=spec.model, cause=cause)
                    raise MemlabError("t2_no_model", message)

    def keep_only(self, wanted: Collection[Key]) -> None:
        self._stop(
            key for key, client in list(self._tested.items()) if key not in wanted and client not in self._in_use
        )

    def stop_within(self, parent: Path) -> None:
        """End the servers that were started for a folder in this one."""
        self._stop(key for key in list(self._tested) if key[1] and key[1].parent == parent)

    def close(self) -> None:
        self._closed = True
        if self._preparing:
            self._preparing.kill()
        if self._untested:
            self._untested.close()
        self._stop(list(self._tested))

    def _stop(self, keys: Iterable[Key]) -> None:
        for key in keys:
            client = self._tested.pop(key, None)
            if client:
                client.close()

    @contextmanager
    def _backing_off(self, key: Key, force: bool) -> Iterator[None]:
        """Raise the last failure again while it is recent, and note a new one."""
        failure = self._failures.get(key)
        if failure and not force and time.monotonic() < failure.at + failure.backoff:
            raise failure.error.with_traceback(None)
        try:
            yield
        except MemlabError as error:
            self._failed(key, error)
            raise

    def _failed(self, key: Key, error: MemlabError) -> None:
        last, now = self._failures.get(key), time.monotonic()
        backoff = _FIRST_BACKOFF
        if last and now < last.at + 2 * _LONGEST_BACKOFF:
            backoff = min(4 * last.backoff, _LONGEST_BACKOFF)
        self._failures[key] = _Failure(error, now, backoff)


def key_of(spec: ServerSpec, folder: Path) -> Key:
    return repr(spec), folder if spec.process_per_folder else None
