"""Runs somebody else's server so that it ends with memlab, even if it hangs and memlab is killed. A script."""

import os
import queue
import signal
import subprocess
import sys
import threading
from contextlib import suppress

_GRACE = 1.0  # seconds to end by itself


def main() -> None:
    if sys.platform != "win32":
        os.nice(10)
    server = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE)
    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()  # so that a server that reads nothing hides no end of input

    def feed() -> None:
        assert server.stdin
        with suppress(OSError), server.stdin as pipe:
            while data := waiting.get():
                pipe.write(data)
                pipe.flush()

    def listen() -> None:
        while data := os.read(0, 65536):
            waiting.put(data)
        waiting.put(b"")
        threading.Timer(_GRACE, server.kill).start()

    for job in (feed, listen):
        threading.Thread(target=job, daemon=True).start()
    server.wait()
    # The MCP client makes this process lead a group (on Windows, a job that it ends), with all that the server started.
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


if __name__ == "__main__":
    main()
