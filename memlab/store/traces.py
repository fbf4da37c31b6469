"""Looks for what is left of erased text in files.

POSIX drops all of a process's locks on a file when it closes any handle of that file. Reading a database's bytes here
would let the next process delete the log of each connection that this one has open, so a child does the reading.
"""

import io
import marshal
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

_MOST_PROBES = 60
_WINDOW, _OVERLAP = 2**22, 2**12  # bytes
# Pieces that look the same in SQLite, JSON and Markdown: runs of words, and single terms that are likely to be rare.
_PHRASE = re.compile(r"\w[\w ,.:=/-]{7,39}")
_RARE = re.compile(r"\b(?=[\w-]{0,39}\d)[^\W\d][\w-]{5,39}")
OLDER_FORMATS = ("*.kept*",)
# Copies from before a migration, files that `doctor` set aside, and drafts that a crash left.
_KEPT = (*OLDER_FORMATS, "damaged/**/*", "spool/*.damaged", "spool/.*.tmp", "exports/.*.tmp", "exports/.*-draft")


def probes(texts: Iterable[str]) -> set[str]:
    """Take samples from the start, middle and end of each text."""
    found: dict[str, None] = {}
    for text in texts:
        for pattern in (_RARE, _PHRASE):
            for start in {0, len(text) // 2, max(0, len(text) - 200)}:
                pieces = islice(pattern.finditer(text, start, start + 2000), 3)
                found |= dict.fromkeys(piece[0] for piece in pieces)
    stride = len(found) // _MOST_PROBES + 1
    return set(list(found)[::stride])


def holding(paths: Sequence[Path], pieces: Collection[str]) -> dict[Path, set[str]]:
    """Map each file that holds any of the pieces to those that it holds."""
    if not paths or not pieces:
        return {}
    request = marshal.dumps([list(map(str, paths)), [piece.encode() for piece in pieces]])
    answers = zip(paths, marshal.loads(_run_scan(request)), strict=True)
    return {path: set(map(bytes.decode, held)) for path, held in answers if held}


def text_windows(path: Path) -> Iterator[str]:
    """Read any file as text, in overlapping pieces. Bytes that are not UTF-8 are left out."""
    with suppress(FileNotFoundError), _open(path) as file:
        window = b""
        for more in iter(lambda: file.read(_WINDOW), b""):
            window = window[-_OVERLAP:] + more
            yield window.decode(errors="ignore")


def live_files(folder: Path) -> list[Path]:
    """List the files that a conversation's records are read from."""
    return [*folder.glob("records.db*"), *folder.glob("spool/*.json")]


def kept_files(folder: Path, patterns: Sequence[str] = _KEPT) -> list[Path]:
    """List the files that are kept beside a database and cannot be edited."""
    return [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]


def delete_kept(folder: Path, texts: Iterable[str] | None, patterns: Sequence[str] = _KEPT) -> list[Path]:
    """Delete the kept files that hold any of the texts, or all of them if the texts are not known."""
    paths = kept_files(folder, patterns)
    if paths and texts is not None:
        pieces = {piece for text in texts if text for piece in probes([text]) or [text]}
        paths = list(holding(paths, pieces))
    for path in paths:
        path.unlink()
    return paths


def _open(path: Path) -> BinaryIO:
    if ".db" in path.name:
        return io.BytesIO(_run_scan(b"", str(path)))
    return path.open("rb")


def _run_scan(request: bytes, *arguments: str) -> bytes:
    import subprocess  # a hook does without it

    script = Path(__file__).with_name("scan.py")
    done = subprocess.run([sys.executable, "-I", "-S", script, *arguments], input=request, capture_output=True)
    if done.returncode:
        raise OSError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    return done.stdout
