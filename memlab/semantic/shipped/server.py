"""The MCP server. Each call names the folder that it is about, so one process serves every conversation."""

import asyncio
import ctypes
import os
import shutil
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

import orjson

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.faults import explain
from memlab.semantic.shipped import vectors
from memlab.semantic.shipped.ranking import best, chance_of
from memlab.semantic.shipped.vectors import Embed, Vectors
from memlab.server.stdio import Json, serve_tools
from memlab.types import CommandResult

_FOLDERS_IN_MEMORY = 16


def _tool(name: str, description: str, **kinds: str) -> Json:
    properties = {key: {"type": kind} for key, kind in kinds.items()}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": name, "description": description, "inputSchema": schema}


TOOLS = [
    _tool(
        "write", "Embed passages, each with id, record, start, text and is_message.", folder="string", passages="array"
    ),
    _tool(
        "search",
        "The nearest passages outside the records to skip.",
        folder="string",
        query="string",
        limit="integer",
        skip="array",
    ),
    _tool("search_messages", "The nearest passages of messages.", folders="array", query="string", limit="integer"),
    _tool("delete", "Erase passages.", folder="string", ids="array"),
]


def _lower_this_thread() -> None:
    """Lower the priority of the thread that embeds records. Searches keep theirs, as somebody is waiting."""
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
        self._messages: dict[str, Vectors] = {}
        searching = ThreadPoolExecutor(1)
        self._jobs: dict[str, tuple[ThreadPoolExecutor, Any]] = {
            "write": (ThreadPoolExecutor(1, initializer=_lower_this_thread), self._write),
            "search": (searching, self._search),
            "search_messages": (searching, self._search_messages),
            "delete": (ThreadPoolExecutor(1), self._delete),
        }

    async def call_tool(self, name: str, arguments: Json, meta: Json) -> CommandResult:
        thread, job = self._jobs[name]
        try:
            answer = await asyncio.wrap_future(thread.submit(job, **arguments))
        except (sqlite3.Error, OSError, MemlabError) as error:
            fault = explain(error)
            if fault.code != "store_damaged":
                return CommandResult(str(fault), code=fault.code)
            shutil.rmtree(arguments["folder"])  # the client fills a missing folder again
            return CommandResult(tr("Its vectors were damaged, and are being made again."), code=fault.code)
        return CommandResult(orjson.dumps(answer).decode())

    def _write(self, folder: str, passages: list[dict[str, Any]]) -> None:
        vectors.write(Path(folder), passages, self._passage)

    def _delete(self, folder: str, ids: list[str]) -> None:
        vectors.delete(Path(folder), ids)
        self._vectors.cache_clear()
        self._messages.pop(folder, None)

    def _search(self, folder: str, query: str, limit: int, skip: list[int]) -> list[dict[str, Any]]:
        held = self._vectors(Path(folder))
        held.refresh()
        return best([held], self._question(query), self._chance, skip, limit)

    def _search_messages(self, folders: list[str], query: str, limit: int) -> list[dict[str, Any]]:
        held = {folder: self._messages.get(folder) or Vectors(Path(folder), messages_only=True) for folder in folders}
        self._messages = held
        readable = []
        for one in list(held.values()):
            with suppress(sqlite3.Error, OSError, MemlabError):  # its own conversation meets and reports the fault
                one.refresh()
                readable.append(one)
        return best(readable, self._question(query), self._chance, (), limit)


def serve(passage: Embed, question: Embed) -> NoReturn:
    handlers = _Handlers(passage, question)
    asyncio.run(serve_tools("memlab-semantic", lambda client, version: TOOLS, handlers.call_tool))
    os._exit(0)  # without waiting for a write: the client sends it again
