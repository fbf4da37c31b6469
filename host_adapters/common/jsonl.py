"""Reads a host's JSON Lines log, plain or compressed, from where the last reading stopped."""

import io
import json
import zlib
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import IO, Any

_CODECS = {".gz": "gzip", ".xz": "lzma", ".bz2": "bz2", ".zst": "zstandard", ".zstd": "zstandard"}
_MARKED = 200  # bytes before the offset whose checksum shows that the file is still the same one


def plain_name(path: Path) -> Path:
    """The path without its compression suffix."""
    return path.with_suffix("") if path.suffix.lower() in _CODECS else path


def unread(path: Path, place: Sequence[int] | None) -> int:
    """The bytes of a plain file after a `Rows.place`. One that has shrunk is read anew."""
    size, offset = path.stat().st_size, place[0] if place else 0
    return size - offset if size >= offset else size


class Rows:
    """Iterate for the objects in the file. Save `place`, and give it to a later `Rows` to go on from there.

    A file that was cut short or replaced since is read from its start. A last line that is still being written is
    counted as unreadable, and left for the next reading.
    """

    def __init__(self, path: Path, place: Sequence[int] | None = None) -> None:
        self.path = path
        self.offset, self._length, self._mark = place or (0, 0, 0)  # the offset counts uncompressed bytes
        self.unreadable = 0
        self.restarted = False  # known once the first row has come

    @property
    def place(self) -> list[int]:
        """Just after the row that was last yielded."""
        return [self.offset, self._length, self._mark]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for line in self._lines():
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                self.unreadable += bool(line.removeprefix(b"\xef\xbb\xbf").strip())
                if not line.endswith(b"\n"):
                    return
            tail = line[-_MARKED:]
            self.offset, self._length, self._mark = self.offset + len(line), len(tail), zlib.crc32(tail)
            if isinstance(row, dict):
                yield row

    def _lines(self) -> Iterator[bytes]:
        with self.path.open("rb") as raw:
            file, damage = self._unpacked(raw)
            try:
                if not self._skip(file):
                    self.offset = self._length = self._mark = 0
                    self.restarted = True
                    raw.seek(0)
                    file, _ = self._unpacked(raw)
                yield from file
            except damage:  # what came before it is kept; the rest counts as one line
                self.unreadable += 1

    def _unpacked(self, raw: IO[bytes]) -> tuple[IO[bytes], tuple[type[Exception], ...]]:
        """The uncompressed stream, and what it raises if it is damaged."""
        if not (name := _CODECS.get(self.path.suffix.lower())):
            return raw, ()
        codec = import_module(name)
        if name == "zstandard":
            frames = codec.ZstdDecompressor().stream_reader(raw, read_across_frames=True, closefd=False)
            return io.BufferedReader(frames), (codec.ZstdError,)
        return codec.open(raw), (OSError, EOFError, codec.LZMAError if name == "lzma" else zlib.error)

    def _skip(self, file: IO[bytes]) -> bool:
        """Go to the offset. False if what lies before it has changed."""
        left = self.offset - self._length
        if file.seekable():
            file.seek(left)
        else:
            while left and (skipped := file.read(min(left, 2**20))):
                left -= len(skipped)
        return zlib.crc32(file.read(self._length)) == self._mark
