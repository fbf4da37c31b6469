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

from memlab.errors import MemlabError
from memlab.runtime.faults import explain
from memlab.semantic.shipped import vectors
from memlab.semantic.shipped.ranking import best, chance_of
from memlab.semantic.shipped.vectors import Embed, Vectors
from memlab.server.stdio import Json, serve_tools
from memlab.types import CommandResult

_FOLDERS_IN_MEMORY = 16


def _tool(name: str, description: str, **kinds: str) -> Json:
    properties = {key: {"type": kind} for key, kind in {"folder": "string", **kinds}.items()}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": name, "description": description, "inputSchema": schema}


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

    async def call_tool(self, name: str, arguments: Json, meta: Json) -> CommandResult:
        thread, job = self._jobs[name]
        try:
            answer = await asyncio.wrap_future(thread.submit(job, **arguments))
        except (sqlite3.Error, OSError, MemlabError) as error:
            fault = explain(error)
            if damaged := fault.code == "store_damaged":
                shutil.rmtree(arguments["folder"])  # the client fills a missing folder again
            text = "Its vectors were damaged, and are being made again." if damaged else str(fault)
            return CommandResult(text, code=fault.code)
        return CommandResult(json.dumps(answer))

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
    asyncio.run(serve_tools("memlab-semantic", TOOLS, handlers.call_tool))
    os._exit(0)  # without waiting for a write: the client sends it again
