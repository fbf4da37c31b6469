"""Looks for what is left of erased text in files.

POSIX drops all of a process's locks on a file when it closes any handle of that file. Reading a database's bytes here
would let the next process delete the log of each connection that this one has open, so a child does the reading.
"""

import marshal
import re
import subprocess
import sys
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from pathlib import Path

_MOST_PROBES = 60
# Pieces that look the same in SQLite, JSON and Markdown: runs of words, and single terms that are likely to be rare.
_PHRASE = re.compile(r"\w[\w ,.:=/-]{7,39}")
_RARE = re.compile(r"\b(?=[\w-]{0,39}\d)[^\W\d][\w-]{5,39}")
OLDER_FORMATS = ("*.kept*",)
# Copies from before a migration, files that `doctor` set aside, and drafts that a crash left.
_KEPT = (*OLDER_FORMATS, "damaged/**/*", "spool/*.damaged", "spool/.*.tmp", "exports/.*.tmp")


def probes(texts: Iterable[str]) -> set[str]:
    """A sample from the start, middle and end of each text."""
    found: dict[str, None] = {}
    for text in texts:
        for pattern in (_RARE, _PHRASE):
            for start in {0, len(text) // 2, max(0, len(text) - 200)}:
                found |= dict.fromkeys(piece[0] for piece in islice(pattern.finditer(text, start, start + 2000), 3))
    return set(list(found)[:: len(found) // _MOST_PROBES + 1])


def holding(paths: Sequence[Path], pieces: Collection[str]) -> dict[Path, set[str]]:
    """The files that hold any of the pieces, each with those that it holds."""
    if not paths or not pieces:
        return {}
    request = marshal.dumps([list(map(str, paths)), [piece.encode() for piece in pieces]])
    script = Path(__file__).with_name("scan.py")
    done = subprocess.run([sys.executable, "-I", "-S", script], input=request, capture_output=True)
    if done.returncode:
        raise OSError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    answers = zip(paths, marshal.loads(done.stdout), strict=True)
    return {path: set(map(bytes.decode, held)) for path, held in answers if held}


def delete_kept(folder: Path, texts: Iterable[str] | None, patterns: Sequence[str] = _KEPT) -> list[Path]:
    """Delete the files kept beside a database that hold any of the texts (None: all), since they cannot be edited."""
    paths = [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]
    if paths and texts is not None:
        paths = list(holding(paths, {piece for text in texts if text for piece in probes([text]) or [text]}))
    for path in paths:
        path.unlink()
    return paths
