"""Serves MCP tools on standard input and output, with version 1 or 2 of the SDK.

Both versions are allowed because memlab is installed beside libraries that need one or the other. They spell
their Python attributes differently, so messages are built from their JSON names, which are the same.
"""

import asyncio
import io
import os
import re
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from memlab.types import CommandResult

Json = Mapping[str, Any]
ListTools = Callable[[str, str], Sequence[Json]]  # takes the client's name and version
CallTool = Callable[[str, Json, Json], Awaitable[CommandResult]]  # takes the tool's name, its arguments and `_meta`

_SURROGATE = re.compile(
    rb"""\\(?<!\\\\)(?:\\\\)*+  # an odd number of backslashes, so the last is not itself escaped
        u[dD](?: [89abAB]\w\w \\u[dD][c-fC-F]\w\w | (?P<half>[89a-fA-F]\w\w) )""",
    re.VERBOSE,
)

# If we are slow to start, a client gives up on `server/discover` and sends `initialize`. The SDK refuses it after that.
_ABANDONED_DISCOVERY = re.compile(rb'.*"server/discover".*\n(?s:.*)"initialize"')


async def serve_tools(name: str, tools: ListTools, call: CallTool) -> None:
    """Answer until the input ends. `tools` answers `tools/list`. `call` gets unlisted tools too."""

    async def list_tools(context: Any, params: object) -> types.ListToolsResult:
        client = {"name": "", "version": ""}
        if context.session.client_params:
            client = context.session.client_params.model_dump(by_alias=True)["clientInfo"]
        return types.ListToolsResult.model_validate({"tools": tools(client["name"], client["version"])})

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        result = await call(params.name, params.arguments or {}, dict(params.meta or {}))
        content = [{"type": "text", "text": result.display}]
        return types.CallToolResult.model_validate({"content": content, "isError": not result.ok})

    server: Any
    if version("mcp").startswith("1."):
        server = Server(name, version=version("memlab"))
        # Not its decorators, which log a warning for each call of a tool that is not listed.
        server.request_handlers[types.ListToolsRequest] = lambda request: list_tools(server.request_context, None)
        server.request_handlers[types.CallToolRequest] = lambda request: call_tool(None, request.params)
    else:
        server = Server(name, version=version("memlab"), on_list_tools=list_tools, on_call_tool=call_tool)
    wire: Any = _Wire()
    async with stdio_server(wire, wire) as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def repair_surrogates(document: bytes) -> bytes:
    """Replace each half of a surrogate pair in a JSON document with U+FFFD.

    JavaScript leaves one when it cuts a text inside an emoji, and strict parsers then refuse the whole document.
    """
    return _SURROGATE.sub(lambda found: found[0][:-4] + b"fffd" if found["half"] else found[0], document)


class _Wire:
    """Stands in for the SDK's own streams, which cost three hand-overs to a thread for each call."""

    def __init__(self) -> None:
        """Take the two descriptors, so that neither a child nor a plugin's `print` can touch them."""
        self._input = io.BufferedReader(io.FileIO(os.dup(0)), 2**16)
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    async def __aiter__(self) -> AsyncIterator[str]:
        loop = asyncio.get_running_loop()
        lines = asyncio.Queue[bytes]()

        def read() -> None:
            try:
                if _ABANDONED_DISCOVERY.match(self._input.peek()):
                    self._input.readline()
                for line in self._input:
                    loop.call_soon_threadsafe(lines.put_nowait, line)
            finally:
                loop.call_soon_threadsafe(lines.put_nowait, b"")

        threading.Thread(target=read, name="memlab-input", daemon=True).start()
        while line := await lines.get():
            yield repair_surrogates(line).decode(errors="replace")

    async def write(self, text: str) -> None:
        self._output.write(text.encode())

    async def flush(self) -> None:
        self._output.flush()
