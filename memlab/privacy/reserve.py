"""A file that only takes up room, and is given up so that forgetting and deleting work on a full disk."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from memlab.runtime.home import Home
from memlab.store.files import stat

NAME = "disk-reserve"
_SIZE = 2**20  # bytes: the logs of the databases that a purge opens, and one step of erasing
_TIGHT = 64 * _SIZE  # with more than this free, the reserve would make no difference


def keep(home: Home) -> None:
    """Make the reserve if it is missing or short, as large as the disk allows."""
    path = home.path / NAME
    with suppress(OSError):
        found = stat(path)
        if found is None or found.st_size < _SIZE:
            path.touch(mode=0o600)
            path.write_bytes(os.urandom(_SIZE))  # a file system that compresses would store zeros in no room at all


@contextmanager
def released(home: Home) -> Iterator[None]:
    """On a disk that is nearly full, give the reserve up for the block, and make it anew from what is free then."""
    import shutil  # a hook does without it

    path = home.path / NAME
    if not home.path.is_dir() or shutil.disk_usage(home.path).free > _TIGHT:
        yield
        return
    path.unlink(missing_ok=True)
    try:
        yield
    finally:
        keep(home)
