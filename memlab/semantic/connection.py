"""Connects to a child process that speaks MCP, for threads that may wait only so long."""

import asyncio
import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from pathlib import Path
from typing import Any, TypeVar

from anyio import BrokenResourceError, ClosedResourceError
from mcp import ClientSession, StdioServerParameters, types
from mcp.client.stdio import get_default_environment, stdio_client

from memlab.errors import MemlabError
from memlab.i18n import tr, translatable
from memlab.redact import redact

T = TypeVar("T")

_START_ERRORS = (
    translatable("The server did not start within {seconds} s."),
    translatable("The server failed to start: {cause}"),
)
_CALL_ERRORS = (
    translatable("The server did not answer {tool} within {seconds} s."),
    translatable("The server failed to answer {tool}: {cause}"),
)

# The SDK would print a server's stray output, which may quote a record, into the host's log.
logging.getLogger("mcp.client").addHandler(logging.NullHandler())


class Connection:
    def __init__(
        self, command: Sequence[str], env: Mapping[str, str], folder: Path, patterns: Callable[[], Sequence[str]]
    ) -> None:
        """`patterns` returns the user's `redact_patterns`, for what errors quote of the server."""
        self._patterns = patterns
        # The SDK adds some of our variables unless they are given. A program cannot start without the two that stay.
        inherited = {name: "" for name in get_default_environment() if name not in ("PATH", "SYSTEMROOT")}
        own = dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMPDIR"), str(folder))
        self._parameters = StdioServerParameters(
            command=command[0], args=list(command[1:]), env={**inherited, **own, **env}, cwd=folder
        )
        self._last_line: deque[str] = deque(maxlen=1)
        self._client: Future[tuple[ClientSession, list[str]]] = Future()
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._hold())
        self._thread = threading.Thread(target=self._run, name="memlab-t2-link", daemon=True)
        self._listener: threading.Thread | None = None
        self._mutex = threading.Lock()
        self._closing = False
        self._quotable = True
        self._thread.start()

    def tools(self, timeout: float) -> list[str]:
        """Wait for the server to initialize, and return the names of its tools."""
        return self._wait(self._client, timeout)[1]

    def call(self, tool: str, arguments: dict[str, Any], timeout: float) -> str:
        client = self._wait(self._client, timeout)[0]
        with self._mutex:
            if self._task.done():
                raise self._exited()
            calling = asyncio.run_coroutine_threadsafe(client.call_tool(tool, arguments), self._loop)
        try:
            result = self._wait(calling, timeout, tool)
        finally:
            calling.cancel()
        answer = result.model_dump(by_alias=True)  # versions 1 and 2 of the SDK agree only on the JSON names
        texts = [part["text"] for part in answer["content"] if part["type"] == "text"]
        if answer["isError"]:
            raise MemlabError(
                "t2_refused", tr("The server refused {tool}: {cause}", tool=tool, cause=self._quoted(" ".join(texts)))
            )
        return "\n".join(texts) or str(answer["structuredContent"])

    def stop_quoting(self) -> None:
        """Stop quoting the log. From now on it may hold one conversation's text, which must not reach another."""
        self._quotable = False

    def close(self, wait: bool = True) -> None:
        with self._mutex:
            if not (self._closing or self._task.done()):  # a second cancellation would cut the SDK's clean-up short
                self._closing = True
                self._loop.call_soon_threadsafe(self._task.cancel)
        if wait:
            self._thread.join()

    def _wait(self, future: Future[T], timeout: float, tool: str = "") -> T:
        """Wait for a call of this tool or, without one, for the start."""
        slow, failed = _CALL_ERRORS if tool else _START_ERRORS
        try:
            error = future.exception(max(0, timeout))
        except TimeoutError:
            raise MemlabError("t2_slow", tr(slow, tool=tool, seconds=f"{timeout:.2g}")) from None
        except CancelledError:
            raise self._exited() from None
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        if _is_disconnection(error):
            raise self._exited()
        if error:
            raise MemlabError("t2_refused", tr(failed, tool=tool, cause=self._quoted(str(error))))
        return future.result()

    def _exited(self) -> MemlabError:
        if self._listener and self._quotable:
            self._listener.join(0.5)
        if self._quotable and self._last_line:
            return MemlabError("t2_exited", tr("The server exited: {cause}", cause=self._quoted(self._last_line[0])))
        return MemlabError("t2_exited", tr("The server exited."))

    def _quoted(self, text: str) -> str:
        return " ".join(redact(text[:2000], self._patterns()).split())[:200]

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:  # its end cancels the calls that are left
            runner.run(asyncio.wait([self._task]))
            with self._mutex:
                runner.run(asyncio.sleep(0))  # and by now all of them have begun
        error = None if self._task.cancelled() else self._task.exception()
        if self._client.done():
            return
        if error:
            self._client.set_exception(error)
        else:
            self._client.cancel()

    async def _hold(self) -> None:
        reading, writing = os.pipe()
        self._listener = threading.Thread(target=self._listen, args=[reading], daemon=True)
        self._listener.start()
        with os.fdopen(writing, "w") as errors:
            async with stdio_client(self._parameters, errors) as streams, ClientSession(*streams) as client:
                errors.close()
                await client.initialize()
                page = await client.list_tools()
                names = [tool.name for tool in page.tools]
                while cursor := page.model_dump(by_alias=True)["nextCursor"]:
                    page = await client.list_tools(params=types.PaginatedRequestParams(cursor=cursor))
                    names += [tool.name for tool in page.tools]
                self._client.set_result((client, names))
                await asyncio.Event().wait()

    def _listen(self, pipe: int) -> None:
        """Keep the log's last line, which may explain a failed start. None of it reaches a file."""
        with os.fdopen(pipe, encoding="utf-8", errors="replace") as lines:
            self._last_line.extend(filter(str.strip, lines))


def _is_disconnection(error: BaseException | None) -> bool:
    """Version 1 of the SDK lets anyio's errors through. Its own error class has another name in version 2."""
    if isinstance(error, BrokenResourceError | ClosedResourceError):
        return True
    details = getattr(error, "error", None)
    return isinstance(details, types.ErrorData) and details.code == types.CONNECTION_CLOSED
