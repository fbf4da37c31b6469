"""Installs memlab as `codex plugin add` would from a local marketplace, without needing that program on PATH."""

from pathlib import Path

from host_adapters.codex import settings, trust
from host_adapters.codex.settings import MARKETPLACE, PLUGIN
from host_adapters.common.installing import hook_files, read_json, remove, serve_command, write_json
from host_adapters.common.probing import check_server
from memlab import Check, Host, replace_file

ENVIRONMENT = "Without `--no-daemon`, Codex uses the MEMLAB of whichever run started its background server."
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
        "default_tools_approval_mode": "approve",
    }
    for folder in (marketplace / "memlab", _loaded(codex)):
        for name in _FILES:
            write_json(folder / name, read_json(hook_files("codex") / name))
        write_json(folder / ".mcp.json", {"mcpServers": {"memlab": server}})
    listed = {"name": "memlab", "source": {"source": "local", "path": "./memlab"}}
    write_json(marketplace / ".agents/plugins/marketplace.json", {"name": MARKETPLACE, "plugins": [listed]})
    replace_file(config, text)
    return [
        f"Added the plugin {PLUGIN} to {config}.",
        *([f"Codex's background server keeps the earlier install, so {trust.RESTART}."] if again else []),
        "Codex runs a hook only once you trust it, and `codex exec` skips an untrusted one without a word.",
        f"So, unless you have done it for this very install: {trust.HOW}.",
        "In Codex the command is `$memory-lab`.",
        f"For a run without memory use `MEMLAB=off codex --no-daemon`. {ENVIRONMENT}",
    ]


def uninstall(codex: Path) -> list[str]:
    settings.remove_plugin(codex / "config.toml")
    removed = [remove(folder, codex) for folder in (codex / MARKETPLACE, _loaded(codex).parents[1])]
    return [f"Removed the plugin {PLUGIN} from {codex}." if any(removed) else "memlab was not installed in Codex."]


def doctor(host: Host, codex: Path) -> list[Check]:
    folder, again = _loaded(codex), f"memlab install {host.name}"
    if not folder.exists() and not (codex / MARKETPLACE).exists():
        return []
    server = read_json(folder / ".mcp.json").get("mcpServers", {}).get("memlab")
    if not server or any(read_json(folder / name) != read_json(hook_files("codex") / name) for name in _FILES):
        return [Check(False, f"{host.title}: {folder} is damaged or out of date", again)]
    if not settings.read(codex / "config.toml").get("plugins", {}).get(PLUGIN, {}).get("enabled"):
        return [Check(False, f"{host.title}: the plugin is not enabled in {codex / 'config.toml'}", again)]
    return [check_server(host, [server["command"], *server["args"]], _PROBE), trust.check(codex)]


def _loaded(codex: Path) -> Path:
    """The copy that Codex runs."""
    return codex / "plugins" / "cache" / MARKETPLACE / "memlab" / "local"
