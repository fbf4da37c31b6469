"""A script that says which of some byte strings each of some files holds. `traces` says why it is a process.

It imports only what the interpreter has built in, since a person is waiting for it to start.
"""

import marshal
import sys

_WINDOW = 2**20


def held(path: str, pieces: list[bytes]) -> list[bytes]:
    missing, overlap, content = pieces, max(map(len, pieces)), b""
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            while missing and (more := file.read(_WINDOW)):
                content = content[-overlap:] + more
                missing = [piece for piece in missing if piece not in content]
    except FileNotFoundError:  # a log that its last reader has taken away
        pass
    return list(set(pieces).difference(missing))


if __name__ == "__main__":
    paths, wanted = marshal.loads(sys.stdin.buffer.read())
    sys.stdout.buffer.write(marshal.dumps([held(path, wanted) for path in paths]))
