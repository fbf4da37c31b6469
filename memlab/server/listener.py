"""Takes the hooks that `client.py` hands over, on a socket that only this user can reach."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from memlab.host import Host
from memlab.server import client
from memlab.server.hook_run import parse_payload

RunHook = Callable[[Mapping[str, Any]], Awaitable[str]]


@asynccontextmanager
async def listening(host: Host, greeting: bytes, run_hook: RunHook) -> AsyncIterator[None]:
    """Listen for the length of the block. Where that cannot be done, each client does its own work."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):  # the host has ended the client
            if await reader.readline() == greeting:
                writer.write(client.ACCEPTED)
                writer.write((await reply_to(await reader.read())).encode(errors="replace") + client.END)
                await writer.drain()
        writer.close()

    async def reply_to(payload: bytes) -> str:
        if payload:  # a client that has stopped waiting sends none
            with host.lab.home.faults.guard(f"{host.name} hook"):
                return await run_hook(parse_payload(payload))
        return ""

    path = _place_for(host)
    server = None
    if path:
        with suppress(OSError):
            server = await asyncio.start_unix_server(answer, path)
            own = path.stat()
    try:
        yield
    finally:
        if server and path:
            with suppress(OSError):
                if os.path.samestat(path.stat(), own):  # the host may have started a later server
                    path.unlink()


def _place_for(host: Host) -> Path | None:
    """The socket is named for the host's process, so that a hook reaches the server of its own terminal."""
    if not host.starts_hook_processes or os.name != "posix":
        return None
    folder = Path(client.socket_folder())
    with suppress(OSError):
        folder.mkdir(mode=0o700, exist_ok=True)
        if client.is_private(str(folder)):
            _remove_abandoned(folder)
            return Path(client.socket_path(host.name, os.getppid()))
    return None


def _remove_abandoned(folder: Path) -> None:
    """A server that is killed leaves its socket."""
    import psutil

    for path in folder.iterdir():
        host_pid = path.name.rpartition("-")[2]
        if host_pid.isdecimal() and not psutil.pid_exists(int(host_pid)):
            path.unlink(missing_ok=True)
