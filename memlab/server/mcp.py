"""`memlab serve`: the MCP server that a host starts as its own child. It ends when its input does."""

import asyncio
import gc
import os
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

from memlab.errors import MemlabError
from memlab.host import Host
from memlab.runtime import deadline
from memlab.server.allocator import Allocator
from memlab.server.hook_run import HookRun
from memlab.server.listener import listening
from memlab.server.stdio import serve_tools
from memlab.server.warmup import warm_up_later
from memlab.types import CommandResult

_LAST_WORK = 10.0  # seconds that running hooks get to finish once the host has gone
_HOOK_FOR_APPS = {
    "name": "hook",
    "description": "For memlab's own plugin.",
    "inputSchema": {"type": "object"},
    "_meta": {"ui": {"visibility": ["app"]}},
}


class _Handlers:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.allocator = Allocator(host.lab.home.background)
        self.workers = ThreadPoolExecutor(8, "memlab-hook")
        # Listed once: a changed tool list voids the provider's prefix cache.
        self.tools = [
            {
                "name": tool.name,
                "description": tool.description,
                "inputSchema": dict(tool.schema),
                "_meta": dict(host.tool_meta) or None,
            }
            for tool in host.lab.tools()
            if host.offers(tool.name)
        ]

    def list_tools(self, client: str, version: str) -> list[dict[str, Any]]:
        if self.host.lists_hook(client, version):
            return [*self.tools, _HOOK_FOR_APPS]
        return self.tools

    async def call_tool(self, name: str, arguments: Mapping[str, Any], meta: Mapping[str, Any]) -> CommandResult:
        if name == "hook":
            return CommandResult(await self.hook(arguments))
        return await asyncio.get_running_loop().run_in_executor(self.workers, self._tool, name, arguments, meta)

    async def hook(self, payload: Mapping[str, Any]) -> str:
        run = HookRun(self.host, payload)
        running = asyncio.get_running_loop().run_in_executor(self.workers, run)
        while not running.done():
            if run.deadline.left <= 0:
                run.give_up()  # the thread goes on, so the event is still stored
                break
            await asyncio.wait([running], timeout=run.deadline.left)
        self.allocator.trim_later()
        return run.answer

    def _tool(self, name: str, arguments: Mapping[str, Any], meta: Mapping[str, Any]) -> CommandResult:
        if name not in [tool["name"] for tool in self.tools]:
            return CommandResult(f"memlab offers no tool {name!r:.40}.", code="unknown_tool")
        deadline.current.set(deadline.Deadline(0))  # or the thread's last hook would set it; the tool's run extends it
        try:
            return self.host.bind(name, arguments, meta).tool(name, arguments)
        except MemlabError as error:
            return CommandResult(str(error), code=error.code)
        finally:
            self.allocator.trim()


def serve(host: Host, greeting: bytes) -> NoReturn:
    sys.setswitchinterval(0.0005)  # a hook that arrives during indexing gets the interpreter at once
    handlers = _Handlers(host)

    async def answer() -> None:
        async with listening(host, greeting, handlers.hook):
            warm_up_later(host.lab.home)
            await serve_tools("memlab", handlers.list_tools, handlers.call_tool)

    def finish() -> None:
        handlers.workers.shutdown()
        host.lab.home.close()

    host.lab.home.hooks.call("memlab_serving")
    gc.freeze()  # full collections would otherwise walk every imported module, in the middle of a hook
    try:
        asyncio.run(answer())
    finally:
        closing = threading.Thread(target=finish, daemon=True)
        closing.start()
        closing.join(_LAST_WORK)
        os._exit(0)  # a thread that is stuck must not keep an orphan alive
