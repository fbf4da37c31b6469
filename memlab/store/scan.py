"""A script that says which of some byte strings each of some files holds, or prints the one file that it is given.

`traces` says why it is a process. It imports only what the interpreter has built in, since a person is waiting for it.
"""

import marshal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_WINDOW = 2**20


def windows(path: str) -> "Iterator[bytes]":
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            yield from iter(lambda: file.read(_WINDOW), b"")
    except FileNotFoundError:  # a log that its last reader has taken away
        pass


def held(path: str, pieces: list[bytes]) -> list[bytes]:
    overlap = max(map(len, pieces))
    missing = pieces
    content = b""
    for more in windows(path):
        content = content[-overlap:] + more
        missing = [piece for piece in missing if piece not in content]
        if not missing:
            break
    return list(set(pieces).difference(missing))


def main() -> None:
    if len(sys.argv) > 1:
        sys.stdout.buffer.writelines(windows(sys.argv[1]))
    else:
        paths, wanted = marshal.loads(sys.stdin.buffer.read())
        sys.stdout.buffer.write(marshal.dumps([held(path, wanted) for path in paths]))


if __name__ == "__main__":
    main()
