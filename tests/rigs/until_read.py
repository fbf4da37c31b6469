"""A program that ends once all that was written to its stdout and stderr has been read. Node makes them sockets."""

import fcntl
import termios
import time
from contextlib import suppress

NOTHING = bytes(4)

if __name__ == "__main__":
    for descriptor in (1, 2):
        with suppress(OSError):  # a file has no queue
            while fcntl.ioctl(descriptor, termios.TIOCOUTQ, NOTHING) != NOTHING:
                time.sleep(0.005)
