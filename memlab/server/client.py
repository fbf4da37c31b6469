"""Hands one hook to the server that the host already runs, and does the work itself when none answers.

    python -P -S client.py HOST --home FOLDER

This file is run as a script, without `site`, and imports next to nothing: its start is most of what a hook costs.
The exchange: the client sends its greeting, the server accepts, the client sends the payload and shuts its side,
and the server sends the answer and END.
"""

import _socket  # `socket` would import enum and selectors, which takes longer than all the rest
import os
import stat
import sys

HOST_PID = "MEMLAB_HOST_PID"  # set by the shell that stands between the host and this process
ACCEPTED = b"+"
END = b"\0"
_ACCEPT_SECONDS = 1.0
_ANSWER_SECONDS = 125.0  # the server keeps the hook's deadline, which a command extends to two minutes


def socket_folder() -> str:
    """Not under TMPDIR, which a host may pass to its hooks and keep from its server."""
    return f"/tmp/memlab-{os.getuid()}"


def socket_path(host: str, host_pid: object) -> str:
    return f"{socket_folder()}/{host}-{host_pid}"


def is_private(folder: str) -> bool:
    found = os.lstat(folder)
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077


def greeting(home: str | None) -> bytes:
    """Say what this process would work with. A server accepts only its own, so the caller's MEMLAB always holds."""
    chosen = os.environ.get("MEMLAB_HOME") or home
    return f"{(chosen, os.environ.get('MEMLAB', ''))!a}\n".encode()


def _connect(host: str, home: str | None) -> _socket.socket | None:
    if os.name != "posix":
        return None
    for host_pid in (os.environ.get(HOST_PID), os.getppid()):
        server = _socket.socket(_socket.AF_UNIX)
        server.settimeout(_ACCEPT_SECONDS)
        try:
            if is_private(socket_folder()):
                server.connect(socket_path(host, host_pid))
                server.sendall(greeting(home))
                if server.recv(1) == ACCEPTED:
                    return server
        except OSError:
            pass
        server.close()
    return None


def _exchange(server: _socket.socket, payload: bytes) -> bytes | None:
    """Return the answer, or None if the server ended before it had given all of it."""
    parts = []
    try:
        server.settimeout(_ANSWER_SECONDS)
        server.sendall(payload)
        server.shutdown(_socket.SHUT_WR)
        while part := server.recv(2**16):
            parts.append(part)
    except OSError:
        return None
    answer = b"".join(parts)
    return answer.removesuffix(END) if answer.endswith(END) else None


def main(host: str, home: str) -> None:
    payload = sys.stdin.buffer.read()
    server = _connect(host, home)
    answer = _exchange(server, payload) if server else None
    if answer is not None:
        sys.stdout.buffer.write(answer)
        sys.stdout.buffer.flush()
        os._exit(0)

    import gc
    import site

    gc.disable()  # the process ends in a moment
    site.main()
    from memlab.server.oneshot import hook_once

    hook_once(os.environ.get("MEMLAB_HOME") or home, host, payload)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[3])
