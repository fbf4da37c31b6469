"""Deletes and moves files that a running memlab has open, which Windows refuses until that process lets go.

Whoever is refused leaves a sign in the file's folder. Every process that holds files below it sees the sign and closes
them; they open again on their next use. Other systems do not mind open files, so there nobody watches.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from weakref import WeakMethod

from memlab.store import files

_SIGN = ".memlab-let-go"
_LOOK_EVERY = 0.2  # seconds
_TIMEOUT = 5.0

_Held = dict[WeakMethod[Callable[[], None]], Path]
_held: _Held = {}
_mutex = threading.Lock()
_watcher: threading.Thread | None = None


def hold(path: Path, let_go: Callable[[], None]) -> None:
    """Until `release`, have this method called, from another thread, if somebody needs the path."""
    global _watcher
    if files.OPEN_FILES_STAY:
        with _mutex:
            _held[WeakMethod(let_go)] = path
            if _watcher is None:
                _watcher = threading.Thread(target=_watch, name="memlab-holder", daemon=True)
                _watcher.start()


def release(let_go: Callable[[], None]) -> None:
    with _mutex:
        _held.pop(WeakMethod(let_go), None)


def remove(path: Path) -> None:
    """Delete a file, or a folder with all in it, if it is there. A link is removed, not followed."""

    def attempt() -> None:
        if path.is_dir() and not path.is_symlink():
            import shutil  # which a hook does without

            try:
                shutil.rmtree(path)
            except FileNotFoundError:  # a file went as its holder let go. If others are left, this is refused too
                path.rmdir()
        else:
            path.unlink(missing_ok=True)

    _force(path, attempt)


def move(path: Path, target: Path) -> None:
    _force(path, lambda: path.rename(target))


def _force(path: Path, action: Callable[[], object]) -> None:
    sign = path.with_name(_SIGN)
    try:
        files.retry(action, _TIMEOUT, meanwhile=sign.touch)
    finally:
        with suppress(OSError):
            sign.unlink()


def _watch() -> None:
    global _watcher
    while True:
        time.sleep(_LOOK_EVERY)
        with _mutex:
            for dead in [method for method in _held if method() is None]:
                del _held[dead]
            held = dict(_held)
            if not held:
                _watcher = None
                return
        _let_go_of_wanted(held)


def _let_go_of_wanted(held: _Held) -> None:
    wanted = set(filter(_has_sign, {folder for path in held.values() for folder in path.parents}))
    for method, path in held.items():
        let_go = method()
        if let_go and not wanted.isdisjoint(path.parents):
            let_go()


def _has_sign(folder: Path) -> bool:
    """A sign that a killed process left does not count."""
    with suppress(OSError):
        return (folder / _SIGN).stat().st_mtime > time.time() - _TIMEOUT
    return False
