"""Installs the one file that OpenCode loads by itself. It imports the plugin from here, so upgrades reach it."""

import json
import re
from pathlib import Path

from host_adapters.common.installing import hook_files, remove, serve_command
from host_adapters.common.probing import check_server
from memlab import Check, Host, MemlabError, replace_file, tr

_MARK = "// Written by `memlab install opencode`; `memlab uninstall opencode` removes it."
_COMMAND = re.compile(r"memlab\(input, (\[.*\])\)")
_PROBE = {
    "event": "idle",
    "session": {"id": "doctor", "time": {"created": 1}},
    "cursor": 0,
    "messages": [{"info": {"role": "user", "time": {"created": 1}}, "parts": [{"type": "text", "text": "Recorded?"}]}],
}


def install(host: Host, config: Path) -> list[str]:
    path = _path(config)
    if path.exists() and not _ours(path):
        raise MemlabError("bad_host_file", tr("{path} is not memlab's own file. It was left as it is.", path=path))
    replace_file(path, _source(serve_command(host)))
    return [tr("Wrote the plugin {path}.", path=path)]


def uninstall(config: Path) -> list[str]:
    path = _path(config)
    if not _ours(path):
        return [tr("memlab was not installed in OpenCode.")]
    remove(path, config)
    return [tr("Removed the plugin {path}.", path=path)]


def doctor(host: Host, config: Path) -> list[Check]:
    path = _path(config)
    if not _ours(path):
        return []
    source = path.read_text("utf-8")
    found = _COMMAND.search(source)
    command = json.loads(found[1]) if found else []
    if source != _source(command):
        text = tr("{host}: {path} is damaged, or loads another copy of memlab", host=host.title, path=path)
        return [Check(False, text, f"memlab install {host.name}")]
    text = tr("{host}: the plugin is in {folder}", host=host.title, folder=path.parent)
    return [Check(True, text), check_server(host, command, _PROBE)]


def _path(config: Path) -> Path:
    return config / "plugins" / "memlab.js"


def _ours(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(_MARK.encode())


def _source(command: list[str]) -> str:
    plugin = json.dumps(str(hook_files("opencode") / "index.js"))
    return (
        f"{_MARK}\nimport {{ memlab }} from {plugin}\n\n"
        f"export const Memlab = (input) => memlab(input, {json.dumps(command)})\n"
    )
