"""Reads a host's JSON Lines log, plain or compressed, from where the last reading stopped."""

import io
import zlib
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from host_adapters.common.values import parse_json

_CODECS = {".gz": "gzip", ".xz": "lzma", ".bz2": "bz2", ".zst": "zstandard", ".zstd": "zstandard"}
_CHECKED = 200  # bytes before the offset whose checksum shows that the file is still the same one
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def plain_name(path: Path) -> Path:
    """Return the path without its compression suffix."""
    if path.suffix.lower() in _CODECS:
        return path.with_suffix("")
    return path


def unread_bytes(path: Path, offset: Sequence[int] | None) -> int:
    """Count the bytes of a plain file after a `Rows.offset`. A file that has shrunk is read anew."""
    size = path.stat().st_size
    if offset and offset[0] <= size:
        return size - offset[0]
    return size


def first_row(path: Path) -> dict[str, Any]:
    """Return the first object in the file, or an empty one."""
    return next(iter(Rows(path)), {})


class Rows:
    """Yields the objects in a file. Save `offset`, and give it to a later `Rows` to go on from there.

    A file that was cut short or replaced since is read from its start. A last line that is still being written is
    counted as unreadable, and left for the next reading.
    """

    def __init__(self, path: Path, offset: Sequence[int] | None = None) -> None:
        self.path = path
        self._start, self._length, self._checksum = offset or (0, 0, 0)
        self.bytes_read = 0
        self.unreadable = 0
        self.restarted = False  # known once the first row has come

    @property
    def offset(self) -> list[int]:
        """The uncompressed bytes up to the end of the last row, then the length and checksum of the last of them."""
        return [self._start + self.bytes_read, self._length, self._checksum]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for line in self._lines():
            try:
                row = parse_json(line)
            except ValueError:
                row = None
            if not isinstance(row, dict):
                if line.removeprefix(_BYTE_ORDER_MARK).strip():
                    self.unreadable += 1
                if not line.endswith(b"\n"):
                    return
            tail = line[-_CHECKED:]
            self.bytes_read += len(line)
            self._length = len(tail)
            self._checksum = zlib.crc32(tail)
            if isinstance(row, dict):
                yield row

    def _lines(self) -> Iterator[bytes]:
        with self.path.open("rb") as raw:
            file, damage = self._decompressed(raw)
            try:
                if not self._seek(file):
                    self._start = self._length = self._checksum = 0
                    self.restarted = True
                    raw.seek(0)
                    file, _ = self._decompressed(raw)
                yield from file
            except damage:  # what came before it is kept; the rest counts as one line
                self.unreadable += 1

    def _decompressed(self, raw: IO[bytes]) -> tuple[IO[bytes], tuple[type[Exception], ...]]:
        """Return the uncompressed stream, and what it raises if it is damaged."""
        name = _CODECS.get(self.path.suffix.lower())
        if name is None:
            return raw, ()
        codec = import_module(name)
        if name == "zstandard":
            frames = codec.ZstdDecompressor().stream_reader(raw, read_across_frames=True, closefd=False)
            return io.BufferedReader(frames), (codec.ZstdError,)
        if name == "lzma":
            return codec.open(raw), (OSError, EOFError, codec.LZMAError)
        return codec.open(raw), (OSError, EOFError, zlib.error)

    def _seek(self, file: IO[bytes]) -> bool:
        """Go to the offset. Return False if what lies before it has changed."""
        left = self._start - self._length
        if file.seekable():
            file.seek(left)
        else:
            while left:
                skipped = file.read(min(left, 2**20))
                if not skipped:
                    break
                left -= len(skipped)
        return zlib.crc32(file.read(self._length)) == self._checksum
