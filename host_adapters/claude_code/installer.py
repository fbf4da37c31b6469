"""Installs the plugin as one folder under skills/, which Claude Code loads with no change to the user's settings."""

import json
from importlib.metadata import version
from pathlib import Path

from host_adapters.common.installing import hook_command, hook_files, read_json, remove, serve_command
from host_adapters.common.probing import check_server
from host_adapters.common.values import as_object
from memlab import Check, Host, MemlabError, command_description, replace_file, tr

PLUGIN_ID = "memlab@skills-dir"
_MANIFEST = ".claude-plugin/plugin.json"
_WORDS = "hooks/words.js"  # in the language of the install, so `doctor` does not compare its text
_PROBE = {"hook_event_name": "UserPromptSubmit", "session_id": "doctor", "prompt_id": "1", "prompt": "A test prompt."}


def install(host: Host, config: Path) -> list[str]:
    folder = _folder(config)
    if folder.exists() and any(folder.iterdir()) and not _ours(folder):
        message = tr("{folder} holds something that is not memlab's plugin. Move it, and try again.", folder=folder)
        raise MemlabError("in_the_way", message)
    for name, text in _files(host).items():
        replace_file(folder / name, text)
    return [
        tr("Wrote the plugin {folder}.", folder=folder),
        tr("Once it runs, the footer says `memlab on`, and `/memory-lab help` lists the commands."),
        *(tr("{problem}. To fix it: {advice}.", problem=check.text, advice=check.mend) for check in _obstacles(config)),
    ]


def uninstall(config: Path) -> list[str]:
    folder = _folder(config)
    if not _ours(folder):
        return [tr("memlab is not installed in {folder}.", folder=config)]
    remove(folder, config)
    remove(config / "plugins" / "data" / PLUGIN_ID.replace("@", "-"), config)  # Claude Code makes one for each plugin
    return [tr("Removed the plugin {folder}.", folder=folder)]


def doctor(host: Host, config: Path) -> list[Check]:
    folder = _folder(config)
    if not _ours(folder):
        return []
    differing = [
        name
        for name, text in _files(host).items()
        if not (folder / name).is_file() or (name != _WORDS and (folder / name).read_bytes() != text.encode())
    ]
    if differing:
        text = tr(
            "Claude Code: the plugin in {folder} is out of date or damaged ({files})",
            folder=folder,
            files=", ".join(differing),
        )
        return [Check(False, text, f"memlab install {host.name}"), *_obstacles(config)]
    found = Check(True, tr("Claude Code: the plugin in {folder} is up to date", folder=folder))
    return [found, check_server(host, serve_command(host), _PROBE), *_obstacles(config)]


def manifest_path(config: Path) -> Path:
    return _folder(config) / _MANIFEST


def _folder(config: Path) -> Path:
    return config / "skills" / "memlab"


def _ours(folder: Path) -> bool:
    """Either file is enough, so that a damaged install can be repaired or removed."""
    paths = folder / _MANIFEST, folder / "hooks" / "command.js"
    return any(path.is_file() and b'"memlab"' in path.read_bytes() for path in paths)


def _files(host: Host) -> dict[str, str]:
    source = hook_files("claude-code")
    program, *arguments = serve_command(host)
    written = {
        _MANIFEST: {**read_json(source / _MANIFEST), "version": version("memlab")},
        ".mcp.json": {"mcpServers": {"memlab": {"command": program, "args": arguments}}},
    }
    return {
        **{name: json.dumps(value, indent=2) + "\n" for name, value in written.items()},
        "hooks/command.js": f"export const command = {json.dumps(hook_command(host))}\n",
        _WORDS: f"export const words = {json.dumps(_words())}\n",
        **{name: (source / name).read_text(encoding="utf-8") for name in ("hooks/hooks.json", "hooks/register.js")},
    }


def _words() -> dict[str, str]:
    """Translate what the mod says by itself."""
    return {
        "description": command_description(),
        "argument": tr("[command]"),
        "notRunning": tr("memlab not running"),
        "noAnswer": tr("No answer ({cause}). Run `memlab doctor`.", cause="{cause}"),
        "strict": tr(
            "Under --strict-mcp-config, memlab works without its server and its tools. "
            "Claude Code will still report that the server's hooks failed."
        ),
        "noSummary": tr("memlab has left the conversation as it is"),
    }


def _obstacles(config: Path) -> list[Check]:
    """List the user's own settings that keep the plugin from running. They are reported, never changed."""
    path = config / "settings.json"
    try:
        settings = read_json(path)
    except MemlabError as error:
        return [Check(False, f"Claude Code: {str(error).rstrip('.')}", tr("correct that file"))]
    checks = []
    if settings.get("disableAllHooks"):
        advice = tr("remove disableAllHooks from {path}", path=path)
        checks.append(Check(False, tr("Claude Code: all hooks are disabled"), advice))
    if as_object(settings.get("enabledPlugins")).get(PLUGIN_ID) is False:
        checks.append(Check(False, tr("Claude Code: the plugin is disabled"), f"claude plugin enable {PLUGIN_ID}"))
    return checks
