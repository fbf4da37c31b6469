"""For `memlab doctor`: starts an installed command as its host would, on a scratch home, and sends it one hook."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TextIO

from host_adapters.common.values import Json, dump_json
from memlab import Check, Host, tr

_TIMEOUT = 30  # seconds


def check_server(host: Host, command: Sequence[str], payload: Json) -> Check:
    """Check an installed `memlab serve`. `payload` must record something."""
    import anyio
    from mcp import ClientSession, StdioServerParameters, stdio_client, types

    async def call(home: str, errors: TextIO) -> None:
        server = StdioServerParameters(command=command[0], args=list(command[1:]), env={"MEMLAB_HOME": home})
        # Not `call_tool`, which warns of a tool that is not listed.
        request = types.CallToolRequest(params=types.CallToolRequestParams(name="hook", arguments=dict(payload)))
        with anyio.fail_after(_TIMEOUT):
            async with stdio_client(server, errors) as streams, ClientSession(*streams) as client:
                await client.initialize()
                await client.send_request(request, types.CallToolResult)

    return _check(host, command, lambda home, errors: anyio.run(call, home, errors))


def check_hook(host: Host, command: Sequence[str], payload: Json) -> Check:
    """Check an installed `memlab hook`. `payload` must record something."""

    def call(home: str, errors: TextIO) -> None:
        env = {**os.environ, "MEMLAB_HOME": home, "MEMLAB": "on"}
        sent = dump_json(payload).encode()
        subprocess.run(command, input=sent, env=env, stdout=subprocess.PIPE, stderr=errors, timeout=_TIMEOUT)

    return _check(host, command, call)


def _check(host: Host, command: Sequence[str], call: Callable[[str, TextIO], None]) -> Check:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        log = Path(home, "errors.txt")
        cause = tr("it recorded nothing")
        try:
            with log.open("w", encoding="utf-8") as errors:
                call(home, errors)
        except (TimeoutError, subprocess.TimeoutExpired, ExceptionGroup):
            cause = tr("it did not answer")
        except OSError as error:
            cause = error.strerror or str(error)
        else:
            if any(Path(home).glob("sessions/*/records.db")):
                text = tr("{host}: the installed command starts, answers a hook and records it", host=host.title)
                return Check(True, text)
        cause = log.read_text("utf-8", errors="replace").strip().rpartition("\n")[2] or cause
    text = tr("{host}: {program} does not run memlab ({cause})", host=host.title, program=command[0], cause=cause)
    return Check(False, text, f"memlab install {host.name}")
