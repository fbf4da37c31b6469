"""Keeps a server's resident memory near what it uses. glibc otherwise keeps for good what one busy moment needed."""

import ctypes
import gc
import platform
import sys
import time

from memlab.runtime.background import Background

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_MAPPED_FROM = 2**17  # bytes. Larger blocks, such as an index writer's, go back to the system as they are freed
_DELAY = 5.0  # seconds, after which a hook's indexing is done
_BUSY = 0.1  # seconds of CPU within that time


class Allocator:
    """Does nothing with another C library."""

    def __init__(self, background: Background) -> None:
        self._background = background
        self._cpu_time = 0.0
        self._libc = None
        if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":  # elsewhere it reads Python's binary
            self._libc = ctypes.CDLL(None)
            self._libc.mallopt(_M_MMAP_THRESHOLD, _MAPPED_FROM)
            self._libc.mallopt(_M_ARENA_MAX, 1)  # so that one thread can use what another has freed

    def trim(self) -> None:
        """Give the free pages back."""
        if self._libc:
            self._libc.malloc_trim(0)

    def trim_later(self) -> None:
        """Trim off the hooks' path, and go on doing so while the process has work."""
        if self._libc:
            self._background.later(self, self._trim_while_busy, _DELAY)

    def _trim_while_busy(self) -> None:
        gc.collect()  # short, as the server has frozen what it imported. A cycle may hold an open database
        self.trim()
        before, self._cpu_time = self._cpu_time, time.process_time()
        if self._cpu_time - before > _BUSY:
            self.trim_later()
