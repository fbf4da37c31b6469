"""Private folders, whole-file writes and safe file names."""

import errno
import hashlib
import os
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

OPEN_FILES_STAY = os.name == "nt"  # they can be neither deleted, renamed nor replaced

# Lower case only, and no device names: two ids must not meet on macOS or Windows.
_PLAIN = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,79}")


def digest(text: str, length: int) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:length]


def folder_name(name: str) -> str:
    """Return the name itself if every file system takes it, and else a hash that no plain name can equal."""
    if _PLAIN.fullmatch(name):
        return name
    return f"_{digest(name, 32)}"


def make_private(folder: Path) -> None:
    """Create the folder and its missing parents, each for its owner only."""
    if not folder.is_dir():
        if folder.parent != folder:  # a drive may be missing too
            make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def retry(action: Callable[[], T], seconds: float = 2.0, meanwhile: Callable[[], object] = lambda: None) -> T:
    """Try again while Windows refuses because a file is open: in a reader, a writer or a virus scanner.

    On any system, also try again while a folder is not empty: an index's reader puts a lock file into it.
    """
    until = None
    while True:
        try:
            return action()
        except OSError as error:
            until = until or time.monotonic() + seconds  # from the first refusal, as the action may be a long one
            temporary = error.errno == errno.ENOTEMPTY or (OPEN_FILES_STAY and error.errno == errno.EACCES)
            if not temporary or time.monotonic() > until:
                raise
            clear_frames(error)
        meanwhile()
        time.sleep(0.005)


def clear_frames(error: BaseException | None) -> None:
    """Drop the variables of a failed attempt, which could keep a file mapped until the next garbage collection."""
    import traceback

    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def read_file(path: Path) -> bytes:
    """Read a file that another process may be replacing at this moment."""
    return retry(path.read_bytes, 0.1)


def replace_file(path: Path, content: str | bytes | Iterable[str | bytes], draft: Path | None = None) -> None:
    """Write the file whole or not at all. A symbolic link is followed, and an existing file keeps its mode.

    The content may come in parts. Text is written as UTF-8.
    `draft` fixes the name of the temporary file, so that what a killed process left can be found. Hold a lock for it.
    """
    path = path.resolve()
    make_private(path.parent)
    draft = draft or path.with_name(f".{os.urandom(8).hex()}.tmp")
    if isinstance(content, str | bytes):
        content = [content]
    mode = 0o600
    if path.exists():
        mode = path.stat().st_mode
    try:
        draft.unlink(missing_ok=True)
        draft.touch(mode=mode, exist_ok=False)
        with draft.open("wb") as file:
            for part in content:
                file.write(part.encode() if isinstance(part, str) else part)
        retry(lambda: draft.replace(path))
    finally:
        draft.unlink(missing_ok=True)


def stat(path: Path | str) -> os.stat_result | None:
    """Return None for a file that is absent. Raise for one that cannot be looked at."""
    try:
        return os.stat(path)  # noqa: PTH116 (in a list of conversations, making a Path costs more than the call)
    except FileNotFoundError:
        return None
