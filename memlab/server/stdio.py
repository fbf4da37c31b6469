"""Standard input and output for the MCP SDK, whose own streams cost three hand-overs to a thread for each call."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator


class Wire:
    def __init__(self) -> None:
        """Takes the two descriptors for itself, so that neither a child nor a plugin's `print` can touch them."""
        self._input, self._output = os.fdopen(os.dup(0), "rb", 2**16), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    async def __aiter__(self) -> AsyncIterator[str]:
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()

        def read() -> None:
            try:
                for line in self._input:
                    loop.call_soon_threadsafe(lines.put_nowait, line)
            finally:
                loop.call_soon_threadsafe(lines.put_nowait, b"")

        threading.Thread(target=read, name="memlab-input", daemon=True).start()
        while line := await lines.get():
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._output.write(text.encode())

    async def flush(self) -> None:
        self._output.flush()
