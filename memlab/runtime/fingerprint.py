"""Recognises a folder after a move, and tells it from a later one at the same path, without writing into it."""

import os
import struct
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

_SECOND = 10**9
_AT_FDCWD, _STATX_BTIME, _STATX_SIZE, _BTIME_OFFSET = -100, 0x800, 256, 80  # from statx(2)


class Fingerprint(NamedTuple):
    """Times are in nanoseconds. Zero stands for unknown."""

    inode: int = 0  # not enough alone: ext4 gives a deleted folder's inode to the next new one
    born: int = 0
    initialized: int = 0  # when `git init` wrote its template, which a backup or a move to another disk preserves

    @classmethod
    def of(cls, folder: Path, git: bool = False) -> "Fingerprint":
        try:
            status = folder.stat()
        except (OSError, ValueError):
            return cls()
        initialized = 0
        if git:
            with suppress(OSError):
                initialized = (folder / "description").stat().st_mtime_ns
        return cls(status.st_ino, _birth_time(folder, status), initialized)

    @property
    def since(self) -> float:
        """The earliest time, in seconds, at which the folder is known to have existed."""
        return min(filter(None, (self.born, self.initialized)), default=0) / _SECOND

    def is_same_folder(self, other: "Fingerprint") -> bool:
        return bool(self.born) and (self.inode, self.born) == (other.inode, other.born)

    def is_copy_of(self, other: "Fingerprint") -> bool:
        """Whole seconds prove nothing, since an archive or an image gives many repositories the same time."""
        return self.initialized == other.initialized and self.initialized % _SECOND != 0

    def may_be(self, earlier: "Fingerprint") -> bool:
        """Say whether this can be the folder that was seen at the same path before."""
        verdicts = []
        if self.born and earlier.born:
            verdicts.append(self.born == earlier.born)
        if self.initialized and earlier.initialized:
            rounded = earlier.initialized // _SECOND * _SECOND  # as tar restores it
            verdicts.append(self.initialized in (earlier.initialized, rounded))
        return any(verdicts) or not verdicts


def _birth_time(folder: Path, status: os.stat_result) -> int:
    seconds = getattr(status, "st_birthtime", None)
    if seconds is not None:
        return max(0, int(seconds * _SECOND))
    if sys.platform == "win32":
        return status.st_ctime_ns
    statx = _statx()
    if statx is None:
        return 0
    import ctypes

    result = ctypes.create_string_buffer(_STATX_SIZE)
    failed = statx(_AT_FDCWD, os.fsencode(folder), 0, _STATX_BTIME, result)
    if failed or not struct.unpack_from("I", result)[0] & _STATX_BTIME:
        return 0
    seconds, nanoseconds = struct.unpack_from("qI", result, _BTIME_OFFSET)
    return int(seconds * _SECOND + nanoseconds)


@cache
def _statx() -> Any:
    """Find Linux's call for a birth time, which `os.stat` does not report."""
    try:
        import ctypes

        return ctypes.CDLL(None).statx
    except (ImportError, OSError, AttributeError):
        return None
