"""The MCP server. Each call names the folder that it is about, so one process serves every conversation."""

import asyncio
import ctypes
import json
import os
import shutil
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from memlab.errors import MemlabError
from memlab.runtime.faults import explain
from memlab.semantic.shipped import vectors
from memlab.semantic.shipped.ranking import best, chance_of
from memlab.semantic.shipped.vectors import Embed, Vectors

_FOLDERS_IN_MEMORY = 16


def _tool(name: str, description: str, **kinds: str) -> types.Tool:
    properties = {key: {"type": kind} for key, kind in {"folder": "string", **kinds}.items()}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return types.Tool(name=name, description=description, input_schema=schema)


TOOLS = [
    _tool("write", "Embed passages, each with id, record, start and text.", passages="array"),
    _tool("search", "The nearest passages outside the records to skip.", query="string", limit="integer", skip="array"),
    _tool("delete", "Erase passages.", ids="array"),
]


def _lower_this_thread() -> None:
    """Only the embedding of records gives way to other programs. Somebody is waiting for a search."""
    if sys.platform == "win32":
        kernel = ctypes.windll.kernel32
        kernel.SetThreadPriority(ctypes.c_void_p(-2), -2)  # the calling thread, THREAD_PRIORITY_LOWEST
    elif sys.platform == "darwin":
        os.setpriority(3, 0, 0x1000)  # PRIO_DARWIN_THREAD, the calling thread, PRIO_DARWIN_BG
    else:
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)


class _Handlers:
    def __init__(self, passage: Embed, question: Embed) -> None:
        self._passage = passage
        self._chance = chance_of(passage)
        self._question = lru_cache(1)(question)  # a prompt may be put to several folders
        self._vectors = lru_cache(_FOLDERS_IN_MEMORY)(Vectors)
        slow, quick = ThreadPoolExecutor(1, initializer=_lower_this_thread), ThreadPoolExecutor
        self._jobs: dict[str, tuple[ThreadPoolExecutor, Any]] = {
            "write": (slow, self._write),
            "search": (quick(1), self._search),
            "delete": (quick(1), self._delete),
        }

    async def list_tools(self, context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=TOOLS)

    async def call_tool(self, context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        thread, job = self._jobs[params.name]
        arguments = params.arguments or {}
        try:
            answer = await asyncio.wrap_future(thread.submit(job, **arguments))
        except (sqlite3.Error, OSError, MemlabError) as error:
            fault = explain(error)
            if damaged := fault.code == "store_damaged":
                shutil.rmtree(arguments["folder"])  # the client fills a missing folder again
            text = "Its vectors were damaged, and are being made again." if damaged else str(fault)
            return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
        return types.CallToolResult(content=[types.TextContent(text=json.dumps(answer))])

    def _write(self, folder: str, passages: list[dict[str, Any]]) -> None:
        vectors.write(Path(folder), passages, self._passage)

    def _delete(self, folder: str, ids: list[str]) -> None:
        vectors.delete(Path(folder), ids)
        self._vectors.cache_clear()

    def _search(self, folder: str, query: str, limit: int, skip: list[int]) -> list[dict[str, Any]]:
        (held := self._vectors(Path(folder))).refresh()
        return best(held, self._question(query), self._chance, skip, limit) if held.ids else []


def serve(passage: Embed, question: Embed) -> NoReturn:
    handlers = _Handlers(passage, question)
    server: Server[Any] = Server("memlab-semantic", on_list_tools=handlers.list_tools, on_call_tool=handlers.call_tool)

    async def run() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    asyncio.run(run())
    os._exit(0)  # without waiting for a write: the client sends it again
