"""Installs memlab as an extension: one folder of its own, and no change to the user's settings."""

import re
import secrets
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from host_adapters.common.hook_line import client_command, shell_line
from host_adapters.common.installing import hook_files, read_json, remove, serve_command, write_json
from host_adapters.common.probing import check_hook
from memlab import Check, Host, command_description, replace_file, tr

_MANIFEST, _HOOKS, _COMMAND = "gemini-extension.json", "hooks/hooks.json", "commands/memory-lab.toml"
_PROBE = {"hook_event_name": "BeforeAgent", "session_id": "doctor", "prompt": "Does this get recorded?"}
# settings.json may hold comments, so it is searched, not parsed.
_HOOKS_OFF = re.compile(
    r'^[^/\n]*"hooksConfig"\s*:\s*\{[^{}]*?("enabled"\s*:\s*false|"disabled"\s*:\s*\[[^\]]*"memlab")', re.MULTILINE
)


def install(host: Host, gemini: Path, seal_name: str) -> list[str]:
    folder = _folder(gemini)
    seal = _server(folder).get("env", {}).get(seal_name) or secrets.token_hex(16)
    manifest = read_json(hook_files("gemini") / _MANIFEST)
    program, *arguments = serve_command(host)
    manifest["mcpServers"] = {"memlab": {"command": program, "args": arguments, "env": {seal_name: seal}}}
    write_json(folder / _HOOKS, _hooks(client_command(host), {seal_name: seal}))
    command = tomllib.loads((hook_files("gemini") / _COMMAND).read_text("utf-8"))
    replace_file(folder / _COMMAND, tomli_w.dumps({"description": command_description(), **command}))
    write_json(folder / _MANIFEST, manifest)
    return [tr("Wrote the extension {folder}.", folder=folder)]


def uninstall(gemini: Path) -> list[str]:
    folder = _folder(gemini)
    if remove(folder, gemini):
        return [tr("Removed the extension {folder}.", folder=folder)]
    return [tr("memlab was not installed in Gemini CLI.")]


def doctor(host: Host, gemini: Path) -> list[Check]:
    folder = _folder(gemini)
    if not folder.exists():
        return []
    server = _server(folder)
    arguments = server.get("args", [])
    command = [server.get("command", ""), *client_command(host)[1:-1], *arguments[-1:]]
    if read_json(folder / _HOOKS) != _hooks(command, server.get("env", {})) or not (folder / _COMMAND).is_file():
        text = tr("{host}: {folder} is damaged or out of date", host=host.title, folder=folder)
        return [Check(False, text, f"memlab install {host.name}")]
    found = Check(True, tr("Gemini CLI: the extension is in {folder}", folder=folder))
    return [found, check_hook(host, command, _PROBE), *_obstacles(gemini)]


def _obstacles(gemini: Path) -> list[Check]:
    """List the user's own settings that keep the extension from running. They are reported, never changed."""
    checks = []
    overrides = read_json(gemini / "extensions" / "extension-enablement.json").get("memlab", {}).get("overrides", [])
    off = [rule.removeprefix("!") for rule in overrides if rule.startswith("!")]
    if off:
        text = tr("Gemini CLI: the extension is disabled in {folders}", folders=", ".join(off))
        checks.append(Check(False, text, "gemini extensions enable memlab"))
    settings = gemini / "settings.json"
    if settings.is_file() and _HOOKS_OFF.search(settings.read_text("utf-8", errors="replace")):
        advice = tr("take `enabled: false` and `memlab` out of its hooksConfig")
        checks.append(Check(False, tr("Gemini CLI: {path} turns memlab's hooks off", path=settings), advice))
    return checks


def manifest_file(gemini: Path) -> Path:
    return _folder(gemini) / _MANIFEST


def _folder(gemini: Path) -> Path:
    return gemini / "extensions" / "memlab"


def _server(folder: Path) -> dict[str, Any]:
    return dict(read_json(folder / _MANIFEST).get("mcpServers", {}).get("memlab", {}))


def _hooks(command: list[str], env: dict[str, str]) -> dict[str, Any]:
    hooks = read_json(hook_files("gemini") / _HOOKS)
    for groups in hooks["hooks"].values():
        for group in groups:
            group["hooks"][0] |= {"command": shell_line(command), "env": env}
    return hooks
