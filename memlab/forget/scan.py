"""Searches files for pieces of text, in a process of its own.

POSIX drops all of a process's locks on a file when it closes any handle of that file. Reading a database's bytes here
would let the next process delete the log of each connection that this one has open.
"""

import json
import mmap
import subprocess
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path


def holding(paths: Sequence[Path], pieces: Collection[str]) -> dict[Path, set[str]]:
    """The files that hold any of the pieces, each with those that it holds."""
    if not paths or not pieces:
        return {}
    request = json.dumps([list(map(str, paths)), list(pieces)]).encode()
    done = subprocess.run([sys.executable, "-I", "-S", __file__], input=request, capture_output=True)
    if done.returncode:
        raise OSError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    return {path: set(held) for path, held in zip(paths, json.loads(done.stdout), strict=True) if held}


def _held(path: str, pieces: list[str]) -> list[str]:
    with (
        suppress(FileNotFoundError, ValueError),  # merged away, or empty
        Path(path).open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        return [piece for piece in pieces if content.find(piece.encode()) >= 0]
    return []


if __name__ == "__main__":
    names, wanted = json.loads(sys.stdin.buffer.read())
    print(json.dumps([_held(name, wanted) for name in names]))
