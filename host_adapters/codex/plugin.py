"""Installs memlab as `codex plugin add` would from a local marketplace, without needing that program on PATH."""

from pathlib import Path

from host_adapters.codex import settings, trust
from host_adapters.codex.settings import MARKETPLACE, PLUGIN
from host_adapters.common.installing import hook_files, read_json, remove, serve_command, write_json
from host_adapters.common.probing import check_server
from memlab import Check, Host, replace_file, tr

_FILES = (".codex-plugin/plugin.json", "hooks/hooks.json")
_PROBE = {"hook_event_name": "UserPromptSubmit", "session_id": "doctor", "prompt": "Does this get recorded?"}


def install(host: Host, codex: Path) -> list[str]:
    marketplace, config = codex / MARKETPLACE, codex / "config.toml"
    text = settings.with_plugin(config, marketplace)
    again = _loaded(codex).exists()
    program, *arguments = serve_command(host)
    server = {
        "command": program,
        "args": arguments,
        "env_vars": ["MEMLAB", "MEMLAB_HOME"],  # Codex passes on only the variables that are named
        "startup_timeout_sec": 30,
        "tool_timeout_sec": 180,  # hooks are tool calls, and a command may take two minutes
        "default_tools_approval_mode": "approve",
        # In code mode the model would otherwise not be told of our tools, and could call them only from a script.
        "omit_tools_from": ["code_mode", "deferred"],
    }
    for folder in (marketplace / "memlab", _loaded(codex)):
        for name in _FILES:
            write_json(folder / name, read_json(hook_files("codex") / name))
        write_json(folder / ".mcp.json", {"mcpServers": {"memlab": server}})
    listed = {"name": "memlab", "source": {"source": "local", "path": "./memlab"}}
    write_json(marketplace / ".agents/plugins/marketplace.json", {"name": MARKETPLACE, "plugins": [listed]})
    replace_file(config, text)
    lines = [tr("Added the plugin {plugin} to {path}.", plugin=PLUGIN, path=config)]
    if again:
        lines.append(
            tr(
                "Codex's background server keeps the earlier install, "
                "so quit Codex and run `codex app-server daemon stop`."
            )
        )
    return [
        *lines,
        tr("Codex runs a hook only once you trust it, and `codex exec` skips an untrusted one without a word."),
        tr(
            "So, unless you have done it for this very install: "
            "start `codex`, and at “Hooks need review” (or in /hooks) trust memlab's hooks."
        ),
        tr("In Codex the command is `$memory-lab`."),
    ]


def uninstall(codex: Path) -> list[str]:
    settings.remove_plugin(codex / "config.toml")
    removed = [remove(folder, codex) for folder in (codex / MARKETPLACE, _loaded(codex).parents[1])]
    if any(removed):
        return [tr("Removed the plugin {plugin} from {folder}.", plugin=PLUGIN, folder=codex)]
    return [tr("memlab was not installed in Codex.")]


def doctor(host: Host, codex: Path) -> list[Check]:
    folder, again = _loaded(codex), f"memlab install {host.name}"
    if not folder.exists() and not (codex / MARKETPLACE).exists():
        return []
    server = read_json(server_file(codex)).get("mcpServers", {}).get("memlab")
    if not server or any(read_json(folder / name) != read_json(hook_files("codex") / name) for name in _FILES):
        return [Check(False, tr("{host}: {folder} is damaged or out of date", host=host.title, folder=folder), again)]
    if not settings.read(codex / "config.toml").get("plugins", {}).get(PLUGIN, {}).get("enabled"):
        return [Check(False, tr("Codex: the plugin is not enabled in {path}", path=codex / "config.toml"), again)]
    return [check_server(host, [server["command"], *server["args"]], _PROBE), trust.check(codex)]


def server_file(codex: Path) -> Path:
    return _loaded(codex) / ".mcp.json"


def _loaded(codex: Path) -> Path:
    """Return the folder of the copy that Codex runs."""
    return codex / "plugins" / "cache" / MARKETPLACE / "memlab" / "local"
