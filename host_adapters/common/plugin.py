"""Offers the adapters to memlab. An adapter is imported only when its host is asked for."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

from memlab import BaseLab, Host, hookimpl

ADAPTERS = {
    "dsh": "dsh:Dsh",
    "claude-code": "claude_code:ClaudeCode",
    "codex": "codex:Codex",
    "opencode": "opencode:OpenCode",
    "gemini": "gemini:Gemini",
    "pi": "pi:Pi",
    "copilot": "copilot:Copilot",
    "qwen": "qwen:Qwen",
    "cursor": "cursor:Cursor",
    "trae": "trae:Trae",
    "mcp": "common.mcp_client:McpClient",
}


def _make(target: str, lab: BaseLab) -> Host:
    host: Host = resolve_name(f"host_adapters.{target}")(lab)
    return host


@hookimpl
def memlab_hosts() -> dict[str, Callable[[BaseLab], Host]]:
    return {name: partial(_make, target) for name, target in ADAPTERS.items()}
