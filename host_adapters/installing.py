"""What the hosts' installers share."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from memlab import Check, Host, MemlabError, replace_file


def hook_files(name: str) -> Path:
    """A file or folder of hooks/, which a wheel carries inside this package."""
    package = Path(__file__).parent
    return (packaged if (packaged := package / "hook-files").is_dir() else package.parent / "hooks") / name


def serve_command(host: Host) -> list[str]:
    return _command(host, "serve", "--host", host.name)


def hook_command(host: Host) -> list[str]:
    return _command(host, "hook", host.name)


def _command(host: Host, *arguments: str) -> list[str]:
    # -P: hosts start us in the user's repository, whose files must not be imported in place of ours.
    return [sys.executable, "-P", "-m", "memlab", *arguments, "--home", str(host.lab.home.path)]


def read_json(path: Path) -> dict[str, Any]:
    """A host's settings file; empty if it is absent or blank. One with a mistake is refused, and so never written."""
    try:
        content = path.read_bytes()
        value = json.loads(content) if content.strip() else {}
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise MemlabError("bad_host_file", f"{path} is not valid JSON ({error}). It was left as it is.") from None
    if not isinstance(value, dict):
        raise MemlabError("bad_host_file", f"{path} must hold a JSON object. It was left as it is.")
    return value


def write_json(path: Path, value: Mapping[str, Any]) -> None:
    replace_file(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def check_server(host: Host, command: Sequence[str], payload: Mapping[str, Any]) -> Check:
    """Start the installed command as the host would, on a scratch home, and send it one hook that records something."""
    import anyio
    from mcp import Client, StdioServerParameters, types

    async def call(home: str) -> None:
        server = StdioServerParameters(command=command[0], args=list(command[1:]), env={"MEMLAB_HOME": home})
        with anyio.fail_after(30):
            async with Client(server) as client:
                # Not `call_tool`, which warns of a tool that is not listed.
                request = types.CallToolRequest(
                    params=types.CallToolRequestParams(name="hook", arguments=dict(payload))
                )
                await client.session.send_request(request, types.CallToolResult)

    with tempfile.TemporaryDirectory() as home:
        try:
            anyio.run(call, home)
        except (OSError, ExceptionGroup) as error:
            return _broken(host, command, error)
        return _recorded(host, command, Path(home))


def check_hook(host: Host, command: Sequence[str], payload: Mapping[str, Any]) -> Check:
    """The same for a host that starts `memlab hook` for each event."""
    with tempfile.TemporaryDirectory() as home:
        try:
            env = {**os.environ, "MEMLAB_HOME": home, "MEMLAB": "on"}
            subprocess.run(
                command, input=json.dumps(payload).encode(), env=env, capture_output=True, timeout=30, check=True
            )
        except (OSError, subprocess.SubprocessError) as error:
            return _broken(host, command, error)
        return _recorded(host, command, Path(home))


def _recorded(host: Host, command: Sequence[str], home: Path) -> Check:
    if any(home.glob("sessions/*/records.db")):
        return Check(True, f"{host.title}: the installed command starts, answers a hook and records it")
    return _broken(host, command, "it recorded nothing")


def _broken(host: Host, command: Sequence[str], cause: object) -> Check:
    return Check(False, f"{host.title}: {command[0]} does not run memlab ({cause})", f"memlab install {host.name}")
