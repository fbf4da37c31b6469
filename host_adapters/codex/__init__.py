"""Codex CLI: hooks come as MCP calls, and say when to read on in the thread's rollout file."""

from host_adapters.codex.adapter import Codex

__all__ = ["Codex"]
