"""The T2 processes of one memlab process: started when needed, and started again after a failure, but not at once."""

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
from memlab.runtime.home import Home
from memlab.semantic.plugin import FOLDER
from memlab.semantic.server_spec import ServerSpec, import_path
from memlab.semantic.shipped import models

if TYPE_CHECKING:
    from memlab.semantic.client import Client

_MOST_MISSES = 3
_FIRST_REST, _LONGEST_REST = 2.0, 600.0  # seconds

Key = tuple[str, Path | None]


class _Failure(NamedTuple):
    error: MemlabError
    at: float
    rest: float


class ClientPool:
    def __init__(self, home: Home) -> None:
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
        """Never waits."""
        return self._tested.get(key_of(spec, folder))

    def start(self, spec: ServerSpec, folder: Path, insist: bool = False) -> "Client":
        """The server, once it has passed the smoke test. For a while after a failure, only `insist` tries again."""
        from memlab.semantic.client import Client

        key = key_of(spec, folder)
        with self._starting:
            if server := self._tested.get(key):
                return server
            if self._closed:
                raise MemlabError("t2_exited", "memlab is closing.")
            with self._counted(key, insist):
                if not self.ready(spec):
                    raise MemlabError("t2_no_model", "The model is not there yet. `memlab t2 on` fetches it.")
                self._untested = server = Client(spec, self._home.path / FOLDER / "server", folder)
                try:
                    if not self._closed:  # meanwhile
                        server.smoke_test()
                        self._tested[key] = server
                finally:
                    if key not in self._tested:
                        server.close()
            return server

    @contextmanager
    def using(self, server: "Client", hurried: bool = False) -> Iterator[None]:
        """Give up on a server that has exited or hangs. A search that had little time may be late now and then."""
        self._in_use.append(server)
        try:
            yield
        except MemlabError as error:
            server.misses += hurried
            hangs = error.code == "t2_slow" and (server.misses >= _MOST_MISSES or not hurried)
            if hangs or error.code == "t2_exited":
                for key in [key for key, one in list(self._tested.items()) if one is server]:
                    self._failed(key, error)
                    self._tested.pop(key, None)
                server.close(wait=False)
            raise
        finally:
            self._in_use.remove(server)
        if hurried:
            server.misses = 0

    def ready(self, spec: ServerSpec) -> bool:
        """Whether it can start without a download."""
        if spec.model:
            models.check_installed()
        return not spec.model or models.converted(self._home.path, spec.model).exists()

    def prepare(self, spec: ServerSpec, insist: bool = False) -> None:
        """Fetch and convert the model. That takes much memory and the user's proxy settings, but sees no record."""
        if self.ready(spec):
            return
        command = [sys.executable, "-P", "-m", "memlab.semantic.shipped", "prepare", str(self._home.path), spec.model]
        env = {**os.environ, "PYTHONPATH": import_path(), "PYTHONUTF8": "1"}
        with self._counted((spec.model, None), insist):
            pipe = subprocess.PIPE
            shown = None if self._home.progress else subprocess.DEVNULL  # the download's own progress bar
            with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=shown, env=env, encoding="utf-8") as child:
                self._preparing = child
                assert child.stdout
                cause = " ".join(child.stdout.read().split())
                if child.wait():
                    raise MemlabError("t2_no_model", f"The model {spec.model} could not be prepared. {cause}")

    def keep_only(self, wanted: Collection[Key]) -> None:
        self._stop(
            key for key, server in list(self._tested.items()) if key not in wanted and server not in self._in_use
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
            if server := self._tested.pop(key, None):
                server.close()

    @contextmanager
    def _counted(self, key: Key, insist: bool) -> Iterator[None]:
        if (failure := self._failures.get(key)) and not insist and time.monotonic() < failure.at + failure.rest:
            raise failure.error.with_traceback(None)
        try:
            yield
        except MemlabError as error:
            self._failed(key, error)
            raise

    def _failed(self, key: Key, error: MemlabError) -> None:
        last, now = self._failures.get(key), time.monotonic()
        rest = min(4 * last.rest, _LONGEST_REST) if last and now < last.at + 2 * _LONGEST_REST else _FIRST_REST
        self._failures[key] = _Failure(error, now, rest)


def key_of(spec: ServerSpec, folder: Path) -> Key:
    return repr(spec), folder if spec.process_per_folder else None
